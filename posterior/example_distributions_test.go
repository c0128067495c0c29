package posterior_test

import (
	"fmt"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/posterior"
)

func ExampleContinuous() {
	d, _ := posterior.NewStudentT(exactmc.Q("10"), exactmc.Q("0"), exactmc.Q("1"))
	lo, hi, _ := d.EqualTailedInterval(exactmc.Q("0.95"))
	fourth, _ := d.Moment(4)
	fmt.Printf("95%% of %v is in [%.6f, %.6f], and E X^4 = %v\n", d, lo, hi, fourth)
	// Output: 95% of t(10, 0, 1) is in [-2.228139, 2.228139], and E X^4 = 25/4
}

func ExampleBoundTV() {
	slower, _ := posterior.NewGamma(exactmc.Q("1"), exactmc.Q("1"))
	faster, _ := posterior.NewGamma(exactmc.Q("1"), exactmc.Q("2"))
	bound, _ := posterior.BoundTV(slower, faster)
	fmt.Printf("%.6f\n", bound)
	// Output: 0.250000
}

func ExampleBeta_ConditionOnBinomial() {
	uniform, _ := posterior.NewBeta(exactmc.Q("1"), exactmc.Q("1"))
	d, evidence, _ := uniform.ConditionOnBinomial(1, 3)
	below, _ := d.CDF(exactmc.Q("1/2"))
	fmt.Printf("%v, evidence %v, P(p <= 1/2) = %v\n", d, evidence, below)
	// Output: Beta(2, 3), evidence 1/4, P(p <= 1/2) = 11/16
}

func ExampleGamma_ConditionOnPoisson() {
	prior, _ := posterior.NewGamma(exactmc.Q("1"), exactmc.Q("1"))
	d, evidence, _ := prior.ConditionOnPoisson([]int64{2, 1}, nil)
	fmt.Println(d, evidence)
	// Output: Gamma(4, 3) 1/27
}

func ExampleDirichlet_ConditionOnMultinomial() {
	one := exactmc.Q("1")
	prior, _ := posterior.NewDirichlet([]*big.Rat{one, one, one})
	d, evidence, _ := prior.ConditionOnMultinomial([]int64{3, 1, 0})
	fmt.Println(d.Mean(), evidence)
	// Output: [4/7 2/7 1/7] 1/15
}

func ExampleRegression() {
	zero, one := exactmc.Q("0"), exactmc.Q("1")
	prior, _ := posterior.NewInverseGamma(one, one)
	model := posterior.Regression{VariancePrior: prior, Linear: posterior.Linear{
		PriorMean: []*big.Rat{zero}, PriorCov: [][]*big.Rat{{one}}, Forward: [][]*big.Rat{{one}, {one}}, NoiseVar: []*big.Rat{one, one},
	}}
	p, _ := model.Condition([]*big.Rat{one, exactmc.Q("2")})
	coefficient, _ := p.Marginal(0)
	fmt.Println(coefficient, p.Variance())
	// Output: t(4, 1, 1/3) InverseGamma(2, 2)
}
