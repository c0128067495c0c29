package chain

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/models"
)

func requireSameDigits(t *testing.T, expected, actual exactmc.Real) {
	t.Helper()
	require.Equal(t, testutil.Must(expected.Text('g', 45)), testutil.Must(actual.Text('g', 45)))
}

// newLumpableChain returns a chain on 8 states, and its product with one on stateCount/8 states, of which f ignores the second.
func newLumpableChain(stateCount int) (small, large *Chain, smallF, largeF []*big.Rat) {
	first, smallF := newRandomGraph(7, 8, 3, 30)
	second, _ := newRandomGraph(8, stateCount/8, 3, 30)
	var entries []kernel.Entry
	for state := range stateCount {
		largeF = append(largeF, smallF[state%8])
		for j := range second.Len() {
			for i, p := 0, second.At(state/8, j); i < 8 && p.Sign() != 0; i++ {
				entries = append(entries, kernel.Entry{From: state, To: 8*j + i, P: new(big.Rat).Mul(p, first.At(state%8, i))})
			}
		}
	}
	return New(first), New(testutil.Must(kernel.NewSparse(stateCount, entries))), smallF, largeF
}

func TestAverage_IteratedMatchesLumpedChain(t *testing.T) {
	small, large, smallF, largeF := newLumpableChain(264)
	for _, run := range []Run{{BurnIn: 400, N: 1000}, {N: 1e18}, {BurnIn: 3, N: 1e6, Thin: 4, SampleAtBurnIn: true}} {
		run.Start = kernel.Point(8, 0)
		expected := testutil.Must(small.Average(smallF, run))
		run.Start = kernel.Point(264, 0)
		actual := testutil.Must(large.Average(largeF, run))
		for _, moment := range []func(*Average) (exactmc.Real, error){(*Average).Mean, (*Average).Bias, (*Average).Variance, (*Average).MSE} {
			requireSameDigits(t, testutil.Must(moment(expected)), testutil.Must(moment(actual)))
		}
	}
}

func TestAutocovariance_IteratedMatchesLumpedChain(t *testing.T) {
	small, large, smallF, largeF := newLumpableChain(80)
	for _, query := range []func(*Chain, []*big.Rat, int64) (exactmc.Real, error){
		(*Chain).Autocovariance, (*Chain).Autocorrelation, (*Chain).FiniteTau, (*Chain).MSEBound,
	} {
		requireSameDigits(t, testutil.Must(query(small, smallF, 300)), testutil.Must(query(large, largeF, 300)))
	}
}

func TestBias_StationaryStartOnLargeChain(t *testing.T) {
	const n = 3000
	c := New(testutil.Must(models.Cycle(n, exactmc.Q("1/2"), exactmc.Q("1/5"))))
	uniform := make([]*big.Rat, n)
	for i := range uniform {
		uniform[i] = big.NewRat(1, n)
	}
	bias, err := testutil.Must(c.Average(newRandomValues(n), Run{Start: uniform, N: 1e18})).Bias()
	requireFraction(t, new(big.Rat), bias, err)
	distance, err := c.TotalVariation(uniform, 1e18)
	requireFraction(t, new(big.Rat), distance, err)
}

// On a lazy ring, the sum over all steps of P(X_t = 0) - 1/n from state 0 is (n^2 - 1)/(12 p n), for the step probability p.
func TestBias_LongRunOnLargeSlowChain(t *testing.T) {
	const n, draws = 2100, 1_000_000_000_000
	c := New(testutil.Must(models.Cycle(n, exactmc.Q("1/4"), exactmc.Q("1/4"))))
	bias := testutil.Must(testutil.Must(c.Average(kernel.Point(n, 0), Run{Start: kernel.Point(n, 0), N: draws, SampleAtBurnIn: true})).Bias())
	requireSameDigits(t, exactmc.FromRat(big.NewRat(n*n-1, 3*n*draws)), bias)
}

func TestMixingTime_IteratedMatchesTotalVariation(t *testing.T) {
	const n = 70
	k, _ := newRandomGraph(3, n, 4, 3)
	c := New(k)
	computeWorstDistance := func(steps int64) *big.Rat {
		worst := new(big.Rat)
		for i := range n {
			distance := computeReferenceDistance(testutil.Must(c.Law(kernel.Point(n, i), steps)), testutil.Must(c.Stationary()))
			if distance.Cmp(worst) > 0 {
				worst = distance
			}
		}
		return worst
	}
	for _, steps := range []int64{0, 1, 5} {
		tie := computeWorstDistance(steps)
		require.Equal(t, steps, testutil.Must(c.MixingTime(tie)))
		for _, gap := range []string{"1e-9", "1e-40"} {
			require.Equal(t, steps+1, testutil.Must(c.MixingTime(new(big.Rat).Sub(tie, exactmc.Q(gap)))))
		}
	}
}
