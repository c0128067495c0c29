package chaintest_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/chain/gaussian"
	"github.com/exactmc/exactmc/posterior"
)

// A Gibbs sampler that conditions on the stale state has the right marginals and the wrong correlation.
func ExampleCheckInvariance() {
	draw := func(r *rand.Rand) []float64 {
		x := r.NormFloat64()
		return []float64{x, 0.6*x + 0.8*r.NormFloat64()}
	}
	step := func(x []float64, r *rand.Rand) []float64 {
		return []float64{0.6*x[1] + 0.8*r.NormFloat64(), 0.6*x[0] + 0.8*r.NormFloat64()}
	}
	err := chaintest.CheckInvariance(draw, step, slices.Clone, chaintest.FeatureNames("mu", "nu"))
	fmt.Println(errors.Is(err, chaintest.ErrFault))
	// Output: true
}

// One block of a Gibbs sampler leaves the other coordinates where they are.
func ExampleCheckPosterior() {
	q := exactmc.Q
	target, err := posterior.NewMultivariateNormal([]*big.Rat{q("0"), q("0")}, [][]*big.Rat{{q("1"), q("0.6")}, {q("0.6"), q("1")}})
	if err != nil {
		log.Fatal(err)
	}
	updateFirst := func(x []float64, r *rand.Rand) []float64 {
		x[0] = 0.6*x[1] + 0.8*r.NormFloat64()
		return x
	}
	var summary chaintest.Summary
	err = chaintest.CheckPosterior(target, updateFirst, chaintest.PartialUpdate(), chaintest.Summarize(&summary))
	fmt.Println(err)
	fmt.Println(summary.Steps, summary.MaxError < 0.01)
	// Output:
	// <nil>
	// 600000 true
}

// A random walk on the logarithm needs a Jacobian.
func ExampleCheckDistribution() {
	target, err := posterior.NewGamma(exactmc.Q("2"), exactmc.Q("1"))
	if err != nil {
		log.Fatal(err)
	}
	for _, jacobianPower := range []float64{1, 0} {
		err := chaintest.CheckDistribution(target, func(x float64, r *rand.Rand) float64 {
			if y := x * math.Exp(r.NormFloat64()); math.Log(r.Float64()) < x-y+(1+jacobianPower)*math.Log(y/x) {
				return y
			}
			return x
		}, chaintest.Draws(50_000))
		fmt.Printf("Jacobian to the power %v: passes = %v\n", jacobianPower, err == nil)
	}
	// Output:
	// Jacobian to the power 1: passes = true
	// Jacobian to the power 0: passes = false
}

// A normal mean with two observations, and a Metropolis step that needs only the unnormalized density.
func ExampleCheckJointDistribution() {
	drawPrior := func(r *rand.Rand) []float64 { return []float64{r.NormFloat64()} }
	simulate := func(mean []float64, r *rand.Rand) []float64 {
		return []float64{mean[0] + r.NormFloat64(), mean[0] + r.NormFloat64()}
	}
	step := func(mean, data []float64, r *rand.Rand) []float64 {
		logDensity := func(m float64) float64 { return -(m*m + (data[0]-m)*(data[0]-m) + (data[1]-m)*(data[1]-m)) / 2 }
		if proposal := mean[0] + r.NormFloat64(); math.Log(r.Float64()) < logDensity(proposal)-logDensity(mean[0]) {
			mean[0] = proposal
		}
		return mean
	}
	fmt.Println(chaintest.CheckJointDistribution(drawPrior, simulate, step, chaintest.Draws(50_000)))
	// Output: <nil>
}

// Unadjusted Langevin is biased by design: it does not preserve its target, but it has a known kernel.
func ExampleCheckTransitions() {
	q := exactmc.Q
	target, err := posterior.NewMultivariateNormal([]*big.Rat{q("0")}, [][]*big.Rat{{q("1")}})
	if err != nil {
		log.Fatal(err)
	}
	k, err := gaussian.NewLangevin(target, q("1/2"))
	if err != nil {
		log.Fatal(err)
	}
	step := func(x []float64, r *rand.Rand) []float64 { return []float64{x[0] - x[0]/2 + r.NormFloat64()} }
	fmt.Println("preserves the target:", chaintest.CheckPosterior(target, step) == nil)
	fmt.Println("follows the kernel:", chaintest.CheckTransitions(k, step, chaintest.Draws(50_000)) == nil)
	// Output:
	// preserves the target: false
	// follows the kernel: true
}

func ExampleWriteStartPoints() {
	draw := func(r *rand.Rand) []float64 { return []float64{r.Float64(), float64(r.IntN(3))} }
	if err := chaintest.WriteStartPoints(os.Stdout, draw, 2, chaintest.FeatureNames("p", "count")); err != nil {
		log.Fatal(err)
	}
	// Output:
	// p,count
	// 0.3043590774243061,0
	// 0.2647882374650935,2
}

// Another program would write the end points. Here they equal the start points, as if it had rejected every proposal.
func ExampleCheckEndPoints() {
	directory, err := os.MkdirTemp("", "points")
	if err != nil {
		log.Fatal(err)
	}
	path := filepath.Join(directory, "start.csv")
	file, err := os.Create(path)
	if err != nil {
		log.Fatal(err)
	}
	draw := func(r *rand.Rand) []float64 { return []float64{r.NormFloat64()} }
	if err := errors.Join(chaintest.WriteStartPoints(file, draw, 1000), file.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(chaintest.CheckEndPoints(path, path))
	if err := os.RemoveAll(directory); err != nil {
		log.Fatal(err)
	}
	// Output: undecided: the sampler never changed any feature, as when it rejects every proposal
}
