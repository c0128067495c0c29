package chaintest_test

import (
	"context"
	"math"
	"math/big"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/chain/gaussian"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/posterior"
)

var shortCheck = chaintest.Draws(10_000)

func TestCheckInvariance_PlantedBugs(t *testing.T) {
	testutil.SkipUnderRace(t)
	for _, p := range slices.Concat(benchmarkBugs, otherBugs) {
		t.Run(p.name, func(t *testing.T) {
			require.NoError(t, chaintest.CheckInvariance(p.draw, p.bindStep(0), getCoordinates, shortCheck))
			err := chaintest.CheckInvariance(p.draw, p.bindStep(1), getCoordinates)
			require.ErrorIs(t, err, chaintest.ErrFault)
			t.Log(err)
		})
	}
}

func TestCheckInvariance_FalsePositiveRate(t *testing.T) {
	// A cyclic shift is not reversible, and its differences are skewed.
	draw := func(r *rand.Rand) []float64 { return []float64{r.Float64(), float64(r.IntN(3))} }
	step := func(x []float64, _ *rand.Rand) []float64 {
		return []float64{math.Mod(x[0]+0.05, 1), math.Mod(x[1]+1, 3)}
	}
	alarmCount := 0
	for seed := range uint64(100) {
		if chaintest.CheckInvariance(draw, step, getCoordinates, chaintest.Alpha(0.1), chaintest.Draws(2000), chaintest.Seed(seed)) != nil {
			alarmCount++
		}
	}
	assert.LessOrEqual(t, alarmCount, 10)
}

func TestCheckInvariance_SameResultOnAnyCoreCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	bug := newRedrawBug("", newNormalDraw(30), func(x []float64, _ *rand.Rand) { x[21] = 0.8*x[21] + 0.6*x[3] })
	var messages []string
	for _, coreCount := range []int{1, 4} {
		runtime.GOMAXPROCS(coreCount)
		err := chaintest.CheckInvariance(bug.draw, bug.bindStep(1), getCoordinates, chaintest.Seed(7))
		require.ErrorContains(t, err, "the correlation of feature 21 and feature 3 drifts up")
		require.ErrorContains(t, err, "Seed(7)")
		messages = append(messages, err.Error())
	}
	assert.Equal(t, messages[0], messages[1])
}

func TestCheckInvariance_DerivedFindingNamesPair(t *testing.T) {
	staleGibbs := func(x []float64, r *rand.Rand) []float64 { return stepGibbs(x, 0.6, 1, 1, r) }
	for seed := range uint64(4) {
		err := chaintest.CheckInvariance(newCorrelatedDraw(0.6), staleGibbs, getCoordinates, chaintest.Seed(seed))
		assert.ErrorContains(t, err, "the correlation of feature 0 and feature 1 drifts down")
	}
}

func TestCheckInvariance_StaleCacheAfterFirstStep(t *testing.T) {
	type cachedState struct{ x, energy float64 }
	draw := func(r *rand.Rand) cachedState { x := r.NormFloat64(); return cachedState{x, x * x / 2} }
	err := chaintest.CheckInvariance(draw, func(s cachedState, r *rand.Rand) cachedState {
		if y := s.x + r.NormFloat64(); r.ExpFloat64() > y*y/2-s.energy {
			s.x = y
		}
		return s
	}, func(s cachedState) []float64 { return []float64{s.x} })
	require.ErrorIs(t, err, chaintest.ErrFault)
	assert.ErrorContains(t, err, "8 steps after a draw")
}

