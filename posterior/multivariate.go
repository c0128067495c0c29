package posterior

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/gaussian"
	"github.com/exactmc/exactmc/internal/task"
)

// NewMultivariateNormal returns N(mean, cov), conditioned on no observations.
// cov must be symmetric and positive semidefinite. It may be singular, or all 0 for a point mass.
func NewMultivariateNormal(mean []*big.Rat, cov [][]*big.Rat) (*Posterior, error) {
	if len(mean) == 0 {
		return nil, errs.Invalid("mean is empty; must have at least one entry")
	}
	m, err := rational.NewCheckedVector("mean", mean, len(mean))
	if err != nil {
		return nil, err
	}
	al := &gaussian.Algebra{Ctx: context.Background()}
	c, _, err := gaussian.NewCovariance(al.Ctx, "cov", cov, len(mean))
	al.Record(err)
	return wrapDistribution(gaussian.NewDistribution(al, task.Scope{}, gaussian.NewState(m, c)))
}

// String returns the distribution as N([1/2 0], [2 1; 1 3]). It shows the first 6 parameters. An entry that is deferred, or has
// more than 20 characters, is rounded to 6 significant digits and marked with a tilde. A deferred entry prints as ~0 if it is
// negligible relative to the standard deviations.
func (p *Posterior) String() string { return p.distribution().Format() }
