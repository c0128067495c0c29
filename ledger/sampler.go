package ledger

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/posterior"
)

// A sampler is a kernel, a run of it, and the functional on its states. Its methods cache their results.
type sampler interface {
	// describeRun returns the parameters of the kernel and the run, with no figures.
	describeRun() run
	// findInvariant returns the distribution of the kernel stage. discretized is that of the previous stage, or nil.
	findInvariant(e *evaluator, discretized posterior.Law) (posterior.Law, error)
	// computeMean returns the expected average of the run. invariantMean is the value of the kernel stage.
	computeMean(ctx context.Context, invariantMean exactmc.Real) (exactmc.Real, error)
	computeBurnInBound(ctx context.Context) (tvBound, error)
	computeInvariant(ctx context.Context) ([]*big.Rat, error)
	computeVariance(ctx context.Context) (exactmc.Real, error)
	// computeTau and encloseTau return the autocorrelation time of the thinned chain. The caller must not modify the fraction.
	computeTau(ctx context.Context) (*big.Rat, error)
	encloseTau(ctx context.Context) (exactmc.Real, error)
}
