package sequential

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// The chain advances along a line with probability p, so the distribution after 3 steps is binomial, and state 4 is impossible.
func TestComputePower_BoundsBinomialWithoutUnderflow(t *testing.T) {
	for _, literal := range []string{"1/3", "1e-200", "1e-400"} {
		p := exactmc.Q(literal)
		q := new(big.Rat).Sub(big.NewRat(1, 1), p)
		entries := []kernel.Entry{{From: 4, To: 4, P: big.NewRat(1, 1)}}
		for i := range 4 {
			entries = append(entries, kernel.Entry{From: i, To: i, P: q}, kernel.Entry{From: i, To: i + 1, P: p})
		}
		k := testutil.Must(roundKernel(t.Context(), (*sparse.CSR)(testutil.Must(kernel.NewSparse(5, entries)))))
		power := testutil.Must(computePower(t.Context(), k, 3))
		require.Zero(t, findEntry(power, 0, 4))
		for state, binomial := range []int64{1, 3, 3, 1} {
			expected := big.NewRat(binomial, 1)
			for _, factor := range []*big.Rat{q, q, q, p, p, p}[state : state+3] {
				expected.Mul(expected, factor)
			}
			actual := findEntry(power, 0, state)
			upper := new(big.Rat).SetFloat64(actual * (1 + boundPropagationError(k, 3)))
			require.LessOrEqual(t, expected.Cmp(upper), 0, "p = %s, state %d", literal, state)
			rounded, _ := expected.Float64()
			require.LessOrEqual(t, actual, rounded*(1+1e-14)+0x1p-890, "p = %s, state %d", literal, state)
		}
	}
}
