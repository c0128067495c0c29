package sample_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/markov/sample"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// digits gives the binary digits of a number in [0, 1), a word at a time.
type digits struct {
	rest *big.Rat
	read int
}

func (d *digits) Uint64() uint64 {
	word, rest := new(big.Int).QuoRem(new(big.Int).Lsh(d.rest.Num(), 64), d.rest.Denom(), new(big.Int))
	d.rest = new(big.Rat).SetFrac(rest, d.rest.Denom())
	d.read++
	return word.Uint64()
}

func TestDraw_InvertsCDFAroundEveryThreshold(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(6).Draw(t, "rows")
		m := (*sparse.CSR)(testutil.Must(kernel.New(rows)))
		stepper := testutil.Must(sample.NewStepper(t.Context(), m))
		step := new(big.Rat).SetFrac(big.NewInt(1), new(big.Int).Lsh(big.NewInt(1), rapid.UintRange(100, 300).Draw(t, "bits")))
		for i, row := range rows {
			categorical := sample.NewCategorical(testutil.Must(rational.NewVector(row)))
			below := new(big.Rat)
			for j, p := range row {
				if p.Sign() == 0 {
					continue
				}
				above := new(big.Rat).Add(below, p)
				middle := new(big.Rat).Add(below, new(big.Rat).Quo(p, big.NewRat(2, 1)))
				for _, u := range []*big.Rat{new(big.Rat).Add(below, step), middle, new(big.Rat).Sub(above, step)} {
					require.Equal(t, j, stepper.Step(i, &digits{rest: u}))
					require.Equal(t, j, categorical.Draw(&digits{rest: u}))
				}
				below = above
			}
		}
	})
}

func TestDraw_ExactThresholdReadsOneWord(t *testing.T) {
	categorical := sample.NewCategorical(testutil.Must(rational.NewVector([]*big.Rat{big.NewRat(1, 2), big.NewRat(1, 2)})))
	src := &digits{rest: big.NewRat(1, 2)}
	require.Equal(t, 1, categorical.Draw(src))
	require.Equal(t, 1, src.read)
}

func TestDraw_ReadsNoWordAfterOutcomeIsDetermined(t *testing.T) {
	weights := rational.Zeros(2)
	weights.Num[0].SetInt64(1)
	weights.Num[1].Lsh(big.NewInt(1), 128).Sub(&weights.Num[1], big.NewInt(1))
	src := &digits{rest: new(big.Rat)}
	require.Equal(t, 0, sample.NewCategorical(weights).Draw(src))
	require.Equal(t, 2, src.read)
}

func TestNewSource_FixedWords(t *testing.T) {
	require.Equal(t, uint64(0x1be9bd4f3f78e66a), sample.NewSource(1).Uint64())
	require.NotEqual(t, sample.NewSource(1).Uint64(), sample.NewSource(math.MaxUint32+2).Uint64())
}
