package tailbound

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"math/cmplx"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/task"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

func q(s string) *big.Rat { return testutil.Must(rational.Parse(s)) }

func float(x *big.Rat) float64 {
	f, _ := x.Float64()
	return f
}

// An integerRun has nonnegative integer values, so that the distribution of its sum can be enumerated.
type integerRun struct {
	kernel          *kernel.Kernel
	values          []int
	start           []*big.Rat
	burnIn, n, thin int64
}

func (r integerRun) run() Run {
	f := rational.Zeros(len(r.values))
	for i, x := range r.values {
		f.Num[i].SetInt64(int64(x))
	}
	return Run{
		Kernel: (*sparse.CSR)(r.kernel), F: f, Start: testutil.Must(rational.NewVector(r.start)), BurnIn: r.burnIn,
		N: r.n, Thin: r.thin,
	}
}

func newProblem(r integerRun) *problem {
	p := &problem{Run: r.run().restrictToReachable(), ctx: context.Background(), budget: 1e18}
	testutil.Must(p.scaleValues())
	return p
}

// distribution returns the probability of each sum.
func (r integerRun) distribution() []float64 {
	top := 0
	for _, x := range r.values {
		top = max(top, x)
	}
	byState := make([][]float64, len(r.values))
	for i := range byState {
		byState[i] = []float64{float(r.start[i])}
	}
	for step := int64(1); step <= r.burnIn+r.n*r.thin; step++ {
		isSampled := 0
		if step > r.burnIn && (step-r.burnIn)%r.thin == 0 {
			isSampled = 1
		}
		next := make([][]float64, len(byState))
		for j := range next {
			next[j] = make([]float64, len(byState[0])+isSampled*top)
		}
		for i, sums := range byState {
			for j, exact := range r.kernel.Row(i) {
				p, out := float(exact), next[j][isSampled*r.values[j]:]
				for s, mass := range sums {
					if mass > 1e-200 {
						out[s] += p * mass
					}
				}
			}
		}
		byState = next
	}
	for _, sums := range byState[1:] {
		for s, mass := range sums {
			byState[0][s] += mass
		}
	}
	return byState[0]
}

// findEqualTailedInterval returns the minimum and maximum sums of the exact interval.
func findEqualTailedInterval(distribution []float64, alpha float64) (lo, hi int) {
	for mass := distribution[0]; mass <= alpha/2; mass += distribution[lo] {
		lo++
	}
	hi = len(distribution) - 1
	for mass := distribution[hi]; mass <= alpha/2; mass += distribution[hi] {
		hi--
	}
	return lo, hi
}

func (r integerRun) requireValidAndTight(t require.TestingT, distribution []float64, alpha string) {
	lo, hi, err := r.run().Bounds(context.Background(), q(alpha))
	require.NoError(t, err)
	actualLo, actualHi := math.Round(float(lo)*float64(r.n)), math.Round(float(hi)*float64(r.n))
	// A tail of exactly alpha/2 may fall either way.
	expectedLo, expectedHi := findEqualTailedInterval(distribution, float(q(alpha))*(1+1e-12))
	require.LessOrEqual(t, actualLo, float64(expectedLo), "alpha %s", alpha)
	require.GreaterOrEqual(t, actualHi, float64(expectedHi), "alpha %s", alpha)
	expectedLo, expectedHi = findEqualTailedInterval(distribution, float(q(alpha))*0.99)
	require.LessOrEqual(t, actualHi-actualLo, 1.3*float64(expectedHi-expectedLo),
		"alpha %s: actual %v..%v, expected %v..%v", alpha, actualLo, actualHi, expectedLo, expectedHi)
}

func TestBounds_ValidAndTightOnRandomChains(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		k := testutil.Must(kernel.New(testutil.Rows(5).Draw(t, "rows")))
		r := integerRun{
			k, rapid.SliceOfN(rapid.IntRange(0, 5), k.Len(), k.Len()).Draw(t, "values"), testutil.Distribution(k.Len()).Draw(t, "start"),
			rapid.SampledFrom([]int64{0, 1, 7, 300}).Draw(t, "burn-in"),
			rapid.SampledFrom([]int64{100, 1, 2, 5, 30, 250}).Draw(t, "n"), rapid.Int64Range(1, 3).Draw(t, "thin"),
		}
		alphas := []string{"0.05", "1e-9", "1e-6", "1e-3", "1e-12", "1e-13", "1e-40", "0.01", "0.3", "0.7"}
		r.requireValidAndTight(t, r.distribution(), rapid.SampledFrom(alphas).Draw(t, "alpha"))
	})
}

