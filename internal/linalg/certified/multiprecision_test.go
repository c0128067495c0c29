package certified

import (
	"math/big"
	"math/bits"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/exact"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/testutil"
)

// drawVeryStiffKernel draws a kernel whose weights differ by up to 2^3000, and marks one state of each closed class and some others.
func drawVeryStiffKernel(t *rapid.T) (m *sparse.CSR, stop []bool) {
	rows := testutil.Rows(12).Draw(t, "rows")
	builder := sparse.NewBuilder(len(rows), 0, nil)
	for i, row := range rows {
		for j, p := range row {
			scale := new(big.Int).Lsh(big.NewInt(1), rapid.SampledFrom([]uint{0, 0, 63, 400, 3000}).Draw(t, "shift"))
			builder.Add(i, j, p.Mul(p, new(big.Rat).SetInt(scale)))
		}
	}
	m = testutil.Must(builder.Normalize())
	classes := m.Graph().Components(nil)
	for i, class := range classes.Of {
		stop = append(stop, classes.Index[i] == 0 && classes.IsClosed(m.Graph(), int(class)) || rapid.IntRange(0, 7).Draw(t, "stop") == 7)
	}
	return m, stop
}

func requireTightBall(t require.TestingT, expected *big.Rat, actual ball.Ball, minBits uint) {
	require.GreaterOrEqual(t, actual.Accuracy(), int64(minBits))
	_, isOutside := actual.Sub(ball.FromRat(expected, minBits+2000), minBits+2000).Sign()
	require.Equal(t, expected.Sign() == 0, actual.IsZero())
	require.True(t, actual.IsZero() || !isOutside, "%v does not contain %v", actual, expected)
}

func TestMultiprecisionLU_MatchesExactSolver(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		m, stop := drawVeryStiffKernel(t)
		minBits, isLeft := rapid.UintRange(1, 400).Draw(t, "bits"), rapid.Bool().Draw(t, "isLeft")
		source := testutil.Must(rational.NewVector(testutil.Distribution(m.Len()).Draw(t, "source")))
		f := testutil.Must(factorMultiprecision(t.Context(), m, stop, minBits))
		require.GreaterOrEqual(t, f.bits, minBits)
		actual := testutil.Must(f.solve(t.Context(), source, nil, isLeft))

		solve, expected := exact.NewAbsorbingSystem(m, stop).Solve, source.ToMixed()
		if isLeft {
			solve = exact.NewAbsorbingSystem(m, stop).SolveLeft
		}
		require.NoError(t, solve(t.Context(), expected))
		for i, q := range testutil.Must(expected.Rats(t.Context())) {
			requireTightBall(t, q, actual[i], f.bits)
		}
	})
}

func TestEncloseStationaryByGTH_GeometricLine(t *testing.T) {
	const n = 300
	up := new(big.Rat).SetFrac(big.NewInt(1), new(big.Int).Lsh(big.NewInt(3), 70))
	builder, expected := sparse.NewBuilder(n, 0, nil), []*big.Rat{big.NewRat(1, 1)}
	for i := range n {
		builder.Add(i, max(i-1, 0), big.NewRat(1, 1))
		builder.Add(i, min(i+1, n-1), up)
	}
	for range 20 { // the later entries change the sum by under 2^-1400
		expected = append(expected, new(big.Rat).Mul(expected[len(expected)-1], up))
	}
	actual := testutil.Must(encloseStationaryByGTH(t.Context(), testutil.Must(builder.Normalize()), 100))
	for i, q := range testutil.Normalize(expected) {
		requireTightBall(t, q, actual[i], 100)
	}
	require.Less(t, actual[n-1].Magnitude(), int64(-20_000))
	require.GreaterOrEqual(t, actual[n-1].Accuracy(), int64(100))
}

func TestWordFloats_AddWithinUnit(t *testing.T) {
	toRat := func(x wordFloat) *big.Rat {
		scaled := new(big.Int).Lsh(new(big.Int).SetBits(x.words), uint((x.exp+20)*bits.UintSize))
		return new(big.Rat).SetInt(scaled)
	}
	word := rapid.SampledFrom([]big.Word{0, 1, 12345, ^big.Word(0)})
	testutil.Check(t, func(t *rapid.T) {
		v := newWordFloats(1, rapid.IntRange(2, 4).Draw(t, "width"))
		for range 6 {
			words := append(rapid.SliceOfN(word, 0, 7).Draw(t, "words"), max(1, word.Draw(t, "top")))
			x := wordFloat{words, rapid.Int64Range(-6, 6).Draw(t, "exp")}
			expected := new(big.Rat).Add(toRat(v.at(0)), toRat(x))
			v.add(0, x)
			deficit := new(big.Rat).Sub(expected, toRat(v.at(0)))
			require.GreaterOrEqual(t, deficit.Sign(), 0)
			deficit.Mul(deficit, new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(1), uint(v.unitBits()))))
			require.Negative(t, deficit.Cmp(toRat(v.at(0))))
		}
	})
}
