package spectral

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/testutil"
)

// newHypercube returns the walk that flips bit k with probability rates[k]. Its gap is twice the minimum rate, and the
// multiplicity is the number of such rates. It has the productCount of a large problem, so that it uses iterative refinement.
func newHypercube(rates ...string) *problem {
	b := sparse.NewBuilder(1<<len(rates), 0, nil)
	for i := range 1 << len(rates) {
		hold := big.NewRat(1, 1)
		for k, text := range rates {
			rate := parseRat(text)
			b.Add(i, i^1<<k, rate)
			hold.Sub(hold, rate)
		}
		b.Add(i, i, hold)
	}
	p := newReversibleProblem(testutil.Must(b.Build()))
	p.productCount = 1e6
	return p
}

func parseRat(text string) *big.Rat {
	q, _ := new(big.Rat).SetString(text)
	return q
}

func requireContains(t *testing.T, b bracket, expected *big.Rat) {
	t.Helper()
	one := new(big.Int).Lsh(big.NewInt(1), uint(b.scale))
	require.LessOrEqual(t, new(big.Rat).SetFrac(b.lo, one).Cmp(expected), 0, "the lower bound is too high")
	require.GreaterOrEqual(t, new(big.Rat).SetFrac(b.hi, one).Cmp(expected), 0, "the upper bound is too low")
}

func TestFindInitialBracket_Clusters(t *testing.T) {
	for name, c := range map[string]struct {
		rates []string // the minimum first
		// The dimension of the eigenspace at 96 and at 700 bits, or 0 where spectrum slicing gives the bracket.
		initialCount, finalCount int
	}{
		"simple":             {[]string{"1/13", "1/7", "1/9", "1/5", "1/11"}, 1, 1},
		"triple":             {[]string{"1/13", "1/7", "1/13", "1/5", "1/13"}, 3, 3},
		"periodic":           {[]string{"1/5", "1/5", "1/5", "1/5", "1/5"}, 5, 5},
		"tiny":               {[]string{"1e-300", "1/7", "1/9", "1/5"}, 1, 1},
		"near the margin":    {[]string{"5e-10", "1/7", "1/9", "1/5"}, 1, 1},
		"two tiny":           {[]string{"1e-40", "1/7", "1e-20", "1/5"}, 0, 0},
		"separated by 1e-6":  {[]string{"0.1", "1/7", "0.100001", "1/5"}, 1, 1},
		"separated by 1e-12": {[]string{"0.1", "1/7", "0.100000000001", "1/5"}, 0, 0},
		"separated by 1e-90": {[]string{"0.1", "1/7", fmt.Sprintf("0.1%089d", 1), "1/5"}, 2, 0},
	} {
		t.Run(name, func(t *testing.T) {
			expected := parseRat(c.rates[0])
			expected.Add(expected, expected)
			requireResult := func(s *search, precision, expectedCount int) {
				requireContains(t, s.bracket, expected)
				require.True(t, s.hasPrecision(precision))
				require.Equal(t, expectedCount > 0, s.eigenspace != nil, "precision = %d", precision)
				if expectedCount > 0 {
					require.Len(t, s.eigenspace.vectors, expectedCount)
				}
			}
			initial := testutil.Must(newHypercube(c.rates...).findInitialBracket(t.Context(), 96))
			requireResult(testutil.Must(initial.increasePrecision(t.Context(), 700)), 700, c.finalCount)
			requireResult(initial, 96, c.initialCount)
		})
	}
}

// Three wells of two states exchange mass at the rate 1e-30, so the gap 3e-30 is double.
func TestFindInitialBracket_TinyDoubleEigenvalue(t *testing.T) {
	b := sparse.NewBuilder(6, 0, nil)
	for i := range 6 {
		b.Add(i, (i+2)%6, parseRat("1e-30"))
		b.Add(i, (i+4)%6, parseRat("1e-30"))
		b.AddFrac(i, i^1, 1, 3)
		b.Add(i, i, new(big.Rat).Sub(big.NewRat(2, 3), parseRat("2e-30")))
	}
	p := newReversibleProblem(testutil.Must(b.Build()))
	p.productCount = 1e6
	s := testutil.Must(p.findInitialBracket(t.Context(), 96))
	requireContains(t, s.bracket, parseRat("3e-30"))
	require.True(t, s.hasPrecision(96))
	require.Len(t, s.eigenspace.vectors, 2)
}

