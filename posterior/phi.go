package posterior

import (
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
)

// Phi returns the standard normal cumulative distribution function at x. Its bounds have relative accuracy in the lower
// tail, and those of 1 - Phi(x) in the upper tail.
func Phi(x exactmc.Real) exactmc.Real { return exactmc.Real(symbolic.Phi(symbolic.Value(x))) }

// LogPhi returns the natural logarithm of Phi(x). It can be enclosed even where Phi(x) underflows.
func LogPhi(x exactmc.Real) exactmc.Real { return exactmc.Real(symbolic.LogPhi(symbolic.Value(x))) }

// PhiInv returns the standard normal quantile: the x with Phi(x) = p. It is ErrInfinite at 0 and 1, and ErrInvalid outside
// [0, 1].
func PhiInv(p *big.Rat) (exactmc.Real, error) {
	x, err := symbolic.PhiInv(p)
	return exactmc.Real(x), err
}
