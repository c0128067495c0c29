package chaintest_test

import (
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

// Each case exceeds one threshold. The draws do not depend on alpha, so a smaller alpha must take more calls to reject.
func TestAlpha_SetsEachThreshold(t *testing.T) {
	fair, run := testutil.Must(kernel.Flip(q("1/2"))), chain.Run{Start: kernel.Point(2, 0), N: 1}
	callCount := 0
	drawBiased := func(r random) int { callCount++; return min(1, r.IntN(3)) }
	biased := markov(func(_ int, r random) int { return drawBiased(r) })
	// Stays and moves alternate, so each transition has the correct frequency.
	alternating := func(x int, r random) func() int {
		flip := r.IntN(2)
		return func() int { callCount++; flip ^= 1; x ^= flip; return x }
	}
	for name, c := range map[string]struct {
		cause string
		check func(alpha chaintest.Option) error
	}{
		"Targets": {"not invariant", func(alpha chaintest.Option) error {
			return chaintest.Targets(makeRange(2), makeRats(1, 1), biased, alpha)
		}},
		"Follows frequency": {"does not follow", func(alpha chaintest.Option) error {
			slow := markov(func(x int, r random) int { callCount++; return x ^ r.IntN(10)/9 })
			return chaintest.Follows(makeRange(2), testutil.Must(kernel.Flip(q("1/20"))), slow, alpha)
		}},
		"Follows memory": {"is not Markov", func(alpha chaintest.Option) error {
			return chaintest.Follows(makeRange(2), fair, alternating, alpha)
		}},
		"Runs first state": {"burn-in is wrong", func(alpha chaintest.Option) error {
			return chaintest.Runs(makeRange(2), fair, run, func(r *rand.Rand) []int { return []int{drawBiased(r)} }, alpha)
		}},
		"Runs transitions": {"does not follow", func(alpha chaintest.Option) error {
			pair := chain.Run{Start: run.Start, N: 2}
			return chaintest.Runs(makeRange(2), fair, pair, func(r *rand.Rand) []int { return []int{r.IntN(2), drawBiased(r)} }, alpha)
		}},
		"Averages": {"the averages have mean", func(alpha chaintest.Option) error {
			return chaintest.Averages(fair, makeRats(0, 1), run, func(r *rand.Rand) float64 { return float64(drawBiased(r)) }, alpha)
		}},
		"Normal": {"not normal", func(alpha chaintest.Option) error {
			return chaintest.Normal(posterior.Normal{}, func(r *rand.Rand) float64 { callCount++; return r.NormFloat64() + 0.3 }, alpha)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			previousCount := 0
			for _, alpha := range []float64{1e-3, 1e-40, 1e-300} {
				callCount = 0
				err := c.check(chaintest.Alpha(alpha))
				require.ErrorIs(t, err, chaintest.ErrFault)
				require.ErrorContains(t, err, c.cause)
				require.Greater(t, callCount, previousCount, "Alpha(%v)", alpha)
				previousCount = callCount
			}
		})
	}
}

// The average of 400 fair bits has standard deviation 0.025, so 0.625 has a two-sided tail probability of 7e-7.
func TestAlpha_SetsBoundsOfAverages(t *testing.T) {
	checkAt := func(alpha float64) error {
		return chaintest.Averages(testutil.Must(kernel.Flip(q("1/2"))), makeRats(0, 1), chain.Run{Start: kernel.Point(2, 0), N: 400},
			func(*rand.Rand) float64 { return 0.625 }, chaintest.Alpha(alpha), chaintest.Draws(400))
	}
	require.ErrorContains(t, checkAt(1e-3), "outside the bounds")
	require.ErrorIs(t, checkAt(1e-9), exactmc.ErrUndecided)
}

func TestAlpha_SetsMinimumSampleCount(t *testing.T) {
	for name, draws := range map[string]int64{"Targets": 1500, "Follows": 300, "Runs": 5000, "Averages": 15_000, "Normal": 300} {
		require.NoError(t, checks[name](chaintest.Draws(draws), chaintest.Alpha(1e-3)), name)
		requireUndecided(t, checks[name](chaintest.Draws(draws), chaintest.Alpha(1e-100)), "Alpha(1e-100)")
	}

	fair, start := testutil.Must(kernel.Flip(q("1/2"))), kernel.Point(2, 0)
	drawBit := func(r *rand.Rand) float64 { return float64(r.IntN(2)) }
	oneStep := chain.Run{Start: start, N: 1}
	require.NoError(t, chaintest.Averages(fair, makeRats(0, 1), oneStep, drawBit, chaintest.Draws(90), chaintest.Alpha(1e-3)))
	// The default run count follows alpha too: a million steps hold only 100 of these runs.
	drawState := func(r *rand.Rand) []int { return []int{r.IntN(2)} }
	require.NoError(t, chaintest.Runs(makeRange(2), fair, chain.Run{Start: start, BurnIn: 9999, N: 1}, drawState, chaintest.Alpha(1e-100)))
}

// The draws do not depend on alpha, so a smaller alpha must give a larger MaxError.
func TestAlpha_SetsSummary(t *testing.T) {
	fair := testutil.Must(kernel.Flip(q("1/2")))
	newRunsCheck := func(n int) func(opts ...chaintest.Option) error {
		return func(opts ...chaintest.Option) error {
			return chaintest.Runs(makeRange(2), fair, chain.Run{Start: kernel.Point(2, 0), N: int64(n)}, func(r *rand.Rand) []int {
				return []int{r.IntN(2), r.IntN(2)}[:n]
			}, opts...)
		}
	}
	for name, check := range map[string]func(opts ...chaintest.Option) error{
		"Targets": checks["Targets"], "Follows": checks["Follows"], "Normal": checks["Normal"],
		"Runs first state": newRunsCheck(1), "Runs transitions": newRunsCheck(2),
		"Averages": func(opts ...chaintest.Option) error {
			return chaintest.Averages(fair, makeRats(0, 1), chain.Run{Start: kernel.Point(2, 0), N: 1},
				func(r *rand.Rand) float64 { return float64(r.IntN(2)) }, opts...)
		},
	} {
		previousError := 0.0
		for _, alpha := range []float64{1e-3, 1e-9, 1e-100} {
			var summary chaintest.Summary
			require.NoError(t, check(chaintest.Draws(20_000), chaintest.Alpha(alpha), chaintest.Summarize(&summary)), name)
			require.Greater(t, summary.MaxError, 1.05*previousError, "%s, Alpha(%v)", name, alpha)
			previousError = summary.MaxError
		}
	}
}

func TestAlpha_SetsBoundsOfEstimates(t *testing.T) {
	previousWidth := 0.0
	for _, alpha := range []float64{1e-2, 1e-9, 1e-30} {
		estimate := 1.0
		scores, err := chaintest.Estimates(chaintest.Fixtures()[:1], 10, func([]float64) float64 { estimate += 1e-4; return estimate },
			chaintest.Alpha(alpha), chaintest.Draws(2000))
		require.NoError(t, err)
		require.Greater(t, scores[0].High-scores[0].Low, previousWidth)
		previousWidth = scores[0].High - scores[0].Low
	}
}
