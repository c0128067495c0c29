package spectral

import (
	"context"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/arith/modular"
	"github.com/exactmc/exactmc/internal/linalg/exact"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/testutil"
)

// newRandomProblem returns the random walk on a cycle with chords, and optionally one vertex adjacent to all.
func newRandomProblem(n, chords int, isDense bool, seed uint64) *problem {
	r, b := rand.New(rand.NewPCG(seed, 1)), sparse.NewBuilder(n, 0, nil)
	addEdge := func(i, j int) {
		weight := 1 + r.Int64N(3)
		b.AddFrac(i, j, weight, 1)
		b.AddFrac(j, i, weight, 1)
	}
	for i := range n {
		if addEdge(i, (i+1)%n); isDense {
			addEdge(i, n/2)
		}
	}
	for range chords {
		addEdge(r.IntN(n), r.IntN(n))
	}
	return newReversibleProblem(testutil.Must(b.Normalize()))
}

func newReversibleProblem(m *sparse.CSR) *problem {
	pi, _, _ := exact.SolveDetailedBalance(context.Background(), m, m.Graph().Components(nil), 0)
	return testutil.Must(newProblem(context.Background(), m, pi))
}

// A walk that flips one of d bits with probability p has the gap 2p/d. Rounding miscounts the inertia at shifts next to it.
func TestSliceSpectrum_ShiftsWithinRoundingOfGap(t *testing.T) {
	for _, d := range []int64{2, 5} {
		for moving := int64(1); moving <= 13; moving++ {
			b := sparse.NewBuilder(1<<d, 0, nil)
			for i := range 1 << d {
				for bit := range d {
					b.AddFrac(i, i^1<<bit, moving, 13*d)
				}
				b.AddFrac(i, i, 13-moving, 13)
			}
			s := newReversibleProblem(testutil.Must(b.Build())).newSearch(bracket{new(big.Int), big.NewInt(2), 0})
			require.NoError(t, s.rescale(t.Context(), 4))
			gap := big.NewRat(2*moving<<s.scale, 13*d)
			near := new(big.Int).Quo(gap.Num(), gap.Denom())
			for offset := int64(-4); offset <= 4; offset++ {
				testutil.Must(s.sliceSpectrum(t.Context(), new(big.Int).Add(near, big.NewInt(offset))))
			}
			require.LessOrEqual(t, new(big.Rat).SetInt(s.lo).Cmp(gap), 0)
			require.GreaterOrEqual(t, new(big.Rat).SetInt(s.hi).Cmp(gap), 0)
			require.LessOrEqual(t, s.width().Int64(), 2*s.factors.ErrorBound.Int64()+1)
		}
	}
}

func TestNarrowBracket_AnyInitialShift(t *testing.T) {
	p := newRandomProblem(20, 10, false, 4)
	var brackets []bracket
	for _, offsetBits := range []uint{1, 60, 200} {
		s := p.newSearch(bracket{new(big.Int), big.NewInt(2), 0})
		require.NoError(t, s.rescale(t.Context(), 100))
		s.shiftOffset = new(big.Int).Rsh(s.hi, offsetBits)
		require.NoError(t, s.narrowBracket(t.Context(), 100))
		brackets = append(brackets, s.bracket)
	}
	for _, b := range brackets {
		_, differs := b.ball().Sub(brackets[0].ball(), 400).Sign()
		require.False(t, differs)
	}
}

func TestHasNullity_CycleEigenspaces(t *testing.T) {
	b := sparse.NewBuilder(8, 0, nil)
	for i := range 8 {
		b.AddFrac(i, (i+1)%8, 1, 2)
		b.AddFrac((i+1)%8, i, 1, 2)
	}
	p := newReversibleProblem(testutil.Must(b.Build()))
	for _, expected := range []struct {
		coefficients []int64
		nullity      int
	}{
		{[]int64{0, 1}, 2}, {[]int64{1, 1}, 1}, {[]int64{-1, 0, 2}, 4}, {[]int64{-1, 2}, 0},
		{[]int64{int64(modular.NthPrime(0)), 1}, 0}, // modulo the first prime it is 2
	} {
		var q polynomial
		for _, c := range expected.coefficients {
			q = append(q, big.NewInt(c))
		}
		require.True(t, expected.nullity == 0 || testutil.Must(p.hasNullity(t.Context(), q, expected.nullity)), q)
		require.False(t, testutil.Must(p.hasNullity(t.Context(), q, expected.nullity+1)), q)
	}
}
