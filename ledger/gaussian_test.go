package ledger_test

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/gaussian"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/ledger"
	"github.com/exactmc/exactmc/posterior"
)

func newNormalVector(mean, cov string) *posterior.Posterior {
	return must(posterior.NewMultivariateNormal(vec(mean), exactmc.Mat(cov)))
}

// newScalarLangevin is Langevin on N(0, 1) with step size 1/2, from 2: X' = X/2 + N(0, 1), which has stationary variance 4/3.
func newScalarLangevin(f posterior.Functional) ledger.Computation {
	normal := posterior.Normal{}
	return ledger.Computation{
		F: f, Target: normal, Model: normal, Solver: normal, Discretized: normal,
		GaussianKernel: must(gaussian.NewLangevin(newNormalVector("0", "1"), q("1/2"))),
		GaussianRun:    gaussian.Run{Start: newNormalVector("2", "0"), N: 1},
	}
}

func TestNew_LangevinClosedForms(t *testing.T) {
	square, form := newScalarLangevin(posterior.Polynomial(vec("0 0 1")...)), newScalarLangevin(posterior.Functional{})
	normal := ledger.Multivariate(newNormalVector("0", "1"))
	form.QuadraticForm, form.Target, form.Model, form.Solver, form.Discretized = exactmc.Mat("1"), normal, normal, normal, normal
	for _, c := range []ledger.Computation{square, form} {
		// X_1 is N(1, 1), whose square has mean 2 and variance 6. The square has autocorrelations 4^-k.
		l := must(ledger.New(c))
		requireRat(t, q("1/3"), requireKnown(l.Term(ledger.Kernel)))
		requireRat(t, q("2/3"), requireKnown(l.Term(ledger.BurnIn)))
		requireRat(t, q("7"), must(must(l.RMSE()).Pow(2)))
		require.Equal(t, testutil.Strings(vec("5/3 3/5")...), testutil.Strings(must(l.Tau()), must(l.ESS())))

		c.GaussianRun.Thin, c.GaussianRun.SampleAtBurnIn = 2, true
		l = must(ledger.New(c))
		requireRat(t, q("3"), must(l.RMSE()))
		requireRat(t, q("17/15"), must(l.EncloseTau()))
	}
}

func TestWrite_GaussianIndicator(t *testing.T) {
	l := must(ledger.New(newScalarLangevin(posterior.AtMost(q("1")))))
	phi := func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
	term := requireKnown(l.Term(ledger.Kernel))
	require.InDelta(t, phi(math.Sqrt(0.75))-phi(1), must(term.Float64()), 1e-15)
	require.Positive(t, must(requireKnown(l.TVBound(ledger.Kernel)).Cmp(term.Abs())))
	require.InDelta(t, 0.5, must(requireKnown(l.Value(ledger.BurnIn)).Float64()), 1e-15)
	require.InDelta(t, math.Hypot(0.5, phi(1)-0.5), must(must(l.RMSE()).Float64()), 1e-15)
	require.ErrorContains(t, extractError(l.Tau()), "EncloseTau")
	_, _, err := l.Invariant()
	require.ErrorIs(t, err, exactmc.ErrUndefined)

	for format := ledger.Text; format <= ledger.SVG; format++ {
		var rendering strings.Builder
		require.NoError(t, l.Write(&rendering, format))
		for _, x := range []exactmc.Real{term, must(l.RMSE()), must(l.EncloseTau()), must(l.EncloseESS())} {
			require.Contains(t, rendering.String(), must(x.Abs().Text('g', 17))[:5], format)
		}
	}
	require.Contains(t, l.String(), "on a Gaussian chain of dimension 1.")
	var report struct {
		Run struct {
			Dimension int
			Tau       struct{ Decimal string }
		}
	}
	require.NoError(t, json.Unmarshal(must(json.Marshal(l)), &report))
	require.Equal(t, 1, report.Run.Dimension)
	require.Equal(t, must(must(l.EncloseTau()).Text('g', 17)), report.Run.Tau.Decimal)
}

func TestNew_GaussianExactZerosInHighDimension(t *testing.T) {
	const dimension = 12
	cov, ones := testutil.Zeros(dimension, dimension), slices.Repeat(vec("1"), dimension)
	for i := range cov {
		for j := range cov {
			cov[i][j] = big.NewRat(1, 1<<max(i-j, j-i))
		}
	}
	target := must(posterior.NewMultivariateNormal(ones, cov))
	exact := ledger.Multivariate(target)
	c := ledger.Computation{
		QuadraticForm: cov, Target: exact, Model: exact, Solver: exact, Discretized: exact,
		GaussianKernel: must(gaussian.NewGibbs(target)), GaussianRun: gaussian.Run{Start: target, N: 1e12},
	}
	requireZeroTerms := func() {
		l := must(ledger.New(c))
		for s := ledger.Model; s <= ledger.BurnIn; s++ {
			require.Equal(t, "0", requireKnown(l.Term(s)).String(), s)
		}
		require.NotContains(t, l.String(), "undecided")
	}
	requireZeroTerms()

	// Langevin preserves the mean, and inflates the covariance.
	c.GaussianKernel = must(gaussian.NewLangevin(target, q("1/10")))
	require.Positive(t, must(requireKnown(must(ledger.New(c)).Term(ledger.Kernel)).Sign()))
	c.QuadraticForm, c.F, c.Projection = nil, posterior.Polynomial(vec("0 1")...), ones
	requireZeroTerms()

	c.F, c.GaussianRun.N = posterior.Above(q("15")), 1
	stationary := must(must(must(gaussian.NewChain(c.GaussianKernel).Stationary()).Project([][]*big.Rat{ones})).Marginal(0))
	actual := requireKnown(must(ledger.New(c)).Value(ledger.Kernel))
	require.Equal(t, must(must(stationary.Expect(c.F)).Float64()), must(actual.Float64()))
}

