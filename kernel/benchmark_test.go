package kernel_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

func runBenchmark[T any](b *testing.B, name string, call func() (T, error)) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			testutil.Must(call())
		}
	})
}

// BenchmarkPower includes putting every entry in lowest terms.
func BenchmarkPower(b *testing.B) {
	for _, k := range []*kernel.Kernel{randomDense(2), randomDense(10), randomDense(100), ring(100)} {
		for _, t := range []int64{2, 16, 100} {
			runBenchmark(b, fmt.Sprintf("%d states, first row %v, %d steps", k.Len(), k.At(0, 1), t), func() ([][]*big.Rat, error) {
				return testutil.Must(kernel.Power(k, t)).Rows()
			})
		}
	}
}

// BenchmarkCompose multiplies bands of growing width, on both sides of the switch to dense products.
func BenchmarkCompose(b *testing.B) {
	for _, n := range []int{8, 16, 200, 1000} {
		for _, share := range []int{1, 2, 4, 8, 16} {
			r, counts := rand.New(rand.NewPCG(1, 1)), make([][]int, n)
			for i := range counts {
				counts[i] = make([]int, n)
				for j := range max(n/share, 1) {
					counts[i][(i+j)%n] = 1 + r.IntN(9)
				}
			}
			k := testutil.Must(kernel.FromCounts(counts))
			runBenchmark(b, fmt.Sprintf("%d states, 1 in %d", n, share), func() (*kernel.Kernel, error) { return kernel.Compose(k, k) })
		}
	}
}

func BenchmarkBuild(b *testing.B) {
	const n = 1 << 17
	r, weights, floats := rand.New(rand.NewPCG(1, 1)), make([]*big.Rat, n), make(kernel.FloatRows, 1000)
	for i := range weights {
		weights[i] = new(big.Rat).SetFloat64(r.Float64())
	}
	for i := range floats {
		for range floats {
			floats[i] = append(floats[i], r.Float64()/500)
		}
	}
	walk, side, half := ring(n), ring(512), big.NewRat(1, 2)
	runBenchmark(b, "Metropolis", func() (*kernel.Kernel, error) { return kernel.Metropolis(weights, walk) })
	runBenchmark(b, "Lazy", func() (*kernel.Kernel, error) { return kernel.Lazy(walk, half) })
	runBenchmark(b, "Product", func() (*kernel.Kernel, error) { return kernel.Product(side, side) })
	runBenchmark(b, "RandomScan", func() (*kernel.Kernel, error) {
		return kernel.Gibbs(weights[:1<<12], slices.Repeat([]int{2}, 12), kernel.RandomScan)
	})
	runBenchmark(b, "FixedScan", func() (*kernel.Kernel, error) { return kernel.Gibbs(weights[:256], []int{16, 16}, kernel.FixedScan) })
	runBenchmark(b, "FromShortestDecimal", func() (*kernel.Kernel, error) { return kernel.FromShortestDecimal(floats, kernel.Rescale) })
	runBenchmark(b, "FromExactBinary", func() (*kernel.Kernel, error) { return kernel.FromExactBinary(floats, kernel.Rescale) })
	runBenchmark(b, "Explore", func() (*kernel.Kernel, error) {
		k, _, err := kernel.Explore([]int{0}, func(i int, move func(int, *big.Rat)) {
			move((i+1)%n, half)
			move(i/2, half)
		})
		return k, err
	})
}
