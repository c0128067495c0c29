package recurrence

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/matpow"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/testutil"
)

// BenchmarkSource uses a cycle with state-dependent probabilities, whose recurrence has full order and irrational roots.
func BenchmarkSource(b *testing.B) {
	for _, n := range []int{6, 20, 150} {
		builder, states, mu, g := sparse.NewBuilder(n, 0, nil), make([]int32, n), rational.Zeros(n), rational.Zeros(n)
		for i := range n {
			builder.AddFrac(i, i, int64(1+i%9), 10)
			builder.AddFrac(i, (i+1)%n, int64(9-i%9), 10)
			states[i] = int32(i)
			g.Num[i].SetInt64(int64(i * i))
		}
		mu.Num[0].SetInt64(1)
		k := matpow.Restrict(testutil.Must(builder.Build()), states)
		b.Run(fmt.Sprintf("Sequence/states=%d", n), func(b *testing.B) {
			for b.Loop() {
				testutil.Must(NewSource(b.Context(), k, 1e10).Sequence(mu, g))
			}
		})
		b.Run(fmt.Sprintf("Closed/states=%d", n), func(b *testing.B) {
			for b.Loop() {
				_, _, err := NewSource(b.Context(), k, 1e10).Closed(mu, g)
				require.NoError(b, err)
			}
		})
	}
}
