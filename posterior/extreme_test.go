package posterior_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/posterior"
)

// The odds of these quantiles are about 2^(10^30), which no exponent represents.
func TestInvertCDF_OverflowingOdds(t *testing.T) {
	shape, _ := new(big.Rat).SetString("1e-30")
	beta, err := posterior.NewBeta(big.NewRat(5, 2), shape)
	require.NoError(t, err)
	median, err := beta.InvertCDF(big.NewRat(1, 2))
	require.NoError(t, err)
	rounded, err := median.Float64()
	require.NoError(t, err)
	require.Equal(t, 1.0, rounded)

	student, err := posterior.NewStudentT(shape, new(big.Rat), big.NewRat(1, 1))
	require.NoError(t, err)
	_, err = student.InvertCDF(big.NewRat(3, 4))
	require.ErrorIs(t, err, exactmc.ErrTooLarge)
}
