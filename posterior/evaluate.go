package posterior

import (
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/special"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
)

// EvaluatePhi returns Phi(x), correctly rounded to nearest at the precision of x.
//
// It computes the textbook formula with github.com/ALTree/bigfloat, and returns the result only if the proved bounds of [Phi] round
// to the same value. If the two methods disagree it is ErrUndecided.
func EvaluatePhi(x *big.Float) (*big.Float, error) {
	argument, err := convertArgument("EvaluatePhi", x)
	if err != nil {
		return nil, err
	}
	return confirmRounding("EvaluatePhi", Phi(argument), x.Prec(), func(a special.Approximator) *big.Float { return a.ComputePhi(x) })
}

// EvaluateDensity returns the density at x, correctly rounded at the precision of x, by two methods as [EvaluatePhi] does.
func (n Normal) EvaluateDensity(x *big.Float) (*big.Float, error) {
	if _, err := convertArgument("Normal.EvaluateDensity", x); err != nil {
		return nil, err
	}
	point, _ := x.Rat(nil)
	density, err := n.Density(point)
	if err != nil {
		return nil, err
	}
	distance := sub(point, n.Mean())
	return confirmRounding("Normal.EvaluateDensity", density, x.Prec(), func(a special.Approximator) *big.Float {
		convert := func(q *big.Rat) *big.Float { return new(big.Float).SetPrec(uint(a)).SetRat(q) }
		return a.ComputeDensity(convert(mul(distance, distance)), convert(n.Variance()))
	})
}

// EvaluateNormalizer returns the normalizer, correctly rounded to prec bits, by two methods as [EvaluatePhi] does.
func (p *Posterior) EvaluateNormalizer(prec uint) (*big.Float, error) {
	l, err := p.distribution().ComputeLikelihood()
	if err != nil {
		return nil, err
	}
	return confirmRounding("Posterior.EvaluateNormalizer", p.Normalizer(), prec, func(a special.Approximator) *big.Float {
		return a.ComputeIntegral(l.DetRatio, l.FlatDimension, l.SquaredMahalanobis)
	})
}

// EvaluateLogEvidence returns the log evidence, correctly rounded to prec bits, by two methods as [EvaluatePhi] does.
func (p *Posterior) EvaluateLogEvidence(prec uint) (*big.Float, error) {
	l, err := p.distribution().ComputeLikelihood()
	if err != nil {
		return nil, err
	}
	var divisors []*big.Rat
	for list := l.NoiseDet; list != nil; list = list.Previous {
		divisors = append(divisors, list.Factors...)
	}
	return confirmRounding("Posterior.EvaluateLogEvidence", p.LogEvidence(), prec, func(a special.Approximator) *big.Float {
		return a.ComputeLogIntegral(l.DetRatio, divisors, l.FlatDimension-l.ObservationCount, l.SquaredMahalanobis)
	})
}

func convertArgument(caller string, x *big.Float) (exactmc.Real, error) {
	switch {
	case x == nil || x.IsInf():
		return exactmc.Real{}, errs.Invalid("%s: x = %v; must be finite", caller, x)
	case max(x.MantExp(nil), -x.MantExp(nil)) > limit.RationalBits:
		return exactmc.Real{}, errs.TooLarge("%s: x has binary exponent %d; the limit RationalBits is %d",
			caller, x.MantExp(nil), limit.RationalBits)
	}
	q, _ := x.Rat(nil)
	return exactmc.Real(symbolic.FromRat(q)), nil
}

// confirmRounding returns the approximation rounded to prec bits, at the first working precision where it equals the correctly
// rounded exact value.
func confirmRounding(caller string, exact exactmc.Real, prec uint, approximate func(special.Approximator) *big.Float) (*big.Float, error) {
	switch {
	case prec == 0:
		return nil, errs.Invalid("%s: precision = 0; must be >= 1", caller)
	case prec > limit.EvaluatorPrecision:
		return nil, errs.TooLarge("%s: precision = %d; the limit EvaluatorPrecision is %d", caller, prec, limit.EvaluatorPrecision)
	}
	proved, err := exact.Float(prec)
	if err != nil {
		return nil, err
	}
	value := new(big.Float).SetPrec(prec)
	for guardBits := uint(64); guardBits <= limit.EvaluatorPrecision*2; guardBits *= 4 {
		// The intermediate rounding makes a tie exact.
		approximation := approximate(special.Approximator(prec + guardBits)).SetPrec(prec + guardBits/2)
		if value.Set(approximation).Cmp(proved) == 0 {
			return value, nil
		}
	}
	return nil, errs.Undecided("%s: bigfloat gives %.20g, and the proved bounds round to %.20g at %d bits", caller, value, proved, prec)
}
