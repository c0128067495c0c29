package ledger

import (
	"context"
	"errors"
	"math"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/arith/piecewise"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/task"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/posterior"
)

// A finiteSampler is the sampler of a kernel on finitely many states.
type finiteSampler struct {
	kernel        *kernel.Kernel
	chain         *chain.Chain
	average       *chain.Average
	f             []*big.Rat
	run           chain.Run
	closedClasses int

	isLarge           bool // see shouldEnclose
	isStartInvariant  bool // set only if isLarge
	cachedThinned     task.Memo[*kernel.Kernel]
	cachedTau         task.Memo[*big.Rat]
	cachedEnclosedTau task.Memo[exactmc.Real]
}

func newFiniteSampler(ctx context.Context, k *kernel.Kernel, f []*big.Rat, run chain.Run) (*finiteSampler, error) {
	s := &finiteSampler{kernel: k, chain: chain.New(k), f: rational.Copy(f), run: run, isLarge: shouldEnclose(k)}
	c := s.chain.WithContext(ctx)
	var err error
	if s.average, err = c.Average(f, run); err != nil {
		return nil, err
	}
	s.run.Start, s.run.Thin = rational.Copy(run.Start), max(run.Thin, 1)
	classes, err := c.Classes()
	for _, class := range classes {
		if class.Closed {
			s.closedClasses++
		}
	}
	if err == nil && s.isLarge {
		s.isStartInvariant, err = s.isInvariant(ctx, run.Start)
	}
	return s, err
}

// shouldEnclose reports whether the solutions for k are enclosed rather than computed as fractions. By Hadamard's inequality, a
// stationary probability has at most about as many bits as all row denominators together.
func shouldEnclose(k *kernel.Kernel) bool {
	const maxAlwaysExactStates, maxExactBits = 64, 1 << 20
	m, entryBits := (*sparse.CSR)(k), 0.0
	for i := range m.Len() {
		entryBits += float64(m.Dens().BitLen(i))
	}
	return m.Len() > maxAlwaysExactStates && float64(m.Len())*entryBits > maxExactBits
}

// isInvariant reports whether the distribution proportional to weights is exactly invariant. It needs no linear solve.
func (s *finiteSampler) isInvariant(ctx context.Context, weights []*big.Rat) (bool, error) {
	err := s.chain.WithContext(ctx).CheckInvariant(weights)
	if _, hasDrift := errors.AsType[*chain.DriftError](err); hasDrift || errors.Is(err, exactmc.ErrTooLarge) {
		return false, nil
	}
	return err == nil, err
}

func (s *finiteSampler) describeRun() run {
	return run{
		States: len(s.f), ClosedClasses: s.closedClasses,
		BurnIn: s.run.BurnIn, N: s.run.N, Thin: s.run.Thin, SampleAtBurnIn: s.run.SampleAtBurnIn,
	}
}

func (s *finiteSampler) computeInvariant(ctx context.Context) ([]*big.Rat, error) {
	return s.chain.WithContext(ctx).Limit(s.run.Start)
}

func (s *finiteSampler) findInvariant(e *evaluator, discretized posterior.Law) (posterior.Law, error) {
	if !s.isLarge {
		invariant, err := s.computeInvariant(e.ctx)
		if err != nil {
			return nil, err
		}
		return Weights(invariant), nil
	}
	if s.isStartInvariant {
		return Weights(s.run.Start), nil
	}
	// With one closed class, an invariant distribution is the limit from every initial distribution.
	if weights := e.findStateWeights(discretized); weights != nil && s.closedClasses == 1 {
		if isInvariant, err := s.isInvariant(e.ctx, weights); isInvariant || err != nil {
			return Weights(weights), err
		}
	}
	probabilities, err := s.chain.WithContext(e.ctx).EncloseLimit(s.run.Start)
	return &enclosedWeights{probabilities, s.computeInvariant}, err
}

