package posterior

import (
	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
)

// BivariatePhi returns the standard bivariate normal cumulative distribution function: P(X <= h, Y <= k) for standard normal X and Y
// with correlation rho. It is ErrInvalid unless rho is in [-1, 1].
//
// Its bounds have relative accuracy in the tails; the upper orthant P(X > h, Y > k) is BivariatePhi(-h, -k, rho). The result is a
// closed form in [Phi] where rho is -1, 0 or 1, and a rational where h = k = 0 and rho^2 is 1/4, 1/2 or 3/4.
func BivariatePhi(h, k, rho exactmc.Real) (exactmc.Real, error) {
	x, err := symbolic.BivariatePhi(symbolic.Value(h), symbolic.Value(k), symbolic.Value(rho))
	return exactmc.Real(x), err
}
