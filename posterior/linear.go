package posterior

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/gaussian"
	"github.com/exactmc/exactmc/internal/task"
)

// Linear is a linear-Gaussian model: the parameters are u ~ N(PriorMean, PriorCov), and the observations are
// y = Forward u + Offset + noise, with noise ~ N(0, NoiseCov).
type Linear struct {
	PriorMean []*big.Rat
	PriorCov  [][]*big.Rat // symmetric and positive semidefinite; it may be singular
	// Flat, instead of PriorMean and PriorCov, gives u the improper prior of density 1.
	// The posterior mean is then the generalized least-squares estimate.
	Flat bool

	Forward  [][]*big.Rat // the design matrix: a row for each observation, and a column for each parameter
	Offset   []*big.Rat   // nil is 0
	NoiseCov [][]*big.Rat // symmetric and positive semidefinite
	NoiseVar []*big.Rat   // instead of NoiseCov: the variances of independent noise; 0 makes an observation exact

	scope task.Scope
}

// WithContext returns the same model with calls that ctx cancels. Its posteriors inherit ctx.
func (m Linear) WithContext(ctx context.Context) Linear {
	m.scope = task.NewScope(ctx)
	return m
}

// Condition returns the posterior distribution of the parameters given the observations y, or the prior if there are none.
//
// A shape mismatch, or a covariance that is not symmetric or not positive, is ErrInvalid.
// Under a flat prior, linearly dependent columns of Forward are ErrUndefined.
// So are exact observations that contradict each other or the prior.
func (m Linear) Condition(y []*big.Rat) (*Posterior, error) {
	al, prior, err := m.buildPrior()
	if err != nil {
		return nil, err
	}
	return wrapDistribution(gaussian.Condition(al, m.scope, prior, m.sensor(), y))
}

// Predictive returns the prior predictive distribution of the observations. Under a flat prior it is ErrUndefined.
func (m Linear) Predictive() (*Posterior, error) {
	al, prior, err := m.buildPrior()
	if err != nil {
		return nil, err
	}
	return wrapDistribution(gaussian.PredictFromPrior(al, m.scope, prior, m.sensor()))
}

func (m Linear) sensor() gaussian.Sensor {
	return gaussian.Sensor{Forward: m.Forward, Offset: m.Offset, NoiseCov: m.NoiseCov, NoiseVar: m.NoiseVar}
}

// buildPrior begins a cancellable call, and validates and copies the prior.
func (m Linear) buildPrior() (al *gaussian.Algebra, prior gaussian.State, err error) {
	ctx, err := m.scope.Start()
	al = &gaussian.Algebra{Ctx: ctx}
	switch {
	case err != nil:
		return nil, prior, err
	case m.Flat && (m.PriorMean != nil || m.PriorCov != nil):
		return nil, prior, errs.Invalid("Flat = true; PriorMean and PriorCov must be nil")
	case m.Flat && (len(m.Forward) == 0 || len(m.Forward[0]) == 0):
		return nil, prior, errs.Invalid("Forward is empty; a flat prior needs at least one row and one column")
	case m.Flat:
		n := len(m.Forward[0])
		return al, gaussian.NewFlatState(n), gaussian.CheckDimensions("the posterior covariance", n, n)
	case len(m.PriorMean) == 0:
		return nil, prior, errs.Invalid("PriorMean is empty; must have at least one entry unless Flat is set")
	}
	mean, err := rational.NewCheckedVector("PriorMean", m.PriorMean, len(m.PriorMean))
	if err != nil {
		return nil, prior, err
	}
	cov, _, err := gaussian.NewCovariance(ctx, "PriorCov", m.PriorCov, mean.Len())
	return al, gaussian.NewState(mean, cov), err
}
