package exact_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/exact"
	"github.com/exactmc/exactmc/internal/testutil"
)

func TestSolveGaussJordan_MatchesReferenceInverse(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 5).Draw(t, "n")
		a, b := rapid.SliceOfN(testutil.Values(n), n, n).Draw(t, "a"), rapid.SliceOfN(testutil.Values(2), n, n).Draw(t, "b")
		for i := range rapid.IntRange(0, n).Draw(t, "zero diagonal entries") {
			a[i][i] = new(big.Rat)
		}
		right := testutil.Must(rational.NewMatrix(b, 2))
		x, actualDet, err := exact.SolveGaussJordan(t.Context(), testutil.Must(rational.NewMatrix(a, n)), right)
		inverse, expectedDet := testutil.Inverse(a)
		if expectedDet.Sign() == 0 {
			require.ErrorIs(t, err, exact.ErrSingular)
			return
		}
		require.NoError(t, err)
		require.NoError(t, exactmc.EqualRat(expectedDet, actualDet))
		require.NoError(t, exactmc.EqualMat(testutil.Mul(inverse, b), testutil.Must(x.RatRows(t.Context()))))
		require.NoError(t, exactmc.EqualMat(b, testutil.Must(right.RatRows(t.Context()))), "b must not be modified")
	})
}
