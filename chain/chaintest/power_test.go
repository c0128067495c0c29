package chaintest_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/posterior"
)

var identitySampler = markov(func(x int, _ random) int { return x })

func requireUndecided(t *testing.T, err error, cause string) {
	t.Helper()
	require.ErrorIs(t, err, exactmc.ErrUndecided)
	require.NotErrorIs(t, err, chaintest.ErrFault)
	require.ErrorContains(t, err, cause)
}

func TestTargets_NoPower(t *testing.T) {
	var summary chaintest.Summary
	opts := []chaintest.Option{chaintest.Draws(20_000), chaintest.Summarize(&summary)}
	requireUndecided(t, chaintest.Targets(makeRange(3), makeRats(1, 2, 3), identitySampler, opts...), "never moved")
	requireUndecided(t, chaintest.Targets(makeRange(2), makeRats(1, 1e-30), identitySampler, opts...), "never moved")
	require.Zero(t, summary)

	withinPair := markov(func(x int, r random) int { return x ^ r.IntN(2) })
	requireUndecided(t, chaintest.Targets(makeRange(4), makeRats(1, 1, 1, 1), withinPair, opts...), "reducible")
	rareAbsorbing := markov(func(x int, r random) int { return max(x&2, r.IntN(2)) })
	requireUndecided(t, chaintest.Targets(makeRange(3), makeRats(1, 1, 0.01), rareAbsorbing, opts...), "reducible")

	// States of weight 0 need not be reached.
	require.NoError(t, chaintest.Targets(makeRange(4), makeRats(1, 1, 0, 0), withinPair, opts...))
	require.NoError(t, chaintest.Targets(makeRange(2), makeRats(0, 1), identitySampler, opts...))
}

// With few steps per state, the runs from the target leave many components, which the probes must connect.
func TestTargets_ProbesConnectCorrectSampler(t *testing.T) {
	m := newRing(11)
	require.NoError(t, chaintest.Targets(m.states(), makeRats(m.weight...), m.metropolis(), chaintest.Draws(10_000)))
}

func TestFollows_DefaultDrawsCoverLargeStateSpace(t *testing.T) {
	testutil.SkipUnderRace(t)
	const stateCount = 20_000
	var entries []kernel.Entry
	for x := range stateCount {
		entries = append(entries, kernel.Entry{From: x, To: x, P: q("7/8")}, kernel.Entry{From: x, To: (x + 1) % stateCount, P: q("1/8")})
	}
	lazyCycle := markov(func(x int, r random) int { return (x + r.IntN(8)/7) % stateCount })
	var summary chaintest.Summary
	k := testutil.Must(kernel.NewSparse(stateCount, entries))
	require.NoError(t, chaintest.Follows(makeRange(stateCount), k, lazyCycle, chaintest.Summarize(&summary)))
	require.EqualValues(t, 64*stateCount, summary.Steps)
}

func TestFollows_NoPower(t *testing.T) {
	draws := chaintest.Draws(5000)
	requireUndecided(t, chaintest.Follows(makeRange(2), testutil.Must(kernel.Flip(q("1e-9"))), identitySampler, draws), "never moved")
	require.NoError(t, chaintest.Follows(makeRange(2), testutil.Must(kernel.Flip(q("0"))), identitySampler, draws))

	withinPair := markov(func(x int, r random) int { return x ^ r.IntN(2) })
	newPairKernel := func(bridge int) *kernel.Kernel {
		return testutil.Must(kernel.FromCounts([][]int{{1e9, 1e9, 0, 0}, {1e9, 1e9, bridge, 0}, {0, bridge, 1e9, 1e9}, {0, 0, 1e9, 1e9}}))
	}
	requireUndecided(t, chaintest.Follows(makeRange(4), newPairKernel(1), withinPair, draws), "reducible")
	require.NoError(t, chaintest.Follows(makeRange(4), newPairKernel(0), withinPair, draws))

	m := newRing(9)
	requireUndecided(t, chaintest.Follows(m.states(), m.kernel(), m.metropolis(), chaintest.Draws(300)), "of 512 states")
}

