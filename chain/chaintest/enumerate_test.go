package chaintest_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

func requireKernelsClose(t require.TestingT, expected, actual *kernel.Kernel, delta float64) {
	for i := range expected.Len() {
		for j := range expected.Len() {
			difference := new(big.Rat).Sub(actual.At(i, j), expected.At(i, j))
			require.LessOrEqual(t, math.Abs(roundToFloat64(difference)), delta, "entry %d, %d", i, j)
		}
	}
}

// smallBudget limits the steps that an enumeration uses to probe more finely than Resolution.
var smallBudget = chaintest.Draws(40_000)

func TestExtract_RandomKernels(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(5).Draw(t, "rows")
		expected, states := testutil.Must(kernel.New(rows)), makeRange(len(rows))
		floats := make([][]float64, len(rows))
		for i, row := range rows {
			for _, p := range row {
				floats[i] = append(floats[i], roundToFloat64(p))
			}
		}
		actual, err := chaintest.Extract(states, markov(func(x int, r random) (y int) {
			for u := r.Float64() - floats[x][0]; u >= 0; u -= floats[x][y] {
				y++
			}
			return y
		}), smallBudget)
		require.NoError(t, err)
		requireKernelsClose(t, expected, actual, 1e-14)

		exact := markov(func(x int, r random) int { return chaintest.Pick(r, rows[x]) })
		actual, err = chaintest.Extract(states, exact, chaintest.Draws(500))
		require.NoError(t, err)
		requireKernelsClose(t, expected, actual, 0)
	})
}

// A program is a random tree of choices. Its Float64s are cut at 32nds, so that its kernel is known exactly.
type program struct {
	state    int
	isFloat  bool
	children []program // for each value of IntN, or for each range
	cuts     []int     // the end of each range
}

func drawProgram(t *rapid.T, depth int) (p program) {
	if depth == 0 || rapid.IntRange(0, 4).Draw(t, "stop") == 0 {
		return program{state: rapid.IntRange(0, 2).Draw(t, "state")}
	}
	p.isFloat = rapid.IntRange(0, 2).Draw(t, "kind") > 0
	for end := 0; end < 32; {
		if end += rapid.IntRange(1, 24).Draw(t, "width"); len(p.cuts) == 3 {
			end = 32
		}
		p.cuts, p.children = append(p.cuts, min(end, 32)), append(p.children, drawProgram(t, depth-1))
	}
	return p
}

func (p program) run(r random) int {
	if p.children == nil {
		return p.state
	}
	if !p.isFloat {
		return p.children[r.IntN(len(p.children))].run(r)
	}
	i := 0
	for u := 32 * r.Float64(); u >= float64(p.cuts[i]); {
		i++
	}
	return p.children[i].run(r)
}

func (p program) addDistribution(distribution []*big.Rat, mass *big.Rat) {
	if p.children == nil {
		distribution[p.state].Add(distribution[p.state], mass)
	}
	begin := 0
	for i, child := range p.children {
		share := big.NewRat(1, int64(len(p.children)))
		if p.isFloat {
			share, begin = big.NewRat(int64(p.cuts[i]-begin), 32), p.cuts[i]
		}
		child.addDistribution(distribution, share.Mul(share, mass))
	}
}

func TestExtract_RandomPrograms(t *testing.T) {
	testutil.SkipUnderRace(t)
	testutil.Check(t, func(t *rapid.T) {
		p, distribution := drawProgram(t, 3), testutil.Zeros(1, 3)[0]
		p.addDistribution(distribution, q("1"))
		actual, err := chaintest.Extract(makeRange(3), markov(func(_ int, r random) int { return p.run(r) }), chaintest.Draws(150_000))
		require.NoError(t, err)
		requireKernelsClose(t, testutil.Must(kernel.New([][]*big.Rat{distribution, distribution, distribution})), actual, 0)
	})
}

// extractProbability extracts the probability of an event.
func extractProbability(event func(r random) bool, opts ...chaintest.Option) (float64, error) {
	k, err := chaintest.Extract([]bool{false, true}, chaintest.Markov(func(_ bool, r random) bool { return event(r) }), opts...)
	if err != nil {
		return 0, err
	}
	return roundToFloat64(k.At(0, 1)), nil
}

