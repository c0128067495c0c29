package exactmc_test

import (
	"fmt"
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
)

// newUnreducedRat is q in a form that has only inexact enclosures until it is reduced.
func newUnreducedRat(q *big.Rat) number {
	return exactmc.FromRat(q).Mul(sqrt(two).Add(one)).Mul(sqrt(two).Sub(one))
}

// floats often have few significant bits, so that they are ties in decimal.
var floats = rapid.OneOf(rapid.Float64(), rapid.Custom(func(t *rapid.T) float64 {
	return math.Ldexp(float64(rapid.IntRange(-2000, 2000).Draw(t, "mantissa")), rapid.IntRange(-12, 12).Draw(t, "exponent"))
}), rapid.SampledFrom([]float64{9.5, 99.5, 0.95, 1e-5, 1e-4, 1e21, 999999.5, 5e-324, math.MaxFloat64}))

func TestFormat_MatchesFloat64(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		for range 10 {
			f := floats.Draw(t, "f") + 0
			format := fmt.Sprintf("%%%s%s%s",
				rapid.SampledFrom([]string{"", "+", " ", "-20", "+020", "20"}).Draw(t, "flags"),
				rapid.SampledFrom([]string{".0", ".1", ".2", ".3", ".6", ".17", ".40"}).Draw(t, "precision"),
				rapid.SampledFrom([]string{"e", "E", "f", "F", "g", "G"}).Draw(t, "verb"))
			if q := new(big.Rat).SetFloat64(f); f != 0 || !math.Signbit(f) {
				require.Equal(t, fmt.Sprintf(format, f), fmt.Sprintf(format, exactmc.FromRat(q)))
				require.Equal(t, fmt.Sprintf(format, f), fmt.Sprintf(format, newUnreducedRat(q)))
			}
		}
	})
}

func TestFormat_NonNumericVerbs(t *testing.T) {
	assert.Equal(t, `  pi "pi" pi 3.14 3.141593 3.141593e+00 3.141592653589793 2.000 %!d(exactmc.Real=pi)`,
		fmt.Sprintf("%4v %q %s %.3v %f %e %g %#.4g %d", pi, pi, pi, pi, pi, pi, pi, two, pi))
	assert.Contains(t, fmt.Sprintf("%g", r("1e30").Exp()), "%!g(too large: ")
}

func TestFloat_MatchesBigRat(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		for range 10 {
			f := floats.Draw(t, "f")
			q := new(big.Rat).SetFloat64(f)
			spacing := new(big.Rat).SetFloat64(f - math.Nextafter(f, 0))
			offsets := rapid.SampledFrom([]string{"0", "1/2", "-1/2", "1/3", "-0.5000000000000000000000000000000000000001"})
			q.Add(q, spacing.Mul(spacing, exactmc.Q(offsets.Draw(t, "offset"))))
			expected, _ := q.Float64()
			prec := rapid.UintRange(1, 60).Draw(t, "prec")
			for _, x := range []number{exactmc.FromRat(q), newUnreducedRat(q)} {
				require.Equal(t, math.Float64bits(expected), math.Float64bits(testutil.Must(x.Float64())))
				actual := testutil.Must(x.Float(prec))
				require.Zero(t, new(big.Float).SetPrec(prec).SetRat(q).Cmp(actual))
				require.Equal(t, prec, actual.Prec())
			}
		}
	})
}

func TestFloat64_NegligibleTermBreaksTie(t *testing.T) {
	negligible := pow(lambda, 1e18)
	assert.Equal(t, "0.12 0.13 0.12", fmt.Sprintf("%.2f %.2f %.2f", r("1/8"), r("1/8").Add(negligible), r("1/8").Sub(negligible)))
	tie := one.Add(pow(two, -53))
	assert.Equal(t, 1.0, testutil.Must(tie.Float64()))
	assert.Equal(t, 1+0x1p-52, testutil.Must(tie.Add(phi(r("-1e30"))).Float64()))
}

func TestFloat64_RangeLimits(t *testing.T) {
	for expected, x := range map[float64]number{
		5e-324: r("-745").Exp(), 0: r("-746").Exp(), math.Inf(1): r("710").Exp(), math.Inf(-1): r("1e15").Exp().Neg(), 1: phi(r("1e30")),
	} {
		assert.Equal(t, expected, testutil.Must(x.Float64()), x)
	}
	assert.True(t, math.Signbit(testutil.Must(phi(r("-1e30")).Neg().Float64())))
}

func TestUlps_SpacingAtExactValue(t *testing.T) {
	assert.Equal(t, 0.5, testutil.Must(one.Add(pow(two, -53)).Ulps(1)))
	assert.Equal(t, 0.25, testutil.Must(one.Sub(pow(two, -55)).Ulps(1)))
	assert.Equal(t, 0.25, testutil.Must(pow(two, -55).Sub(one).Ulps(-1)))
	assert.Equal(t, 3.0, testutil.Must(number{}.Ulps(3*0x1p-1074)))
	_, err := one.Ulps(math.Inf(1))
	assert.ErrorIs(t, err, exactmc.ErrInvalid)
}

func TestText_ManyDigitsAndLargeExponents(t *testing.T) {
	// Six nines start at the 762nd decimal of pi, and an 8 follows.
	text := testutil.Must(pi.Text('f', 767))
	assert.Equal(t, "1135000000", text[len(text)-10:])
	assert.Equal(t, "1.000e-300000000000000000", testutil.Must(pow(r("1/1000"), 1e17).Text('e', 3)))
	assert.Equal(t, "0.000", testutil.Must(phi(r("-1e30")).Text('f', 3)))
}

func TestWithinUlps_HalfUlpAtPowerOfTwo(t *testing.T) {
	for _, actual := range []float64{0.5 - 0x1p-54, 0.5 + 0x1p-53} {
		assert.ErrorIs(t, exactmc.WithinUlps(r("1/2"), actual, 0.5), exactmc.ErrMismatch)
		assert.Equal(t, 1.0, testutil.Must(r("-1/2").Ulps(-actual)))
	}
}

func TestText_RoundsUpBelowLastDigit(t *testing.T) {
	assert.Equal(t, "0.1 0.0 0.001", fmt.Sprintf("%.1f %.1f %.3f", r("0.051"), r("0.049"), r("0.00051")))
}