func TestCheckInvariance_Verdicts(t *testing.T) {
	updateFirst := func(x []float64, r *rand.Rand) []float64 { x[0] = r.NormFloat64(); return x }
	keepState := func(x []float64, _ *rand.Rand) []float64 { return x }
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		step     vectorStep
		option   chaintest.Option
		expected error
		message  string
	}{
		"skipped coordinate": {updateFirst, chaintest.FeatureNames("mu", "tau"), exactmc.ErrUndecided, "tau never moved"},
		"rarely updated coordinate": {func(x []float64, r *rand.Rand) []float64 {
			x[r.IntN(1000)/999] = r.NormFloat64()
			return x
		}, shortCheck, exactmc.ErrUndecided, "feature 1 never moved, or too rarely"},
		"partial update":        {updateFirst, chaintest.PartialUpdate(), nil, ""},
		"empty partial update":  {keepState, chaintest.PartialUpdate(), exactmc.ErrUndecided, "never changed"},
		"too few steps":         {updateFirst, chaintest.Draws(50), exactmc.ErrUndecided, "raise Draws"},
		"wrong number of names": {updateFirst, chaintest.FeatureNames("mu"), exactmc.ErrInvalid, "len(names) = 1"},
		"cancelled":             {updateFirst, chaintest.WithContext(cancelled), context.Canceled, ""},
		"nil step":              {nil, shortCheck, exactmc.ErrInvalid, "nil"},
		"negligible moves": {func(x []float64, r *rand.Rand) []float64 { return proposeNormal(x, 1, 1e-9, r) },
			shortCheck, exactmc.ErrUndecided, "enlarge the sampler's step"},
		"NaN": {func(x []float64, _ *rand.Rand) []float64 { return []float64{x[0], math.NaN()} },
			chaintest.PartialUpdate(), chaintest.ErrFault, "feature 1 is NaN"},
		"short state": {func(x []float64, _ *rand.Rand) []float64 { return x[:1] }, shortCheck, chaintest.ErrFault, "1 features"},
		"panic":       {func(x []float64, _ *rand.Rand) []float64 { return x[:9] }, shortCheck, chaintest.ErrFault, "panics in a step"},
	} {
		t.Run(name, func(t *testing.T) {
			summary := chaintest.Summary{Steps: -1}
			err := chaintest.CheckInvariance(newNormalDraw(2), c.step, slices.Clone, shortCheck, c.option, chaintest.Summarize(&summary))
			require.ErrorIs(t, err, c.expected)
			if err != nil {
				assert.ErrorContains(t, err, c.message)
				assert.Zero(t, summary)
			}
		})
	}
}

func TestCheckInvariance_InvalidTargets(t *testing.T) {
	keepState := func(x []float64, _ *rand.Rand) []float64 { return x }
	keepValue := func(x float64, _ *rand.Rand) float64 { return x }
	for _, draw := range []vectorDraw{
		nil,
		newNormalDraw(0),
		func(*rand.Rand) []float64 { return []float64{math.Inf(1)} },
		func(r *rand.Rand) []float64 { return make([]float64, 1+r.IntN(2)) },
	} {
		require.ErrorIs(t, chaintest.CheckInvariance(draw, keepState, getCoordinates), exactmc.ErrInvalid)
	}
	require.ErrorIs(t, chaintest.CheckInvariance(newNormalDraw(1<<16), keepState, getCoordinates), exactmc.ErrTooLarge)
	for _, err := range []error{
		chaintest.CheckPosterior(nil, keepState),
		chaintest.CheckPosterior(new(posterior.Posterior), keepState),
		chaintest.CheckDistribution(nil, keepValue),
		chaintest.CheckDistribution(posterior.Gamma{}, keepValue),
		chaintest.CheckDistribution((*posterior.Gamma)(nil), keepValue),
		chaintest.CheckJointDistribution(nil, nil, nil),
		chaintest.CheckTransitions(nil, keepState),
		chaintest.CheckTransitions(new(gaussian.Kernel), keepState),
	} {
		require.ErrorIs(t, err, exactmc.ErrInvalid)
	}
}

func TestCheckInvariance_SummaryBoundsUndetectedDrift(t *testing.T) {
	const shift = 0.01 // changes the probability below each quantile of a uniform target by as much
	var summary chaintest.Summary
	step := func(_ float64, r *rand.Rand) float64 { return 1 - (1-shift)*r.Float64() }
	require.NoError(t, chaintest.CheckInvariance((*rand.Rand).Float64, step,
		func(x float64) []float64 { return []float64{max(x, 0.3)} }, chaintest.Draws(40_000), chaintest.Summarize(&summary)))
	assert.Equal(t, int64(40_000), summary.Steps)
	assert.Greater(t, summary.MaxError, 0.7*shift)
	assert.Less(t, summary.MaxError, 5*shift)
}

