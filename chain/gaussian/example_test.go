package gaussian_test

import (
	"fmt"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/gaussian"
	"github.com/exactmc/exactmc/posterior"
)

// The AR(1) process with the coefficient 49/50 needs 99 steps for each independent sample.
func Example() {
	k := must(gaussian.NewAutoregressive(parseVector("49/50"), exactmc.Q("0"), exactmc.Q("1")))
	c, x := gaussian.NewChain(k), gaussian.NewProjection(parseVector("1"), posterior.Polynomial(parseVector("0 1")...))
	fmt.Println(must(c.Autocorrelations(x)))
	fmt.Println(must(c.TauFormula(x)).Text, "=", must(c.Tau(x)))
	fmt.Println(must(c.ESS(x, 10_000)))
	// Output:
	// (49/50)^k
	// (1 + 49/50)/(1 - 49/50) = 99
	// 10000/99
}

// Unadjusted Langevin inflates the variance of its target by 1/(1 - h/2).
func ExampleNewLangevin() {
	target := must(posterior.NewMultivariateNormal(parseVector("0"), parseMatrix("1")))
	k := must(gaussian.NewLangevin(target, exactmc.Q("1/10")))
	fmt.Println(must(gaussian.NewChain(k).Stationary()).Cov())
	// Output: [[20/19]]
}

// Gibbs sampling is slow on a correlated target.
func ExampleNewGibbs() {
	target := must(posterior.NewMultivariateNormal(parseVector("0 0"), parseMatrix("1 9/10; 9/10 1")))
	sweep := must(gaussian.NewGibbs(target, []int{0}, []int{1}))
	fmt.Println(must(gaussian.NewChain(sweep).Tau(gaussian.NewQuadraticForm(parseMatrix("1 0; 0 0")))))
	// Output: 16561/3439
}

// Five steps of Crank-Nicolson from a fixed state leave a measurable distance to the target.
func ExampleChain_KL() {
	target := must(posterior.NewMultivariateNormal(parseVector("0"), parseMatrix("1")))
	start := must(posterior.NewMultivariateNormal(parseVector("1"), parseMatrix("0")))
	c := gaussian.NewChain(must(gaussian.NewCrankNicolson(target, exactmc.Q("1/2"))))
	fmt.Println(must(c.Distribution(start, 5)).Mean())
	fmt.Printf("%.6f\n", must(c.KL(start, 5)))
	// Output:
	// [1/32]
	// 0.000489
}

// A run from x = 1 is biased by the mean of (49/50)^j over its samples.
func ExampleChain_Average() {
	k := must(gaussian.NewAutoregressive(parseVector("49/50"), exactmc.Q("0"), exactmc.Q("1")))
	start := must(posterior.NewMultivariateNormal(parseVector("1"), parseMatrix("0")))
	x := gaussian.NewProjection(parseVector("1"), posterior.Polynomial(parseVector("0 1")...))
	average := must(gaussian.NewChain(k).Average(x, gaussian.Run{Start: start, N: 1000}))
	fmt.Println(must(average.Bias()))
	fmt.Println(must(average.LeastBurnIn(exactmc.Q("1e-6"))), must(average.LeastN(exactmc.Q("1e-6"))))
	// Output:
	// 49/1000*(1 - (49/50)^1000)
	// 535 2499999928
}
