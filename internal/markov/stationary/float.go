package stationary

import (
	"math"
	"math/big"
)

// A scaled is the nonnegative number mantissa * 2^exponent, with mantissa 0 or in [1/2, 1).
// It rounds as a float64 does, but tail probabilities do not underflow.
type scaled struct {
	mantissa float64
	exponent int
}

func newScaled(x float64, exponent int) scaled {
	mantissa, shift := math.Frexp(x)
	return scaled{mantissa, exponent + shift}
}

// roundInt returns |x| with one rounding.
func roundInt(x *big.Int) scaled {
	f := new(big.Float).SetPrec(53).SetInt(x)
	exponent := f.MantExp(f)
	mantissa, _ := f.Float64()
	return scaled{math.Abs(mantissa), exponent}
}

func (x scaled) mul(y scaled) scaled { return newScaled(x.mantissa*y.mantissa, x.exponent+y.exponent) }

func (x scaled) quo(y scaled) scaled { return newScaled(x.mantissa/y.mantissa, x.exponent-y.exponent) }

func (x scaled) add(y scaled) scaled {
	if y.mantissa == 0 {
		return x
	}
	if x.mantissa == 0 {
		return y
	}
	if x.exponent < y.exponent {
		x, y = y, x
	}
	return newScaled(x.mantissa+math.Ldexp(y.mantissa, y.exponent-x.exponent), x.exponent)
}

func (x scaled) float64() float64 { return math.Ldexp(x.mantissa, x.exponent) }

// normalize returns x divided by its sum. Each entry has at most len(x) roundings, and may underflow.
func normalize(x []scaled) []float64 {
	var total scaled
	for _, value := range x {
		total = total.add(value)
	}
	result := make([]float64, len(x))
	for i, value := range x {
		result[i] = value.quo(total).float64()
	}
	return result
}
