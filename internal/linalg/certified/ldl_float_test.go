package certified

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/testutil"
)

func convertEntries(f *LDL) []float64 {
	entries := make([]float64, len(f.Entries))
	for slot := range entries {
		entry, _ := f.Entries[slot].Float64()
		entries[slot] = math.Ldexp(entry, -f.Scale)
	}
	return entries
}

// The row sums of |U D^-1 U' - (A - shift)|, computed with 300 bits, are within ErrorBound, also after a tiny first pivot.
func TestFactorizeFloatLDL_ProductWithinErrorBound(t *testing.T) {
	newFloat := func(x float64) *big.Float { return new(big.Float).SetPrec(300).SetFloat64(x) }
	for _, p := range []*LDL{newRandomLDL(t, 12, 1), newRandomLDL(t, 30, 2), newRandomLDL(t, 71, 34)} {
		entries := convertEntries(p)
		for _, shift := range []float64{0, entries[0] + 1e-9} {
			f := testutil.Must(FactorizeFloatLDL(t.Context(), p.SymbolicFactor, entries, shift))
			difference := make([]*big.Float, len(entries))
			for slot := range difference {
				difference[slot] = newFloat(-entries[slot])
			}
			rowSums := make([]float64, len(p.Order))
			for k := range p.Order {
				first, end := p.Columns.Start[k], p.Columns.Start[k+1]
				difference[first].Add(difference[first], newFloat(shift))
				for b := first; b < end; b++ {
					j, multiplier := int(p.Columns.To[b]), new(big.Float).Quo(newFloat(f.u[b]), newFloat(f.u[first]))
					for a := b; a < end; a++ {
						z := difference[p.Columns.Start[j]+slices.Index(p.Columns.Successors(j), p.Columns.To[a])]
						z.Add(z, new(big.Float).Mul(multiplier, big.NewFloat(f.u[a])))
					}
					entry, _ := difference[b].Float64() // final, because later columns add only to later columns
					rowSums[k] += math.Abs(entry)
					if j != k {
						rowSums[j] += math.Abs(entry)
					}
				}
			}
			require.Less(t, slices.Max(rowSums), f.ErrorBound)
			require.Greater(t, slices.Max(rowSums), f.ErrorBound/1e5)
		}
	}
}

func TestFactorizeFloatLDL_AgreesWithFixedPoint(t *testing.T) {
	for _, p := range []*LDL{newRandomLDL(t, 30, 2), newRandomLDL(t, 90, 9)} {
		for _, shift := range []int64{-3, -1, 0, 2} {
			f := testutil.Must(FactorizeFloatLDL(t.Context(), p.SymbolicFactor, convertEntries(p), float64(shift)))
			require.NoError(t, p.Factorize(t.Context(), new(big.Int).Lsh(big.NewInt(shift), uint(p.Scale))))
			require.Equal(t, p.NegativeCount, f.NegativeCount)
			actual, expected := make([]float64, len(p.Order)), make([]big.Int, len(p.Order))
			actual[3] = 1
			expected[3].Lsh(big.NewInt(1), uint(p.Scale))
			f.Solve(actual)
			require.NoError(t, p.Solve(t.Context(), expected))
			require.InDeltaSlice(t, convertEntries(&LDL{Entries: expected, Scale: p.Scale}), actual, 1e-8)
		}
	}
}

func TestFactorizeFloatLDL_ZeroPivot(t *testing.T) {
	p := newRandomLDL(t, 12, 1)
	entries := convertEntries(p)
	require.Equal(t, math.Inf(1), testutil.Must(FactorizeFloatLDL(t.Context(), p.SymbolicFactor, entries, entries[0])).ErrorBound)
}
