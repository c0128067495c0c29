package certified

import (
	"math/big"
	"math/bits"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/testutil"
)

// The number of spins that are 1 is a small chain with the same mean hitting times, and the same total visits.
func TestSolve_DeflatesRareAbsorption(t *testing.T) {
	const spinCount, fieldBits, n = 11, 12, 1 << 11
	lumped := buildKernel(spinCount+1, func(from int, add func(int, int64, int)) {
		add(max(from-1, 0), int64(from), fieldBits)
		add(from, int64(spinCount-from), fieldBits)
		add(from, int64(from), 0)
		add(min(from+1, spinCount), int64(spinCount-from), 0)
	})
	markLast := func(count int) []bool { return append(make([]bool, count-1), true) }
	one, system := big.NewRat(1, 1), NewAbsorbingSystem(buildHypercube(spinCount, fieldBits), markLast(n))
	for _, isLeft := range []bool{false, true} {
		source, lumpedSource := rational.Constant(n, one), rational.Constant(spinCount+1, one)
		if isLeft {
			source, lumpedSource = rational.Zeros(n), rational.Zeros(spinCount+1)
			source.Num[0].SetInt64(1)
			lumpedSource.Num[0].SetInt64(1)
		}
		byCount, expected := solveExactly(lumped, markLast(spinCount+1), lumpedSource, isLeft), make([]*big.Rat, n)
		for i := range expected {
			count := bits.OnesCount(uint(i))
			expected[i] = new(big.Rat).Set(byCount[count])
			if isLeft {
				expected[i].Quo(expected[i], new(big.Rat).SetInt(new(big.Int).Binomial(spinCount, int64(count))))
			}
		}
		p := &problem{system: system, source: source, isLeft: isLeft}
		requireSolution(t, expected, newSolution(n, p.enclose), 53, 200)
		require.Equal(t, iterationWithDeflation, p.method)
	}
}

func TestNewDeflation_MatchesExactSolver(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		m, stop := drawStiffSystem(t)
		source := testutil.Must(rational.NewVector(testutil.Distribution(m.Len()).Draw(t, "source")))
		p := &problem{system: NewAbsorbingSystem(m, stop), source: source, isLeft: rapid.Bool().Draw(t, "isLeft")}
		deflated := p.system.deflateAt(rapid.IntRange(0, m.Len()-1).Draw(t, "reference"), multiprecisionFactorization)
		if deflated == nil {
			return
		}
		d := p.newDeflation(deflated)
		requireSolution(t, solveExactly(m, stop, source, p.isLeft), newSolution(m.Len(), d.enclose), 20, 150)
	})
}

func TestSolveWeighted_MatchesExactSolver(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		m, stop := drawStiffSystem(t)
		source, weights, products := rational.Zeros(m.Len()), make([]ball.Ball, m.Len()), testutil.Zeros(1, m.Len())[0]
		maxShift := rapid.SampledFrom([]int{0, 100, 3000}).Draw(t, "maxShift")
		for i := range weights {
			shift := rapid.IntRange(0, maxShift).Draw(t, "shift")
			weights[i] = ball.FromInt64(3).Scale(int64(-shift))
			if !stop[i] {
				factor := rapid.Int64Range(0, 5).Draw(t, "factor")
				source.Num[i].SetInt64(factor)
				products[i] = new(big.Rat).SetFrac(big.NewInt(3*factor), new(big.Int).Lsh(big.NewInt(1), uint(shift)))
			}
		}
		expected := solveExactly(m, stop, testutil.Must(rational.NewVector(products)), false)
		requireSolution(t, expected, NewAbsorbingSystem(m, stop).SolveWeighted(source, testutil.Must(encloseBalls(weights, 60))), 53, 300)
	})
}

func TestEncloseBalls_RejectsExponentPastIntRange(t *testing.T) {
	if bits.UintSize == 64 {
		t.Skip("every exponent of a ball fits")
	}
	_, err := encloseBalls([]ball.Ball{ball.FromInt64(1).Scale(-1 << 32)}, 60)
	require.ErrorIs(t, err, errs.ErrTooLarge)
}

// The grid has metastable sets at its first and last rows. The factorization in multiple precision is the independent reference.
func TestEnclose_DeflatesMetastableGrid(t *testing.T) {
	const side, n = 36, 36 * 36
	m := buildKernel(n, func(from int, add func(int, int64, int)) {
		random, row, downBits, upBits := newRowRandom(from), from/side, 6, 0
		if row >= side/2 {
			downBits, upBits = 0, 6
		}
		add(max(from-side, from%side), 1+random.Int64N(9), downBits)
		add(min(from+side, n-side+from%side), 1+random.Int64N(9), upBits)
		add(row*side+(from+1)%side, 1+random.Int64N(9), 0)
	})
	stop, ones := make([]bool, n), rational.Constant(n, big.NewRat(1, 1))
	stop[n/2] = true
	system := NewAbsorbingSystem(m, stop)
	for _, p := range []*problem{
		newStationaryProblem(m, listStates(n)), {system: system, source: ones}, {system: system, source: ones, isLeft: true},
	} {
		actual := testutil.Must(p.enclose(t.Context(), 80))
		require.Equal(t, factorizationWithDeflation, p.method)
		expected := testutil.Must(p.encloseInMultiprecision(t.Context(), 200))
		for i := range n {
			_, isOutside := actual.At(i).Sub(expected.At(i), 300).Sign()
			require.False(t, isOutside)
			require.GreaterOrEqual(t, actual.At(i).Accuracy(), int64(80))
		}
	}
}
