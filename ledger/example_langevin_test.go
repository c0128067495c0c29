package ledger_test

import (
	"fmt"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/gaussian"
	"github.com/exactmc/exactmc/ledger"
	"github.com/exactmc/exactmc/posterior"
)

// newLangevinLedger estimates the second moment of a regression's slope from 1,000 steps of unadjusted Langevin that start at 0.
func newLangevinLedger(stepSize *big.Rat) *ledger.Ledger {
	vec, mat := exactmc.Vec, exactmc.Mat
	regression := must(posterior.Linear{
		PriorMean: vec("0 0"), PriorCov: mat("1 0; 0 1"), Forward: mat("1 -1; 1 0; 1 1; 1 2"), NoiseVar: vec("1 1 1 1"),
	}.Condition(vec("0.9 1.1 0.8 1.4")))
	exact := ledger.Multivariate(regression)
	return must(ledger.New(ledger.Computation{
		F: posterior.Polynomial(vec("0 0 1")...), Projection: vec("0 1"), Target: exact, Model: exact, Solver: exact, Discretized: exact,
		GaussianKernel: must(gaussian.NewLangevin(regression, stepSize)),
		GaussianRun:    gaussian.Run{Start: must(posterior.NewMultivariateNormal(vec("0 0"), mat("0 0; 0 0"))), N: 1000},
	}))
}

// A small step mixes slowly, and a large one biases the invariant distribution. The RMSE weighs the two.
func Example_langevinStepSize() {
	var bestStepSize *big.Rat
	var minRMSE exactmc.Real
	for thousandths := range int64(100) {
		stepSize := big.NewRat(thousandths+1, 1000)
		if rmse := must(newLangevinLedger(stepSize).RMSE()); bestStepSize == nil || must(rmse.Cmp(minRMSE)) < 0 {
			bestStepSize, minRMSE = stepSize, rmse
		}
	}
	l := newLangevinLedger(bestStepSize)
	stepSizeBias, _ := l.Term(ledger.Kernel)
	burnInBias, _ := l.Term(ledger.BurnIn)
	fmt.Printf("step size %s: RMSE %.4f\n", bestStepSize.FloatString(3), minRMSE)
	fmt.Printf("kernel term %.4f, burn-in term %.4f, ESS %.1f\n", stepSizeBias, burnInBias, must(l.EncloseESS()))
	// Output:
	// step size 0.028: RMSE 0.0287
	// kernel term 0.0155, burn-in term -0.0001, ESS 139.5
}

// Gibbs sampling preserves its target, so the kernel term is exactly 0.
func ExampleMultivariate() {
	vec, mat := exactmc.Vec, exactmc.Mat
	target := must(posterior.NewMultivariateNormal(vec("0 0"), mat("1 0.9; 0.9 1")))
	exact := ledger.Multivariate(target)
	fmt.Println(must(ledger.New(ledger.Computation{
		F: posterior.Polynomial(vec("0 1")...), Projection: vec("0 1"), Target: exact, Model: exact, Solver: exact, Discretized: exact,
		GaussianKernel: must(gaussian.NewGibbs(target)),
		GaussianRun:    gaussian.Run{Start: must(posterior.NewMultivariateNormal(vec("5 5"), mat("0 0; 0 0"))), N: 1000},
		Observed:       exactmc.Q("0.08"),
	})))
	// Output:
	// f(x) = x, where x = u[1]
	//
	// stage           law               value      term
	// target          N(0, 1)           0
	// model           N(0, 1)           0          0
	// solver          N(0, 1)           0          0
	// discretization  N(0, 1)           0          0
	// kernel          stationary law    0          0
	// burn-in         expected average  0.0213158  +0.0213158
	// Monte Carlo     observed average  0.08       +0.0586842
	//
	// figure            decimal     closed form
	// burn-in value     0.0213158   81/3800*(1 - (81/100)^1000)
	// burn-in term      +0.0213158  81/3800*(1 - (81/100)^1000)
	// Monte Carlo term  +0.0586842  223/3800 + 81/3800*(81/100)^1000
	// total error       +0.08
	// budget            0.08
	// RMSE              0.0995873
	// tau               9.52632     181/19
	// ESS               104.972     19000/181
	//
	// The Monte Carlo term dominates.
	// The run has N = 1000, burn-in 0 and thinning 1, on a Gaussian chain of dimension 2.
	// The kernel has one invariant law.
}
