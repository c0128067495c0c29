package certified

import (
	"context"
	"math"
)

// The M-matrix certificate.
//
// Let y* solve M y* = b, and let y agree with y* on the fixed states: those where y* is 0, and the reference state of a singular
// system, which sets the scale of y*. On the other states, the free ones, M restricts to A, and A (y* - y) = r = b - M y.
//
// Take any v that is 0 on the fixed states, with v >= 0 and A v > 0. As A has no positive entry off its diagonal, this makes it a
// nonsingular M-matrix, so A^-1 >= 0 (Berman and Plemmons, Nonnegative Matrices in the Mathematical Sciences, theorem 6.2.3).
// With c = max |r_i| / (A v)_i we have |r| <= c A v, and so |y* - y| <= A^-1 |r| <= c v <= c max(v_i / y_i) y.
//
// The proof uses only the signs and the binary exponents of r, A v, v and y, all of which are exact. Floats propose y and v,
// and a poor proposal only weakens the bound. The bound is tight if A v is near diag(A) y, the scale of the rounding errors in r.

// noAccuracy is the accuracy of a vector about which nothing is proved.
const noAccuracy = math.MinInt32

// A certificate has the exponents of a vector v with A v > 0.
type certificate struct {
	exponents      []int // v_i < 2^exponents[i]
	imageExponents []int // (A v)_i >= 2^imageExponents[i]
}

// newCertificate returns the certificate of v, or nil if v is none. It sets residuals to -A v.
func newCertificate(ctx context.Context, a *mMatrix, v wideVector, isFixed []bool, residuals []extendedFloat) (*certificate, error) {
	if err := a.computeResiduals(ctx, residuals, nil, v, isFixed); err != nil {
		return nil, err
	}
	c := &certificate{make([]int, a.Len()), make([]int, a.Len())}
	for i, r := range residuals {
		entry := v.approximate(i)
		if isFixed[i] && entry.mantissa != 0 || !isFixed[i] && r.mantissa >= 0 {
			return nil, nil
		}
		c.exponents[i], c.imageExponents[i] = entry.exponent, r.exponent-1
	}
	return c, nil
}

// scale multiplies v by 2^shift, which changes no bound.
func (c *certificate) scale(shift int) {
	for i := range c.exponents {
		c.exponents[i] += shift
		c.imageExponents[i] += shift
	}
}

// exactAccuracy is the accuracy of a vector whose residual is 0.
const exactAccuracy = 1 << 30

// proveAccuracy returns a k with |y* - y| <= 2^-k y, given the residuals of y, and an upper bound on log2 max(v_i / y_i).
func (c *certificate) proveAccuracy(y wideVector, residuals []extendedFloat, isFixed []bool) (accuracy, conditionBits int) {
	ratioBits, isExact := math.MinInt, true
	for i, r := range residuals {
		if isFixed[i] {
			continue
		}
		entry := y.approximate(i)
		if entry.mantissa == 0 {
			return noAccuracy, 0
		}
		conditionBits = max(conditionBits, c.exponents[i]-(entry.exponent-1))
		if r.mantissa != 0 {
			ratioBits, isExact = max(ratioBits, r.exponent-c.imageExponents[i]), false
		}
	}
	if isExact {
		return exactAccuracy, conditionBits
	}
	return -ratioBits - conditionBits, conditionBits
}
