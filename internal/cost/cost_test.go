package cost

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMulAddNanos_GrowthRates(t *testing.T) {
	require.InEpsilon(t, 3, MulAddNanos(1<<21, 1<<21)/MulAddNanos(1<<20, 1<<20), 0.01, "Karatsuba")
	require.InEpsilon(t, 2, MulAddNanos(64, 1<<21)/MulAddNanos(1<<20, 64), 0.01, "unbalanced")
}

// BenchmarkMulAddNanos reports the measured time over the estimate, which should be within a factor of 2 of 1.
func BenchmarkMulAddNanos(b *testing.B) {
	for _, bitLengths := range [][2]int{{60, 60}, {60, 6000}, {500, 500}, {2500, 2500}, {2500, 100_000}, {100_000, 100_000}} {
		b.Run(fmt.Sprintf("%dx%d", bitLengths[0], bitLengths[1]), func(b *testing.B) {
			var operands [2]big.Int
			for i, bitLength := range bitLengths {
				operands[i].Exp(big.NewInt(3), big.NewInt(int64(bitLength)*1000/1585), nil)
			}
			var sum, product big.Int
			for b.Loop() {
				sum.Add(&sum, product.Mul(&operands[0], &operands[1]))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/MulAddNanos(bitLengths[0], bitLengths[1]), "measured/estimated")
		})
	}
}
