package posterior

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
)

// Singular noise is the limit of NoiseCov + epsilon I, which takes the code path of definite noise.
func TestCondition_SingularNoiseIsLimit(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 3).Draw(t, "n")
		m, _ := drawModel(t, n, false)
		k := len(m.Forward)
		root := drawMatrix(t, k, max(1, k-1))
		if rapid.Bool().Draw(t, "independent") {
			root = testutil.Identity(k)
			root[rapid.IntRange(0, k-1).Draw(t, "exact")] = testutil.Zeros(1, k)[0]
		}
		m.NoiseCov = testutil.Mul(root, testutil.Transpose(root))
		u := addVectors(m.PriorMean, testutil.MulVec(m.PriorCov, drawMatrix(t, 1, n)[0]))
		y := addVectors(addVectors(testutil.MulVec(m.Forward, u), m.Offset), testutil.MulVec(m.NoiseCov, drawMatrix(t, 1, k)[0]))
		cov := m.PriorCov
		if rapid.Bool().Draw(t, "flat") {
			m.Flat, m.PriorMean, m.PriorCov, cov = true, nil, nil, testutil.Identity(n)
		}
		inverse, _ := testutil.Inverse(testutil.AddScaled(applyCongruence(m.Forward, cov), q("1"), m.NoiseCov))
		actual, err := m.Condition(y)
		m.NoiseCov = testutil.AddScaled(m.NoiseCov, q("1e-60"), testutil.Identity(k))
		expected, expectedErr := m.Condition(y)
		if expectedErr != nil {
			require.ErrorIs(t, err, exactmc.ErrUndefined)
			return
		}
		require.NoError(t, err)
		listMoments := func(p *Posterior) []float64 {
			f := testutil.Must(p.Float64())
			return slices.Concat(append(f.Cov(), f.Mean())...)
		}
		require.InDeltaSlice(t, listMoments(expected), listMoments(actual), 1e-9)
		if inverse == nil {
			require.ErrorIs(t, extractError(actual.LogEvidence().Float64()), exactmc.ErrUndefined)
			require.ErrorIs(t, extractError(actual.Evidence().Float64()), exactmc.ErrUndefined)
		} else {
			require.InDelta(t, roundReal(expected.LogEvidence()), roundReal(actual.LogEvidence()), 1e-9)
		}
	})
}

func TestUpdate_ExactObservations(t *testing.T) {
	exact := Sensor{Forward: mat("1 0"), NoiseVar: vec("0")}
	p := testutil.Must(newMultivariateNormal(vec("0 0"), mat("2 1; 1 3")).Update(exact, vec("3")))
	requireEqual(t, testutil.Must(parseNormal("0", "2").Density(q("3"))), p.Evidence())
	require.ErrorIs(t, extractError(p.Normalizer().Float64()), exactmc.ErrUndefined)
	requireEqual(t, exactmc.Real{}, testutil.Must(p.KL(newMultivariateNormal(vec("3 3/2"), mat("0 0; 0 5/2")))))

	_, err := p.Update(exact, vec("4"))
	require.ErrorIs(t, err, exactmc.ErrUndefined)
	require.ErrorContains(t, err, "y[0] = 4, but the prior and the other observations imply 3")
	_, err = Linear{Flat: true, Forward: mat("1; 1; 2"), NoiseVar: vec("1 0 0")}.Condition(vec("0 1 3"))
	require.ErrorContains(t, err, "y[2] = 3, but the prior and the other observations imply 2")
}
