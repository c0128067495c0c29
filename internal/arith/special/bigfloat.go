package special

// A second implementation of the normal CDF, the density and Gaussian integrals: textbook formulas on the Exp, Log and Pow of
// github.com/ALTree/bigfloat. It shares no code with the enclosures, and has no error bounds, so callers must confirm its results.

import (
	"math"
	"math/big"
	"math/bits"
	"sync"

	"github.com/ALTree/bigfloat"
)

// bigfloatMutex guards bigfloat's unsynchronized cache of pi.
var bigfloatMutex sync.Mutex

// An Approximator evaluates formulas in floating point, at a working precision of that many bits.
type Approximator uint

func (a Approximator) newFloat() *big.Float          { return new(big.Float).SetPrec(uint(a)) }
func (a Approximator) fromInt(n int64) *big.Float    { return a.newFloat().SetInt64(n) }
func (a Approximator) fromRat(q *big.Rat) *big.Float { return a.newFloat().SetRat(q) }

// exp reduces x by a multiple of log 2, because bigfloat.Exp is inaccurate where e^x is a subnormal float64.
func (a Approximator) exp(x *big.Float) *big.Float {
	bigfloatMutex.Lock()
	defer bigfloatMutex.Unlock()
	ln2 := bigfloat.Log(a.fromInt(2))
	exponent, _ := a.newFloat().Quo(x, ln2).Int64()
	if exponent < math.MinInt32 {
		return a.newFloat()
	}
	reduced := a.newFloat().Sub(x, ln2.Mul(ln2, a.fromInt(exponent)))
	return reduced.SetMantExp(bigfloat.Exp(reduced), int(exponent))
}

// log has a small absolute error. Near x = 1 its relative error is large, which costs the caller a higher precision.
func (a Approximator) log(x *big.Float) *big.Float {
	bigfloatMutex.Lock()
	defer bigfloatMutex.Unlock()
	return bigfloat.Log(x)
}

// computeTwoPi uses the Gauss-Legendre iteration, which doubles the number of correct bits at each step.
func (a Approximator) computeTwoPi() *big.Float {
	x, y, t := a.fromInt(1), a.newFloat().Sqrt(big.NewFloat(0.5)), a.newFloat().SetFloat64(0.25)
	for step := range bits.Len(uint(a)) {
		mean := a.newFloat().Add(x, y)
		mean.SetMantExp(mean, -1)
		y.Sqrt(y.Mul(x, y))
		x.Sub(x, mean)
		t.Sub(t, x.SetMantExp(x.Mul(x, x), step))
		x = mean
	}
	x.Quo(x.Mul(x, x), t)
	return x.SetMantExp(x, 1)
}

// ComputeDensity approximates the normal density at a squared distance from the mean of squaredDistance.
func (a Approximator) ComputeDensity(squaredDistance, variance *big.Float) *big.Float {
	exponent := a.newFloat().Quo(squaredDistance, variance)
	density := a.exp(exponent.Quo(exponent, a.fromInt(-2)))
	density.Quo(density, a.newFloat().Sqrt(variance))
	bigfloatMutex.Lock()
	defer bigfloatMutex.Unlock()
	return density.Mul(density, bigfloat.Pow(a.computeTwoPi(), big.NewFloat(-0.5)))
}

// ComputePhi approximates the standard normal CDF at a finite x, by Abramowitz and Stegun 26.2.11 or, in the tails, 26.2.14.
func (a Approximator) ComputePhi(x *big.Float) *big.Float {
	approx, _ := x.Float64()
	switch square := approx * approx; {
	case square > 2*float64(a) && approx > 0: // the upper tail is below 2^-a
		return a.fromInt(1)
	case square > float64(a):
		magnitude := a.newFloat().Abs(x)
		fraction := a.newFloat().Set(magnitude)
		for n := int64(a); n > 0; n-- {
			fraction.Add(magnitude, fraction.Quo(a.fromInt(n), fraction))
		}
		tail := fraction.Quo(a.ComputeDensity(magnitude.Mul(x, x), a.fromInt(1)), fraction)
		if approx > 0 {
			return tail.Sub(a.fromInt(1), tail)
		}
		return tail
	case x.MantExp(nil) < -int(a):
		return a.newFloat().SetFloat64(0.5)
	}
	a += Approximator(approx * approx) // the sum cancels against 1/2 in the lower tail
	square, term, sum := a.newFloat().Mul(x, x), a.newFloat().Set(x), a.newFloat()
	for n := int64(3); term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-int(a); n += 2 {
		sum.Add(sum, term)
		term.Quo(term.Mul(term, square), a.fromInt(n))
	}
	return sum.Add(sum.Mul(sum, a.ComputeDensity(square, a.fromInt(1))), big.NewFloat(0.5))
}

// ComputeLogIntegral approximates (log(det) - sum(log(divisors)) + dimension log(2 pi) - squaredDistance)/2, for positive det
// and divisors.
func (a Approximator) ComputeLogIntegral(det *big.Rat, divisors []*big.Rat, dimension int, squaredDistance *big.Rat) *big.Float {
	ratio, exponent := a.fromRat(det), int64(0)
	for _, q := range divisors {
		exponent += int64(ratio.Quo(ratio, a.fromRat(q)).MantExp(ratio))
	}
	exponent += int64(ratio.MantExp(ratio)) - 1
	sum := a.log(ratio.SetMantExp(ratio, 1))
	sum.Add(sum, ratio.Mul(a.fromInt(exponent), a.log(a.fromInt(2))))
	sum.Add(sum, ratio.Mul(a.fromInt(int64(dimension)), a.log(a.computeTwoPi())))
	return sum.SetMantExp(sum.Sub(sum, a.fromRat(squaredDistance)), -1)
}

// ComputeIntegral approximates sqrt(det (2 pi)^dimension) exp(-squaredDistance/2), for det >= 0.
func (a Approximator) ComputeIntegral(det *big.Rat, dimension int, squaredDistance *big.Rat) *big.Float {
	value := a.exp(a.ComputeLogIntegral(big.NewRat(1, 1), nil, dimension, squaredDistance))
	return value.Mul(value, a.newFloat().Sqrt(a.fromRat(det)))
}
