package kernel_test

import (
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// Entries in the order of their rows are written in batches, and must give what any other order gives.
func TestNewSparse_RowOrderedBatches(t *testing.T) {
	const n = 2000
	var entries []kernel.Entry
	for i := range n {
		p := new(big.Rat).SetFrac(big.NewInt(1), new(big.Int).Lsh(big.NewInt(3), uint(i%80)))
		rest := new(big.Rat).Sub(exactmc.Q("2/3"), p)
		entries = append(entries, kernel.Entry{From: i, To: (i + 1) % n, P: p}, kernel.Entry{From: i, To: i, P: exactmc.Q("1/3")},
			kernel.Entry{From: i, To: 0, P: new(big.Rat)}, kernel.Entry{From: i, To: (i + 1 + i%2) % n, P: rest})
	}
	backwards := slices.Clone(entries)
	slices.Reverse(backwards)
	text := func(entries []kernel.Entry) []byte {
		return testutil.Must(testutil.Must(kernel.NewSparse(n, entries)).MarshalText())
	}
	require.Equal(t, text(backwards), text(entries))

	for row := 338; row < 346; row++ { // around the end of the first batch
		_, err := kernel.NewSparse(n, slices.Delete(slices.Clone(entries), 4*row, 4*row+4))
		require.ErrorContains(t, err, "no positive entry")
		_, err = kernel.NewSparse(n, slices.Delete(slices.Clone(entries), 4*row, 4*row+1))
		require.ErrorContains(t, err, "not 1")
	}
}
