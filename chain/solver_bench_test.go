package chain

import (
	"fmt"
	"math/big"
	"math/rand"
	"testing"

	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

func BenchmarkStationary(b *testing.B) {
	for _, n := range []int{2, 10, 50, 500} {
		r, rows := rand.New(rand.NewSource(1)), testutil.Zeros(n, n)
		for _, row := range rows {
			for j := range row {
				row[j] = big.NewRat(1+r.Int63n(100), 1)
			}
			testutil.Normalize(row)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				testutil.Must(New(testutil.Must(kernel.New(rows))).Stationary())
			}
		})
	}
}