func TestCheckJointDistribution_IgnoredObservations(t *testing.T) {
	testutil.SkipUnderRace(t)
	for usedCount, expected := range map[int]error{20: nil, 19: chaintest.ErrFault, 0: chaintest.ErrFault} {
		draws := chaintest.Draws(200_000)
		if expected == nil {
			draws = shortCheck
		}
		err := chaintest.CheckJointDistribution(newNormalDraw(1),
			func(mean []float64, r *rand.Rand) []float64 { return proposeNormal(slices.Repeat(mean, 20), 1, 1, r) },
			func(_, data []float64, r *rand.Rand) []float64 {
				sum, precision := 0.0, float64(usedCount+1)
				for _, y := range data[:usedCount] {
					sum += y
				}
				slices.Sort(data) // a step may change its arguments
				return []float64{sum/precision + r.NormFloat64()/math.Sqrt(precision)}
			}, draws)
		require.ErrorIs(t, err, expected, "usedCount = %d", usedCount)
	}
}

func parseRats(literals ...string) (x []*big.Rat) {
	for _, literal := range literals {
		x = append(x, exactmc.Q(literal))
	}
	return x
}

func TestCheckTransitions_SingularNoise(t *testing.T) {
	// The noise is (z, z/3, z + w), and the kernel has no stationary distribution.
	k, err := gaussian.NewKernel([][]*big.Rat{parseRats("1", "1/10", "0"), parseRats("0", "1/2", "0"), parseRats("0", "0", "-2")},
		parseRats("5", "0", "0"), [][]*big.Rat{parseRats("1", "1/3", "1"), parseRats("1/3", "1/9", "1/3"), parseRats("1", "1/3", "2")})
	require.NoError(t, err)
	for name, c := range map[string]struct {
		corrupt func(next, x []float64, w float64)
		message string
	}{
		"correct":                  {func(_, _ []float64, _ float64) {}, ""},
		"noise off the range":      {func(next, _ []float64, w float64) { next[1] += 1e-3 * w }, "x[1] has no noise"},
		"wrong coefficient":        {func(next, x []float64, _ float64) { next[2] += 0.05 * x[0] }, "x[0] before the step"},
		"noise too large":          {func(next, _ []float64, w float64) { next[2] += 0.1 * w }, "whitened noise of x[2] drifts wider"},
		"noise is not normal":      {func(next, _ []float64, w float64) { next[2] += math.Copysign(1, w) - w }, "whitened noise of x[2]"},
		"coordinate is not finite": {func(next, _ []float64, _ float64) { next[0] = math.NaN() }, "x[0] is NaN"},
	} {
		t.Run(name, func(t *testing.T) {
			err := chaintest.CheckTransitions(k, func(x []float64, r *rand.Rand) []float64 {
				z, w := r.NormFloat64(), r.NormFloat64()
				next := []float64{x[0] + x[1]/10 + 5 + z, x[1]/2 + z/3, -2*x[2] + z + w}
				c.corrupt(next, x, w)
				copy(x, next)
				return x
			}, chaintest.Draws(60_000))
			if c.message == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorIs(t, err, chaintest.ErrFault)
			assert.ErrorContains(t, err, c.message)
		})
	}
}

func TestCheckTransitions_ZeroAndUnresolvableNoise(t *testing.T) {
	check := func(offset, variance string, step vectorStep) error {
		k, err := gaussian.NewKernel([][]*big.Rat{parseRats("1/3")}, parseRats(offset), [][]*big.Rat{parseRats(variance)})
		require.NoError(t, err)
		return chaintest.CheckTransitions(k, step, shortCheck)
	}
	divide := func(x []float64, _ *rand.Rand) []float64 { return []float64{x[0] / 3} }
	require.NoError(t, check("0", "0", divide))
	require.ErrorIs(t, check("0", "0", func(x []float64, _ *rand.Rand) []float64 { return []float64{x[0] / 4} }), chaintest.ErrFault)
	require.ErrorIs(t, check("0", "1", divide), chaintest.ErrFault)
	require.ErrorIs(t, check("1e15", "1", divide), exactmc.ErrUndecided)
}
