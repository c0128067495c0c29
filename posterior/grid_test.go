package posterior

import (
	"context"
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
)

func TestNewDiscrete_MatchesReferenceSums(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		signed := map[string]*big.Rat{}
		var distributions []Discrete
		for _, sign := range vec("1 -1") {
			n := rapid.IntRange(1, 8).Draw(t, "n")
			points, distribution := testutil.Values(n).Draw(t, "points"), testutil.Distribution(n).Draw(t, "distribution")
			d := testutil.Must(NewDiscrete(points, testutil.AddScaled(rows{distribution}, q("2/3"), rows{distribution})[0]))
			require.Equal(t, testutil.Strings(points...), testutil.Strings(d.Points()...))
			require.Equal(t, testutil.Strings(distribution...), testutil.Strings(d.Weights()...))
			requireEqual(t, exactmc.FromRat(testutil.Dot(points, distribution)), testutil.Must(d.Expect(Polynomial(vec("0 1")...))))
			for i, key := range testutil.Strings(points...) {
				if signed[key] == nil {
					signed[key] = q("0")
				}
				signed[key] = add(signed[key], mul(sign, distribution[i]))
			}
			distributions = append(distributions, d)
		}
		norm := q("0")
		for _, x := range signed {
			norm.Add(norm, x.Abs(x))
		}
		require.Equal(t, quoInt(norm, 2).RatString(), testutil.Must(distributions[0].TV(distributions[1])).RatString())
	})
}

// At 8 bits, float64 values round as the true weights do.
func TestDiscretize_RoundsOnce(t *testing.T) {
	n := parseNormal("1/3", "2")
	density := newFloatDensity(n)
	for rule, computeWeight := range map[Rule]func(mid float64) float64{
		CellMass:    func(mid float64) float64 { return integrateSimpson(mid-1, mid+1, density) },
		NodeDensity: density,
	} {
		d := testutil.Must(Grid{Lo: q("-4"), Hi: q("8"), Cells: 6, Rule: rule, Bits: 8}.Discretize(n))
		require.Equal(t, testutil.Strings(vec("-3 -1 1 3 5 7")...), testutil.Strings(d.Points()...))
		var expected []*big.Rat
		for _, mid := range d.Points() {
			w, _ := new(big.Float).SetPrec(8).SetFloat64(computeWeight(roundRat(mid))).Rat(nil)
			expected = append(expected, w)
		}
		require.Equal(t, testutil.Strings(testutil.Normalize(expected)...), testutil.Strings(d.Weights()...))
	}
}

func TestDiscretize_TailRelativeAccuracy(t *testing.T) {
	w := testutil.Must(Grid{Lo: q("-1/2"), Hi: q("121/2"), Cells: 61, Rule: NodeDensity, Bits: 53}.Discretize(Normal{})).Weights()
	require.InEpsilon(t, -1800, roundReal(log(quo(w[60], w[0]))), 1e-15)

	w = testutil.Must(Grid{Lo: q("1000"), Hi: q("1002"), Cells: 2, Rule: CellMass, Bits: 53}.Discretize(Normal{})).Weights()
	require.InDelta(t, -1000.5-math.Log(1.001), roundReal(log(quo(w[1], w[0]))), 1e-8)
}

func TestDiscretize_InvalidGrid(t *testing.T) {
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for i, c := range []struct {
		mutate   func(*Grid)
		expected error
	}{
		{func(g *Grid) { g.Lo = nil }, exactmc.ErrInvalid},
		{func(g *Grid) { g.Hi = g.Lo }, exactmc.ErrInvalid},
		{func(g *Grid) { g.Cells = 0 }, exactmc.ErrInvalid},
		{func(g *Grid) { g.Rule = 0 }, exactmc.ErrInvalid},
		{func(g *Grid) { g.Bits = 0 }, exactmc.ErrInvalid},
		{func(g *Grid) { g.Cells = math.MaxInt }, exactmc.ErrTooLarge},
		{func(g *Grid) { g.Bits = math.MaxUint }, exactmc.ErrTooLarge},
		{func(g *Grid) { g.Hi = q("1e400") }, exactmc.ErrTooLarge},
		{func(g *Grid) { *g = g.WithContext(canceled) }, context.Canceled},
	} {
		g := Grid{Lo: q("0"), Hi: q("1"), Cells: 2, Rule: CellMass, Bits: 53}
		c.mutate(&g)
		require.ErrorIs(t, extractError(g.Discretize(Normal{})), c.expected, i)
	}
}
