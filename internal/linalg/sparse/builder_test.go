package sparse_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/testutil"
)

// nearOverflow draws words at which sums and products stop fitting.
var nearOverflow = rapid.OneOf(
	rapid.Int64Range(1, 6),
	rapid.SampledFrom([]int64{1 << 31, 1<<32 + 1, 1 << 61, 1<<62 - 1, 1 << 62, math.MaxInt64 - 1, math.MaxInt64}))

func TestBuilder_ExactOnWordOverflow(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 4).Draw(t, "states")
		expected, sums := testutil.Zeros(n, n), testutil.Zeros(1, n)[0]
		weights, strict := sparse.NewBuilder(n, 0, nil), sparse.NewBuilder(n, 0, nil)
		for k := range n + rapid.IntRange(0, 8).Draw(t, "extra") {
			i, j := n-1-k%n, rapid.IntRange(0, n-1).Draw(t, "to")
			num, den := nearOverflow.Draw(t, "num"), nearOverflow.Draw(t, "den")
			weights.AddFrac(i, j, num, den)
			strict.AddFrac(i, j, num, den)
			expected[i][j].Add(expected[i][j], big.NewRat(num, den))
			sums[i].Add(sums[i], big.NewRat(num, den))
		}
		m, err := weights.Normalize()
		require.NoError(t, err)
		stochastic := true
		for i, row := range expected {
			gcd := new(big.Int).Set(m.Dens().At(i, new(big.Int)))
			for j, p := range testutil.Normalize(row) {
				require.Equal(t, p.String(), m.At(i, j).String())
				e, found := m.Find(i, j)
				require.Equal(t, p.Sign() > 0, found)
				if found {
					gcd.GCD(nil, nil, gcd, m.Nums().At(e, new(big.Int)))
				}
			}
			require.Equal(t, "1", gcd.String(), "row %d is not over its least denominator", i)
			stochastic = stochastic && sums[i].RatString() == "1"
		}
		_, err = strict.Build()
		require.Equal(t, stochastic, err == nil)
	})
}

func TestBuilder_RejectsWrappedSum(t *testing.T) {
	b := sparse.NewBuilder(1, 0, []string{"only"})
	for _, num := range []int64{math.MaxInt64, math.MaxInt64, 3} {
		b.AddFrac(0, 0, num, 1)
	}
	_, err := b.Build()
	require.ErrorIs(t, err, errs.ErrInvalid)
	require.ErrorContains(t, err, `state 0 ("only") sums to 18446744073709551617`)
}

func TestBuilder_ReturnsFirstError(t *testing.T) {
	b := sparse.NewBuilder(2, 0, nil)
	b.AddFrac(0, 1, -1, 2)
	b.Add(5, 0, nil)
	_, err := b.Build()
	require.ErrorContains(t, err, "negative: -1/2")
}
