package posterior

import (
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/piecewise"
)

// InvertCDF implements [Continuous].
func (n Normal) InvertCDF(p *big.Rat) (exactmc.Real, error) {
	return evaluateQuantile(n, p, func(p *big.Rat) (exactmc.Real, error) {
		z, err := PhiInv(p)
		return exactmc.FromRat(n.Mean()).Add(z.Mul(sqrt(n.Variance()))), err
	})
}

// LogDensity implements [Continuous].
func (n Normal) LogDensity(x *big.Rat) (exactmc.Real, error) { return evaluateLogDensity(n, x) }

// CDF implements [Continuous].
func (n Normal) CDF(x *big.Rat) (exactmc.Real, error) { return evaluateTail(n, x, false) }

// Survival implements [Continuous].
func (n Normal) Survival(x *big.Rat) (exactmc.Real, error) { return evaluateTail(n, x, true) }

// EqualTailedInterval implements [Continuous].
func (n Normal) EqualTailedInterval(level *big.Rat) (lo, hi exactmc.Real, err error) {
	return evaluateInterval(n, level)
}

// Moment implements [Continuous].
func (n Normal) Moment(order int) (exactmc.Real, error) { return evaluateMoment(n, order) }

func (Normal) describeSupport() piecewise.Interval { return piecewise.Interval{} }

func (n Normal) computeScore() (num, den polynomial) {
	return polynomial{n.Mean(), ratFromInt(-1)}, polynomial{n.Variance()}
}

func (n Normal) computeLogDensity(x *big.Rat) exactmc.Real {
	return exactmc.FromRat(n.newStandardizer().computeLogKernel(x)).Sub(halve(log(n.Variance()).Add(deferError(twoPi().Log()))))
}

func (n Normal) computeTail(x *big.Rat, upper bool) exactmc.Real {
	if upper {
		return n.newStandardizer().computeMass(piecewise.Interval{Lo: x})
	}
	return n.newStandardizer().computeMass(piecewise.Interval{Hi: x})
}
