package gaussian_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/gaussian"
	"github.com/exactmc/exactmc/posterior"
)

func parseNormal(mean, cov string) *posterior.Posterior {
	return must(posterior.NewMultivariateNormal(parseVector(mean), parseMatrix(cov)))
}

func parseChain(transition, offset, noiseCov string) *gaussian.Chain {
	return gaussian.NewChain(must(gaussian.NewKernel(parseMatrix(transition), parseVector(offset), parseMatrix(noiseCov))))
}

func assertAgrees(t *testing.T, expected, actual exactmc.Real) {
	t.Helper()
	expectedLo, expectedHi, err := expected.Enclose(100)
	require.NoError(t, err)
	lo, hi, err := actual.Enclose(100)
	require.NoError(t, err)
	assert.True(t, lo.Cmp(expectedHi) <= 0 && expectedLo.Cmp(hi) <= 0, "actual %.35g; expected %.35g", lo, expectedLo)
}

// The bit length of slowRate makes even the first steps too large for closed forms.
func TestKL_EnclosureMatchesExactDistribution(t *testing.T) {
	const slowRate = "0.99900000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001"
	point, wide := parseNormal("3 -1 2", "0 0 0; 0 0 0; 0 0 0"), parseNormal("3 -1 2", "1e6 1 0; 1 2 0; 0 0 5")
	for name, c := range map[string]*gaussian.Chain{
		"definite noise":      parseChain(slowRate+" 5 0; 0 1/2 -2/3; 0 3/5 1/3", "1 0 2", "2 1 0; 1 2 0; 0 0 1e-9"),
		"singular noise":      parseChain("1/2 0 0; 1 "+slowRate+" 0; 0 1 -1/2", "1 0 2", "1 0 0; 0 0 0; 0 0 0"),
		"singular covariance": parseChain("0 0 0; 1 "+slowRate+" 1; 0 -1/4 1/2", "1 0 2", "0 0 0; 0 0 0; 0 0 1"),
		"different supports":  parseChain("1/2 0 0; 1 "+slowRate+" 1; 0 -1/4 1/2", "1 0 2", "0 0 0; 0 0 0; 0 0 1"),
	} {
		for i, start := range []*posterior.Posterior{point, wide} {
			t.Run(fmt.Sprint(name, i), func(t *testing.T) {
				const steps = 16
				current, stationary := must(c.Distribution(start, steps)), must(c.Stationary())
				assertAgrees(t, must(current.Hellinger(stationary)), must(c.Hellinger(start, steps)))
				actual, err := c.KL(start, steps)
				if name == "different supports" {
					require.ErrorIs(t, err, exactmc.ErrInfinite)
					return
				}
				require.Equal(t, "KL", actual.String())
				assertAgrees(t, must(current.KL(stationary)), actual)
			})
		}
	}
}

func TestKL_FarFromStationarityAtLargeTime(t *testing.T) {
	c := gaussian.NewChain(must(gaussian.NewCrankNicolson(parseNormal("0", "1"), exactmc.Q("0.999999999999"))))
	squaredRate := math.Exp(2e9 * math.Log1p(-1e-12))
	expected := (3*squaredRate - math.Log(-math.Expm1(2e9*math.Log1p(-1e-12)))) / 2
	assert.InEpsilon(t, expected, must(must(c.KL(parseNormal("2", "0"), 1e9)).Float64()), 1e-12)
}

func TestKL_ZeroAndUnderflowAtLargeTime(t *testing.T) {
	start := parseNormal("1 2", "0 0; 0 0")
	nilpotent, fast := parseChain("1/3 -1/3; 1/3 -1/3", "1 0", "1 0; 0 1"), parseChain("1/100 1; 0 1/100", "1 0", "1 0; 0 1")
	assert.Equal(t, "0", must(nilpotent.KL(start, 1e18)).String())
	assert.Equal(t, "0", must(fast.Hellinger(must(fast.Stationary()), 1e18)).String())
	assert.Zero(t, must(must(fast.KL(start, 1e18)).Float64()))
	assert.Zero(t, must(must(fast.Hellinger(start, 1e18)).Float64()))
}
