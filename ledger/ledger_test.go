package ledger_test

import (
	"context"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/ledger"
	"github.com/exactmc/exactmc/posterior"
)

var (
	q   = exactmc.Q
	vec = exactmc.Vec
)

func number(s string) exactmc.Real { return exactmc.FromRat(q(s)) }
func value(s string) posterior.Law { return ledger.Value(number(s)) }

func bounds(lo, hi string) posterior.Law { return ledger.Bounds(number(lo), number(hi)) }

func extractError[T any](_ T, err error) error { return err }

func requireKnown(x exactmc.Real, ok bool) exactmc.Real {
	if !ok {
		panic("not known")
	}
	return x
}

func requireRat(t require.TestingT, expected *big.Rat, actual exactmc.Real) {
	require.Zero(t, must(actual.Cmp(exactmc.FromRat(expected))), "expected %v, actual %v", expected, actual)
}

// newFlipComputation is the flip chain on -1 and +1, started at +1, with no error in the earlier stages.
func newFlipComputation(eps string, n int64) ledger.Computation {
	uniform := ledger.Weights(vec("1 1"))
	return ledger.Computation{
		F: posterior.Polynomial(vec("0 1")...), Target: uniform, Model: uniform, Solver: uniform, Discretized: uniform,
		Kernel: must(kernel.Flip(q(eps))), Points: vec("-1 1"), Run: chain.Run{Start: kernel.Point(2, 1), N: n},
	}
}

// enumerateMoments enumerates every path of a run, and returns the mean of its average and of the squared distance from center.
func enumerateMoments(rows [][]*big.Rat, f []*big.Rat, run chain.Run, center *big.Rat) (mean, square *big.Rat) {
	mean, square = new(big.Rat), new(big.Rat)
	firstStep := run.BurnIn + run.Thin
	if run.SampleAtBurnIn {
		firstStep = run.BurnIn
	}
	var walk func(state int, step int64, p, sum *big.Rat)
	walk = func(state int, step int64, p, sum *big.Rat) {
		if p.Sign() == 0 {
			return
		}
		if step >= firstStep && (step-firstStep)%run.Thin == 0 {
			sum = new(big.Rat).Add(sum, new(big.Rat).Quo(f[state], big.NewRat(run.N, 1)))
		}
		if step == firstStep+(run.N-1)*run.Thin {
			deviation := new(big.Rat).Sub(sum, center)
			mean.Add(mean, new(big.Rat).Mul(p, sum))
			square.Add(square, deviation.Mul(p, deviation.Mul(deviation, deviation)))
			return
		}
		for next, move := range rows[state] {
			walk(next, step+1, new(big.Rat).Mul(p, move), sum)
		}
	}
	for state, p := range run.Start {
		walk(state, 0, p, new(big.Rat))
	}
	return mean, square
}

func TestNew_MatchesPathEnumeration(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(3).Draw(t, "rows")
		n := len(rows)
		f, distributions := testutil.Values(n).Draw(t, "f"), rapid.SliceOfN(testutil.Distribution(n), 4, 4).Draw(t, "distributions")
		run := chain.Run{
			Start: testutil.Distribution(n).Draw(t, "start"), BurnIn: rapid.Int64Range(0, 1).Draw(t, "burn-in"),
			N: rapid.Int64Range(1, 2).Draw(t, "N"), Thin: rapid.Int64Range(1, 2).Draw(t, "thin"),
			SampleAtBurnIn: rapid.Bool().Draw(t, "sample at burn-in"),
		}
		c := ledger.Computation{Kernel: must(kernel.New(rows)), Run: run, Observed: q("1/7"), Table: f}
		distribution := func(i int) posterior.Law { return ledger.Weights(distributions[i]) }
		if rapid.Bool().Draw(t, "on points") {
			c.Table, c.F, c.Points = nil, posterior.Polynomial(vec("0 1")...), f
			distribution = func(i int) posterior.Law { return must(posterior.NewDiscrete(f, distributions[i])) }
		}
		c.Target, c.Model, c.Solver, c.Discretized = distribution(0), distribution(1), distribution(2), distribution(3)
		l := must(ledger.New(c))

		invariant, unique, err := l.Invariant()
		require.NoError(t, err)
		require.Equal(t, testutil.Strings(must(chain.New(c.Kernel).Limit(run.Start))...), testutil.Strings(invariant...))
		require.Equal(t, extractError(chain.New(c.Kernel).Stationary()) == nil, unique)

		values := testutil.MulVec(append(distributions, invariant), f)
		mean, square := enumerateMoments(rows, f, run, values[0])
		values = append(values, mean, c.Observed)
		budget, largest, dominant := new(big.Rat), new(big.Rat), ledger.Target
		for s := ledger.Model; s <= ledger.MonteCarlo; s++ {
			term := new(big.Rat).Sub(values[s+1], values[s])
			requireRat(t, values[s+1], requireKnown(l.Value(s)))
			requireRat(t, term, requireKnown(l.Term(s)))
			if budget.Add(budget, term.Abs(term)); term.Cmp(largest) > 0 {
				largest, dominant = term, s
			}
			if s != ledger.MonteCarlo {
				require.GreaterOrEqual(t, must(requireKnown(l.TVBound(s)).Cmp(exactmc.FromRat(term))), 0, s)
			}
		}
		requireRat(t, budget, must(l.Budget()))
		requireRat(t, new(big.Rat).Sub(c.Observed, values[0]), must(l.Total()))
		requireRat(t, square, must(must(l.RMSE()).Pow(2)))
		actual, _ := l.Dominant()
		require.Equal(t, dominant, actual)
		require.NoError(t, l.Write(io.Discard, ledger.Format(rapid.IntRange(0, int(ledger.SVG)).Draw(t, "format"))))
	})
}

