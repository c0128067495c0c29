package stationary

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// drawKernel returns an irreducible, non-reversible kernel with entries from 1/8 down to 2^-maxExponent.
func drawKernel(t *rapid.T, maxExponent int) (k *kernel.Kernel, class []int32) {
	stateCount := rapid.IntRange(1, 7).Draw(t, "stateCount")
	rows := testutil.Zeros(stateCount, stateCount)
	for i, row := range rows {
		class = append(class, int32(i))
		row[i].SetInt64(1)
		for j := range row {
			if j != i && (j == (i+1)%stateCount || rapid.Bool().Draw(t, "hasEdge")) {
				denominator := big.NewInt(rapid.Int64Range(8, 15).Draw(t, "denominator"))
				row[j].SetFrac(big.NewInt(1), denominator.Lsh(denominator, uint(rapid.IntRange(0, maxExponent).Draw(t, "exponent"))))
				row[i].Sub(row[i], row[j])
			}
		}
	}
	return testutil.Must(kernel.New(rows)), class
}

func TestBoundDistance_EnclosesExactDistance(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		k, class := drawKernel(t, rapid.SampledFrom([]int{0, 60, 1500}).Draw(t, "maxExponent"))
		exact := testutil.Must(chain.New(k).Stationary())
		scale := rapid.SampledFrom([]float64{0, 1e-9, 1e-3, 10}).Draw(t, "scale")
		weights := make([]*big.Rat, len(exact))
		for i := range weights {
			weights[i] = new(big.Rat).SetFloat64(1 + scale*rapid.Float64Range(0, 1).Draw(t, "perturbation"))
			weights[i].Mul(weights[i], exact[i])
		}
		target := testutil.Must(rational.NormalizeWeights("weights", weights, len(weights)))
		sum := new(big.Rat)
		for i := range exact {
			difference := new(big.Rat).SetFrac(&target.Num[i], target.Den)
			sum.Add(sum, difference.Abs(difference.Sub(difference, exact[i])))
		}
		expected, _ := sum.Quo(sum, big.NewRat(2, 1)).Float64()
		// Threshold 1 returns the certificate of the target itself, and the exact distance forces a solve.
		for _, threshold := range []float64{1, expected} {
			actual, err := BoundDistance(t.Context(), (*sparse.CSR)(k), class, target, threshold)
			require.NoError(t, err)
			require.LessOrEqual(t, actual.Lower, expected)
			require.GreaterOrEqual(t, actual.Upper, expected)
			if threshold < 1 {
				require.Less(t, actual.Upper-actual.Lower, 1e-12)
			}
		}
	})
}

func TestRelax_ConvergesToElimination(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		k, class := drawKernel(t, 0)
		if len(class) == 1 {
			return
		}
		g, x := newGenerator((*sparse.CSR)(k), class), make([]scaled, len(class))
		for i := range x {
			x[i] = newScaled(1, 500*i)
		}
		require.NoError(t, g.relax(t.Context(), x, 2000))
		require.InDeltaSlice(t, normalize(testutil.Must(g.eliminate(t.Context(), math.MaxInt))), normalize(x), 1e-9)
	})
}
