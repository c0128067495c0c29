package exactmc_test

import (
	"fmt"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/ledger"
	"github.com/exactmc/exactmc/posterior"
)

// An invariant kernel is biased over a short run. This one flips between -1 and +1 with probability 1/1000,
// so its long-run mean is 0, but 100 steps from +1 hardly show it.
func Example_shortRun() {
	k, _ := kernel.Flip(exactmc.Q("1/1000"))
	average, _ := chain.New(k).Average(exactmc.Vec("-1 1"), chain.Run{Start: kernel.Point(2, 1), N: 100})
	mean, _ := average.Mean()
	fmt.Printf("%v = %.10f\n", mean, mean)
	// Output: 499/100*(1 - (499/500)^100) = 0.9053516446
}

// An invariant kernel can have a low effective sample size, even from a stationary start.
func Example_lowESS() {
	k, _ := kernel.Flip(exactmc.Q("1/100"))
	c, f := chain.New(k), exactmc.Vec("-1 1")
	tau, _ := c.Tau(f)
	ess, _ := c.ESS(f, 10_000)
	fmt.Println("tau =", tau.RatString(), "and ESS =", ess)
	// Output: tau = 99 and ESS = 10000/99
}

// A biased solver shifts the posterior, and no sampler can correct that. The prior is N(0, 1), the observation is 0,
// and the solver gives u + 2 instead of u.
func Example_biasedSolver() {
	one, zero := exactmc.Q("1"), exactmc.Q("0")
	exact, z, _ := posterior.Scalar{Forward: one, NoiseVar: one}.Condition(zero)
	solved, zSolved, _ := posterior.Scalar{Forward: one, Offset: exactmc.Q("2"), NoiseVar: one}.Condition(zero)
	fmt.Println(exact, "with normalizer", z)
	fmt.Println(solved, "with normalizer", zSolved)

	l, _ := ledger.New(ledger.Computation{F: posterior.AtMost(zero), Target: exact, Model: exact, Solver: solved, Discretized: solved})
	term, _ := l.Term(ledger.Solver)
	bound, _ := l.TVBound(ledger.Solver)
	fmt.Printf("P(u <= 0) is off by %v = %.6f, and 2 TV = %.6f\n", term, term, bound)

	// The evaluators compute the same numbers with bigfloat, and check each rounding against the proved bounds.
	model := posterior.Linear{PriorMean: exactmc.Vec("0"), PriorCov: exactmc.Mat("1"), Forward: exactmc.Mat("1"),
		Offset: exactmc.Vec("2"), NoiseVar: exactmc.Vec("1")}
	p, _ := model.Condition(exactmc.Vec("0"))
	normalizer, _ := p.EvaluateNormalizer(128)
	phi, _ := posterior.EvaluatePhi(new(big.Float).SetPrec(128).Sqrt(big.NewFloat(2)))
	fmt.Printf("by bigfloat: normalizer %.10f, Phi(sqrt(2)) = %.10f\n", normalizer, phi)
	// Output:
	// N(0, 1/2) with normalizer sqrt(2)/2
	// N(-1, 1/2) with normalizer sqrt(2)*exp(-1)/2
	// P(u <= 0) is off by Phi(sqrt(2)) - 1/2 = 0.421350, and 2 TV = 1.041000
	// by bigfloat: normalizer 0.2601300475, Phi(sqrt(2)) = 0.9213503965
}