// With f = ±1 on the set where two distributions differ most, a term equals its bound.
func TestTVBound_Tight(t *testing.T) {
	c := newFlipComputation("1/10", 1)
	c.Discretized, c.Run.BurnIn, c.Run.Thin = ledger.Weights(vec("1 3")), 3, 2
	l := must(ledger.New(c))
	for _, s := range []ledger.Stage{ledger.Discretization, ledger.Kernel, ledger.BurnIn} {
		require.Zero(t, must(requireKnown(l.TVBound(s)).Cmp(requireKnown(l.Term(s)).Abs())), s)
	}
	shifted := must(posterior.NewNormal(q("2"), q("1")))
	normals := ledger.Computation{F: posterior.Steps(vec("1"), vec("-3 3")), Target: posterior.Normal{}, Model: &shifted}
	l = must(ledger.New(normals))
	require.Zero(t, must(requireKnown(l.TVBound(ledger.Model)).Cmp(requireKnown(l.Term(ledger.Model)))))

	normals.F = posterior.Polynomial(vec("0 1")...)
	_, bounded := must(ledger.New(normals)).TVBound(ledger.Model)
	require.False(t, bounded)
}

func TestNew_SampleAtBurnIn(t *testing.T) {
	c := newFlipComputation("1/4", 2) // the mean at step j is 2^-j
	c.Run.BurnIn, c.Run.Thin, c.Run.SampleAtBurnIn = 1, 2, true
	l := must(ledger.New(c))
	requireRat(t, q("5/16"), requireKnown(l.Term(ledger.BurnIn)))
	requireRat(t, q("1/2"), requireKnown(l.TVBound(ledger.BurnIn)))
	requireRat(t, q("5/8"), must(must(l.RMSE()).Pow(2)))
	require.Contains(t, l.String(), "The first sample is the state at step 1.")
	require.Contains(t, string(must(l.MarshalJSON())), `"sampleAtBurnIn": true`)
}

func TestTVBound_UnboundedFunctionalOnDiscreteSupports(t *testing.T) {
	far, near := must(posterior.NewDiscrete(vec("0 -100"), vec("3 1"))), must(posterior.NewDiscrete(vec("0 1"), vec("3 1")))
	l := must(ledger.New(ledger.Computation{
		F: posterior.Polynomial(vec("0 1")...), Target: far, Model: near, Solver: far, Discretized: posterior.Normal{},
	}))
	requireRat(t, q("50"), requireKnown(l.TVBound(ledger.Model)))
	requireRat(t, q("50"), requireKnown(l.TVBound(ledger.Solver)))
	_, bounded := l.TVBound(ledger.Discretization)
	require.False(t, bounded)
}

// The simulation is float64 code that is independent of the library.
func TestRMSE_MatchesSimulation(t *testing.T) {
	l := must(ledger.New(sourceStrength()))
	for s := ledger.Model; s <= ledger.MonteCarlo; s++ {
		require.NotZero(t, must(requireKnown(l.Term(s)).Sign()), s)
	}
	above := func(solution func(x float64) float64) func(float64) float64 {
		precision, score := 0.25, 0.25
		for i, y := range []float64{0.51, 0.84, 0.90} {
			p := solution(float64(i+1) / 4)
			precision, score = precision+100*p*p, score+100*p*y
		}
		return func(u float64) float64 { return math.Erfc((u-score/precision)*math.Sqrt(precision/2)) / 2 }
	}
	truth := above(func(x float64) float64 { return x - x*x*x*x })(1.9)
	// Second differences of x^4 are off by 2 h^2, which is like a constant taken from the source.
	solver := above(func(x float64) float64 { return x - x*x*x*x + (0.04-2.0/16)*x*(1-x)/2 })
	var accept [50][2]float64
	for i := range accept {
		mass := func(cell int) float64 { return solver(0.08*float64(cell)) - solver(0.08*float64(cell+1)) }
		for direction, j := range []int{(i + 49) % 50, (i + 1) % 50} {
			fraction, exponent := math.Frexp(mass(j) / mass(i))
			accept[i][direction] = math.Ldexp(math.RoundToEven(fraction*256)/256, exponent)
		}
	}

	const runs = 10_000
	r := rand.New(rand.NewPCG(1, 2))
	var squares, fourths float64
	for range runs {
		cell, hits := 48, 0
		for step := range 1010 {
			if direction := r.IntN(2); r.Float64() < accept[cell][direction] {
				cell = (cell + 49 + 2*direction) % 50
			}
			if step >= 10 && 0.04+0.08*float64(cell) > 1.9 {
				hits++
			}
		}
		square := math.Pow(float64(hits)/1000-truth, 2)
		squares, fourths = squares+square/runs, fourths+square*square/runs
	}
	standardError := math.Sqrt((fourths - squares*squares) / runs)
	require.Less(t, standardError, squares/50)
	require.InDelta(t, math.Pow(must(must(l.RMSE()).Float64()), 2), squares, 4*standardError)
}