func TestMultivariate_NoKernel(t *testing.T) {
	c := ledger.Computation{
		Target: ledger.Multivariate(newNormalVector("1 2", "2 1; 1 3")), Model: ledger.Multivariate(newNormalVector("1 3", "1 1; 1 1")),
	}
	c.QuadraticForm = exactmc.Mat("1 -2; 0 1")
	square := must(ledger.New(c))
	c.QuadraticForm, c.F, c.Projection = nil, posterior.Polynomial(vec("0 0 1")...), vec("1 -1")
	for _, l := range []*ledger.Ledger{square, must(ledger.New(c))} {
		requireRat(t, q("4"), requireKnown(l.Value(ledger.Target)))
		requireRat(t, q("4"), requireKnown(l.Value(ledger.Model)))
	}
}

// The simulation is float64 code that is independent of the library. It confirms the RMSE at the step size of
// Example_langevinStepSize, and that half and twice that step size are worse.
func TestRMSE_MatchesLangevinSimulation(t *testing.T) {
	// The posterior has precision I + X'X = [5 2; 2 7], and X'y = (4.2, 2.7).
	const runCount, stepCount, slopeMean = 2000, 1000, (5*2.7 - 2*4.2) / 31
	const truth = slopeMean*slopeMean + 5.0/31
	r := rand.New(rand.NewPCG(1, 2))
	var simulated []float64
	for _, stepSize := range vec("0.014 0.028 0.056") {
		h, _ := stepSize.Float64()
		noiseScale := math.Sqrt(2 * h)
		var meanSquare, meanFourth float64
		for range runCount {
			var intercept, slope, sum float64
			for range stepCount {
				intercept, slope = intercept+h*(4.2-5*intercept-2*slope)+noiseScale*r.NormFloat64(),
					slope+h*(2.7-2*intercept-7*slope)+noiseScale*r.NormFloat64()
				sum += slope * slope
			}
			deviation := sum/stepCount - truth
			square := deviation * deviation
			meanSquare, meanFourth = meanSquare+square/runCount, meanFourth+square*square/runCount
		}
		standardError := math.Sqrt((meanFourth - meanSquare*meanSquare) / runCount)
		require.Less(t, standardError, meanSquare/20)
		require.InDelta(t, math.Pow(must(must(newLangevinLedger(stepSize).RMSE()).Float64()), 2), meanSquare, 4*standardError)
		simulated = append(simulated, meanSquare)
	}
	require.Equal(t, slices.Min(simulated), simulated[1])
}

func TestNew_InvalidGaussianComputation(t *testing.T) {
	for message, mutate := range map[string]func(*ledger.Computation){
		"a GaussianRun requires a GaussianKernel": func(c *ledger.Computation) { c.GaussianKernel = nil },
		"GaussianKernel has dimension 0":          func(c *ledger.Computation) { c.GaussianKernel = new(gaussian.Kernel) },
		"Kernel, Points and Table must be nil":    func(c *ledger.Computation) { c.Points = vec("1") },
		"Invariant and Expected must be nil":      func(c *ledger.Computation) { c.Expected = value("0") },
		"a Run requires a Kernel":                 func(c *ledger.Computation) { c.Run.N = 1 },
		"the functional is not set":               func(c *ledger.Computation) { c.F = posterior.Functional{} },
		"Projection has 2 entries":                func(c *ledger.Computation) { c.Projection = vec("1 1") },
		"entry 0 of Projection is nil":            func(c *ledger.Computation) { c.Projection = []*big.Rat{nil} },
		"F and Projection must be unset":          func(c *ledger.Computation) { c.QuadraticForm = exactmc.Mat("1") },
		"Run.Start has dimension 0":               func(c *ledger.Computation) { c.GaussianRun.Start = nil },
		"Run.N = 0":                               func(c *ledger.Computation) { c.GaussianRun.N = 0 },
		"distribution is nil or the zero value":   func(c *ledger.Computation) { c.Model = ledger.Multivariate(nil) },
		"has dimension 2, which requires": func(c *ledger.Computation) {
			c.Model = ledger.Multivariate(newNormalVector("0 0", "1 0; 0 1"))
		},
		"QuadraticForm[0] has 2 entries": func(c *ledger.Computation) {
			c.F, c.QuadraticForm = posterior.Functional{}, exactmc.Mat("1 2")
		},
		"a QuadraticForm has no mean": func(c *ledger.Computation) {
			c.F, c.QuadraticForm = posterior.Functional{}, exactmc.Mat("1")
		},
	} {
		c := newScalarLangevin(posterior.Polynomial(vec("0 1")...))
		mutate(&c)
		_, err := ledger.New(c)
		require.ErrorIs(t, err, exactmc.ErrInvalid, message)
		require.ErrorContains(t, err, message)
	}
	unstable := newScalarLangevin(posterior.Polynomial(vec("0 1")...))
	unstable.GaussianKernel = must(gaussian.NewLangevin(newNormalVector("0", "1"), q("2")))
	require.ErrorIs(t, extractError(ledger.New(unstable)), exactmc.ErrUndefined)
}
