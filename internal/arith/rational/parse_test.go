package rational_test

import (
	"errors"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
)

var (
	decimalSyntax  = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
	fractionSyntax = regexp.MustCompile(`^([+-]?\d+)/(0*[1-9]\d*)$`)
)

// FuzzParse compares with the grammar and with math/big.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"49/50", "-0.98", " 1e-3 ", "010/100", "+.5", "5.", "-0", "0/7", "1/0", "1E+2", "0.000",
		"1e", "e1", ".", "", "1/-2", "1.5/2", "0x10", "1_0", "--1",
		"9999999999999999999", "18446744073709551616", "1/18446744073709551617", "0.0009765625", "0.000000000931322574615478515625",
		"3125e-3", "1600e-3", "1e100001", "1e-400", "1" + strings.Repeat("0", 30) + "e-29", "0." + strings.Repeat("1234567890", 500) + "5",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		actual, err := rational.Parse(s)
		s = strings.TrimSpace(s)
		expected, parts := new(big.Rat), fractionSyntax.FindStringSubmatch(s)
		switch {
		case errors.Is(err, errs.ErrTooLarge):
			require.Regexp(t, `[eE][+-]?0*[1-9]\d{5,}$`, s)
			return
		case parts != nil:
			num, _ := new(big.Int).SetString(parts[1], 10)
			den, _ := new(big.Int).SetString(parts[2], 10)
			expected.SetFrac(num, den)
		case decimalSyntax.MatchString(s):
			expected.SetString(s)
		default:
			require.ErrorIs(t, err, errs.ErrInvalid)
			return
		}
		require.NoError(t, err)
		require.Zero(t, expected.Num().Cmp(actual.Num()))
		require.Zero(t, expected.Denom().Cmp(actual.Denom()))
		magnitude, _, _ := rational.Scan(s)
		if nearest, _ := expected.Abs(expected).Float64(); 1e-280 < nearest && nearest < 1e280 {
			require.InEpsilon(t, nearest, magnitude.Float(), 0x1p-50)
		}
	})
}

func TestParse_Limits(t *testing.T) {
	for _, s := range []string{"1e100001", "1e-100001", "1e99999999999999999999", strings.Repeat("1", limit.LiteralLength+1)} {
		_, err := rational.Parse(s)
		require.ErrorIs(t, err, errs.ErrTooLarge)
	}
}

func TestParse_NoAliasing(t *testing.T) {
	for range 2 {
		q, err := rational.Parse("1e-3")
		require.NoError(t, err)
		require.Equal(t, "1/1000", q.RatString())
		q.Denom().SetInt64(7)
	}
}
