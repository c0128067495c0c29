package chain

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/models"
)

func evaluateTerms(terms []Term, j int) *big.Rat {
	sum := new(big.Rat)
	for _, t := range terms {
		value := new(big.Rat).Set(t.Coef)
		if t.Ratio.Sign() != 0 {
			for range t.Power {
				value.Mul(value, newRat(int64(j)))
			}
			for range j {
				value.Mul(value, t.Ratio)
			}
		} else if j != t.Power {
			continue
		}
		sum.Add(sum, value)
	}
	return sum
}

// requireShortestRecurrence checks that it gives the values, and that their Hankel matrix of that size is not singular.
func requireShortestRecurrence(t require.TestingT, s *GeometricSum, values []*big.Rat) {
	weights, initial := s.Recurrence()
	d := len(weights)
	require.Equal(t, testutil.Strings(values[:d]...), testutil.Strings(initial...))
	var hankel [][]*big.Rat
	for j := range len(values) - d {
		require.Equal(t, values[j+d].RatString(), testutil.Dot(weights, values[j:]).RatString())
		hankel = append(hankel, values[j:j+d])
	}
	_, det := testutil.Inverse(hankel[:d])
	require.NotZero(t, det.Sign())
}

func TestGeometricSum_MatchesTerms(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		terms := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Term {
			q := testutil.Values(2).Draw(t, "numbers")
			return Term{q[0], rapid.IntRange(0, 3).Draw(t, "power"), q[1]}
		}), 0, 3).Draw(t, "terms")
		s := testutil.Must(NewGeometricSum(terms...))
		again, ok := s.Terms()
		require.True(t, ok)
		first, values, sum := rapid.IntRange(0, 5).Draw(t, "first"), make([]*big.Rat, 26), new(big.Rat)
		for j := range values {
			values[j] = evaluateTerms(terms, j)
			require.Equal(t, values[j].RatString(), evaluateTerms(again, j).RatString())
			if j >= first && j < first+8 {
				x, err := s.Sum(int64(first), int64(j-first+1))
				requireFraction(t, sum.Add(sum, values[j]), x, err)
			}
		}
		requireShortestRecurrence(t, s, values)
		if tail, err := s.Tail(int64(first)); err == nil {
			requireFraction(t, sum, tail.Sub(testutil.Must(s.Tail(int64(first+8)))), nil)
			require.Zero(t, testutil.Must(testutil.Must(s.Tail(1e6)).Float64()))
		}
	})
}

func TestExpectations_MinimalRecurrence(t *testing.T) {
	floor := new(big.Float).SetMantExp(big.NewFloat(1), -450)
	testutil.Check(t, func(t *rapid.T) {
		p, c, f, start := drawSmallChain(t, 6)
		s := testutil.Must(c.Expectations(f, start))
		terms, closed := s.Terms()
		var values []*big.Rat
		for distribution := start; len(values) <= 2*len(f); distribution = p.vecMul(distribution) {
			if values = append(values, testutil.Dot(distribution, f)); closed {
				require.Equal(t, values[len(values)-1].RatString(), evaluateTerms(terms, len(values)-1).RatString())
			}
		}
		requireShortestRecurrence(t, s, values)

		run := Run{
			Start: start, BurnIn: rapid.SampledFrom([]int64{0, 1e8 + 1}).Draw(t, "before"),
			N: rapid.SampledFrom([]int64{1, 6, 1e8}).Draw(t, "count"), Thin: 1,
		}
		mean, _ := computeFloatMoments(p.k, f, run)
		x, err := s.Sum(run.BurnIn+1, run.N)
		requireNear(t, mean.Mul(mean, newHighPrecisionFloat().SetInt64(run.N)), floor, x, err)
	})
}

func TestExpectations_RiffleRationalEigenvalues(t *testing.T) {
	const cards = 20
	terms, ok := testutil.Must(New(testutil.Must(models.Riffle(cards))).Expectations(kernel.Point(cards, 0), kernel.Point(cards, 0))).Terms()
	require.True(t, ok)
	require.Len(t, terms, cards)
	for k, term := range terms {
		require.Equal(t, big.NewRat(1, 1<<k).RatString(), term.Ratio.RatString())
	}
}