func TestExtract_EdgeCaseBranches(t *testing.T) {
	testutil.SkipUnderRace(t)
	within := func(u, lo, width float64) bool { return u >= lo && u < lo+width }
	for name, c := range map[string]struct {
		event    func(r random) bool
		expected float64
		opts     []chaintest.Option
	}{
		"a window of 1e-4": {event: func(r random) bool { return within(r.Float64(), 0.3, 1e-4) }, expected: 1e-4},
		"a window of 2e-6, with Resolution": {
			func(r random) bool { return within(r.Float64(), 0.3, 2e-6) }, 2e-6,
			[]chaintest.Option{chaintest.Resolution(2e-6), chaintest.Draws(4_000_000)},
		},
		"a window that only random replays find": {
			func(r random) bool { return within(r.Float64(), 0.3, 0.002) }, 0.002,
			[]chaintest.Option{chaintest.Resolution(0.5), chaintest.Draws(20_000)},
		},
		"a window after one later choice in 100": {
			event: func(r random) bool { u := r.Float64(); return r.IntN(100) == 37 && within(u, 0.3, 0.02) }, expected: 0.0002,
		},
		"a later threshold moved by 1e-12": {event: func(r random) bool {
			if within(r.Float64(), 0.25, 0.5) {
				return r.Float64() < 0.3+1e-12
			}
			return r.Float64() < 0.3
		}, expected: 0.3 + 0.5e-12},
		"a window within a window": {
			event: func(r random) bool {
				u, v := r.Float64(), r.Float64()
				return within(u, 0.3, 0.02) && within(v, 0.6, 0.02)
			}, expected: 0.0004,
		},
		"stripes":          {event: func(r random) bool { return int(r.Float64()*256)%2 == 1 }, expected: 0.5},
		"a rare threshold": {event: func(r random) bool { return r.Float64() > 1-1e-13 }, expected: 1e-13},
		"a geometric loop": {event: func(r random) (odd bool) {
			for r.Float64() < 0.5 {
				odd = !odd
			}
			return odd
		}, expected: 1.0 / 3},
		"a loop that ends at 20": {event: func(r random) bool {
			tries := 0
			for tries < 20 && r.IntN(2) == 0 {
				tries++
			}
			return tries == 20
		}, expected: 0x1p-20},
		"a coin behind a wrapper": {event: func(r random) bool { return chaintest.Coin(struct{ random }{r}, q("1/3")) }, expected: 1.0 / 3},
		"a sampler that recovers": {event: func(r random) (heads bool) {
			defer func() { _ = recover() }()
			return r.IntN(4) == 0 && r.IntN(2) == 0
		}, expected: 0.125},
	} {
		t.Run(name, func(t *testing.T) {
			actual, err := extractProbability(c.event, append([]chaintest.Option{chaintest.Draws(500_000)}, c.opts...)...)
			require.NoError(t, err)
			require.InDelta(t, c.expected, actual, 1e-14)
		})
	}
}

func TestExtract_BranchingRetryLoop(t *testing.T) {
	event := func(r random) bool {
		for {
			if k := r.IntN(8); k < 6 {
				return k == 0
			}
		}
	}
	_, err := extractProbability(event, smallBudget)
	require.ErrorIs(t, err, exactmc.ErrUndecided)

	var summary chaintest.Summary
	actual, err := extractProbability(event, chaintest.Tolerance(1e-4), chaintest.Summarize(&summary))
	require.NoError(t, err)
	require.Less(t, summary.Unexplored, 1e-4)
	require.InDelta(t, summary.Unexplored/6, 1.0/6-actual, 1e-15)
}

