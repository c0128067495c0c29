package symbolic

import (
	"context"
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/special"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/testutil"
)

const referencePrec = 700

var background = context.Background()

// A referencePair is a number, and its enclosure by direct ball arithmetic with no rewriting.
type referencePair struct {
	Value
	reference ball.Ball
}

func drawReferencePair(t *rapid.T, depth int) referencePair {
	q := big.NewRat(rapid.Int64Range(-12, 12).Draw(t, "num"), rapid.Int64Range(1, 6).Draw(t, "den"))
	if depth == 0 {
		if q.Sign() == 0 {
			return referencePair{Pi(), special.Pi(background, referencePrec)}
		}
		return referencePair{FromRat(q), ball.FromRat(q, referencePrec)}
	}
	x, y := drawReferencePair(t, depth-1), drawReferencePair(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	sign, _ := x.reference.Sign()
	moderate := x.reference.Magnitude() < 6
	switch op := rapid.IntRange(0, 10).Draw(t, "op"); {
	case op == 0:
		return referencePair{x.Sub(y.Value), x.reference.Sub(y.reference, referencePrec)}
	case op <= 2:
		return referencePair{x.Mul(y.Value), x.reference.Mul(y.reference, referencePrec)}
	case op == 3 && sign != 0:
		return referencePair{testutil.Must(y.Quo(x.Value)), y.reference.Quo(x.reference, referencePrec)}
	case op <= 5 && sign != 0:
		return referencePair{testutil.Must(x.Abs().Sqrt()), x.reference.Abs().Sqrt(referencePrec)}
	case op == 6 && sign != 0:
		return referencePair{testutil.Must(x.Abs().Log()), special.Log(background, x.reference.Abs(), referencePrec)}
	case op == 7 && moderate:
		return referencePair{x.Exp(), special.Exp(background, x.reference, referencePrec)}
	case op == 8 && x.reference.Magnitude() < 4:
		return referencePair{Phi(x.Value), special.Phi(background, x.reference, referencePrec)}
	case op == 9 && sign != 0 && moderate:
		n := big.NewInt(rapid.SampledFrom([]int64{-13, -2, 2, 3, 14}).Draw(t, "power"))
		return referencePair{testutil.Must(x.Pow(n)), special.Pow(background, x.reference, n, referencePrec)}
	}
	return referencePair{x.Add(y.Value), x.reference.Add(y.reference, referencePrec)}
}

func requireOverlap(t require.TestingT, x, y ball.Ball) {
	sign, _ := x.Sub(y, 2*referencePrec).Sign()
	require.True(t, sign == 0 && x.IsFinite() && y.IsFinite(), "%v and %v", x, y)
}

func TestReduce_PreservesValue(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		for range 5 {
			x := drawReferencePair(t, rapid.IntRange(1, 5).Draw(t, "depth"))
			if x.reference.Accuracy() < 200 {
				continue
			}
			for _, f := range []*form{x.form(), newProver(background).reduce(x.form())} {
				actual, err := (Value{f: f}).Ball(150)
				require.NoError(t, err)
				require.GreaterOrEqual(t, actual.Accuracy(), int64(150))
				requireOverlap(t, actual, x.reference)
			}
		}
	})
}

func TestCmp_FieldAxioms(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		x, y, z := drawReferencePair(t, 2), drawReferencePair(t, 2), drawReferencePair(t, 1)
		product, expanded := x.Mul(y.Add(z.Value)), z.Mul(x.Value).Add(y.Mul(x.Value))
		pairs := [][2]Value{
			{product, expanded},
			{Phi(product), Phi(expanded.Neg()).Neg().Add(FromRat(ratOne))},
			{x.Add(z.Value).Exp(), z.Exp().Mul(x.Exp())},
		}
		if sign, _ := z.reference.Sign(); sign != 0 {
			pairs = append(pairs, [2]Value{testutil.Must(expanded.Quo(z.Value)).Mul(z.Value), product})
		}
		for _, pair := range pairs {
			c, err := pair[0].Cmp(pair[1])
			require.NoError(t, err)
			require.Zero(t, c)
		}
	})
}