func TestGeometricSum_String(t *testing.T) {
	term := func(coef string, power int, ratio string) Term { return Term{exactmc.Q(coef), power, exactmc.Q(ratio)} }
	s := testutil.Must(NewGeometricSum(term("-1", 2, "-1/3"), term("1/2", 0, "1"), term("3", 1, "2"), term("-5", 2, "0")))
	require.Equal(t, "3*j*2^j + 1/2 - 5*[j = 2] - j^2*(-1/3)^j", s.String())
	require.Equal(t, `3 \cdot j \cdot 2^{j} + \frac{1}{2} - 5 \cdot [j = 2] - j^{2} \cdot \left(-\frac{1}{3}\right)^{j}`, s.LaTeX())

	turning := testutil.Must(chainFromText("0 1 0; 0 0 1; 1 0 0").Expectations(exactmc.Vec("1 -1 0"), kernel.Point(3, 0)))
	require.Equal(t, "u(j) = -u(j-1) - u(j-2), u(0) = 1, u(1) = -1", turning.String())
	require.Equal(t, `u_{j} = -u_{j-1} - u_{j-2}, \quad u_{0} = 1, \quad u_{1} = -1`, turning.LaTeX())
	require.ErrorIs(t, extractError(turning.Tail(0)), errs.ErrUndefined)

	for _, test := range []struct {
		terms    []Term
		expected error
	}{
		{[]Term{term("1", 0, "1")}, errs.ErrInfinite},
		{[]Term{term("1", 0, "-1")}, errs.ErrUndefined},
		{[]Term{term("1", 0, "1"), term("9", 0, "-1")}, errs.ErrInfinite},
		{[]Term{term("1", 0, "2"), term("1", 0, "-3")}, errs.ErrUndefined},
	} {
		require.ErrorIs(t, extractError(testutil.Must(NewGeometricSum(test.terms...)).Tail(0)), test.expected)
	}
}

func TestTauFormula(t *testing.T) {
	formula := testutil.Must(New(testutil.Must(models.Ehrenfest(6))).TauFormula(exactmc.Vec("0 1 4 9 16 25 36")))
	require.Equal(t, "72/77*(1 + 2/3)/(1 - 2/3) + 5/77*(1 + 1/3)/(1 - 1/3)", formula.Text)
	require.Equal(t, Formula{"1", "1"}, testutil.Must(newReflectingWalk(2).TauFormula(exactmc.Vec("0 1"))))
	require.ErrorIs(t, extractError(newReflectingWalk(5).TauFormula(kernel.Point(5, 0))), errs.ErrUndefined)
}

func TestGeometricSum_EdgeCases(t *testing.T) {
	for _, s := range []*GeometricSum{nil, {}} {
		require.Equal(t, "0", s.String())
		x, err := s.WithContext(t.Context()).Tail(3)
		requireFraction(t, new(big.Rat), x, err)
		require.ErrorIs(t, extractError(s.At(-1)), errs.ErrInvalid)
	}
	one := newRat(1)
	require.ErrorIs(t, extractError(NewGeometricSum(Term{})), errs.ErrInvalid)
	require.ErrorIs(t, extractError(NewGeometricSum(Term{one, -1, one})), errs.ErrInvalid)
	require.ErrorIs(t, extractError(NewGeometricSum(Term{one, 1 << 30, one})), errs.ErrTooLarge)

	s := testutil.Must(NewGeometricSum(Term{one, 1, one}))
	one.SetInt64(7)
	terms, _ := s.Terms()
	terms[0].Coef.SetInt64(7)
	terms[0].Ratio.SetInt64(7)
	require.Equal(t, "j", s.String())
}

// Each of these is at first known by its bounds, and they come to one fraction by different ways.
func TestExpectations_DeferredFractionsAgree(t *testing.T) {
	const step = 100_000
	c, f, start := chainFromText("1/2 1/2 0; 1/4 1/4 1/2; 0 1/3 2/3"), exactmc.Vec("1 0 3"), kernel.Point(3, 0)
	byMatrix, byRecurrence := testutil.Must(c.Expectation(f, start, step)), testutil.Must(testutil.Must(c.Expectations(f, start)).At(step))
	require.Contains(t, byMatrix.String(), "bias(")
	require.Contains(t, byRecurrence.String(), "recurrence(")
	q, ok := byMatrix.Rat()
	require.True(t, ok)
	require.Zero(t, testutil.Must(byRecurrence.Cmp(exactmc.FromRat(q))))
}

func TestNewGeometricSum_ManyLikeTerms(t *testing.T) {
	const termCount = 5000
	var terms []Term
	for i := int64(1); i <= termCount; i++ { // 1/(i (i+1)) telescopes
		terms = append(terms, Term{big.NewRat(1, i*(i+1)), 0, big.NewRat(1, 2)}, Term{big.NewRat(1, 1), 1, big.NewRat(1, 2)})
	}
	require.Equal(t, "5000/5001*(1/2)^j + 5000*j*(1/2)^j", testutil.Must(NewGeometricSum(terms...)).String())
}