func TestExtract_Errors(t *testing.T) {
	testutil.SkipUnderRace(t)
	own, shared := rand.New(rand.NewPCG(1, 2)), 0
	for name, c := range map[string]struct {
		event    func(r random) bool
		expected error
		text     string
	}{
		"huge IntN": {func(r random) bool { return r.IntN(1<<30) == 0 }, exactmc.ErrTooLarge, "too many branches"},
		"40 coins": {func(r random) (odd bool) {
			for range 40 {
				odd = odd != (r.Float64() < 0.5)
			}
			return odd
		}, exactmc.ErrTooLarge, "too many branches"},
		"a sum of uniforms": {func(r random) bool { return r.Float64()+r.Float64() < 1 }, exactmc.ErrTooLarge, "ranges"},
		"low bits":          {func(r random) bool { return uint64(r.Float64()*0x1p53)%2 == 0 }, exactmc.ErrTooLarge, "ranges"},
		"never returns": {func(r random) bool {
			for r.IntN(2) < 2 {
				continue
			}
			return true
		}, exactmc.ErrUndecided, "has not returned"},
		"own generator":      {func(random) bool { return own.IntN(2) == 0 }, exactmc.ErrUndecided, "randomness of its own"},
		"rare own generator": {func(random) bool { return own.IntN(1000) == 0 }, exactmc.ErrUndecided, "randomness of its own"},
		"shared counter":     {func(r random) bool { shared++; return r.IntN(2) == shared%2 }, exactmc.ErrUndecided, "runs share"},
		"IntN(0)":            {func(r random) bool { return r.IntN(0) == 0 }, chaintest.ErrFault, "invalid argument to IntN"},
		"a bad coin":         {func(r random) bool { return chaintest.Coin(r, q("3/2")) }, chaintest.ErrFault, "Coin"},
		"a bad pick":         {func(r random) bool { return chaintest.Pick(r, nil) == 0 }, chaintest.ErrFault, "Pick"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := extractProbability(c.event)
			require.ErrorIs(t, err, c.expected)
			require.ErrorContains(t, err, c.text)
		})
	}
	var steps int
	_, err := chaintest.Extract(makeRange(10_000), markov(func(_ int, r random) int { steps++; return int(r.Float64() * 10_000) }))
	require.ErrorIs(t, err, exactmc.ErrTooLarge)
	require.Less(t, steps, 3_000_000, "an infeasible enumeration should end early")

	m := newRing(3)
	_, err = chaintest.Extract(m.states(), m.fixedScan)
	require.ErrorIs(t, err, exactmc.ErrUndecided)
	require.ErrorContains(t, err, "hidden state")
	_, err = chaintest.Extract(m.states(), m.metropolis(), chaintest.Draws(100))
	require.ErrorIs(t, err, exactmc.ErrTooLarge)
}

// newLineWalk is Metropolis on a line, with a factor on the step from one state down.
func newLineWalk(weights []float64, mismatching int, factor float64) sampler {
	return markov(func(x int, r random) int {
		y, f := x+2*r.IntN(2)-1, 1.0
		if x == mismatching && y < x {
			f = factor
		}
		if y >= 0 && y < len(weights) && r.Float64() < f*min(1, weights[y]/weights[x]) {
			return y
		}
		return x
	})
}

func TestPreserves_RareStates(t *testing.T) {
	geometric := make([]float64, 60)
	for i := range geometric {
		geometric[i] = math.Pow(0.1, float64(i))
	}
	require.NoError(t, chaintest.Preserves(makeRange(60), makeRats(geometric...), newLineWalk(geometric, 0, 1), smallBudget))
	require.ErrorIs(t, chaintest.Preserves(makeRange(60), makeRats(geometric...), newLineWalk(geometric, 50, 0.999), smallBudget), fault)

	// No Float64 is small enough to enter the last state, which is no fault.
	cliff := []float64{1, 1, 1e-30}
	require.NoError(t, chaintest.Preserves(makeRange(3), makeRats(cliff...), markov(func(x int, r random) int {
		if y := r.IntN(3); 1-r.Float64() <= cliff[y]/cliff[x] {
			return y
		}
		return x
	}), smallBudget))
}

func TestPreserves_ZeroWeightStates(t *testing.T) {
	weights := []float64{1, 2, 0}
	require.NoError(t, chaintest.Preserves(makeRange(3), makeRats(weights...), markov(func(x int, r random) int {
		if x == 2 {
			panic("started outside the target")
		}
		return newLineWalk(weights, 0, 1)(x, r)()
	}), smallBudget))
	leaky := newLineWalk([]float64{1, 2, 0.01}, 0, 1)
	require.ErrorIs(t, chaintest.Preserves(makeRange(3), makeRats(weights...), leaky, smallBudget), fault)
	require.ErrorContains(t, chaintest.Targets(makeRange(3), makeRats(weights...), leaky), "weight 0")
}

func TestTolerance_AcceptsFloat32(t *testing.T) {
	m := newRing(3)
	s := m.flipper(func(ratio float64, r random) bool { return r.Float64() < float64(float32(ratio)) })
	require.NoError(t, chaintest.Preserves(m.states(), makeRats(m.weight...), s, chaintest.Tolerance(1e-5), smallBudget))
}