func parseKernel(entries ...[]string) *kernel.Kernel {
	out := testutil.Zeros(len(entries), len(entries))
	for i, row := range entries {
		for j, s := range row {
			out[i][j] = q(s)
		}
	}
	return testutil.Must(kernel.New(out))
}

// newLazyCycleRun steps to either side with probability 1/3, and has the value 1 on a third of its states.
func newLazyCycleRun(n int, stepCount int64) integerRun {
	r := integerRun{values: make([]int, n), start: kernel.Point(n, 0), n: stepCount, thin: 1}
	var entries []kernel.Entry
	for i := range n {
		for d := range 3 {
			entries = append(entries, kernel.Entry{From: i, To: (i + n + d - 1) % n, P: q("1/3")})
		}
		if i < n/3 {
			r.values[i] = 1
		}
	}
	r.kernel = testutil.Must(kernel.NewSparse(n, entries))
	return r
}

// newFastMixingRun moves to one of three scattered states, and so mixes in a few steps.
func newFastMixingRun(n int, stepCount int64) integerRun {
	r := newLazyCycleRun(n, stepCount)
	var entries []kernel.Entry
	for i := range n {
		for d := range 3 {
			entries = append(entries, kernel.Entry{From: i, To: (3*i + d) % n, P: q("1/3")})
		}
	}
	r.kernel = testutil.Must(kernel.NewSparse(n, entries))
	return r
}

func newFlipRun(eps string, n int64) integerRun {
	return integerRun{testutil.Must(kernel.Flip(q(eps))), []int{0, 1}, kernel.Point(2, 1), 0, n, 1}
}

// newAbsorbingRun enters an absorbing state with an outlying value with probability 1e-14 per step, so the Chernoff bound is loose.
func newAbsorbingRun(n int, stepCount int64) integerRun {
	r := newFastMixingRun(n, stepCount)
	entries := []kernel.Entry{{From: n, To: n, P: q("1")}}
	for i := range n {
		entries = append(entries, kernel.Entry{From: i, To: n, P: q("1e-14")})
		for j, p := range r.kernel.Row(i) {
			entries = append(entries, kernel.Entry{From: i, To: j, P: new(big.Rat).Mul(p, q("0.99999999999999"))})
		}
	}
	r.kernel, r.values, r.start = testutil.Must(kernel.NewSparse(n+1, entries)), append(r.values, 2), kernel.Point(n+1, 0)
	return r
}

// Float64 rounding error exceeds a tail of 1e-9 in this run, and it has too many states for balls.
func TestBounds_SmallTailOfNonNormalDistribution(t *testing.T) {
	testutil.SkipUnderRace(t)
	r := newAbsorbingRun(14, 600)
	r.requireValidAndTight(t, r.distribution(), "1e-9")
}

// By the end of the burn-in the first state has probability 2^-200, which extrapolation must not leave at 2^-16.
func TestBounds_BurnInLeavesTransientState(t *testing.T) {
	r := integerRun{parseKernel([]string{"1/2", "1/2"}, []string{"0", "1"}), []int{1, 0}, kernel.Point(2, 0), 200, 100, 1}
	r.requireValidAndTight(t, r.distribution(), "1e-15")
	r.burnIn = 1e18
	lo, _, err := r.run().Bounds(t.Context(), q("1e-15"))
	require.NoError(t, err)
	require.Zero(t, lo.Sign())
}

// A tail just under alpha/2 is cut off, and one just over is not.
func TestSolveByConvolution_IsExact(t *testing.T) {
	r := newFlipRun("0.5", 60) // none of 60 tosses is heads with probability 2^-60
	for factor, expected := range map[string]string{"1.000001": "1/60", "0.999999999999999999": "0"} {
		lo, hi, err := r.run().Bounds(t.Context(), new(big.Rat).Mul(q(factor), big.NewRat(1, 1<<59)))
		require.NoError(t, err)
		require.Equal(t, []string{expected, expected}, testutil.Strings(lo, hi.Sub(q("1"), hi)))
	}
}

// Under two of four tosses are heads with probability 5/16, which is too close to alpha/2 for a Fourier series to resolve.
func TestBounds_AlphaNearAtom(t *testing.T) {
	testutil.SkipUnderRace(t)
	lo, _, err := newFlipRun("0.5", 4).run().Bounds(t.Context(), q("0.625001"))
	require.NoError(t, err)
	require.Equal(t, "1/2", lo.RatString())
}

