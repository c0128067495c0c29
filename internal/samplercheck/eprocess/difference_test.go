package eprocess

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// computeProductEvidence is the reference implementation: the best product of 1 + s D, with its weight.
func computeProductEvidence(differences []float64) float64 {
	best := math.Inf(-1)
	for _, s := range differenceParameters {
		var up, down float64
		for _, d := range differences {
			up, down = up+math.Log1p(s*d), down+math.Log1p(-s*d)
		}
		best = max(best, up, down)
	}
	return best - logDifferenceParameterCount
}

func TestBernsteinEvidence_IsBelowProductMartingale(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		differences := rapid.SliceOfN(rapid.Float64Range(-1, 1), 1, 200).Draw(t, "differences")
		var b Bernstein
		for _, d := range differences {
			b.Sum, b.Squares = b.Sum+d, b.Squares+d*d
		}
		evidence := b.Evidence(float64(len(differences)))
		require.LessOrEqual(t, evidence, computeProductEvidence(differences))
		require.LessOrEqual(t, evidence, b.SquaredZScore()/2)
	})
}

func TestBernsteinEvidence_IsTightForSmallDrift(t *testing.T) {
	b := Bernstein{Sum: 8000, Squares: 1e6}
	assert.InDelta(t, 32-logDifferenceParameterCount, b.Evidence(1e6), 1.5)
}

func TestComputeSignEvidence_EqualsProductMartingale(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		differences := rapid.SliceOfN(rapid.SampledFrom([]float64{-1, 0, 1}), 1, 200).Draw(t, "differences")
		counts := map[float64]float64{}
		for _, d := range differences {
			counts[d]++
		}
		require.InDelta(t, computeProductEvidence(differences), ComputeSignEvidence(counts[1], counts[-1]), 1e-8)
	})
}

func TestBernsteinBoundMean_CoversBinomialMean(t *testing.T) {
	const count, mean, level = 200, 0.2, 3
	failureProbability, probability := 0.0, math.Pow(1-mean, count)
	for k := 0.0; k <= count; k++ {
		if (Bernstein{Sum: k, Squares: k}).BoundMean(count, level) < mean {
			failureProbability += probability
		}
		probability *= (count - k) / (k + 1) * mean / (1 - mean)
	}
	assert.Positive(t, failureProbability)
	assert.Less(t, failureProbability, math.Exp(-level))
}
