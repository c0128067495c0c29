package sequential

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/samplercheck"
	"github.com/exactmc/exactmc/internal/samplercheck/eprocess"
)

// A MedianTest bounds the median of an estimator by order statistics of its estimates on independent paths.
type MedianTest struct {
	config    *samplercheck.Config
	pathCount int64
	rank      int64 // of the lower bound among the sorted estimates
}

// Quantiles summarizes the estimates. Low and High are the confidence bounds on the true median.
type Quantiles struct{ Median, Low, High, P10, P90 float64 }

// NewMedianTest plans one of testCount tests that share config.Alpha, on paths of pathLength draws.
func NewMedianTest(config *samplercheck.Config, pathLength, testCount int) (MedianTest, error) {
	level := eprocess.ComputeLevel(config.Alpha, float64(testCount))
	pathCount := int64(max(200, 8*level))
	if config.Draws > 0 {
		pathCount = config.Draws / int64(pathLength)
	}
	if pathCount > limit.FixtureDraws {
		return MedianTest{}, errs.TooLarge("Draws allows %d paths; must be <= FixtureDraws = %d", pathCount, limit.FixtureDraws)
	}
	// By Hoeffding's inequality, at most rank estimates are at or below the median with probability at most e^-level,
	// and likewise above it.
	rank := int64(math.Floor(float64(pathCount)/2 - math.Sqrt(float64(pathCount)*level/2) - 1e-6))
	if pathCount == 0 || rank < 0 {
		return MedianTest{}, errs.Undecided("%d paths cannot bound a median at Alpha(%v): raise Draws to allow %.0f",
			pathCount, config.Alpha, 2*level+1)
	}
	return MedianTest{config, pathCount, rank}, nil
}

// Run applies estimator to the paths of drawPath. NaN sorts above every number, and a panic is ErrFault.
func (t MedianTest) Run(drawPath func() ([]float64, error), estimator func([]float64) float64) (q Quantiles, err error) {
	var estimates []float64
	defer func() {
		if cause := recover(); cause != nil {
			err = samplercheck.NewFault("the estimator panics on path %d with Seed(%d): %.200s",
				len(estimates), t.config.Seed, fmt.Sprint(cause))
		}
		err = cmp.Or(t.config.Context.Err(), err) // an estimator that shares the context may fail once the context ends
	}()
	for range t.pathCount {
		path, err := drawPath()
		if err != nil {
			return q, err
		}
		estimates = append(estimates, estimator(path))
	}
	slices.SortFunc(estimates, func(x, y float64) int { return cmp.Compare(-y, -x) })
	n := t.pathCount
	return Quantiles{estimates[n/2], estimates[t.rank], estimates[n-1-t.rank], estimates[n/10], estimates[n-1-n/10]}, nil
}
