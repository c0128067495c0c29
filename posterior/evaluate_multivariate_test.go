package posterior

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
)

func requireRoundedValue(t *testing.T, expected exactmc.Real, evaluate func(prec uint) (*big.Float, error)) {
	t.Helper()
	for _, prec := range []uint{1, 53, 300} {
		actual, err := evaluate(prec)
		require.NoError(t, err)
		require.Zero(t, testutil.Must(expected.Float(prec)).Cmp(actual), "prec = %d", prec)
	}
}

func TestEvaluateLogEvidence_SingularNoise(t *testing.T) {
	computeLogDensity := func(mean, variance, x string) exactmc.Real {
		return testutil.Must(testutil.Must(parseNormal(mean, variance).Density(q(x))).Log())
	}
	// The exact observation is u[0] = 3. Given that, u[1] is N(3/2, 5/2).
	prior := newMultivariateNormal(vec("0 0"), mat("2 1; 1 3"))
	mixed := testutil.Must(prior.Update(Sensor{Forward: mat("1 0; 0 1"), NoiseVar: vec("0 1/2")}, vec("3 1")))
	requireRoundedValue(t, computeLogDensity("0", "2", "3").Add(computeLogDensity("3/2", "3", "1")), mixed.EvaluateLogEvidence)
	require.ErrorIs(t, extractError(mixed.EvaluateNormalizer(53)), exactmc.ErrUndefined)

	// y = (u + z, u + 2z), so the integral over u is the density of z = y[1] - y[0].
	flat := testutil.Must(Linear{Flat: true, Forward: mat("1; 1"), NoiseCov: mat("1 2; 2 4")}.Condition(vec("1 3")))
	requireRoundedValue(t, computeLogDensity("0", "1", "2"), flat.EvaluateLogEvidence)

	repeated := testutil.Must(mixed.Update(Sensor{Forward: mat("1 0"), NoiseVar: vec("0")}, vec("3")))
	require.ErrorIs(t, extractError(repeated.EvaluateLogEvidence(53)), exactmc.ErrUndefined)
}

func TestEvaluateLogEvidence_DeferredAndSingularSteps(t *testing.T) {
	deferred := runKalmanFilter(130)[129]
	require.True(t, deferred.distribution().IsDeferred())
	requireRoundedValue(t, testutil.Must(deferred.ComputeExact()).Normalizer(), deferred.EvaluateNormalizer)

	// The evidence factorizes into the predictive density of each further observation.
	p, expected := deferred, deferred.LogEvidence()
	for _, s := range []Sensor{{Forward: mat("1 0"), NoiseVar: vec("0")}, {Forward: mat("1 1"), NoiseVar: vec("1/3")}} {
		predictive := testutil.Must(testutil.Must(p.Predict(s)).Marginal(0))
		expected = expected.Add(testutil.Must(testutil.Must(predictive.Density(q("4"))).Log()))
		p = testutil.Must(p.Update(s, vec("4")))
		requireRoundedValue(t, expected, p.EvaluateLogEvidence)
		require.ErrorIs(t, extractError(p.EvaluateNormalizer(53)), exactmc.ErrUndefined)
	}
	require.True(t, p.distribution().IsDeferred())
}
