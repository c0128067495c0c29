package kernel_test

import (
	"math"
	"math/big"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// grid stands for gonum's *mat.Dense.
type grid struct{ kernel.FloatRows }

func (g *grid) Set(i, j int, v float64) { g.FloatRows[i][j] = v }

func TestFromFloats_ExactConversion(t *testing.T) {
	positive := rapid.OneOf(
		rapid.Float64Range(1e-9, 1),
		rapid.Float64Range(math.SmallestNonzeroFloat64, math.MaxFloat64),
		rapid.SampledFrom([]float64{0.1, 1, 100, 1e23, math.SmallestNonzeroFloat64, math.MaxFloat64}))
	testutil.Check(t, func(t *rapid.T) {
		floats := rapid.SliceOfN(rapid.SliceOfN(positive, 3, 3), 3, 3).Draw(t, "floats")
		floats[1][2] = math.Copysign(0, -1)
		binary, decimal := testutil.Zeros(3, 3), testutil.Zeros(3, 3)
		for i, row := range floats {
			for j, x := range row {
				binary[i][j].SetFloat64(x)
				decimal[i][j].SetString(strconv.FormatFloat(x, 'g', -1, 64))
			}
			testutil.Normalize(binary[i])
			testutil.Normalize(decimal[i])
		}
		k, err := kernel.FromExactBinary(kernel.FloatRows(floats), kernel.Rescale)
		requireRows(t, binary, k, err)
		k, err = kernel.FromShortestDecimal(kernel.FloatRows(floats), kernel.Rescale)
		requireRows(t, decimal, k, err)
	})
}

func TestFromExactBinary_DiffersFromDecimal(t *testing.T) {
	floats := kernel.FloatRows{{0.6, 0.3, 0.1}, {0, 1, 0}, {0.25, 0.25, 0.5}}
	k, err := kernel.FromShortestDecimal(floats, kernel.Strict)
	requireRows(t, exactmc.Mat("0.6 0.3 0.1; 0 1 0; 1/4 1/4 1/2"), k, err)
	_, err = kernel.FromExactBinary(floats, kernel.Strict)
	require.ErrorContains(t, err, "off by "+big.NewRat(-1, 1<<55).String())
}

func TestFloats_CorrectlyRounded(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(5).Draw(t, "rows")
		k, dst := testutil.Must(kernel.New(rows)), new(grid)
		for range rows {
			dst.FloatRows = append(dst.FloatRows, []float64{7, 7, 7, 7, 7}[:len(rows)])
		}
		require.NoError(t, k.CopyTo(dst))
		for i, row := range rows {
			for j, p := range row {
				expected, _ := p.Float64()
				require.Equal(t, []float64{expected, expected}, []float64{k.Floats().At(i, j), dst.At(i, j)})
			}
		}
		requireRows(t, rows, k, nil)
	})
}

// Rounding the numerator and the denominator first would give 1 - 2^-52.
func TestFloats_NoDoubleRounding(t *testing.T) {
	k := testutil.Must(kernel.Flip(big.NewRat(1, 1<<53+3)))
	require.Zero(t, big.NewFloat(1-0x1p-53).Cmp(big.NewFloat(k.Floats().At(0, 0))))
}
