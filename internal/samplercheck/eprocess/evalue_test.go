package eprocess

import (
	"context"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
)

func makeReal(x float64) exactmc.Real { return exactmc.FromRat(new(big.Rat).SetFloat64(x)) }

// visitOutcomes visits each way for n draws to fall into three cells, with its probability.
func visitOutcomes(n int64, p []float64, visit func(counts []int64, probability float64)) {
	for a := range n + 1 {
		for b := range n - a + 1 {
			ways := new(big.Int).Binomial(n, a)
			probability, _ := ways.Mul(ways, new(big.Int).Binomial(n-a, b)).Float64()
			counts := []int64{a, b, n - a - b}
			for i, k := range counts {
				probability *= math.Pow(p[i], float64(k))
			}
			visit(counts, probability)
		}
	}
}

func TestEvaluate_MeanEValueAtMostOne(t *testing.T) {
	const n = 40
	for _, p := range [][]float64{{0.2, 0.3, 0.5}, {1e-6, 0.01, 0.989999}} {
		var mixture, cell, score float64
		var dirichlet [len(concentrations)]float64
		visitOutcomes(n, p, func(counts []int64, probability float64) {
			mixture += probability * computeEValue(p, 0, counts, n)
			cell += probability * math.Exp(computeCountEvidence(float64(counts[0]), n, p[0]))
			var d Bennett
			for i := range int64(n) {
				d.AddEvent(i < counts[0], p[0], 1)
			}
			score += probability * math.Exp(d.Evidence())
			for i, c := range concentrations {
				var l dirichletMixture
				l.addRow(c, p, counts, n)
				dirichlet[i] += probability * math.Exp(l.sum)
			}
		})
		for _, mean := range []float64{mixture, cell, score} {
			require.Less(t, mean, 1.0)
			require.Greater(t, mean, 0.005, "the e-value is too conservative")
		}
		for _, mean := range dirichlet {
			require.InDelta(t, 1, mean, 1e-8)
		}
	}
}

func computeEValue(p []float64, relativeError float64, counts []int64, n int64) float64 {
	table := NewMultinomial(NewOrderedDistribution(p), relativeError)
	table.Rows[0].Counts, table.Rows[0].Total = counts, n
	return math.Exp(testutil.Must(table.Evaluate(context.Background())).Evidence)
}

// Two draws fall in the same one of 1,000 cells once in 1,000 times.
func TestEvaluate_WeightIsSharedBetweenCells(t *testing.T) {
	counts := make([]int64, 1000)
	counts[500] = 2
	require.Less(t, computeEValue(slices.Repeat([]float64{0.001}, 1000), 0, counts, 2), 1000.0)
}

func TestEvaluate_RelativeErrorCoversInexactDistribution(t *testing.T) {
	var with, without float64
	visitOutcomes(100, []float64{0.1, 0.3, 0.6}, func(counts []int64, probability float64) {
		with += probability * computeEValue([]float64{0.2, 0.3, 0.5}, 0.2, counts, 100)
		without += probability * computeEValue([]float64{0.2, 0.3, 0.5}, 0, counts, 100)
	})
	require.Less(t, with, 1.0)
	require.Greater(t, without, 1.0)
}

func TestRoundBettingParameter_NegativeInput(t *testing.T) {
	require.Equal(t, roundBettingParameter(0), roundBettingParameter(-1e-17))
}

func TestBoundFrequencyError_CoverageAndTightness(t *testing.T) {
	const n = 100
	for _, p := range []float64{0.01, 0.3} {
		var missed, missedByFifth float64
		visitOutcomes(n, []float64{p, 1 - p, 0}, func(counts []int64, probability float64) {
			a := float64(counts[0]) / n
			m := boundFrequencyError(a, n, ComputeLevel(1e-3, 1))
			if math.Abs(a-p) > m {
				missed += probability
			}
			if math.Abs(a-p) > m/5 {
				missedByFifth += probability
			}
		})
		require.Less(t, missed, 1e-3)
		require.Greater(t, missedByFifth, 1e-3)
	}
}

// roundoff takes the functions of package math to be far better than 2^-42.
func TestBoundRoundoff_AssumedAccuracyOfMath(t *testing.T) {
	requireAccurate := func(actual float64, expected exactmc.Real, floor float64) {
		t.Helper()
		rounded := testutil.Must(expected.Float64())
		require.InDelta(t, rounded, actual, 0x1p-49*(math.Abs(rounded)+floor))
	}
	for x := 1e-12; x < 40; x *= 1.9 {
		requireAccurate(math.Log(x), testutil.Must(makeReal(x).Log()), 0)
		requireAccurate(math.Log1p(x), testutil.Must(makeReal(x).Add(makeReal(1)).Log()), 0)
		requireAccurate(math.Expm1(x), makeReal(x).Exp().Sub(makeReal(1)), 0)
	}
	for _, x := range []float64{0x1p-900, 1e-9, 0.375, 1, 1.5, 7.25, 1 << 18} {
		product := big.NewFloat(1).SetPrec(200)
		for k := range int64(300) {
			term := new(big.Float).SetPrec(200).SetInt64(k)
			if product.Mul(product, term.Add(term, big.NewFloat(x))); k%37 > 1 {
				continue
			}
			var l dirichletMixture
			l.addLogRisingFactorial(1, x, k+1)
			rising, _ := product.Rat(nil)
			requireAccurate(l.sum, testutil.Must(exactmc.FromRat(rising).Log()), l.magnitude)
		}
	}
}