func TestRat_SumsOfPowersInLowestTerms(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		var x Value
		expected := new(big.Rat)
		for _, coef := range testutil.Values(4).Draw(t, "coefs") {
			base, n := testutil.Values(1).Draw(t, "base")[0], rapid.Int64Range(0, 3000).Draw(t, "n")
			x = x.Add(FromRat(coef).Mul(Power(base, big.NewInt(n))))
			power := new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), big.NewInt(n), nil),
				new(big.Int).Exp(base.Denom(), big.NewInt(n), nil))
			expected.Add(expected, power.Mul(power, coef))
		}
		actual, ok := x.Rat()
		require.True(t, ok)
		require.Equal(t, expected.RatString(), actual.RatString())
	})
}

func TestEnclose_ContainsValueAndMeetsWidth(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		x, bits := drawReferencePair(t, 3), rapid.UintRange(0, 300).Draw(t, "bits")
		if x.reference.Accuracy() < 500 {
			return
		}
		lo, hi, err := x.Enclose(bits)
		require.NoError(t, err)
		low, high := ball.FromFloat(lo), ball.FromFloat(hi)
		for _, gap := range []ball.Ball{
			x.reference.Sub(low, referencePrec), high.Sub(x.reference, referencePrec),
			x.reference.Abs().Scale(-int64(bits)).Sub(high.Sub(low, referencePrec), referencePrec),
		} {
			sign, _ := gap.Sign()
			require.GreaterOrEqual(t, sign, 0)
		}
	})
}

func TestNormalMass(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		a := big.NewRat(rapid.Int64Range(-300, 300).Draw(t, "a"), 7)
		width := new(big.Rat).SetFloat64(math.Ldexp(0.7, rapid.IntRange(-200, 6).Draw(t, "width")))
		if rapid.Bool().Draw(t, "reversed") {
			width.Neg(width)
		}
		b := new(big.Rat).Add(a, width)
		phi := func(q *big.Rat) ball.Ball { return special.Phi(background, ball.FromRat(q, 4000), 4000) }
		e := evaluator{ctx: background, prec: rapid.UintRange(60, 300).Draw(t, "prec")}
		actual := e.encloseForm(NormalMass(FromRat(a), FromRat(b)).form())
		requireOverlap(t, actual, phi(b).Sub(phi(a), referencePrec))
		if a.Sign() != 0 {
			require.Greater(t, actual.Accuracy(), int64(e.prec)-12)
		}
	})
	far := big.NewRat(1e8, 1)
	sliver := NormalMass(FromRat(far), FromRat(far).Add(Power(ratHalf, big.NewInt(1e12))))
	require.Equal(t, "3.0e-2171773439511924", testutil.Must(sliver.Text('e', 1, false)))
}

func TestEncloseLinearized_BoundsSecondOrderTerm(t *testing.T) {
	e := evaluator{ctx: background, prec: 200}
	negligible := Power(ratHalf, big.NewInt(110))
	for _, x := range []Value{negligible.Exp().Sub(FromRat(ratOne)), Phi(Pi().Add(negligible)).Sub(Phi(Pi()))} {
		exact := evaluator{ctx: background, prec: 1000}
		actual := e.encloseLinearized(x.form())
		require.Greater(t, actual.Accuracy(), int64(100))
		requireOverlap(t, actual, exact.encloseForm(x.form()))
	}
}

func TestOpaque_RefinesAndCaches(t *testing.T) {
	var asked []uint
	x := Opaque("x_1", func(_ context.Context, prec uint) (ball.Ball, error) {
		asked = append(asked, prec)
		return ball.FromRat(big.NewRat(1, 3), prec/2), nil
	})
	require.Zero(t, testutil.Must(x.Mul(x).Cmp(testutil.Must(x.Pow(big.NewInt(2))))))
	require.Equal(t, `abs(x_1) \left|\text{x\_1}\right|`, x.Abs().String()+" "+x.Abs().LaTeX())
	require.Empty(t, asked)
	require.Equal(t, 1.0/3, testutil.Must(x.Float64()))
	count := len(asked)
	require.Equal(t, 1.0/9, testutil.Must(x.Mul(x).Float64()))
	require.Len(t, asked, count)

	_, err := Power(ratZero, big.NewInt(-1)).Float64()
	require.ErrorIs(t, err, errs.ErrInvalid)
}

func TestSum_MergesLikeTermsOnHashCollision(t *testing.T) {
	colliding := func(n int) term {
		a := newFuncAtom(exponential, newConstant(big.NewRat(int64(n), 1)), true)
		a.hash = 0
		return a.form().terms[0]
	}
	for _, n := range []int{3, 3 * maxTerms} {
		var s sum
		for i := range 2 * n {
			s.add(colliding(1 + i%n))
		}
		require.Len(t, s.form().terms, n)
	}
}
