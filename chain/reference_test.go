package chain

import (
	"math/big"
	"slices"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

func chainFromText(rows string) *Chain { return New(testutil.Must(kernel.New(exactmc.Mat(rows)))) }

func requireFraction(t require.TestingT, expected *big.Rat, actual exactmc.Real, err error) {
	require.NoError(t, err)
	q, ok := actual.Rat()
	require.True(t, ok, "%s is no fraction", actual)
	require.Equal(t, expected.RatString(), q.RatString())
}

// requireNear checks 100-bit bounds on actual against a value that is accurate to a relative tolerance plus an absolute floor.
func requireNear(t require.TestingT, expected *big.Float, floor *big.Float, actual exactmc.Real, err error) {
	require.NoError(t, err)
	if floor != nil && new(big.Float).Abs(expected).Cmp(floor) < 0 {
		small, _ := floor.Rat(nil)
		require.Equal(t, -1, testutil.Must(actual.Abs().Cmp(exactmc.FromRat(small.Add(small, small)))))
		return
	}
	lo, hi, err := actual.Enclose(100)
	require.NoError(t, err)
	tolerance := new(big.Float).Abs(expected)
	tolerance.SetMantExp(tolerance, -130)
	require.True(t, lo.Cmp(newHighPrecisionFloat().Add(expected, tolerance)) <= 0 &&
		hi.Cmp(newHighPrecisionFloat().Sub(expected, tolerance)) >= 0,
		"[%s, %s] does not hold %s", lo.Text('p', 0), hi.Text('p', 0), new(big.Float).SetPrec(110).Set(expected).Text('p', 0))
}

func newHighPrecisionFloat() *big.Float { return new(big.Float).SetPrec(768) }

// A floatMatrix is the reference implementation for step counts too large for fractions.
type floatMatrix [][]*big.Float

func toFloats(rows ...[]*big.Rat) floatMatrix {
	out := make(floatMatrix, len(rows))
	for i, row := range rows {
		for _, q := range row {
			out[i] = append(out[i], newHighPrecisionFloat().SetRat(q))
		}
	}
	return out
}

func (a floatMatrix) times(b floatMatrix) floatMatrix {
	out := toFloats(testutil.Zeros(len(a), len(b[0]))...)
	term := newHighPrecisionFloat()
	for i, row := range out {
		for j, z := range row {
			for k := range b {
				z.Add(z, term.Mul(a[i][k], b[k][j]))
			}
			if z.MantExp(nil) < -20000 { // big.Float adds in time that grows with the gap between exponents
				z.SetInt64(0)
			}
		}
	}
	return out
}

// mulPower returns a p^e.
func (a floatMatrix) mulPower(p floatMatrix, e int64) floatMatrix {
	for ; e > 0; e, p = e/2, p.times(p) {
		if e&1 == 1 {
			a = a.times(p)
		}
	}
	return a
}

// computeFloatMoments follows the means of 1, S and S^2 jointly with the state, by one block matrix.
func computeFloatMoments(rows [][]*big.Rat, g []*big.Rat, run Run) (mean, square *big.Float) {
	n := len(rows)
	move, count := testutil.Zeros(3*n, 3*n), testutil.Identity(3*n)
	totals := testutil.Zeros(3*n, 2)
	for i, row := range rows {
		for block := range 3 {
			copy(move[block*n+i][block*n:], row)
		}
		x := new(big.Rat).Quo(g[i], newRat(run.N))
		count[i][n+i], count[i][2*n+i], count[n+i][2*n+i] = x, new(big.Rat).Mul(x, x), new(big.Rat).Add(x, x)
		totals[n+i][0], totals[2*n+i][1] = newRat(1), newRat(1)
	}
	k := toFloats(move...)
	draw := toFloats(testutil.Identity(3*n)...).mulPower(k, max(run.Thin, 1)).times(toFloats(count...))
	start := toFloats(slices.Concat(run.Start, testutil.Zeros(1, 2*n)[0]))
	out := start.mulPower(k, run.BurnIn).mulPower(draw, run.N).times(toFloats(totals...))
	return out[0][0], out[0][1]
}

func (p *referenceChain) centered(f, start []*big.Rat) (g []*big.Rat, mean *big.Rat) {
	mean = testutil.Dot(start, testutil.MulVec(p.limit, f))
	for _, q := range f {
		g = append(g, new(big.Rat).Sub(q, mean))
	}
	return g, mean
}

func drawSmallChain(t *rapid.T, maxStates int) (p *referenceChain, c *Chain, f, start []*big.Rat) {
	rows := testutil.Rows(maxStates).Draw(t, "rows")
	if rapid.IntRange(0, 3).Draw(t, "triangular") == 0 { // rational eigenvalues, often repeated
		for i, row := range rows {
			for j := range row {
				row[j].SetInt64(rapid.Int64Range(0, 1).Draw(t, "weight") * int64(min(max(j-i+1, 0), 1)))
			}
			row[len(row)-1].Add(row[len(row)-1], newRat(1))
			testutil.Normalize(row)
		}
	}
	n := len(rows)
	return newReferenceChain(rows), New(testutil.Must(kernel.New(rows))), testutil.Values(n).Draw(t, "f"),
		testutil.Distribution(n).Draw(t, "start")
}

func newRat(n int64) *big.Rat { return big.NewRat(n, 1) }

// withRun returns a with another burn-in and sample size.
func withRun(a *Average, burnIn, n int64) *Average {
	s := a.solver
	return &Average{s.NewAverage(s.F, s.Start, burnIn, n, s.Thin)}
}
