package chaintest_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/posterior"
)

var (
	hillKernel = testutil.Must(chaintest.Extract(makeRange(6), markov(hillWalk), smallBudget))
	hillValues = makeRats(0, 1, 2, 3, 4, 5)
	hillRun    = chain.Run{Start: kernel.Point(6, 0), BurnIn: 5, N: 10, Thin: 2}
)

func newHillRun(start, burnIn, n, thin int) func(r *rand.Rand) []int {
	return func(r *rand.Rand) (retained []int) {
		for x, step := start, 1; len(retained) < n; step++ {
			if x = hillWalk(x, r); step > burnIn && (step-burnIn)%thin == 0 {
				retained = append(retained, x)
			}
		}
		return retained
	}
}

func newAverager(draws func(*rand.Rand) []int) func(*rand.Rand) float64 {
	return func(r *rand.Rand) (average float64) {
		retained := draws(r)
		for _, x := range retained {
			average += float64(x) / float64(len(retained))
		}
		return average
	}
}

// checks has each check from draws, on correct code.
var checks = map[string]func(opts ...chaintest.Option) error{
	"Targets": func(opts ...chaintest.Option) error {
		return chaintest.Targets(makeRange(6), makeRats(hill...), markov(hillWalk), opts...)
	},
	"Follows": func(opts ...chaintest.Option) error {
		return chaintest.Follows(makeRange(6), hillKernel, markov(hillWalk), opts...)
	},
	"Runs": func(opts ...chaintest.Option) error {
		return chaintest.Runs(makeRange(6), hillKernel, hillRun, newHillRun(0, 5, 10, 2), opts...)
	},
	"Averages": func(opts ...chaintest.Option) error {
		return chaintest.Averages(hillKernel, hillValues, hillRun, newAverager(newHillRun(0, 5, 10, 2)), opts...)
	},
	"Normal": func(opts ...chaintest.Option) error {
		return chaintest.Normal(posterior.Normal{}, (*rand.Rand).NormFloat64, opts...)
	},
}

// At alpha = 1/5, more than 45 false positives in 100 has probability below 1e-8.
func TestAlpha_BoundsFalsePositiveRate(t *testing.T) {
	testutil.SkipUnderRace(t)
	for name, check := range checks {
		falsePositives := 0
		for seed := range uint64(100) {
			if err := check(chaintest.Alpha(0.2), chaintest.Draws(4000), chaintest.Seed(seed)); err != nil {
				require.ErrorIs(t, err, fault, name)
				falsePositives++
			}
		}
		t.Log(name, falsePositives)
		require.LessOrEqual(t, falsePositives, 45, name)
	}
}

func TestSummarize_ErrorDecreasesWithDraws(t *testing.T) {
	testutil.SkipUnderRace(t)
	for name, check := range checks {
		var few, many chaintest.Summary
		require.NoError(t, check(chaintest.Draws(25_000), chaintest.Summarize(&few)), name)
		require.NoError(t, check(chaintest.Draws(400_000), chaintest.Summarize(&many)), name)
		t.Log(name, many)
		require.EqualValues(t, 400_000, many.Steps, name)
		require.InDelta(t, 4.5, few.MaxError/many.MaxError, 1.5, name)
		require.ErrorIs(t, check(chaintest.Draws(1)), exactmc.ErrUndecided, name)
	}
}

// An undetected error must be below Summary.MaxError, and an error of that magnitude must be detected.
func TestSummarize_BoundsUndetectedError(t *testing.T) {
	k := testutil.Must(kernel.Flip(q("0.3")))
	follows := func(p float64, summary *chaintest.Summary) error {
		return chaintest.Follows(makeRange(2), k, markov(func(x int, r random) int {
			if r.Float64() < p {
				return 1 - x
			}
			return x
		}), chaintest.Draws(50_000), chaintest.Summarize(summary))
	}
	var summary chaintest.Summary
	require.NoError(t, follows(0.305, &summary))
	require.Greater(t, summary.MaxError, 0.005)
	require.ErrorIs(t, follows(0.3+summary.MaxError, &summary), fault)
	require.Zero(t, summary)
}

func TestFollows_NonMarkovWithCorrectFrequencies(t *testing.T) {
	fair := testutil.Must(kernel.Flip(q("1/2")))
	// Each random bit is used twice.
	err := chaintest.Follows(makeRange(2), fair, func(x int, r random) func() int {
		bit, steps := 0, 0
		return func() int {
			if steps++; steps%2 == 1 {
				bit = r.IntN(2)
			}
			x ^= bit
			return x
		}
	})
	require.ErrorContains(t, err, "is not Markov")

	// The direction around a triangle is unchanged with probability 3/4.
	triangle := testutil.Must(kernel.FromCounts([][]int{{0, 1, 1}, {1, 0, 1}, {1, 1, 0}}))
	err = chaintest.Follows(makeRange(3), triangle, func(x int, r random) func() int {
		direction := 1 + r.IntN(2)
		return func() int {
			if r.IntN(4) == 0 {
				direction = 3 - direction
			}
			x = (x + direction) % 3
			return x
		}
	})
	require.ErrorContains(t, err, "returns to the previous state less often")
}