// The values of alpha here are the worst cases: each is just under twice a tail of the exact distribution.
func TestBounds_ValidAtEachAtom(t *testing.T) {
	testutil.SkipUnderRace(t)
	for _, r := range []integerRun{newFlipRun("0.5", 60), newFlipRun("0.02", 30), newLazyCycleRun(4, 100)} {
		var tail float64
		for sum, mass := range r.distribution() {
			if tail += mass; tail > 0 && tail < 0.5 && sum%4 == 0 {
				lo, _, err := r.run().Bounds(t.Context(), new(big.Rat).SetFloat64(2*tail*(1-1e-9)))
				require.NoError(t, err)
				require.LessOrEqual(t, lo.Cmp(big.NewRat(int64(sum), r.n)), 0, "sum %d of %d", sum, r.n)
			}
		}
	}
}

func TestBounds_IllConditionedDistributions(t *testing.T) {
	testutil.SkipUnderRace(t)
	afterBurnIn := newFastMixingRun(100, 400)
	afterBurnIn.burnIn, afterBurnIn.thin = 200, 2
	for name, r := range map[string]integerRun{
		"nearly normal":    newFlipRun("0.3", 2000),
		"slow":             newFlipRun("0.001", 100),
		"antithetic":       newFlipRun("0.999", 1001),
		"nearly absorbing": newFlipRun("1e-14", 1000),
		"rare outlier": {
			parseKernel([]string{"0.5", "0.4999999999999", "1e-13"}, []string{"0.5", "0.5", "0"}, []string{"0.01", "0", "0.99"}),
			[]int{0, 1, 50}, kernel.Point(3, 0), 0, 150, 1,
		},
		"two classes": {
			parseKernel([]string{"0", "0.01", "0.99", "0"}, []string{"0", "1", "0", "0"},
				[]string{"0", "0", "0.5", "0.5"}, []string{"0", "0", "0.5", "0.5"}),
			[]int{0, 9, 0, 1}, kernel.Point(4, 0), 0, 300, 1,
		},
		"a fine lattice": {
			parseKernel([]string{"0.5", "0.3", "0.2"}, []string{"0.1", "0.8", "0.1"}, []string{"0.6", "0", "0.4"}),
			[]int{0, 1414, 3141}, kernel.Point(3, 0), 0, 12, 1,
		},
		"stepping":             newLazyCycleRun(60, 300),
		"extrapolation":        newFastMixingRun(100, 600),
		"burn-in and thinning": afterBurnIn,
	} {
		t.Run(name, func(t *testing.T) {
			distribution := r.distribution()
			for _, alpha := range []string{"0.5", "0.05", "1e-3", "1e-9"} {
				r.requireValidAndTight(t, distribution, alpha)
			}
		})
	}
	r := newFlipRun("0.3", 2000)
	r.requireValidAndTight(t, r.distribution(), "1e-80")
}

// Over 10^12 steps and more, the average of the flip chain is normal to many digits.
func TestBounds_LargeSampleCounts(t *testing.T) {
	for _, n := range []int64{1e12, 1e18} {
		for alpha, z := range map[string]float64{"0.05": 1.959964, "1e-9": 6.109410} {
			r := newFlipRun("0.01", n)
			r.burnIn = 1e18
			lo, hi, err := r.run().Bounds(t.Context(), q(alpha))
			require.NoError(t, err)
			expected := z * math.Sqrt(0.25*99/float64(n))
			for _, half := range []float64{float(lo.Sub(q("1/2"), lo)), float(hi.Sub(hi, q("1/2")))} {
				require.Greater(t, half, expected*0.9999)
				require.Less(t, half, expected*1.3)
			}
		}
	}
}

func TestBoundLogMGF_FloatsMatchBalls(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		k := testutil.Must(kernel.New(testutil.Rows(4).Draw(t, "rows")))
		r := integerRun{
			k, []int{0, 3, 1, 7}[:k.Len()], testutil.Distribution(k.Len()).Draw(t, "start"), rapid.Int64Range(0, 999).Draw(t, "burn-in"),
			rapid.Int64Range(1, 1e6).Draw(t, "n"), rapid.Int64Range(1, 9).Draw(t, "thin")}
		p := newProblem(r)
		if p.values == nil { // f is constant
			return
		}
		tilt := math.Exp2(-float64(rapid.IntRange(0, 24).Draw(t, "tilt")))
		exponents, turns := make([]float64, len(p.values)), make([]float64, len(p.values))
		for j, x := range p.values {
			exponents[j], turns[j] = -tilt*x, tilt*x
		}
		precise := testutil.Must(p.boundLogMGFWithBalls(exponents))
		require.GreaterOrEqual(t, testutil.Must(newChernoff(p).boundLogMGF(0, tilt, 1)), precise-1e-11*(1-precise))

		approximate, accurate := make([]complex128, 2), make([]complex128, 2)
		maxError := testutil.Must(p.evaluateCharacteristic(turns, approximate, 1e-6))
		testutil.Must(p.evaluateCharacteristicFixed(turns, accurate, 1e-15))
		for k := range approximate {
			require.InDelta(t, real(accurate[k]), real(approximate[k]), maxError)
			require.InDelta(t, imag(accurate[k]), imag(approximate[k]), maxError)
		}
	})
}

