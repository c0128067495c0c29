package symbolic

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/testutil"
)

// drawFactor returns a power of a fraction, of its root, of pi or of an exponential, written in two ways.
func drawFactor(t *rapid.T) (x, y Value) {
	parts := rapid.SampledFrom([]int64{1, 2, 3, 4, 6, 49, 53, 53 * 53, 53 * 59, 1_000_003, 1_000_003 * 1_000_003})
	a, b := big.NewRat(parts.Draw(t, "a"), parts.Draw(t, "b")), big.NewRat(parts.Draw(t, "c"), parts.Draw(t, "d"))
	n := big.NewInt(rapid.SampledFrom([]int64{1, 1, -1, 2, -3, 41, 1e9 + 1}).Draw(t, "n"))
	root := func(x Value) Value { return testutil.Must(x.Sqrt()) }
	raised := func(x Value) Value { return testutil.Must(x.Pow(n)) }
	switch p, q := FromRat(a), FromRat(b); rapid.IntRange(0, 4).Draw(t, "kind") {
	case 0:
		return raised(p.Mul(q)), raised(p).Mul(raised(q))
	case 1:
		return raised(root(p.Mul(q))), raised(root(p)).Mul(root(raised(q)))
	case 2:
		return root(root(p.Mul(q))), root(root(p)).Mul(root(root(q)))
	case 3:
		return raised(root(Pi().Mul(p))), root(raised(Pi())).Mul(raised(root(p)))
	default:
		return p.Sub(q).Exp(), testutil.Must(root(p.Add(p).Exp()).Quo(q.Exp()))
	}
}

func TestCmp_ProductsInAnyOrder(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		x, y := FromRat(ratOne), FromRat(ratOne)
		for range rapid.SampledFrom([]int{1, 2, 3, 6, 40}).Draw(t, "factors") {
			a, b := drawFactor(t)
			x, y = x.Mul(a), b.Mul(y)
		}
		for _, unit := range []Value{testutil.Must(x.Quo(y)), Phi(x).Add(Phi(y.Neg())), x.Sub(y).Exp()} {
			q, ok := unit.Rat()
			require.True(t, ok && rational.IsOne(q), unit.String())
		}
	})
}
