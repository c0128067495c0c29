package bigint

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/testutil"
)

func TestSqrt_MatchesBigInt(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		n := new(big.Int).SetBytes(rapid.SliceOfN(rapid.Byte(), 0, 80).Draw(t, "bytes"))
		n.Mul(n, n).Add(n, big.NewInt(rapid.Int64Range(-1, 1).Draw(t, "offset"))).Abs(n)
		root, exact := Sqrt(n)
		require.Equal(t, new(big.Int).Sqrt(n).String(), root.String())
		require.Equal(t, root.Mul(root, root).Cmp(n) == 0, exact)
	})
}
