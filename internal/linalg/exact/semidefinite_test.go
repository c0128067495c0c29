package exact

import (
	"context"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/testutil"
)

// computeReferenceRank eliminates in order with big.Rat. It returns -1 for a matrix that is not semidefinite.
func computeReferenceRank(rows [][]*big.Rat) (rank int) {
	rows = slices.Clone(rows)
	for k := range rows {
		pivot := rows[k]
		if pivot[k].Sign() < 0 {
			return -1
		}
		for i := k + 1; i < len(rows); i++ {
			if pivot[i].Sign() == 0 {
				continue
			}
			if pivot[k].Sign() == 0 {
				return -1
			}
			ratio := new(big.Rat).Quo(pivot[i], pivot[k])
			rows[i] = testutil.AddScaled(rows[i:i+1], ratio.Neg(ratio), rows[k:k+1])[0]
		}
		rank += pivot[k].Sign()
	}
	return rank
}

func extractBlock(m rational.Matrix, rows []int) [][]*big.Rat {
	return testutil.Must(m.Block(rows, rows).RatRows(context.Background()))
}

// The matrices are sums of outer products whose weights have either sign, and magnitudes within and beyond float64
// precision.
func TestFindSemidefiniteBasis_MatchesElimination(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		for range 10 {
			n := rapid.IntRange(1, 7).Draw(t, "n")
			rows := testutil.Zeros(n, n)
			for range rapid.IntRange(0, n+2).Draw(t, "terms") {
				v := [][]*big.Rat{testutil.Values(n).Draw(t, "v")}
				magnitude := new(big.Int).Lsh(big.NewInt(1), rapid.SampledFrom([]uint{0, 0, 40, 47, 50, 53, 60, 1200}).Draw(t, "exponent"))
				sign := rapid.SampledFrom([]int64{1, 1, 1, 1, 1, -1}).Draw(t, "sign")
				rows = testutil.AddScaled(rows, new(big.Rat).SetFrac(big.NewInt(sign), magnitude), testutil.Mul(testutil.Transpose(v), v))
			}
			m := testutil.Must(rational.NewMatrix(rows, n))
			basis, err := FindSemidefiniteBasis(t.Context(), m)
			if rank := computeReferenceRank(rows); rank >= 0 {
				require.NoError(t, err)
				require.Len(t, basis, rank)
				require.Equal(t, rank, computeReferenceRank(extractBlock(m, basis)))
				continue
			}
			var indefinite *IndefiniteError
			require.ErrorAs(t, err, &indefinite)
			require.Contains(t, indefinite.Rows, indefinite.Row)
			require.Equal(t, -1, computeReferenceRank(extractBlock(m, indefinite.Rows)))
		}
	})
}

func TestFindSemidefiniteBasis_HilbertMatrix(t *testing.T) {
	const n = 30
	rows := testutil.Zeros(n, n)
	for i := range n {
		for j := range n {
			rows[i][j].SetFrac64(1, int64(i+j+1))
		}
	}
	require.Len(t, testutil.Must(FindSemidefiniteBasis(t.Context(), testutil.Must(rational.NewMatrix(rows, n)))), n)
}

func TestVerifyCholesky_NegativeOffDiagonal(t *testing.T) {
	m := rational.ZeroMatrix(2, 2)
	for i, x := range []int64{100, -200, -200, 100} {
		m.Num[i].SetInt64(x)
	}
	require.False(t, testutil.Must(verifyCholesky(t.Context(), m, []int{0, 1}, [][]float64{{0}, {0, 0}})))
}

func TestVerifyCholesky_WrongFactor(t *testing.T) {
	ctx := t.Context()
	one := big.NewRat(1, 1)
	singular := testutil.Must(equilibrate(ctx, testutil.Must(rational.NewMatrix([][]*big.Rat{{one, one}, {one, one}}, 2))))
	for _, factor := range [][][]float64{
		{{0.5}, {0.5, 0}}, {{0.25}, {0.25, 0}}, {{0.4}, {0.5, 0.1}}, {{0}, {0, 0}}, {{0.5}, {0.5, 0.1}}, {{0.4}, {0.4, 0}},
	} {
		require.False(t, testutil.Must(verifyCholesky(ctx, singular, []int{0, 1}, factor)), factor)
	}
}

func TestDot_MatchesBigInt(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		lists := rapid.SliceOf(rapid.Int64Range(-1<<53, 1<<53))
		x, y := lists.Draw(t, "x"), lists.Draw(t, "y")
		expected := new(big.Int)
		for k := range min(len(x), len(y)) {
			expected.Add(expected, new(big.Int).Mul(big.NewInt(x[k]), big.NewInt(y[k])))
		}
		require.Zero(t, expected.Cmp(dot(x, y).Int(new(big.Int))))
	})
}

func TestVerifyCholesky_RoundingAndOverflow(t *testing.T) {
	m := rational.ZeroMatrix(2, 2)
	certified := func(diagonal int64, first []float64) bool {
		m.Entry(0, 0).SetInt64(diagonal)
		m.Entry(1, 1).SetInt64(diagonal)
		return testutil.Must(verifyCholesky(t.Context(), m, []int{0, 1}, [][]float64{first, {0, 0}}))
	}
	require.True(t, certified(3, []float64{0}))
	require.False(t, certified(2, []float64{0}), "the singular matrix of ones is within 1")
	require.False(t, certified(3, slices.Repeat([]float64{0x1p10}, 16)), "the squares sum to 2^128")
}
