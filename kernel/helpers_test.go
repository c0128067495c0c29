package kernel_test

import (
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

func literal(rows string) *kernel.Kernel { return testutil.Must(kernel.New(exactmc.Mat(rows))) }

// requireRows compares the whole representation, so a row that is not in lowest terms differs.
func requireRows(t require.TestingT, expected [][]*big.Rat, actual *kernel.Kernel, err error) {
	require.NoError(t, err)
	require.Equal(t, len(expected), actual.Len())
	for i, row := range expected {
		entries := make([]*big.Rat, len(row))
		for j := range row {
			entries[j] = actual.At(i, j)
		}
		require.Equal(t, testutil.Strings(row...), testutil.Strings(entries...), "row %d", i)
	}
	require.Equal(t, testutil.Must(kernel.New(expected)), testutil.Must(actual.WithNames(nil)))
}

// generateRows draws a stochastic matrix on exactly n states.
func generateRows(n int) *rapid.Generator[[][]*big.Rat] {
	return rapid.SliceOfN(generateWeights(n), n, n)
}

// generateWeights draws a distribution with zeros, and sometimes with large denominators.
func generateWeights(n int) *rapid.Generator[[]*big.Rat] {
	return rapid.Custom(func(t *rapid.T) []*big.Rat {
		distribution := testutil.Distribution(n).Draw(t, "distribution")
		heavy := distribution[rapid.IntRange(0, n-1).Draw(t, "heavy")]
		heavy.Mul(heavy, exactmc.Q(rapid.SampledFrom([]string{"1", "1", "1e9", "1e30"}).Draw(t, "factor")))
		return testutil.Normalize(distribution)
	})
}

func ones(n int) []*big.Rat { return slices.Repeat([]*big.Rat{big.NewRat(1, 1)}, n) }

// ring is the simple walk on n states.
func ring(n int) *kernel.Kernel {
	var entries []kernel.Entry
	for i := range n {
		entries = append(entries, kernel.Entry{From: i, To: (i + 1) % n, P: big.NewRat(1, 2)},
			kernel.Entry{From: (i + 1) % n, To: i, P: big.NewRat(1, 2)})
	}
	return testutil.Must(kernel.NewSparse(n, entries))
}

// randomDense has weights from 1 to 9 everywhere.
func randomDense(n int) *kernel.Kernel {
	r, counts := rand.New(rand.NewPCG(1, uint64(n))), make([][]int, n)
	for i := range counts {
		for range n {
			counts[i] = append(counts[i], 1+r.IntN(9))
		}
	}
	return testutil.Must(kernel.FromCounts(counts))
}