func TestTerm_UnknownEndpoint(t *testing.T) {
	c := newFlipComputation("1/10", 5)
	c.Solver = nil
	l := must(ledger.New(c))
	for s := ledger.Target - 1; s <= ledger.MonteCarlo+1; s++ {
		_, ok := l.Term(s)
		require.Equal(t, s == ledger.Model || s == ledger.Kernel || s == ledger.BurnIn, ok, s)
	}
	require.EqualError(t, extractError(l.Budget()), "undefined: the solver, discretization and Monte Carlo terms are unquantified")
	require.ErrorIs(t, extractError(l.Total()), exactmc.ErrUndefined)
	require.Zero(t, must(must(l.RMSE()).Cmp(must(must(ledger.New(newFlipComputation("1/10", 5))).RMSE()))))

	c.Target = nil
	require.ErrorIs(t, extractError(must(ledger.New(c)).RMSE()), exactmc.ErrUndefined)
}

func TestNew_NoKernel(t *testing.T) {
	c := ledger.Computation{Target: value("1"), Model: value("3"), Solver: value("2")}
	l := must(ledger.New(c))
	requireRat(t, q("3"), must(l.Budget()))
	for _, err := range []error{extractError(l.RMSE()), extractError(l.Tau()), extractError(l.ESS())} {
		require.EqualError(t, err, "undefined: the ledger has no kernel")
	}

	c.Discretized, c.Observed = value("2"), q("5")
	l = must(ledger.New(c))
	require.ErrorContains(t, extractError(l.Budget()), "the kernel, burn-in and Monte Carlo terms")
	requireRat(t, q("4"), must(l.Total()))

	c.Invariant, c.Expected = value("1"), value("6")
	requireRat(t, q("10"), must(must(ledger.New(c)).Budget()))
}

func TestBounds_PropagateToTermsAndRMSE(t *testing.T) {
	// One step of a fair flip has mean 0 and variance 1.
	for _, c := range []struct{ lo, hi, budget, minMSE, maxMSE string }{
		{"-1", "2", "2", "1", "5"}, {"1", "3", "3", "2", "10"}, {"-3", "-2", "3", "5", "10"}, {"0", "0", "0", "1", "1"},
	} {
		in := newFlipComputation("1/2", 1)
		in.Target, in.Observed = bounds(c.lo, c.hi), q("0")
		l := must(ledger.New(in))
		_, exact := l.Term(ledger.Model)
		require.False(t, exact)
		lo, hi, ok := l.TermBounds(ledger.Model)
		require.True(t, ok)
		requireRat(t, q(c.hi), lo.Neg())
		requireRat(t, q(c.lo), hi.Neg())
		requireRat(t, q(c.budget), must(l.Budget()))

		require.ErrorIs(t, extractError(l.RMSE()), exactmc.ErrUndefined)
		lo, hi, err := l.RMSEBounds()
		require.NoError(t, err)
		requireRat(t, q(c.minMSE), lo.Mul(lo))
		requireRat(t, q(c.maxMSE), hi.Mul(hi))
	}
}

func TestTau_Thinning(t *testing.T) {
	c := newFlipComputation("1/4", 70) // rho is 1/2, so tau is (1 + 2^-thin) / (1 - 2^-thin)
	for thin, expected := range map[int64]string{0: "3 70/3", 1: "3 70/3", 3: "9/7 490/9"} {
		c.Run.Thin = thin
		l := must(ledger.New(c))
		require.Equal(t, testutil.Strings(vec(expected)...), testutil.Strings(must(l.Tau()), must(l.ESS())))
	}
	c.Run = chain.Run{Start: c.Run.Start, BurnIn: math.MaxInt64, N: math.MaxInt64, Thin: 1 << 40}
	l := must(ledger.New(c))
	require.ErrorIs(t, extractError(l.Tau()), exactmc.ErrTooLarge)
	require.Contains(t, l.String(), "No tau: the kernel to the power 1099511627776")
}

