package posterior

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
)

func TestNormalizer_MatchesQuadrature(t *testing.T) {
	likelihood := func(u float64) float64 { return math.Exp(-(1-2*u)*(1-2*u)/6 - (3-u)*(3-u)/10) }
	prior := newFloatDensity(parseNormal("1/2", "2"))
	proper := Linear{PriorMean: vec("1/2"), PriorCov: mat("2"), Forward: mat("2; 1"), NoiseVar: vec("3 5")}
	flat := Linear{Flat: true, Forward: proper.Forward, NoiseVar: proper.NoiseVar}
	for m, integrand := range map[*Linear]func(float64) float64{
		&proper: func(u float64) float64 { return prior(u) * likelihood(u) },
		&flat:   likelihood,
	} {
		p, expected := testutil.Must(m.Condition(vec("1 3"))), integrateSimpson(-far, far, integrand)
		require.InEpsilon(t, expected, roundReal(p.Normalizer()), 1e-12)
		require.InEpsilon(t, expected/(2*math.Pi*math.Sqrt(15)), roundReal(p.Evidence()), 1e-12)
		require.Equal(t, formatDigits(testutil.Must(p.Evidence().Log())), formatDigits(p.LogEvidence()))
	}
}

func TestEvidence_EqualsPredictiveDensity(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		m, y := drawModel(t, rapid.IntRange(1, 3).Draw(t, "n"), false)
		m.Forward, m.Offset, m.NoiseCov, y = m.Forward[:1], m.Offset[:1], rows{m.NoiseCov[0][:1]}, y[:1]
		predictive := testutil.Must(testutil.Must(m.Predictive()).Marginal(0))
		requireEqual(t, testutil.Must(predictive.Density(y[0])), testutil.Must(m.Condition(y)).Evidence())
	})
}

// With a square Forward, the density of the observations integrates over u to 1 / |det Forward|, whatever the noise.
func TestEvidence_FlatPriorIsJacobian(t *testing.T) {
	for _, noise := range []string{"4 0; 0 1", "5 1; 1 1"} {
		p := testutil.Must(Linear{Flat: true, Forward: mat("1 2; 4 2"), NoiseCov: mat(noise)}.Condition(vec("1 7")))
		requireEqual(t, exactmc.FromRat(q("1/6")), p.Evidence())
		requireEqual(t, log(q("1/6")), p.LogEvidence())
		requireEqual(t, exactmc.Pi().Mul(exactmc.FromRat(q("2/3"))), p.Normalizer())
	}
}

func TestLogEvidence_ExtremeObservation(t *testing.T) {
	p := testutil.Must(Linear{PriorMean: vec("0"), PriorCov: mat("1"), Forward: mat("1"), NoiseVar: vec("1")}.Condition(vec("1e30")))
	require.Equal(t, -0.25e60, roundReal(p.LogEvidence()))
	require.Zero(t, roundReal(p.Evidence()))
}

func TestScalarCondition_TwoObservations(t *testing.T) {
	model := Scalar{Prior: parseNormal("1", "1/2"), Forward: q("2"), Offset: q("1"), NoiseVar: q("4")}
	distribution, normalizer, err := model.Condition(vec("3 7")...)
	require.NoError(t, err)
	require.Equal(t, "N(3/2, 1/4)", distribution.String())
	requireEqual(t, sqrt(q("1/2")).Mul(exactmc.FromRat(q("-3/2")).Exp()), normalizer)
}

func newMultivariateNormal(mean []*big.Rat, cov rows) *Posterior {
	return testutil.Must(Linear{PriorMean: mean, PriorCov: cov}.Condition(nil))
}

func TestMarginal(t *testing.T) {
	p := newMultivariateNormal(vec("1 2"), mat("0 0; 0 3"))
	require.Equal(t, "N(2, 3)", testutil.Must(p.Marginal(1)).String())
	require.ErrorIs(t, extractError(p.Marginal(0)), exactmc.ErrUndefined)
	require.ErrorIs(t, extractError(p.Marginal(2)), exactmc.ErrInvalid)
	require.ErrorIs(t, extractError(p.Marginal(-1)), exactmc.ErrInvalid)
}

// Independent coordinates add their divergences and multiply their affinities, and a one-to-one map changes neither,
// even a map into more dimensions.
func TestKL_IndependentCoordinates(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 3).Draw(t, "n")
		embed := drawMatrix(t, n+rapid.IntRange(0, 2).Draw(t, "extra"), n)
		if inverse, _ := testutil.Inverse(testutil.Mul(testutil.Transpose(embed), embed)); inverse == nil {
			return
		}
		means, covs := testutil.Zeros(2, n), [2]rows{testutil.Zeros(n, n), testutil.Zeros(n, n)}
		kl, affinity := 0.0, 1.0
		for i := range n {
			distributions := []Normal{drawNormal(t), drawNormal(t)}
			for k, distribution := range distributions {
				means[k][i], covs[k][i][i] = distribution.Mean(), distribution.Variance()
			}
			kl += roundReal(KL(distributions[0], distributions[1]))
			affinity *= 1 - math.Pow(roundReal(Hellinger(distributions[0], distributions[1])), 2)
		}
		a := testutil.Must(newMultivariateNormal(means[0], covs[0]).Project(embed))
		b := testutil.Must(newMultivariateNormal(means[1], covs[1]).Project(embed))
		require.InDelta(t, kl, roundReal(testutil.Must(a.KL(b))), 1e-12)
		require.InDelta(t, math.Sqrt(1-affinity), roundReal(testutil.Must(a.Hellinger(b))), 1e-12)
	})
}

func TestKL_DifferentSupports(t *testing.T) {
	line, point := newMultivariateNormal(vec("0 0"), mat("1 1; 1 1")), newMultivariateNormal(vec("0 0"), mat("0 0; 0 0"))
	for _, other := range []*Posterior{
		newMultivariateNormal(vec("0 1"), mat("1 1; 1 1")), newMultivariateNormal(vec("0 0"), mat("1 2; 2 4")),
		newMultivariateNormal(vec("0 0"), mat("1 0; 0 1")), point,
	} {
		require.ErrorIs(t, extractError(line.KL(other)), exactmc.ErrInfinite)
		require.ErrorIs(t, extractError(other.KL(line)), exactmc.ErrInfinite)
		requireEqual(t, exactmc.FromRat(q("1")), testutil.Must(line.Hellinger(other)))
	}
	requireEqual(t, exactmc.Real{}, testutil.Must(point.KL(point)))
	requireEqual(t, exactmc.Real{}, testutil.Must(point.Hellinger(point)))
	require.ErrorIs(t, extractError(line.KL(newMultivariateNormal(vec("0"), mat("1")))), exactmc.ErrInvalid)
	require.ErrorIs(t, extractError(line.KL(nil)), exactmc.ErrInvalid)
}