// With 4,096 states, no transition is observed often enough to be tested alone.
func TestFollows_DiffuseError(t *testing.T) {
	m := newRing(12)
	hot := m.flipper(func(ratio float64, r random) bool { return r.Float64() < math.Pow(ratio, 0.9) })
	require.ErrorContains(t, chaintest.Follows(m.states(), m.kernel(), hot, chaintest.Draws(100_000)), "spread over many")
}

func TestRuns_InjectedFaults(t *testing.T) {
	correct := newHillRun(0, 5, 10, 2)
	for name, c := range map[string]struct {
		draws func(*rand.Rand) []int
		text  string
	}{
		"no burn-in":             {newHillRun(0, 0, 10, 2), "burn-in is wrong"},
		"burn-in twice":          {newHillRun(0, 10, 10, 2), "burn-in is wrong"},
		"burn-in too short by 1": {newHillRun(0, 4, 10, 2), "burn-in is wrong"},
		"wrong start":            {newHillRun(1, 5, 10, 2), "burn-in is wrong"},
		"no thinning":            {newHillRun(0, 6, 10, 1), "thinning may be wrong"},
		"too few":                {newHillRun(0, 5, 5, 2), "returns 5 states"},
		"the start is retained":  {func(r *rand.Rand) []int { return append([]int{0}, correct(r)[:9]...) }, "fault"},
		"the last is unset":      {func(r *rand.Rand) []int { return append(correct(r)[:9], 0) }, "never does"},
		"the same each time":     {func(*rand.Rand) []int { return correct(rand.New(rand.NewPCG(1, 2))) }, "fault"},
	} {
		err := chaintest.Runs(makeRange(6), hillKernel, hillRun, c.draws)
		require.ErrorIs(t, err, fault, name)
		require.ErrorContains(t, err, c.text, name)
		if name != "burn-in too short by 1" {
			require.ErrorIs(t, chaintest.Averages(hillKernel, hillValues, hillRun, newAverager(c.draws)), fault, name)
		}
	}
	withUnlistedAt := func(at int) func(r *rand.Rand) []int {
		return func(r *rand.Rand) []int { retained := correct(r); retained[at] = 9; return retained }
	}
	require.ErrorIs(t, chaintest.Runs(makeRange(6), hillKernel, hillRun, withUnlistedAt(0)), exactmc.ErrInvalid)
	require.ErrorIs(t, chaintest.Runs(makeRange(6), hillKernel, hillRun, withUnlistedAt(9)), exactmc.ErrInvalid)
}

// The exact kernel of 200 steps would have entries of 100,000 bits.
func TestRuns_LargeThinning(t *testing.T) {
	m := newRing(6)
	run := chain.Run{Start: kernel.Point(64, 0), N: 5, Thin: 200}
	draws := func(s sampler) func(r *rand.Rand) []int {
		return func(r *rand.Rand) (retained []int) {
			for step, made := s(0, r), 1; len(retained) < 5; made++ {
				if x := step(); made%200 == 0 {
					retained = append(retained, x)
				}
			}
			return retained
		}
	}
	hot := m.flipper(func(ratio float64, r random) bool { return r.Float64() < math.Sqrt(ratio) })
	require.NoError(t, chaintest.Runs(m.states(), m.kernel(), run, draws(m.metropolis())))
	require.ErrorIs(t, chaintest.Runs(m.states(), m.kernel(), run, draws(hot)), fault)
	run.Thin = 1e9
	require.ErrorIs(t, chaintest.Runs(m.states(), m.kernel(), run, draws(hot)), exactmc.ErrTooLarge)
}