func TestNew_InvalidComputation(t *testing.T) {
	var noContext context.Context
	for message, mutate := range map[string]func(*ledger.Computation){
		"no stage after the target":           func(c *ledger.Computation) { *c = ledger.Computation{} },
		"the functional is not set":           func(c *ledger.Computation) { c.F = posterior.Functional{} },
		"an endpoint of the interval is nil":  func(c *ledger.Computation) { c.F = posterior.AtMost(nil) },
		"Points and Table are nil":            func(c *ledger.Computation) { c.Points = nil },
		"Points has 3 entries":                func(c *ledger.Computation) { c.Points = vec("1 2 3") },
		"entry 0 of Points is nil":            func(c *ledger.Computation) { c.Points[0] = nil },
		"Table is set":                        func(c *ledger.Computation) { c.Table = vec("1 2") },
		"a Run requires a Kernel":             func(c *ledger.Computation) { c.Kernel = nil },
		"Kernel has 0 states":                 func(c *ledger.Computation) { c.Kernel = new(kernel.Kernel) },
		"Invariant and Expected must be nil":  func(c *ledger.Computation) { c.Expected = value("0") },
		"start has 0 entries":                 func(c *ledger.Computation) { c.Run.Start = nil },
		"Labels has the key Stage(9)":         func(c *ledger.Computation) { c.Labels = map[ledger.Stage]string{9: ""} },
		"model stage: invalid input: Weights": func(c *ledger.Computation) { c.Model = ledger.Weights(vec("1")) },
		"weights is negative":                 func(c *ledger.Computation) { c.Model = ledger.Weights(vec("1 -1")) },
		"lo = 2, hi = 1":                      func(c *ledger.Computation) { c.Model = bounds("2", "1") },
		"a nil *posterior.Normal":             func(c *ledger.Computation) { c.Model = (*posterior.Normal)(nil) },
		"distribution has no points":          func(c *ledger.Computation) { c.Model = posterior.Discrete{} },
		"the context is nil":                  func(c *ledger.Computation) { *c = c.WithContext(noContext) },
		"a Table has no mean under a posterior.Normal": func(c *ledger.Computation) {
			c.F, c.Points, c.Table, c.Model = posterior.Functional{}, nil, c.Points, posterior.Normal{}
		},
	} {
		c := newFlipComputation("1/3", 4)
		mutate(&c)
		_, err := ledger.New(c)
		require.ErrorIs(t, err, exactmc.ErrInvalid, message)
		require.ErrorContains(t, err, message)
	}
}

func TestLedger_NilZeroOrCanceled(t *testing.T) {
	canceled, cancel := context.WithCancel(t.Context())
	made := must(ledger.New(newFlipComputation("1/3", 4).WithContext(canceled)))
	cancel()
	require.ErrorIs(t, extractError(ledger.New(newFlipComputation("1/3", 4).WithContext(canceled))), context.Canceled)
	for l, expected := range map[*ledger.Ledger]error{nil: exactmc.ErrInvalid, {}: exactmc.ErrInvalid, made: context.Canceled} {
		_, _, noInvariant := l.Invariant()
		for _, err := range []error{
			extractError(l.Budget()), extractError(l.Total()), extractError(l.RMSE()), extractError(l.Dominant()),
			extractError(l.Tau()), extractError(l.ESS()), extractError(l.MarshalJSON()), l.Write(io.Discard, ledger.SVG), noInvariant,
			extractError(l.EncloseTau()), extractError(l.EncloseESS()),
		} {
			require.ErrorIs(t, err, expected)
		}
		require.Contains(t, l.String(), expected.Error())
	}
	made = made.WithContext(t.Context())
	require.NoError(t, extractError(made.RMSE()))
	require.ErrorIs(t, made.Write(nil, ledger.Text), exactmc.ErrInvalid)
	require.ErrorIs(t, made.Write(io.Discard, -1), exactmc.ErrInvalid)
}

func TestNew_NoAliasing(t *testing.T) {
	table := func() ledger.Computation {
		c := newFlipComputation("1/3", 4)
		c.F, c.Points, c.Table, c.Observed = posterior.Functional{}, nil, c.Points, q("1/2")
		return c
	}
	c, expected := table(), must(ledger.New(table())).String()
	l := must(ledger.New(c))
	for _, x := range []*big.Rat{c.Table[0], c.Run.Start[0], c.Observed} {
		x.SetInt64(9)
	}
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			must(l.Tau()).SetInt64(9)
			assert.Equal(t, expected, l.String())
		})
	}
	readers.Wait()
}
