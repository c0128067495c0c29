package matpow

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/testutil"
)

// BenchmarkMulVec compares the word-level product with the big.Int one, which a rowBits of 64 selects.
func BenchmarkMulVec(b *testing.B) {
	const n = 500
	builder, states, g := sparse.NewBuilder(n, 0, nil), make([]int32, n), rational.Zeros(n)
	for i := range n {
		states[i] = int32(i)
		g.Num[i].Set(big.NewInt(int64(i%7 - 3)))
		for k := range 3 {
			builder.AddFrac(i, (i+k*k)%n, int64(i+k+1), 1)
		}
	}
	m := testutil.Must(builder.Normalize())
	for name, rowBits := range map[string]int{"words": m.MaxDenBits(), "big.Int": 64} {
		b.Run(name, func(b *testing.B) {
			a, k := Rounded(b.Context(), 190), Restrict(m, states)
			k.rowBits = rowBits
			s, x := a.Sparse(k), a.Column(g)
			for b.Loop() {
				a.MulVec(s, x)
			}
			require.NoError(b, a.Err())
		})
	}
}
