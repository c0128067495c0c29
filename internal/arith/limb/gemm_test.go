package limb_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/arith/limb"
	"github.com/exactmc/exactmc/internal/testutil"
)

// listIntegers returns 1, 2, ..., n.
func listIntegers(n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = float64(i + 1)
	}
	return values
}

func TestDot_SumOfSquares(t *testing.T) {
	testutil.RunOnEachInstructionSet(t, func(t *testing.T) {
		x := listIntegers(40)
		for n := range 30 {
			require.EqualValues(t, n*(n+1)*(2*n+1)/6, limb.Dot(x[:n], x))
		}
	})
}

func TestAddScaled_ChangesOnlyItsRange(t *testing.T) {
	testutil.RunOnEachInstructionSet(t, func(t *testing.T) {
		x := listIntegers(20)
		for n := range 15 {
			y := slices.Clone(x)
			limb.AddScaled(y[1:], x[1:n+1], -1)
			require.Equal(t, slices.Concat(x[:1], make([]float64, n), x[n+1:]), y)
		}
	})
}

func TestEliminateColumn_MatchesDefinition(t *testing.T) {
	testutil.RunOnEachInstructionSet(t, func(t *testing.T) {
		const rowCount, width = 7, 8
		original := listIntegers((rowCount + 1) * width)
		for k := range rowCount {
			actual, expected := slices.Clone(original), slices.Clone(original)
			for index := range rowCount * width {
				i, j := index/width, index%width
				if i == k || j == k {
					expected[index] = 0
				}
				factor := original[i*width+k]
				if i == k {
					factor = 1
				}
				expected[index] += factor * original[k*width+j] / 2
			}
			limb.EliminateColumn(actual[:rowCount*width], make([]float64, width), k, 0.5)
			require.Equal(t, expected, actual)
		}
	})
}

func BenchmarkAddRealProduct(b *testing.B) {
	for _, n := range []int{20, 100, 600} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			c, a := make([]float64, n*n), listIntegers(n*n)
			for b.Loop() {
				limb.AddRealProduct(c, a, a, n)
			}
		})
	}
}
