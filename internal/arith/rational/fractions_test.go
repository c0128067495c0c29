package rational_test

import (
	"context"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
)

// drawOperands returns fractions with common factors, powers of 2, both signs, zeros and runs of equal values.
func drawOperands(t *rapid.T) (operands []*big.Rat) {
	for range rapid.IntRange(0, 8).Draw(t, "runCount") {
		exponent := big.NewInt(rapid.Int64Range(1, 301).Draw(t, "exponent"))
		num, den := big.NewInt(rapid.Int64Range(-30, 30).Draw(t, "num")), big.NewInt(rapid.Int64Range(1, 30).Draw(t, "den"))
		q := new(big.Rat).SetFrac(num.Exp(num, exponent, nil), den.Exp(den, exponent, nil))
		operands = append(operands, slices.Repeat([]*big.Rat{q}, rapid.IntRange(1, 5).Draw(t, "runLength"))...)
	}
	return operands
}

func TestProduct_MatchesBigRat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		factors, expected := drawOperands(t), big.NewRat(1, 1)
		actual, err := rational.Product(t.Context(), factors)
		require.NoError(t, err)
		for _, q := range factors {
			expected.Mul(expected, q)
		}
		require.Equal(t, expected.String(), actual.String())
	})
}

func TestSum_MatchesBigRat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		terms, expected := drawOperands(t), new(big.Rat)
		actual, err := rational.Sum(t.Context(), terms)
		require.NoError(t, err)
		for _, q := range terms {
			expected.Add(expected, q)
		}
		require.Equal(t, expected.String(), actual.String())
	})
}

func TestProduct_Errors(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := rational.Product(ctx, []*big.Rat{big.NewRat(1, 2), big.NewRat(1, 3)})
	require.ErrorIs(t, err, context.Canceled)

	factor := new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(3), 1<<16))
	_, err = rational.Product(t.Context(), slices.Repeat([]*big.Rat{factor}, 1<<11))
	require.ErrorIs(t, err, errs.ErrTooLarge)
}
