package finitetime

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/linalg/matpow"
	"github.com/exactmc/exactmc/internal/task"
)

// An Average is the random variable (F(X_{BurnIn+Thin}) + ... + F(X_{BurnIn+N Thin})) / N, with X_0 drawn from Start.
// A copy with another Ctx shares the cache.
type Average struct {
	Analyzer
	F, Start        rational.Vector
	BurnIn, N, Thin int64
	SampleAtBurnIn  bool // moves each sample Thin steps earlier; set it before the first method call
	cache           *averageCache
}

type averageCache struct {
	projection    task.Memo[rational.Vector]
	moments       [momentCount]task.Memo[symbolic.Value]
	iterated      task.Memo[*iteratedAverage]
	secondMoments task.Memo[secondMoments]
}

// NewAverage returns the Average with an empty cache. It requires burnIn >= 0, n >= 1 and thin >= 1.
func (c *Analyzer) NewAverage(f, start rational.Vector, burnIn, n, thin int64) *Average {
	return &Average{*c, f, start, burnIn, n, thin, false, new(averageCache)}
}

// withLength returns a with another burn-in and sample size, and an empty cache.
func (a *Average) withLength(burnIn, n int64) *Average {
	clone := *a
	clone.BurnIn, clone.N, clone.cache = burnIn, n, new(averageCache)
	return &clone
}

func (a *Average) sampleTimes() matpow.Times {
	times := matpow.Times{First: uint64(a.BurnIn), Stride: a.Thin, Count: a.N}
	if !a.SampleAtBurnIn {
		times.First += uint64(a.Thin)
	}
	return times
}

// scaleStart returns Start / N, which turns a sum into an average.
func (a *Average) scaleStart() rational.Vector { return a.Start.Scale(big.NewRat(1, a.N)) }

func (a *Average) formatLabel(name string) string {
	if a.SampleAtBurnIn {
		return fmt.Sprintf("%s(first step %d, N %d, thin %d)", name, a.BurnIn, a.N, a.Thin)
	}
	return fmt.Sprintf("%s(burn-in %d, N %d, thin %d)", name, a.BurnIn, a.N, a.Thin)
}

// projectF is Project with a cache; f must be a.F.
func (a *Average) projectF(f rational.Vector) (rational.Vector, error) {
	return a.cache.projection.Get(a.Ctx, func() (rational.Vector, error) { return a.Project(f) })
}

// computeLongRunMean returns the mean of F under the limit distribution from Start.
func (a *Average) computeLongRunMean() (*big.Rat, error) {
	projection, err := a.projectF(a.F)
	if err != nil {
		return nil, err
	}
	return a.ComputeMean(a.Start, projection)
}

// centerF returns F minus its long-run mean.
func (a *Average) centerF() (rational.Vector, error) {
	mean, err := a.computeLongRunMean()
	if err != nil {
		return a.F, err
	}
	return a.SubtractScalar(a.F, mean)
}

// maxCenteredStates is the state count up to which F is centered even where that is not required.
// Centered sums have less cancellation and simpler closed forms.
const maxCenteredStates = 256

// Mean returns the expected value of the average.
func (a *Average) Mean() (symbolic.Value, error) { return a.evaluateMoment(meanMoment) }

// Bias returns Mean minus the long-run mean.
func (a *Average) Bias() (symbolic.Value, error) { return a.evaluateMoment(biasMoment) }

// Variance returns the variance of the average.
func (a *Average) Variance() (symbolic.Value, error) { return a.evaluateMoment(varianceMoment) }

// MSE returns the mean squared error of the average about the long-run mean.
func (a *Average) MSE() (symbolic.Value, error) { return a.evaluateMoment(mseMoment) }

func (a *Average) solveMean() (mean symbolic.Value, err error) {
	structure, err := a.Structure()
	if err != nil {
		return mean, err
	}
	isPeriodic := func(class int) bool {
		period, _ := structure.Period(a.Kernel.Graph(), class)
		return period > 1
	}
	// A periodic chain may never sample the support of F, which only the uncentered series proves.
	if a.Kernel.Len() > maxCenteredStates || slices.ContainsFunc(structure.Closed, isPeriodic) {
		s, err := a.newSeries(a.scaleStart(), a.F, a.sampleTimes(), nil)
		if err != nil {
			return mean, err
		}
		if mean, isResolved, err := s.evaluate(a.Ctx, a.formatLabel("mean")); isResolved || err != nil {
			return mean, err
		}
	}
	longRunMean, err := a.computeLongRunMean()
	if err != nil {
		return mean, err
	}
	bias, err := a.Bias()
	return symbolic.FromRat(longRunMean).Add(bias), err
}

func (a *Average) solveBias() (symbolic.Value, error) {
	centered, err := a.SubtractProjection(a.F, a.projectF)
	if err == nil {
		centered, err = centered.Reduce(a.Ctx)
	}
	if err != nil {
		return symbolic.Value{}, err
	}
	return a.sumCenteredSeries(a.formatLabel("bias"), a.scaleStart(), centered, a.sampleTimes())
}

// Expectation returns start K^t f.
func (c *Analyzer) Expectation(f, start rational.Vector, t int64) (symbolic.Value, error) {
	if t > 0 {
		return c.NewAverage(f, start, t-1, 1, 1).Mean()
	}
	mean, err := c.ComputeMean(start, f)
	if err != nil {
		return symbolic.Value{}, err
	}
	return symbolic.FromRat(mean), nil
}
