package gaussian_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/gaussian"
	"github.com/exactmc/exactmc/posterior"
)

func TestStationary_IsFixedPoint(t *testing.T) {
	for name, transition := range testTransitions {
		path, _ := newTestChain(transition)
		c := gaussian.NewChain(path.kernel)
		stationary := must(c.Stationary())
		next := must(c.Distribution(stationary, 5))
		require.NoError(t, exactmc.EqualVec(stationary.Mean(), next.Mean()), name)
		require.NoError(t, exactmc.EqualMat(stationary.Cov(), next.Cov()), name)
	}
}

func TestStationary_DecidesStabilityAtUnitCircle(t *testing.T) {
	for coefficients, isStable := range map[string]bool{
		"1/2 -1": false, "1/2 -0.99999999999999999999999999999999": true, "1/2 -1.00000000000000000000000000000001": false,
		"1/2 1/2": false, "2 -1": false, "5/2 -1": false, "-1": false, "0 0 0": true,
	} {
		_, err := gaussian.NewChain(must(gaussian.NewAutoregressive(parseVector(coefficients), new(big.Rat), exactmc.Q("1")))).Stationary()
		if isStable {
			require.NoError(t, err, coefficients)
		} else {
			require.ErrorIs(t, err, exactmc.ErrUndefined, coefficients)
		}
	}
}

func TestNewKernel_SamplersHaveKnownStationaryDistributions(t *testing.T) {
	target := must(posterior.NewMultivariateNormal(parseVector("1 -2"), parseMatrix("2 1; 1 2")))
	gibbs, crankNicolson := must(gaussian.NewGibbs(target)), must(gaussian.NewCrankNicolson(target, exactmc.Q("1/3")))
	// At h = 1, HMC turns the eigenvalues c = 3 and 1 of the covariance into c/(1 - 1/(4c)), as Langevin does at h = 1/2.
	const inflated = "76/33 32/33; 32/33 76/33"
	for kernel, cov := range map[*gaussian.Kernel]string{
		gibbs: "2 1; 1 2", must(must(gibbs.Then(crankNicolson)).Power(3)): "2 1; 1 2",
		must(gaussian.NewLangevin(target, exactmc.Q("1/2"))): inflated, must(gaussian.NewHamiltonian(target, exactmc.Q("1"), 4)): inflated,
	} {
		stationary := must(gaussian.NewChain(kernel).Stationary())
		require.NoError(t, exactmc.EqualVec(target.Mean(), stationary.Mean()))
		require.NoError(t, exactmc.EqualMat(parseMatrix(cov), stationary.Cov()))
	}
	require.NoError(t, exactmc.EqualMat(parseMatrix("0 1/2; 0 1/4"), gibbs.Transition()))
}

func TestNewKernel_RejectsInvalidInput(t *testing.T) {
	target := must(posterior.NewMultivariateNormal(parseVector("0 0"), parseMatrix("2 1; 1 2")))
	singular := must(posterior.NewMultivariateNormal(parseVector("0 0"), parseMatrix("1 1; 1 1")))
	assertInvalid := func(_ *gaussian.Kernel, err error) { t.Helper(); assert.ErrorIs(t, err, exactmc.ErrInvalid) }
	assertInvalid(gaussian.NewKernel(nil, nil, nil))
	assertInvalid(gaussian.NewKernel(parseMatrix("1"), nil, parseMatrix("-1")))
	assertInvalid(gaussian.NewLangevin(nil, exactmc.Q("1")))
	assertInvalid(gaussian.NewLangevin(target, nil))
	assertInvalid(gaussian.NewLangevin(singular, exactmc.Q("1")))
	assertInvalid(gaussian.NewGibbs(singular))
	assertInvalid(gaussian.NewGibbs(target, []int{0, 0}))
	assertInvalid(gaussian.NewGibbs(target, []int{2}))
	assertInvalid(gaussian.NewCrankNicolson(target, exactmc.Q("3/2")))
	assertInvalid(gaussian.NewHamiltonian(target, exactmc.Q("1"), 0))
	assertInvalid(must(gaussian.NewGibbs(target)).Then(nil))
	_, err := must(gaussian.NewGibbs(target)).Power(1e18)
	assert.ErrorIs(t, err, exactmc.ErrTooLarge)
}

// The state of a Crank-Nicolson chain is N(r m, 1 + r^2 (v - 1)) after t steps from N(m, v), with r = rho^t.
func TestKL_PastExactLimitMatchesScalarFormula(t *testing.T) {
	newNormal := func(mean, variance string) *posterior.Posterior {
		return must(posterior.NewMultivariateNormal(parseVector(mean), parseMatrix(variance)))
	}
	c, start := gaussian.NewChain(must(gaussian.NewCrankNicolson(newNormal("0", "1"), exactmc.Q("0.999999")))), newNormal("2", "3")
	r := math.Exp(1e6 * math.Log1p(-1e-6))
	squaredMean, variance := 4*r*r, 1+2*r*r
	affinity := math.Sqrt(2*math.Sqrt(variance)/(1+variance)) * math.Exp(-squaredMean/4/(1+variance))
	assert.InEpsilon(t, (squaredMean+variance-1-math.Log(variance))/2, must(must(c.KL(start, 1e6)).Float64()), 1e-12)
	assert.InEpsilon(t, math.Sqrt(1-affinity), must(must(c.Hellinger(start, 1e6)).Float64()), 1e-12)
	// For small r, KL is 2 r^2 and the Hellinger distance is r/sqrt(2).
	logR := 1e12 * math.Log1p(-1e-6)
	assert.InEpsilon(t, 2*logR+math.Ln2, must(must(must(c.KL(start, 1e12)).Log()).Float64()), 1e-12)
	assert.InEpsilon(t, logR-math.Ln2/2, must(must(must(c.Hellinger(start, 1e12)).Log()).Float64()), 1e-12)
}
