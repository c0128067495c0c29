package approx

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/testutil"
)

func TestCSR_ProductsMatchRationals(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(8).Draw(t, "rows")
		n := len(rows)
		builder := sparse.NewBuilder(n, 0, nil)
		x, xFloat := testutil.Distribution(n).Draw(t, "x"), make([]float64, n)
		for i, row := range rows {
			xFloat[i], _ = x[i].Float64()
			for j, p := range row {
				builder.Add(i, j, p)
			}
		}
		a := testutil.Must(NewCSR(t.Context(), testutil.Must(builder.Build())))
		right, left := make([]float64, n), make([]float64, n)
		a.MulVec(right, xFloat, 0, n)
		a.VecMul(left, xFloat)
		for i, actual := range slices.Concat(right, left) {
			expected, _ := slices.Concat(testutil.MulVec(rows, x), testutil.MulVec(testutil.Transpose(rows), x))[i].Float64()
			require.InDelta(t, expected, actual, 1e-14*expected)
		}
	})
}
