package approx_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/linalg/approx"
	"github.com/exactmc/exactmc/internal/testutil"
)

func drawIntegerMatrix(r *rand.Rand, rows, columns int) approx.Dense {
	m := approx.NewDense(rows, columns)
	for i := range m.Data {
		m.Data[i] = float64(r.IntN(15) - 7)
	}
	return m
}

func TestAddProduct_ExactOnIntegers(t *testing.T) {
	testutil.RunOnEachInstructionSet(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		shapes := [][3]int{{131, 150, 300}, {20, 601, 70}, {500, 33, 64}, {3, 40, 530}}
		for range 300 {
			shapes = append(shapes, [3]int{r.IntN(20), r.IntN(27), r.IntN(9)})
		}
		for _, shape := range shapes {
			m, n, terms := shape[0], shape[1], shape[2]
			a, b := drawIntegerMatrix(r, m, terms+1).Slice(0, m, 1, terms+1), drawIntegerMatrix(r, terms, n+3).Slice(0, terms, 3, n+3)
			guarded := drawIntegerMatrix(r, m+2, n+2)
			expected := slices.Clone(guarded.Data)
			for i := range m {
				for k, x := range a.Row(i) {
					for j, y := range b.Row(k) {
						expected[(i+1)*guarded.Stride+j+1] += x * y
					}
				}
			}
			require.NoError(t, approx.AddProduct(t.Context(), guarded.Slice(1, m+1, 1, n+1), a, b))
			require.Equal(t, expected, guarded.Data, shape)
		}
	})
}

func BenchmarkAddProduct(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][2]int{{30, 12}, {200, 200}, {1000, 1000}, {2000, 96}} {
		n, terms := shape[0], shape[1]
		c, left, right := approx.NewDense(n, n), drawIntegerMatrix(r, n, terms), drawIntegerMatrix(r, terms, n)
		b.Run(fmt.Sprintf("n=%d/terms=%d", n, terms), func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, approx.AddProduct(b.Context(), c, left, right))
			}
			b.ReportMetric(2*float64(n*n)*float64(terms)*float64(b.N)/float64(b.Elapsed()), "GFlop/s")
		})
	}
}