func TestRuns_NoPower(t *testing.T) {
	slow, start := testutil.Must(kernel.Flip(q("1e-9"))), kernel.Point(2, 0)
	for n, cause := range map[int64]string{1: "returned state 0", 10: "never moved"} {
		constant := func(*rand.Rand) []int { return make([]int, n) }
		requireUndecided(t, chaintest.Runs(makeRange(2), slow, chain.Run{Start: start, N: n}, constant, chaintest.Draws(5000)), cause)
	}

	// A million steps hold only 10 of these runs, too few to show that the first state is not random.
	run := chain.Run{Start: start, BurnIn: 99_999, N: 1}
	fair, constant := testutil.Must(kernel.Flip(q("1/2"))), func(*rand.Rand) []int { return []int{0} }
	requireUndecided(t, chaintest.Runs(makeRange(2), fair, run, constant, chaintest.Draws(1e6)), "raise Draws above")
	require.ErrorIs(t, chaintest.Runs(makeRange(2), fair, run, constant), chaintest.ErrFault)
	require.NoError(t, chaintest.Runs(makeRange(2), fair, run, func(r *rand.Rand) []int { return []int{r.IntN(2)} }))
}

// The average of a million steps of the flip kernel with probability 1/10 is nearly normal, with standard deviation 0.003.
func TestAverages_LongRun(t *testing.T) {
	k, run := testutil.Must(kernel.Flip(q("1/10"))), chain.Run{Start: makeRats(0.5, 0.5), N: 1e6}
	checkAverages := func(sample func(*rand.Rand) float64, opts ...chaintest.Option) error {
		return chaintest.Averages(k, makeRats(-1, 1), run, sample, opts...)
	}
	for _, constant := range []float64{0, 0.0005, 0.001, 0.0012, -0.0015, -0.003} {
		err := checkAverages(func(*rand.Rand) float64 { return constant })
		require.ErrorIs(t, err, chaintest.ErrFault, constant)
	}
	returnZero := func(*rand.Rand) float64 { return 0 }
	require.ErrorIs(t, checkAverages(returnZero, chaintest.Alpha(0.1)), chaintest.ErrFault)
	requireUndecided(t, checkAverages(returnZero, chaintest.Draws(1e7)), "no fault was found in 10 runs")
	requireUndecided(t, checkAverages(returnZero, chaintest.Tolerance(0.01)), "lower Tolerance")

	var summary chaintest.Summary
	require.NoError(t, checkAverages(func(r *rand.Rand) float64 { return 0.003 * r.NormFloat64() }, chaintest.Summarize(&summary)))
	require.InDelta(t, 700, summary.Steps/run.N, 150)

	run.N = 1e9
	requireUndecided(t, checkAverages(returnZero), "raise Draws above")
}

func TestAverages_RareEvent(t *testing.T) {
	run := chain.Run{Start: kernel.Point(2, 0), N: 1}
	k := testutil.Must(kernel.Flip(q("1e-5")))
	err := chaintest.Averages(k, makeRats(0, 1), run, func(*rand.Rand) float64 { return 0 }, chaintest.Draws(1000))
	requireUndecided(t, err, "raise Draws above")
}

func TestEstimates_NoPower(t *testing.T) {
	independent := chaintest.Fixtures()[:1]
	for _, outputs := range [][2]float64{{1, math.NaN()}, {1, math.Inf(1)}, {0, 1}, {0.01, 100}} {
		callCount := 0
		scores, err := chaintest.Estimates(independent, 10, func([]float64) float64 { callCount++; return outputs[callCount%2] })
		requireUndecided(t, err, "bounded only by")
		require.Equal(t, chaintest.Inconclusive, scores[0].Verdict)
	}
	returnOne := func([]float64) float64 { return 1 }
	_, err := chaintest.Estimates(chaintest.Fixtures(), 1, returnOne)
	requireUndecided(t, err, "n is 1")
	_, err = chaintest.Estimates(independent, 10, returnOne, chaintest.Alpha(1e-100))
	require.NoError(t, err)
}