func (s *finiteSampler) computeMean(ctx context.Context, invariantMean exactmc.Real) (exactmc.Real, error) {
	switch {
	case !s.isLarge:
		return s.average.WithContext(ctx).Mean()
	case s.isStartInvariant:
		return invariantMean, nil
	}
	// The burn-in term is then the bias itself, with relative bounds however small it is, and not a difference of two enclosures.
	bias, err := s.average.WithContext(ctx).Bias()
	if errors.Is(err, exactmc.ErrTooLarge) {
		return s.average.WithContext(ctx).Mean()
	}
	return invariantMean.Add(bias), err
}

// computeBurnInBound returns 2 sup|f| times the total variation at the first retained step. A step of the kernel never
// increases the distance to an invariant distribution, so the bound also holds for each later sample and for their average.
func (s *finiteSampler) computeBurnInBound(ctx context.Context) (tvBound, error) {
	if s.isStartInvariant {
		return newTVBound(piecewise.SupNorm(s.f), exactmc.Real{}), nil
	}
	first := s.run.BurnIn
	if !s.run.SampleAtBurnIn {
		first += min(s.run.Thin, math.MaxInt64-first)
	}
	tv, err := s.chain.WithContext(ctx).TotalVariation(s.run.Start, first)
	if errors.Is(err, exactmc.ErrTooLarge) {
		return tvBound{}, nil
	}
	return newTVBound(piecewise.SupNorm(s.f), tv), err
}

func (s *finiteSampler) computeVariance(ctx context.Context) (exactmc.Real, error) {
	return s.average.WithContext(ctx).Variance()
}

func (s *finiteSampler) computeTau(ctx context.Context) (*big.Rat, error) {
	return s.cachedTau.Get(ctx, func() (*big.Rat, error) {
		_, thinned, err := s.buildThinned(ctx)
		if err != nil {
			return nil, err
		}
		return thinned.Tau(s.f)
	})
}

func (s *finiteSampler) encloseTau(ctx context.Context) (exactmc.Real, error) {
	return s.cachedEnclosedTau.Get(ctx, func() (exactmc.Real, error) {
		k, thinned, err := s.buildThinned(ctx)
		if err != nil {
			return exactmc.Real{}, err
		}
		if shouldEnclose(k) {
			return thinned.EncloseTau(s.f)
		}
		tau, err := s.computeTau(ctx)
		if err != nil {
			return exactmc.Real{}, err
		}
		return exactmc.FromRat(tau), nil
	})
}

// buildThinned returns the kernel to the power Thin, and its chain under ctx.
func (s *finiteSampler) buildThinned(ctx context.Context) (*kernel.Kernel, *chain.Chain, error) {
	if s.closedClasses > 1 {
		return nil, nil, errs.NotUnique("each closed class has its own stationary law")
	}
	if s.run.Thin == 1 {
		return s.kernel, s.chain.WithContext(ctx), nil
	}
	if err := s.checkThinning(); err != nil {
		return nil, nil, err
	}
	k, err := s.cachedThinned.Get(ctx, func() (*kernel.Kernel, error) { return kernel.WithContext(ctx).Power(s.kernel, s.run.Thin) })
	return k, chain.New(k).WithContext(ctx), err
}

// checkThinning limits the cost of tau in a rendering. It assumes that the thinned kernel is dense, with Thin times the bit
// length.
func (s *finiteSampler) checkThinning() error {
	m, entryBits := (*sparse.CSR)(s.kernel), 0
	for i := range m.Len() {
		entryBits = max(entryBits, m.Dens().BitLen(i))
	}
	if bits := float64(m.Len()) * float64(m.Len()) * float64(entryBits) * float64(s.run.Thin); bits > limit.ThinnedKernelBits {
		return errs.TooLarge("the kernel to the power %d has about %.3g bits, and the limit ThinnedKernelBits is %d; "+
			"the RMSE still allows for the thinning", s.run.Thin, bits, limit.ThinnedKernelBits)
	}
	return nil
}
