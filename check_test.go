package exactmc_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
)

func TestEqualRat_AcceptsEqualValues(t *testing.T) {
	half := big.NewRat(1, 2)
	require.NoError(t, exactmc.EqualRat(new(big.Rat), new(big.Rat).Sub(half, half)))
	require.NoError(t, exactmc.EqualVec(nil, []*big.Rat{}))
	require.NoError(t, exactmc.EqualMat(exactmc.Mat("1 0; .5 2/4"), exactmc.Mat("1 0; 1/2 1/2")))
	require.NoError(t, exactmc.WithinUlps(pi, math.Pi, 0.5))
	require.NoError(t, exactmc.WithinUlps(sqrt(two).Mul(sqrt(r("8"))), 4, 0))
	require.NoError(t, exactmc.WithinUlps(phi(r("-1e30")), 0, 0.5))
	require.NoError(t, exactmc.WithinUlps(one, 1+0x1p-51, 2))
}

func TestEqualRat_ReportsDifferences(t *testing.T) {
	vec, mat := exactmc.Vec, exactmc.Mat
	fraction := exactmc.Q("1e-100")
	for expected, err := range map[string]error{
		"actual 1/3, expected 1/2 (difference -0.167)": exactmc.EqualRat(exactmc.Q("1/2"), exactmc.Q("1/3")),
		"(difference +1e-100)":                         exactmc.EqualRat(exactmc.Q("1"), fraction.Add(fraction, exactmc.Q("1"))),
		"actual nil, expected 1":                       exactmc.EqualRat(exactmc.Q("1"), nil),
		"actual length 1, expected 2":                  exactmc.EqualVec(vec("1 2"), vec("1")),
		"in 1 of 2 entries\n\tentry 1: actual":         exactmc.EqualVec(vec("1 2"), vec("1 -2")),
		"and 2 more":                                   exactmc.EqualVec(vec("1 1 1 1 1 1 1"), make([]*big.Rat, 7)),
		"actual row count 1, expected 2":               exactmc.EqualMat(mat("1; 2"), mat("1 2")),
		"row 1: actual length 1, expected 2":           exactmc.EqualMat(mat("1 2; 3 4"), mat("1 2; 3")),
		"entry (1, 0): actual 5, expected 3":           exactmc.EqualMat(mat("1 2; 3 4"), mat("1 2; 5 4")),
		"error 2 ulps exceeds 1.99":                    exactmc.WithinUlps(one, 1+0x1p-51, 1.99),
		"error 0.276 ulps exceeds 0":                   exactmc.WithinUlps(pi, math.Pi, 0),
		"actual NaN, expected 3.141592653589793238":    exactmc.WithinUlps(pi, math.NaN(), 1e9),
	} {
		require.ErrorIs(t, err, exactmc.ErrMismatch, expected)
		require.ErrorContains(t, err, expected)
	}
}

func TestEqualRat_RejectsInvalidExpected(t *testing.T) {
	for _, err := range []error{
		exactmc.EqualRat(nil, nil),
		exactmc.EqualVec([]*big.Rat{nil}, []*big.Rat{nil}),
		exactmc.EqualMat([][]*big.Rat{{nil}}, [][]*big.Rat{{nil}}),
		exactmc.WithinUlps(one, 1, -1),
		exactmc.WithinUlps(one, 1, math.NaN()),
	} {
		require.ErrorIs(t, err, exactmc.ErrInvalid)
	}
}