func TestAverages_WrongVariance(t *testing.T) {
	one := newAverager(newHillRun(0, 5, 10, 2))
	mean := testutil.Must(testutil.Must(testutil.Must(chain.New(hillKernel).Average(hillValues, hillRun)).Mean()).Float64())
	averages := func(sample func(*rand.Rand) float64) error {
		return chaintest.Averages(hillKernel, hillValues, hillRun, sample)
	}
	require.ErrorContains(t, averages(func(r *rand.Rand) float64 { return (one(r) + one(r)) / 2 }), "standard deviation")
	require.ErrorContains(t, averages(func(r *rand.Rand) float64 { return mean + 1.5*float64(2*r.IntN(2)-1) }), "standard deviation")
	require.ErrorContains(t, averages(func(*rand.Rand) float64 { return math.NaN() }), "NaN")

	// A run with no randomness may differ from the exact value by rounding only.
	cycle, run := testutil.Must(kernel.Flip(q("1"))), chain.Run{Start: kernel.Point(2, 0), N: 3}
	for _, c := range []struct {
		average  float64
		expected error
	}{{0.2 / 3, nil}, {math.Nextafter(0.2/3, 1), nil}, {0.2/3 + 1e-12, fault}} {
		err := chaintest.Averages(cycle, []*big.Rat{q("0"), q("0.1")}, run, func(*rand.Rand) float64 { return c.average }, smallBudget)
		require.ErrorIs(t, err, c.expected)
	}
}

func TestAverages_DegenerateInputIsUndecided(t *testing.T) {
	k, run := testutil.Must(kernel.Flip(q("1/2"))), chain.Run{Start: kernel.Point(2, 0), N: 100}
	for _, f := range [][]*big.Rat{makeRats(0, 1e-200), makeRats(1e15, 1e15+1), {q("0"), q("1e-400")}} {
		stuck := func(*rand.Rand) float64 { return roundToFloat64(f[0]) }
		require.ErrorIs(t, chaintest.Averages(k, f, run, stuck), exactmc.ErrUndecided)
	}
	_, err := chaintest.Estimates(chaintest.Fixtures()[5:], 100, estimateByBatchMeans)
	require.ErrorIs(t, err, exactmc.ErrUndecided)
}

func TestNormal(t *testing.T) {
	distribution := testutil.Must(posterior.NewNormal(q("3"), q("1/4")))
	normal := func(z func(r *rand.Rand) float64) error {
		return chaintest.Normal(distribution, func(r *rand.Rand) float64 { return 3 + z(r)/2 })
	}
	require.NoError(t, normal(func(r *rand.Rand) float64 { return math.Sqrt2 * math.Erfinv(2*r.Float64()-1) }))
	for name, z := range map[string]func(r *rand.Rand) float64{
		"mean off by 0.01 sigma": func(r *rand.Rand) float64 { return r.NormFloat64() + 0.01 },
		"sigma off by 1%":        func(r *rand.Rand) float64 { return r.NormFloat64() * 1.01 },
		"clipped at 3.5 sigma":   func(r *rand.Rand) float64 { return max(-3.5, min(3.5, r.NormFloat64())) },
		"six uniforms": func(r *rand.Rand) (z float64) {
			for range 6 {
				z += math.Sqrt2 * (r.Float64() - 0.5)
			}
			return z
		},
		"rare outliers": func(r *rand.Rand) float64 { return r.NormFloat64() + 1e300*float64(r.IntN(50_000)/49_999) },
		"NaN":           func(r *rand.Rand) float64 { return math.Sqrt(r.NormFloat64()) },
		"panics":        func(*rand.Rand) float64 { panic("no") },
	} {
		require.ErrorIs(t, normal(z), fault, name)
	}
	for expected, distribution := range map[error]posterior.Normal{
		exactmc.ErrUndecided: testutil.Must(posterior.NewNormal(q("1e15"), q("1"))),
		exactmc.ErrInvalid:   testutil.Must(posterior.NewNormal(q("1e400"), q("1"))),
	} {
		require.ErrorIs(t, chaintest.Normal(distribution, (*rand.Rand).NormFloat64), expected)
	}
}