func TestFindInitialBracket_AgreesWithSpectrumSlicing(t *testing.T) {
	for seed := range 24 {
		p := newRandomProblem(10+5*seed, seed%4*4*seed, seed%3 == 0, uint64(seed))
		slicing := p.newSearch(bracket{new(big.Int), big.NewInt(2), 0})
		require.NoError(t, slicing.narrowBracket(t.Context(), 400))
		p.productCount = 1e6
		s := testutil.Must(p.findInitialBracket(t.Context(), 200))
		require.NotNil(t, s.eigenspace, "seed = %d", seed)
		require.True(t, s.hasPrecision(200))
		requireContains(t, s.bracket, new(big.Rat).SetFrac(slicing.lo, new(big.Int).Lsh(big.NewInt(1), uint(slicing.scale))))
	}
}

// A wrong estimate must not lead to the bracket of another eigenvalue.
func TestIsolateCluster_WrongEstimate(t *testing.T) {
	p, refinedCount := newHypercube("1/20", "1/10", "1/8", "1/5"), 0
	for _, target := range []float64{-1, 0.09, 0.1, 0.11, 0.2, 0.25, 1.9} {
		s := p.newSearch(bracket{new(big.Int), big.NewInt(2), 0})
		require.NoError(t, s.rescale(t.Context(), 100))
		a := testutil.Must(s.factors.newFloatMatrix(t.Context(), s.x))
		a.target = target
		if refined := testutil.Must(s.narrowByRefinement(t.Context(), testutil.Must(p.isolateCluster(t.Context(), a)), 100)); refined != nil {
			requireContains(t, refined.bracket, big.NewRat(1, 10))
			refinedCount++
		}
	}
	require.GreaterOrEqual(t, refinedCount, 4)
}

func TestBoundEigenvalues_InaccurateEigenspace(t *testing.T) {
	s := testutil.Must(newHypercube("1/20", "1/20", "1/8", "1/5").findInitialBracket(t.Context(), 96))
	for _, errorBits := range []int{35, 60, 90} {
		e, offset := *s.eigenspace, new(big.Int).Lsh(big.NewInt(1), uint(s.scale-errorBits))
		e.value = new(big.Int).Add(e.value, offset)
		b, ok, err := e.boundEigenvalues(t.Context(), s.factors)
		require.NoError(t, err)
		require.True(t, ok)
		requireContains(t, b, big.NewRat(1, 10))
		require.Less(t, b.width().BitLen(), offset.BitLen()+4)
	}
	for name, vectors := range map[string][][]big.Int{
		"dependent":   {s.x, s.x},
		"zero":        {s.x, make([]big.Int, len(s.x))},
		"null vector": {s.x, slices.Clone(s.factors.null)},
	} {
		e := *s.eigenspace
		e.vectors = vectors
		_, ok, err := e.boundEigenvalues(t.Context(), s.factors)
		require.NoError(t, err)
		require.False(t, ok, name)
	}
}

func TestHasRationalBasis_Hypercubes(t *testing.T) {
	for name, c := range map[string]struct {
		rates    []string
		q        [2]int64
		expected bool
	}{
		"simple":             {[]string{"1/20", "1/10", "1/8", "1/5"}, [2]int64{-9, 10}, true},
		"triple":             {[]string{"1/20", "1/20", "1/20", "1/5"}, [2]int64{9, -10}, true},
		"another eigenvalue": {[]string{"1/20", "1/10", "1/8", "1/5"}, [2]int64{-4, 5}, false},
		"nearly double":      {[]string{"1/20", "0.04" + strings.Repeat("9", 90), "1/8"}, [2]int64{-9, 10}, false},
	} {
		s := testutil.Must(newHypercube(c.rates...).findInitialBracket(t.Context(), 96))
		require.Equal(t, c.expected, testutil.Must(s.hasRationalBasis(t.Context(), polynomial{big.NewInt(c.q[0]), big.NewInt(c.q[1])})), name)
	}
}

func TestIncreasePrecision_SlicingWhereCheaper(t *testing.T) {
	s := testutil.Must(newHypercube("1/20", "1/20", "1/8", "1/5").findInitialBracket(t.Context(), 96))
	s.productCount = 100
	s = testutil.Must(s.increasePrecision(t.Context(), 2000))
	require.Nil(t, s.eigenspace)
	require.True(t, s.hasPrecision(2000))
	requireContains(t, s.bracket, big.NewRat(1, 10))
}

func TestIncreasePrecision_Cancelled(t *testing.T) {
	s := testutil.Must(newHypercube("1/20", "1/10", "1/8", "1/5").findInitialBracket(t.Context(), 96))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.increasePrecision(ctx, 1000)
	require.ErrorIs(t, err, context.Canceled)
}
