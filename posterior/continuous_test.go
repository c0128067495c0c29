package posterior

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
)

func parseBeta(a, b string) Beta   { return testutil.Must(NewBeta(q(a), q(b))) }
func parseGamma(a, b string) Gamma { return testutil.Must(NewGamma(q(a), q(b))) }

func parseInverseGamma(a, b string) InverseGamma { return testutil.Must(NewInverseGamma(q(a), q(b))) }
func parseStudentT(nu, m, s string) StudentT     { return testutil.Must(NewStudentT(q(nu), q(m), q(s))) }

func listContinuous() []Continuous {
	return []Continuous{
		parseNormal("1", "2"), testutil.Must(parseNormal("1", "2").Truncate(Between(q("0"), q("5")))),
		testutil.Must(Normal{}.Truncate(AtMost(q("-40")))), parseBeta("16/7", "11/3"), parseBeta("300", "700"),
		parseGamma("16/7", "3"), parseInverseGamma("22/7", "5/2"), parseStudentT("33/7", "1", "2"),
	}
}

func roundQuantile(d Continuous, p string) float64 {
	return roundReal(testutil.Must(d.InvertCDF(q(p))))
}
func convertToRat(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

func assertRational(t *testing.T, expected string, actual exactmc.Real) {
	t.Helper()
	value, ok := actual.Rat()
	require.True(t, ok, "%v is not proved rational", actual)
	assert.Equal(t, q(expected).RatString(), value.RatString())
}

func TestContinuous_DensityQuantilesAndDrawsAgree(t *testing.T) {
	for _, d := range listContinuous() {
		lo, hi := roundQuantile(d, "1/5"), roundQuantile(d, "7/10")
		density := func(x float64) float64 { return roundReal(testutil.Must(d.Density(convertToRat(x)))) }
		const cellCount = 32
		integral, width := 0.0, (hi-lo)/cellCount
		for i := range cellCount {
			x := lo + float64(i)*width
			integral += width / 6 * (density(x) + 4*density(x+width/2) + density(x+width))
		}
		assert.InDelta(t, 0.5, integral, 1e-7, "%v", d)
		assert.InDelta(t, math.Log(density(lo)), roundReal(testutil.Must(d.LogDensity(convertToRat(lo)))), 1e-12, "%v", d)
		assert.InDelta(t, 0.3, roundReal(testutil.Must(d.Survival(convertToRat(hi)))), 1e-11, "%v", d)

		const drawCount = 4000
		r, insideCount, sum := rand.New(rand.NewPCG(1, 2)), 0.0, 0.0
		for range drawCount {
			x := d.DrawSample(r)
			sum += x
			if lo < x && x < hi {
				insideCount++
			}
		}
		mean, square := roundReal(testutil.Must(d.Moment(1))), roundReal(testutil.Must(d.Moment(2)))
		assert.InDelta(t, 0.5, insideCount/drawCount, 0.035, "%v", d)
		assert.InDelta(t, mean, sum/drawCount, 5*math.Sqrt((square-mean*mean)/drawCount), "%v", d)
	}
}

func TestInvertCDF_BoundsBracketProbability(t *testing.T) {
	for _, d := range append(listContinuous(), parseGamma("1/100", "1"), parseGamma("1e6", "1"), parseBeta("1/50", "1/30"),
		parseBeta("1e9", "5/2"), parseStudentT("1e30", "0", "1"), parseStudentT("1/10", "0", "1")) {
		for _, p := range []string{"1e-20", "1/3", "0.99999999999999999999"} {
			lo, hi, err := testutil.Must(d.InvertCDF(q(p))).Enclose(100)
			require.NoError(t, err, "%v at %s", d, p)
			for i, bound := range []*big.Float{lo, hi} {
				x, _ := bound.Rat(nil)
				assert.Equal(t, 2*i-1, testutil.Must(testutil.Must(d.CDF(x)).Cmp(exactmc.FromRat(q(p)))), "%v at %s", d, p)
			}
		}
	}
}

func TestContinuous_RationalValues(t *testing.T) {
	assertRational(t, "11/16", testutil.Must(parseBeta("2", "3").CDF(q("1/2"))))
	assertRational(t, "1/2", testutil.Must(parseBeta("2", "3").InvertCDF(q("11/16"))))
	assertRational(t, "3/2", testutil.Must(parseBeta("2", "3").Density(q("1/2"))))
	assertRational(t, "1/2", testutil.Must(parseBeta("1/3", "1").CDF(q("1/8"))))
	assertRational(t, "1/2", testutil.Must(parseBeta("7/3", "7/3").InvertCDF(q("1/2"))))
	assertRational(t, "3/4", testutil.Must(StudentT{}.CDF(q("1"))))
	assertRational(t, "1", testutil.Must(StudentT{}.InvertCDF(q("3/4"))))
	assertRational(t, "3/4", testutil.Must(parseStudentT("2", "0", "3/2").CDF(q("1"))))
	assertRational(t, "244", testutil.Must(parseStudentT("5", "0", "3").Expect(Polynomial(q("19"), q("0"), q("0"), q("0"), q("1")))))
	assertRational(t, "16", testutil.Must(parseStudentT("5", "1", "3").Moment(3)))
	assertRational(t, "2", testutil.Must(parseInverseGamma("3", "2").Moment(2)))
	d := parseGamma("16/7", "3")
	assertRational(t, "1", testutil.Must(d.CDF(q("2"))).Add(testutil.Must(d.Survival(q("2")))))
}

// Q(1/2, x^2/2) = 2 Phi(-x) covers both gamma series, and log-gamma with and without its table.
func TestGamma_SurvivalMatchesPhi(t *testing.T) {
	for _, x := range []string{"1/3", "3", "12", "200"} {
		for _, bits := range []uint{53, 300, 1000, 6500} {
			actual := testutil.Must(parseGamma("1/2", "1/2").Survival(mul(q(x), q(x))))
			expected := Phi(exactmc.FromRat(q(x)).Neg()).Mul(realFromInt(2))
			assert.Zero(t, testutil.Must(expected.Float(bits)).Cmp(testutil.Must(actual.Float(bits))), "x = %s, %d bits", x, bits)
		}
	}
}

func TestContinuous_Errors(t *testing.T) {
	assert.ErrorIs(t, extractError(NewBeta(q("1"), nil)), exactmc.ErrInvalid)
	assert.ErrorContains(t, extractError(NewStudentT(q("1"), q("0"), q("-2"))), "squaredScale = -2")
	assert.ErrorIs(t, extractError(StudentT{}.Mean()), exactmc.ErrUndefined)
	assert.ErrorIs(t, extractError(StudentT{}.Moment(2)), exactmc.ErrInfinite)
	assert.ErrorIs(t, extractError(parseInverseGamma("2", "1").Variance()), exactmc.ErrInfinite)
	assert.ErrorIs(t, extractError(parseGamma("1/2", "1").Density(q("0"))), exactmc.ErrInfinite)
	assert.ErrorIs(t, extractError(Gamma{}.InvertCDF(q("1"))), exactmc.ErrInfinite)
	assert.ErrorIs(t, extractError(Gamma{}.LogDensity(q("-1"))), exactmc.ErrInfinite)
	assert.ErrorIs(t, extractError(BoundTV(Gamma{}, (*Beta)(nil))), exactmc.ErrInvalid)
	for _, d := range listContinuous() {
		for _, err := range []error{extractError(d.CDF(nil)), extractError(d.LogDensity(nil)), extractError(d.InvertCDF(q("2"))),
			extractError(d.Moment(-1)), extractError(d.Expect(Functional{}))} {
			assert.ErrorIs(t, err, exactmc.ErrInvalid, "%v", d)
		}
	}
}

func TestBoundTV_MatchesClosedForms(t *testing.T) {
	for _, c := range []struct {
		p, q     Continuous
		expected float64
	}{
		{Gamma{}, parseGamma("1", "2"), 0.25}, {InverseGamma{}, parseInverseGamma("1", "2"), 0.25},
		{Beta{}, parseBeta("2", "1"), 0.25}, {Beta{}, Gamma{}, math.Exp(-1)},
		{StudentT{}, parseStudentT("1", "2", "1"), 0.5}, {Normal{}, testutil.Must(Normal{}.Truncate(AtLeast(q("0")))), 0.5},
		{parseNormal("2", "1"), Normal{}, math.Erf(math.Sqrt2 / 2)}, {parseBeta("2", "3"), parseBeta("2", "3"), 0},
	} {
		for _, bound := range []exactmc.Real{testutil.Must(BoundTV(c.p, c.q)), testutil.Must(BoundTV(c.q, c.p))} {
			assert.InDelta(t, c.expected, roundReal(bound), 1e-14, "%v, %v", c.p, c.q)
			assert.GreaterOrEqual(t, roundReal(bound), c.expected-2e-16)
		}
	}
}

func TestBoundTV_ExistsForEveryPair(t *testing.T) {
	distributions := listContinuous()
	for i, p := range distributions {
		for _, other := range distributions[:i] {
			median := AtMost(convertToRat(roundQuantile(p, "1/2")))
			difference := math.Abs(0.5 - roundReal(testutil.Must(other.Expect(median))))
			bound, err := testutil.Must(BoundTV(p, other)).Float64()
			require.NoError(t, err, "%v, %v", p, other)
			assert.True(t, difference <= bound && bound <= 1, "%v, %v: %v", p, other, bound)
		}
	}
}
