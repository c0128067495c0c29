package posterior_test

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/posterior"
)

func ExampleBivariatePhi() {
	h, rho := exactmc.FromRat(exactmc.Q("-3")), exactmc.FromRat(exactmc.Q("0.9"))
	joint, _ := posterior.BivariatePhi(h, h, rho)
	conditional, _ := joint.Quo(posterior.Phi(h))
	fmt.Printf("P(Y <= -3 | X <= -3) = %.3f\n", conditional)
	// Output: P(Y <= -3 | X <= -3) = 0.452
}

func computeBivariate(t *testing.T, h, k, rho exactmc.Real) exactmc.Real {
	x, err := posterior.BivariatePhi(h, k, rho)
	require.NoError(t, err)
	return x
}

func parseBivariateArgument(text string) exactmc.Real { return exactmc.FromRat(exactmc.Q(text)) }

func TestBivariatePhi_ClosedForms(t *testing.T) {
	for _, c := range [][4]string{
		{"0", "0", "1/2", "1/3"}, {"0", "0", "-1/2", "1/6"}, {"0", "0", "0", "1/4"}, {"2", "0", "1", "1/2"}, {"1", "-1", "-1", "0"},
	} {
		actual := computeBivariate(t, parseBivariateArgument(c[0]), parseBivariateArgument(c[1]), parseBivariateArgument(c[2]))
		assert.Equal(t, c[3], actual.String())
	}
	_, err := posterior.BivariatePhi(exactmc.Real{}, exactmc.Real{}, parseBivariateArgument("1.01"))
	assert.ErrorIs(t, err, exactmc.ErrInvalid)
}

// For independent X and Z, and Y = rho X + s Z, the line Y = rho h + s z passes through the corner of X <= h, Z <= z.
func TestBivariatePhi_QuadrantIdentity(t *testing.T) {
	arguments := []string{"0", "1e-30", "-1/3", "2", "-9", "-3000"}
	for _, correlation := range []string{"1e-20", "3/5", "0.99999999999999999999999"} {
		rho := parseBivariateArgument(correlation)
		s, err := parseBivariateArgument("1").Sub(rho.Mul(rho)).Sqrt()
		require.NoError(t, err)
		for _, first := range arguments {
			for _, second := range arguments {
				h, z := parseBivariateArgument(first), parseBivariateArgument(second)
				y := rho.Mul(h).Add(s.Mul(z))
				// The event X <= h, Y <= y is the quadrant and the wedge Z > z, Y <= y.
				actual, wedge := computeBivariate(t, h, y, rho), computeBivariate(t, exactmc.Real{}.Sub(z), y, exactmc.Real{}.Sub(s))
				expected, err := posterior.Phi(h).Mul(posterior.Phi(z)).Add(wedge).Float(100)
				require.NoError(t, err)
				rounded, err := actual.Float(100)
				require.NoError(t, err, "%s %s %s", first, second, correlation)
				assert.Zero(t, expected.Cmp(rounded), "%s %s %s", first, second, correlation)
			}
		}
	}
}

func ExampleEvaluatePhi() {
	tail, _ := posterior.EvaluatePhi(big.NewFloat(-40).SetPrec(100))
	fmt.Printf("%.10g\n", tail)
	// Output: 3.655893541e-350
}

func TestEvaluatePhi_AgreesAcrossBranches(t *testing.T) {
	for _, x := range []float64{0, 1e-300, -1e-20, 1.4, -10.8, -10.9, 11, 16, -38.6, -54.6, -30000, 1e300} {
		for _, prec := range []uint{1, 53, 1100} {
			actual, err := posterior.EvaluatePhi(big.NewFloat(x).SetPrec(prec))
			require.NoError(t, err, "x = %v at %d bits", x, prec)
			assert.Equal(t, prec, actual.Prec())
		}
	}
	for _, x := range []*big.Float{nil, new(big.Float), new(big.Float).SetInf(true)} {
		_, err := posterior.EvaluatePhi(x)
		assert.ErrorIs(t, err, exactmc.ErrInvalid)
	}
}

func ExamplePosterior_EvaluateLogEvidence() {
	model := posterior.Linear{PriorMean: exactmc.Vec("0"), PriorCov: exactmc.Mat("1"), Forward: exactmc.Mat("1"), NoiseVar: exactmc.Vec("3")}
	p, _ := model.Condition(exactmc.Vec("2"))
	normalizer, _ := p.EvaluateNormalizer(200)
	logEvidence, _ := p.EvaluateLogEvidence(200)
	marginal, _ := posterior.NewNormal(exactmc.Q("0"), exactmc.Q("4"))
	density, _ := marginal.EvaluateDensity(big.NewFloat(2))
	fmt.Printf("normalizer %.6f, log evidence %.6f, density of y %.6f\n", normalizer, logEvidence, density)
	// Output: normalizer 0.525271, log evidence -2.112086, density of y 0.120985
}
