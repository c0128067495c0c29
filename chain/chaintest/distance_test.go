package chaintest_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
)

func makeBoltzmannWeights(energies ...float64) []float64 {
	weights := make([]float64, len(energies))
	for i, energy := range energies {
		weights[i] = math.Exp(-energy)
	}
	return weights
}

func TestPreserves_Barriers(t *testing.T) {
	float32Tolerance := []chaintest.Option{chaintest.Tolerance(1e-5)}
	looseTolerance := []chaintest.Option{chaintest.Tolerance(0.5)}
	for name, c := range map[string]struct {
		target, sampled []float64 // energies
		options         []chaintest.Option
		expected        error
		message         string
	}{
		"correct at 18 nats":        {[]float64{0, 18, 1}, []float64{0, 18, 1}, nil, nil, ""},
		"correct at 32 nats":        {[]float64{0, 32, 1}, []float64{0, 32, 1}, nil, undecided, "53 bits"},
		"wrong weight at 28 nats":   {[]float64{0, 28, 0}, []float64{0, 28, -2}, nil, fault, "about 0.88"},
		"wrong weight, float32":     {[]float64{0, 14, 0}, []float64{0, 14, -2}, float32Tolerance, fault, "stationary"},
		"distance 2.5e-6":           {[]float64{0, 15, 0}, []float64{0, 15, 1e-5}, nil, fault, "2.5e-06"},
		"loose Tolerance is capped": {[]float64{0, 1, 0}, []float64{0, 1, 0.01}, looseTolerance, undecided, "0.001"},
	} {
		t.Run(name, func(t *testing.T) {
			weights, s := makeRats(makeBoltzmannWeights(c.target...)...), newLineWalk(makeBoltzmannWeights(c.sampled...), 0, 1)
			err := chaintest.Preserves(makeRange(3), weights, s, append(c.options, smallBudget)...)
			require.ErrorIs(t, err, c.expected)
			if c.expected != nil {
				require.ErrorContains(t, err, c.message)
			}
		})
	}
}

func TestPreserves_SummaryBoundsExactDistance(t *testing.T) {
	weights := makeBoltzmannWeights(0, 20, 1, 50)
	s := newLineWalk(weights, 0, 1)
	var summary chaintest.Summary
	require.NoError(t, chaintest.Preserves(makeRange(4), makeRats(weights...), s, smallBudget, chaintest.Summarize(&summary)))
	exact := testutil.Must(chain.New(testutil.Must(chaintest.Extract(makeRange(4), s, smallBudget))).Stationary())
	var distance float64
	for i, weight := range weights {
		distance += math.Abs(roundToFloat64(exact[i])-weight/(weights[0]+weights[1]+weights[2])) / 2
	}
	require.Greater(t, distance, 1e-10)
	require.LessOrEqual(t, distance, summary.MaxError)
	require.LessOrEqual(t, summary.MaxError, 1e-6)
}

func TestPreserves_UnresolvedBarrierIsNoFault(t *testing.T) {
	weights := []float64{1, 1e-30, 2}
	err := chaintest.Preserves(makeRange(3), makeRats(weights...), markov(func(x int, r random) int {
		if y := x + 2*r.IntN(2) - 1; y >= 0 && y < 3 && 1-r.Float64() <= weights[y]/weights[x] {
			return y
		}
		return x
	}), smallBudget)
	require.ErrorIs(t, err, undecided)
	require.ErrorContains(t, err, "53 bits")
}

func TestPreserves_RareAbsorbingState(t *testing.T) {
	s := markov(func(x int, r random) int {
		if x == 2 || chaintest.Coin(r, q("1e-45")) {
			return 2
		}
		return r.IntN(2)
	})
	for _, weight := range []float64{0, 1e-30} {
		require.ErrorIs(t, chaintest.Preserves(makeRange(3), makeRats(1, 1, weight), s, smallBudget), fault)
	}
}

func TestPreserves_FarTails(t *testing.T) {
	testutil.SkipUnderRace(t)
	t.Run("line", func(t *testing.T) {
		const stateCount, mode = 301, 150
		weights := make([]*big.Rat, stateCount)
		for x := range weights {
			weights[x] = new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(1), uint(mode*mode-(x-mode)*(x-mode))))
		}
		require.NoError(t, chaintest.Preserves(makeRange(stateCount), weights, markov(func(x int, r random) int {
			if y := x + 2*r.IntN(2) - 1; y >= 0 && y < stateCount && r.Float64() < math.Ldexp(1, (x-y)*(x+y-2*mode)) {
				return y
			}
			return x
		})))
	})
	t.Run("hypercube", func(t *testing.T) {
		m := newRing(11)
		for x := range m.weight {
			for site := range m.sites {
				m.weight[x] *= math.Exp(-5 * float64(site*(x>>site&1)))
			}
		}
		require.NoError(t, chaintest.Preserves(m.states(), makeRats(m.weight...), m.metropolis(), chaintest.Resolution(0.5)))
	})
}

func TestPreserves_LogLikelihoodRounding(t *testing.T) {
	for _, observationCount := range []int64{1000, 20_000} {
		var weights []*big.Rat
		var logLikelihoods []float64
		for permille := int64(298); permille <= 302; permille++ {
			sum, p := 0.0, float64(permille)/1000
			for i := range observationCount {
				if i%10 < 3 {
					sum += math.Log(p)
				} else {
					sum += math.Log(1 - p)
				}
			}
			weight := new(big.Int).Exp(big.NewInt(permille), big.NewInt(observationCount*3/10), nil)
			weight.Mul(weight, new(big.Int).Exp(big.NewInt(1000-permille), big.NewInt(observationCount*7/10), nil))
			weights, logLikelihoods = append(weights, new(big.Rat).SetInt(weight)), append(logLikelihoods, sum)
		}
		require.NoError(t, chaintest.Preserves(makeRange(5), weights, markov(func(x int, r random) int {
			if y := r.IntN(5); math.Log(r.Float64()) < logLikelihoods[y]-logLikelihoods[x] {
				return y
			}
			return x
		}), smallBudget))
	}
}

func TestPreserves_Float32Message(t *testing.T) {
	m := newRing(3)
	s := m.flipper(func(ratio float64, r random) bool { return r.Float64() < float64(float32(ratio)) })
	require.ErrorContains(t, chaintest.Preserves(m.states(), makeRats(m.weight...), s, smallBudget), "float32")
}
