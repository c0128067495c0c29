package chaintest_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/chain/gaussian"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/posterior"
)

// An autoregressiveSampler runs Y_t = 0.8 Y_(t-1) - 0.2 Y_(t-2) + sigma z from (5, 0), and retains 10 states.
type autoregressiveSampler struct {
	firstStep, thin int
	sigma           float64
}

func (s autoregressiveSampler) drawRun(r *rand.Rand) (states [][]float64) {
	for t, x := 0, []float64{5, 0}; len(states) < 10; t++ {
		if t >= s.firstStep && (t-s.firstStep)%s.thin == 0 {
			states = append(states, x)
		}
		x = []float64{0.8*x[0] - 0.2*x[1] + s.sigma*r.NormFloat64(), x[0]}
	}
	return states
}

func (s autoregressiveSampler) newAverager(f func(float64) float64) func(*rand.Rand) float64 {
	return func(r *rand.Rand) (average float64) {
		for _, x := range s.drawRun(r) {
			average += f(x[0]) / 10
		}
		return average
	}
}

func newAutoregressiveRun(firstStep, thin int64) (*gaussian.Kernel, gaussian.Run) {
	k := testutil.Must(gaussian.NewAutoregressive(exactmc.Vec("0.8 -0.2"), new(big.Rat), exactmc.Q("1")))
	start := testutil.Must(posterior.NewMultivariateNormal(exactmc.Vec("5 0"), testutil.Zeros(2, 2)))
	return k, gaussian.Run{Start: start, BurnIn: firstStep, N: 10, Thin: thin, SampleAtBurnIn: true}
}

func ExampleCheckGaussianRuns() {
	k, _ := gaussian.NewAutoregressive(exactmc.Vec("0.8 -0.2"), new(big.Rat), exactmc.Q("1"))
	start, _ := posterior.NewMultivariateNormal(exactmc.Vec("5 0"), [][]*big.Rat{exactmc.Vec("0 0"), exactmc.Vec("0 0")})
	run := gaussian.Run{Start: start, BurnIn: 1, N: 10, Thin: 2} // steps 3, 5, 7, ...
	sampler := autoregressiveSampler{firstStep: 3, thin: 2, sigma: 1}
	fmt.Println(chaintest.CheckGaussianRuns(k, run, sampler.drawRun, chaintest.Draws(1e5)))

	square := gaussian.NewProjection(exactmc.Vec("1 0"), posterior.Polynomial(exactmc.Vec("0 0 1")...))
	fmt.Println(chaintest.CheckGaussianAverages(k, square, run, sampler.newAverager(func(x float64) float64 { return x * x })))
	// Output:
	// <nil>
	// <nil>
}

func TestCheckGaussianRuns_Verdicts(t *testing.T) {
	testutil.SkipUnderRace(t)
	for _, c := range []struct {
		firstStep, thin int64
		sampler         autoregressiveSampler
		expected        string
	}{
		{0, 1, autoregressiveSampler{0, 1, 1}, ""},
		{1, 3, autoregressiveSampler{1, 3, 1}, ""},
		{40, 2, autoregressiveSampler{40, 2, 1}, ""},
		{0, 1, autoregressiveSampler{1, 1, 1}, "retained state 0"},
		{3, 2, autoregressiveSampler{4, 2, 1}, "burn-in is wrong"},
		{3, 2, autoregressiveSampler{3, 3, 1}, "thinning is wrong"},
		{0, 1, autoregressiveSampler{0, 1, 1.1}, "kernel or the thinning"},
		{0, 1, autoregressiveSampler{0, 1, 0}, "kernel or the thinning"},
		{0, 1, autoregressiveSampler{0, 1, math.NaN()}, "NaN"},
	} {
		k, run := newAutoregressiveRun(c.firstStep, c.thin)
		var summary chaintest.Summary
		err := chaintest.CheckGaussianRuns(k, run, c.sampler.drawRun, chaintest.Draws(1e5), chaintest.Summarize(&summary))
		if c.expected == "" {
			require.NoError(t, err, "%+v", c)
			require.Less(t, summary.MaxError, 0.5)
			continue
		}
		require.ErrorIs(t, err, chaintest.ErrFault, "%+v", c)
		require.ErrorContains(t, err, c.expected)
	}
	k, run := newAutoregressiveRun(0, 1)
	sample := autoregressiveSampler{0, 1, 1}.drawRun
	require.ErrorIs(t, chaintest.CheckGaussianRuns(k, run, sample, chaintest.Draws(100)), exactmc.ErrUndecided)
	require.ErrorIs(t, chaintest.CheckGaussianRuns(nil, run, sample), exactmc.ErrInvalid)
	require.ErrorIs(t, chaintest.CheckGaussianRuns(k, gaussian.Run{N: 1}, sample), exactmc.ErrInvalid)
	require.ErrorIs(t, chaintest.CheckGaussianRuns(k, gaussian.Run{Start: run.Start}, sample), exactmc.ErrInvalid)
}

func TestCheckGaussianAverages_Verdicts(t *testing.T) {
	testutil.SkipUnderRace(t)
	k, run := newAutoregressiveRun(2, 1)
	for _, c := range []struct {
		functional posterior.Functional
		evaluate   func(float64) float64
	}{
		{posterior.Polynomial(exactmc.Vec("0 1")...), func(x float64) float64 { return x }},
		{posterior.Polynomial(exactmc.Vec("0 0 1")...), func(x float64) float64 { return x * x }},
		{posterior.AtMost(new(big.Rat)), func(x float64) float64 { return (1 - math.Copysign(1, x)) / 2 }},
	} {
		f := gaussian.NewProjection(exactmc.Vec("1 0"), c.functional)
		var summary chaintest.Summary
		check := func(sample func(*rand.Rand) float64) error {
			return chaintest.CheckGaussianAverages(k, f, run, sample, chaintest.Draws(5e4), chaintest.Summarize(&summary))
		}
		require.NoError(t, check(autoregressiveSampler{2, 1, 1}.newAverager(c.evaluate)))
		average := testutil.Must(gaussian.NewChain(k).Average(f, run))
		mean, variance := testutil.Must(testutil.Must(average.Mean()).Float64()), testutil.Must(testutil.Must(average.Variance()).Float64())
		require.Less(t, summary.MaxError, 0.25*math.Sqrt(variance))
		require.ErrorIs(t, check(autoregressiveSampler{0, 1, 1}.newAverager(c.evaluate)), chaintest.ErrFault)
		require.ErrorIs(t, check(func(r *rand.Rand) float64 { return mean + 1.3*math.Sqrt(variance)*r.NormFloat64() }), chaintest.ErrFault)
		for _, z := range []float64{0, 0.1, 0.3, 1, -50} {
			constant := func(*rand.Rand) float64 { return mean + z*math.Sqrt(variance) }
			require.ErrorIs(t, check(constant), chaintest.ErrFault)
			require.Error(t, chaintest.CheckGaussianAverages(k, f, run, constant, chaintest.Draws(2000)))
		}
	}
}