// newHookedChecks returns each check from draws on correct code. The code calls hook once per call, and returns an
// invalid result if hook returns true, as code that shares the check's context may.
func newHookedChecks(hook func() bool) map[string]func(opts ...chaintest.Option) error {
	step := markov(func(x int, r random) int {
		if hook() {
			panic("cancelled")
		}
		return hillWalk(x, r)
	})
	draws := func(r *rand.Rand) []int {
		if hook() {
			return nil
		}
		return newHillRun(0, 5, 10, 2)(r)
	}
	return map[string]func(opts ...chaintest.Option) error{
		"Targets": func(opts ...chaintest.Option) error {
			return chaintest.Targets(makeRange(6), makeRats(hill...), step, opts...)
		},
		"Follows": func(opts ...chaintest.Option) error {
			return chaintest.Follows(makeRange(6), hillKernel, step, opts...)
		},
		"Runs": func(opts ...chaintest.Option) error {
			return chaintest.Runs(makeRange(6), hillKernel, hillRun, draws, opts...)
		},
		"Averages": func(opts ...chaintest.Option) error {
			return chaintest.Averages(hillKernel, hillValues, hillRun, newAverager(draws), opts...)
		},
		"Normal": func(opts ...chaintest.Option) error {
			return chaintest.Normal(posterior.Normal{}, func(r *rand.Rand) float64 {
				if hook() {
					return math.NaN()
				}
				return r.NormFloat64()
			}, opts...)
		},
		"Estimates": func(opts ...chaintest.Option) error {
			_, err := chaintest.Estimates(chaintest.Fixtures()[:1], 25, func([]float64) float64 {
				if hook() {
					panic("cancelled")
				}
				return 1
			}, opts...)
			return err
		},
	}
}

func TestDraws_ExhaustedAtManyPoints(t *testing.T) {
	callCount := int64(0)
	for name, check := range newHookedChecks(func() bool { callCount++; return false }) {
		var err error
		for draws := int64(1); draws < 20_000; draws += 1 + draws/4 {
			var summary chaintest.Summary
			callCount = 0
			err = check(chaintest.Draws(draws), chaintest.Summarize(&summary))
			require.LessOrEqual(t, callCount, draws, name)
			if err != nil || draws < 100 {
				require.ErrorIs(t, err, exactmc.ErrUndecided, "%s, Draws(%d)", name, draws)
				require.Zero(t, summary)
			}
		}
		require.NoError(t, err, name)
	}
}

func TestWithContext_CancelledAtManyPoints(t *testing.T) {
	var hook func() bool
	for name, check := range newHookedChecks(func() bool { return hook() }) {
		callCount := 0
		hook = func() bool { callCount++; return false }
		require.NoError(t, check(chaintest.Draws(15_000)), name)
		lastCalls := []int{callCount, callCount - 1, callCount*3/4 + 1}
		for call := 1; call < callCount; call += 1 + call/2 {
			lastCalls = append(lastCalls, call)
		}
		for _, lastCall := range lastCalls {
			for _, returnsInvalid := range []bool{false, true} {
				ctx, cancel := context.WithCancel(t.Context())
				callCount = 0
				hook = func() bool {
					if callCount++; callCount == lastCall {
						cancel()
					}
					return returnsInvalid && callCount >= lastCall
				}
				var summary chaintest.Summary
				err := check(chaintest.Draws(15_000), chaintest.WithContext(ctx), chaintest.Summarize(&summary))
				cancel()
				require.ErrorIs(t, err, context.Canceled, "%s, call %d", name, lastCall)
				require.NotErrorIs(t, err, chaintest.ErrFault)
				require.LessOrEqual(t, callCount, lastCall+8, name)
				require.Zero(t, summary)
			}
		}
	}
}
