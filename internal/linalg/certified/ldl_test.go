package certified

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/linalg/graph"
	"github.com/exactmc/exactmc/internal/testutil"
)

// newRandomLDL returns a circulant band matrix with random entries in [-1, 1], at scale 70.
func newRandomLDL(t *testing.T, n, bandwidth int) *LDL {
	g, random := graph.Graph{Start: []int{0}}, rand.New(rand.NewPCG(uint64(n), 1))
	for i := range n {
		for j := range n {
			if distance := (i - j + n) % n; min(distance, n-distance) <= bandwidth {
				g.To = append(g.To, int32(j))
			}
		}
		g.Start = append(g.Start, len(g.To))
	}
	f := NewLDL(testutil.Must(graph.NewSymbolicFactor(t.Context(), g, func(float64, bool) error { return nil })), 70)
	for slot := range f.Entries {
		f.Entries[slot].Lsh(big.NewInt(int64(random.Uint64())), 7)
	}
	return f
}

// ErrorBound depends on this: however small the pivots, U D^-1 U' is within n+2 units of the factorized matrix.
func TestFactorize_ProductWithinErrorBound(t *testing.T) {
	for _, f := range []*LDL{newRandomLDL(t, 12, 1), newRandomLDL(t, 30, 2), newRandomLDL(t, 44, 20)} {
		for _, shift := range []*big.Int{new(big.Int), &f.Entries[0], new(big.Int).Add(&f.Entries[0], big.NewInt(1))} {
			require.NoError(t, f.Factorize(t.Context(), shift))
			product := make([]big.Int, len(f.u)) // in 2^-20 units
			for k := range f.Order {
				first, end := f.Columns.Start[k], f.Columns.Start[k+1]
				for b := first; b < end; b++ {
					j := int(f.Columns.To[b])
					for a := b; a < end; a++ {
						z, term := &product[f.Columns.Start[j]+slices.Index(f.Columns.Successors(j), f.Columns.To[a])], new(big.Int)
						z.Add(z, term.Quo(term.Lsh(term.Mul(&f.u[a], &f.u[b]), 20), &f.u[first]))
					}
				}
				product[first].Add(&product[first], new(big.Int).Lsh(shift, 20))
			}
			for slot := range product {
				z := product[slot].Sub(&product[slot], new(big.Int).Lsh(&f.Entries[slot], 20))
				require.Negative(t, z.CmpAbs(big.NewInt(int64(len(f.Order)+2)<<20)))
			}
		}
	}
}