// Over 10^12 steps the rounding of a probability moves log M by about 1e-5, up or down.
func TestBoundLogMGF_CoversAccumulatedRounding(t *testing.T) {
	for den := 3; den < 20; den++ {
		p := newProblem(newFlipRun(fmt.Sprintf("1/%d", den), 1e12))
		precise := testutil.Must(p.boundLogMGFWithBalls([]float64{0, -0x1p-40}))
		approximate := testutil.Must(newChernoff(p).boundLogMGF(0, 0x1p-40, 1))
		require.GreaterOrEqual(t, approximate, precise)
		require.Less(t, approximate, precise+0.03)
	}
}

func TestExpandSeries_ErrorBound(t *testing.T) {
	for _, r := range []integerRun{newFlipRun("0.1", 7), newFlipRun("0.01", 300)} {
		s, distribution := testutil.Must(newProblem(r).expandSeries(interval{0, 1}, initialTermCount, 0.1)), r.distribution()
		smoothedCDF := func(x float64) (mass float64) {
			for sum, p := range distribution {
				for _, turns := range []float64{-1, 0, 1} {
					mass += p * math.Erfc((float64(sum)/float64(r.n)/s.period-s.origin+turns-x)/s.sigma/math.Sqrt2) / 2
				}
			}
			return mass
		}
		for x := 0.0; x < 1; x += 0.013 {
			require.InDelta(t, smoothedCDF(x)-smoothedCDF(0), s.evaluateCDF(x)-s.evaluateCDF(0), s.maxError)
		}
		require.Less(t, s.maxError, 1e-3)
	}
}

func TestBounds_RejectsRunBeyondPrecision(t *testing.T) {
	_, _, err := newLazyCycleRun(300, 1e18).run().Bounds(t.Context(), q("0.05"))
	require.ErrorIs(t, err, errs.ErrTooLarge)
}

// Sparse steps do not converge on this chain, and it is too large to square.
func TestOptimizeTilts_FailsEarlyOverBudget(t *testing.T) {
	p := newProblem(newLazyCycleRun(3000, 1e9))
	p.budget = 1 << 26
	require.ErrorIs(t, newChernoff(p).optimizeTilts(5), errBudget)
	require.Less(t, p.consumed, p.budget/10)
}

// Products of this size are shared between goroutines.
func TestAdvance_SquaringMatchesSteps(t *testing.T) {
	p := newProblem(newLazyCycleRun(100, 2001))
	weights := make([]complex128, 100)
	for j, x := range p.values {
		weights[j] = complexExponential(1, x/1000)
	}
	w := &propagator[complex128]{problem: p, arithmetic: complexArithmetic{}, entries: toComplex(p.floatKernel.Values)}
	start := scaledMatrix[complex128]{x: toComplex(p.start)}
	expected, done, err := w.advanceBySteps(start, weights, 1, 3*p.N, math.Inf(1))
	require.True(t, done, err)
	w.usesSquaring = true
	for j, x := range testutil.Must(w.advance(start, weights, 1, 3*p.N)).x {
		require.InDelta(t, 0, cmplx.Abs(x-expected.x[j]), 1e-12)
	}
}

func TestBounds_Cancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, _, err := newLazyCycleRun(5000, 1e9).run().Bounds(task.WithReporter(ctx, func(string, int64, int64) { cancel() }), q("0.05"))
	require.ErrorIs(t, err, context.Canceled)
}

func BenchmarkBounds(b *testing.B) {
	for _, r := range []integerRun{
		newFlipRun("0.01", 1e4), newFlipRun("0.01", 1e18), newLazyCycleRun(20, 1e6),
		newLazyCycleRun(200, 1e6), newLazyCycleRun(500, 1e6), newFastMixingRun(5000, 1e9),
	} {
		for _, alpha := range []string{"1e-9", "0.05"} {
			b.Run(fmt.Sprintf("states=%d/N=%g/alpha=%s", r.kernel.Len(), float64(r.n), alpha), func(b *testing.B) {
				for b.Loop() {
					_, _, err := r.run().Bounds(b.Context(), q(alpha))
					require.NoError(b, err)
				}
			})
		}
	}
}