func TestWithContext_CancelsEachCheck(t *testing.T) {
	m := newRing(9)
	all := map[string]func(opts ...chaintest.Option) error{
		"Preserves": func(opts ...chaintest.Option) error {
			return chaintest.Preserves(m.states(), makeRats(m.weight...), m.metropolis(), opts...)
		},
		"Estimates": func(opts ...chaintest.Option) error {
			_, err := chaintest.Estimates(chaintest.Fixtures(), 1e6, estimateByBatchMeans, opts...)
			return err
		},
	}
	maps.Copy(all, checks)
	for name, check := range all {
		ctx, cancel := context.WithCancel(t.Context())
		reporting := exactmc.WithProgress(ctx, func(exactmc.Progress) { cancel() })
		require.ErrorIs(t, check(chaintest.WithContext(reporting), chaintest.Draws(1e12)), context.Canceled, name)
		cancel()
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cancelling := markov(func(int, random) int { cancel(); return 0 })
	require.ErrorIs(t, chaintest.Targets(makeRange(1), makeRats(1), cancelling, chaintest.WithContext(ctx)), context.Canceled)
}

func TestTargets_NonTerminatingStep(t *testing.T) {
	testutil.SkipUnderRace(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	nonTerminating := func(each func()) sampler {
		return markov(func(_ int, r random) int {
			for r.Float64() < 1 {
				each()
			}
			return 0
		})
	}
	require.ErrorIs(t, chaintest.Targets(makeRange(1), makeRats(1), nonTerminating(cancel), chaintest.WithContext(ctx)), context.Canceled)

	// A sampler that recovers from being stopped has still not been checked.
	var summary chaintest.Summary
	stuck := nonTerminating(func() {})
	require.ErrorIs(t, chaintest.Targets(makeRange(1), makeRats(1), markov(func(x int, r random) int {
		defer func() { _ = recover() }()
		return stuck(x, r)()
	}), smallBudget, chaintest.Summarize(&summary)), exactmc.ErrUndecided)
	require.Zero(t, summary)
}

func TestChecks_InvalidArguments(t *testing.T) {
	states, weights, walk := makeRange(6), makeRats(hill...), markov(hillWalk)
	selectError := func(_ any, err error) error { return err }
	var noContext context.Context
	mismatching := []error{
		chaintest.Preserves(nil, nil, walk),
		chaintest.Preserves(states, weights, nil),
		chaintest.Preserves(states, weights, markov(nil)),
		chaintest.Preserves(states, weights[1:], walk),
		chaintest.Preserves([]int{0, 1, 1}, weights[:3], walk),
		chaintest.Targets(states, makeRats(0, 0, 0, 0, 0, 0), walk),
		chaintest.Targets(states, makeRats(1, 1, -1, 1, 1, 1), walk),
		chaintest.Targets([]float64{math.NaN()}, makeRats(1), chaintest.Markov(func(x float64, _ random) float64 { return x })),
		chaintest.Targets([]any{[]int{1}}, makeRats(1), chaintest.Markov(func(x any, _ random) any { return x })),
		chaintest.Follows(states, nil, walk),
		chaintest.Follows(states, new(kernel.Kernel), walk),
		chaintest.Follows(states[1:], hillKernel, walk),
		chaintest.Follows(states, hillKernel, markov(func(int, random) int { return 7 })),
		selectError(chaintest.Extract(states[:5], walk)),
		chaintest.Runs(states, hillKernel, chain.Run{}, newHillRun(0, 0, 1, 1)),
		chaintest.Runs(states, hillKernel, hillRun, nil),
		chaintest.Averages(nil, hillValues, hillRun, (*rand.Rand).Float64),
		chaintest.Averages(hillKernel, nil, hillRun, (*rand.Rand).Float64),
		chaintest.Averages(hillKernel, hillValues, hillRun, nil),
		chaintest.Normal(nil, (*rand.Rand).NormFloat64),
		chaintest.Normal((*posterior.Normal)(nil), (*rand.Rand).NormFloat64),
		chaintest.Normal(posterior.Normal{}, nil),
		selectError(chaintest.Fixture{}.Tau()),
		selectError(chaintest.Fixture{}.FiniteTau(1)),
		selectError(chaintest.Fixture{}.Paths(1, 1)),
		selectError(chaintest.Fixture{Kernel: hillKernel}.Paths(1, 1)),
		selectError(chaintest.Fixtures()[0].Paths(0, 1)),
		selectError(chaintest.Fixtures()[0].Paths(1, -1)),
		chaintest.Fixtures()[0].WriteJSON(nil, 1, 1),
		selectError(chaintest.Estimates(nil, 10, estimateByBatchMeans)),
		selectError(chaintest.Estimates(chaintest.Fixtures(), 10, nil)),
	}
	for _, option := range []chaintest.Option{
		nil, chaintest.Alpha(0), chaintest.Alpha(1), chaintest.Alpha(math.NaN()), chaintest.Draws(0), chaintest.Resolution(0),
		chaintest.Tolerance(-1), chaintest.WithContext(noContext), chaintest.Summarize(nil),
	} {
		mismatching = append(mismatching, chaintest.Preserves(states, weights, walk, option))
		for _, check := range checks {
			mismatching = append(mismatching, check(option))
		}
	}
	for i, err := range mismatching {
		require.ErrorIs(t, err, exactmc.ErrInvalid, "case %d", i)
		require.False(t, errors.Is(err, fault), "case %d", i)
	}
	nonTerminating := chain.Run{Start: hillRun.Start, N: 1e18, Thin: 1e18}
	require.ErrorIs(t, chaintest.Averages(hillKernel, hillValues, nonTerminating, (*rand.Rand).Float64), exactmc.ErrTooLarge)
	require.ErrorIs(t, selectError(chaintest.Fixtures()[0].Paths(1e9, 1e9)), exactmc.ErrTooLarge)
}
