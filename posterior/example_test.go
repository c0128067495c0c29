package posterior_test

import (
	"fmt"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/posterior"
)

// Fit a line through three noisy points, and ask how likely its slope is to be positive.
func ExampleLinear_Condition() {
	line := posterior.Linear{
		PriorMean: exactmc.Vec("0 0"), PriorCov: exactmc.Mat("4 0; 0 1"), // intercept and slope
		Forward: exactmc.Mat("1 0; 1 1; 1 2"), NoiseVar: exactmc.Vec("1/4 1/4 1/4"),
	}
	p, _ := line.Condition(exactmc.Vec("1 1.2 2.1"))
	slope, _ := p.Marginal(1)
	positive, _ := slope.Expect(posterior.Above(exactmc.Q("0")))
	fmt.Println("mean", p.Mean(), "covariance", p.Cov())
	fmt.Printf("P(slope > 0) = %.6f\n", positive)
	fmt.Printf("log evidence = %.6f\n", p.LogEvidence())
	// Output:
	// mean [136/151 388/755] covariance [[28/151 -16/151] [-16/151 49/453]]
	// P(slope > 0) = 0.940922
	// log evidence = -4.139426
}

// A flat prior gives least squares.
func ExampleLinear_flat() {
	line := posterior.Linear{Flat: true, Forward: exactmc.Mat("1 0; 1 1; 1 2"), NoiseVar: exactmc.Vec("1 1 1")}
	p, _ := line.Condition(exactmc.Vec("1 1.2 2.1"))
	fmt.Println(p.Mean())
	// Output:
	// [53/60 11/20]
}

// Two parameters are equal with probability 1. Observe one of them three times, and predict each observation first.
func ExamplePosterior_Update() {
	p, _ := posterior.Linear{PriorMean: exactmc.Vec("0 0"), PriorCov: exactmc.Mat("1 1; 1 1")}.Condition(nil)
	first := posterior.Sensor{Forward: exactmc.Mat("1 0"), NoiseVar: exactmc.Vec("1")}
	for _, y := range []string{"3", "1", "2"} {
		predicted, _ := p.Predict(first)
		observation, _ := predicted.Marginal(0)
		p, _ = p.Update(first, exactmc.Vec(y))
		fmt.Printf("expected %v, read %s, and the mean is now %v\n", observation, y, p.Mean())
	}
	// Output:
	// expected N(0, 2), read 3, and the mean is now [3/2 3/2]
	// expected N(3/2, 3/2), read 1, and the mean is now [4/3 4/3]
	// expected N(4/3, 4/3), read 2, and the mean is now [3/2 3/2]
}

// The distribution of a difference accounts for the correlation.
func ExamplePosterior_Project() {
	p, _ := posterior.Linear{PriorMean: exactmc.Vec("3 1"), PriorCov: exactmc.Mat("1 0.9; 0.9 1")}.Condition(nil)
	projected, _ := p.Project(exactmc.Mat("1 -1"))
	difference, _ := projected.Marginal(0)
	fmt.Println(difference)
	// Output:
	// N(2, 1/5)
}

// How much does a solver's offset change the posterior?
func ExamplePosterior_KL() {
	model := posterior.Linear{
		PriorMean: exactmc.Vec("0 0"), PriorCov: exactmc.Mat("1 0; 0 1"), Forward: exactmc.Mat("1 1"), NoiseVar: exactmc.Vec("1"),
	}
	reference, _ := model.Condition(exactmc.Vec("1"))
	model.Offset = exactmc.Vec("1/2")
	solved, _ := model.Condition(exactmc.Vec("1"))
	kl, _ := reference.KL(solved)
	hellinger, _ := reference.Hellinger(solved)
	fmt.Printf("KL = %v, Hellinger = %v\n", kl, hellinger)
	// Output:
	// KL = 1/12, Hellinger = sqrt(1 - exp(-1/48))
}

func ExampleScalar() {
	thermometer := posterior.Scalar{Forward: exactmc.Q("1"), NoiseVar: exactmc.Q("1/4")}
	distribution, normalizer, _ := thermometer.Condition(exactmc.Vec("0.5 1")...)
	fmt.Println(distribution, normalizer)
	// Output:
	// N(2/3, 1/9) exp(-1/2)/3
}

// In float64 the first of these is 0, because both ends round to 1, and the second underflows.
func ExampleNormal_Mass() {
	near, _ := posterior.Normal{}.Mass(exactmc.Q("9"), exactmc.Q("10"))
	far, _ := posterior.Normal{}.Mass(exactmc.Q("100"), exactmc.Q("100.000001"))
	fmt.Printf("%.12g\n%.12g\n", near, far)
	// Output:
	// 1.12851220742e-19
	// 1.34424625435e-2178
}

// The half-normal distribution.
func ExampleNormal_Truncate() {
	half, _ := posterior.Normal{}.Truncate(posterior.AtLeast(exactmc.Q("0")))
	mean, _ := half.Mean()
	variance, _ := half.Variance()
	fmt.Printf("%v: mean %v, variance %v\n", half, mean, variance)
	// Output:
	// N(0, 1) on [0, inf]: mean sqrt(2)/sqrt(pi), variance 1 - 2/pi
}

func ExampleTV() {
	standard := posterior.Normal{}
	wide, _ := posterior.NewNormal(exactmc.Q("0"), exactmc.Q("4"))
	fmt.Printf("TV %.10f, Hellinger %.10f, KL %v\n",
		posterior.TV(standard, wide), posterior.Hellinger(standard, wide), posterior.KL(standard, wide))
	// Output:
	// TV 0.3226745688, Hellinger 0.3249196962, KL log(4)/2 - 3/8
}

// The expected payout of a contract with three tiers.
func ExampleSteps() {
	payout := posterior.Steps(exactmc.Vec("0 2"), exactmc.Vec("0 10 50"))
	mean, _ := posterior.Normal{}.Expect(payout)
	supNorm, _ := payout.SupNorm()
	fmt.Printf("%.4f of at most %s\n", mean, supNorm.RatString())
	// Output:
	// 5.9100 of at most 50
}

// Cell masses inflate the variance by h^2/12, as Sheppard found. Densities at the nodes hardly change it.
func ExampleGrid_Discretize() {
	for _, rule := range []posterior.Rule{posterior.CellMass, posterior.NodeDensity} {
		grid := posterior.Grid{Lo: exactmc.Q("-8"), Hi: exactmc.Q("8"), Cells: 32, Rule: rule, Bits: 53}
		distribution, _ := grid.Discretize(posterior.Normal{})
		variance, _ := distribution.Expect(posterior.Polynomial(exactmc.Vec("0 0 1")...))
		fmt.Printf("%.10f\n", variance)
	}
	// Output:
	// 1.0208333333
	// 1.0000000000
}

// The predictive variance is the prior variance plus the noise variance. The predictive density at y is the evidence.
func ExampleLinear_Predictive() {
	model := posterior.Linear{
		PriorMean: exactmc.Vec("0"), PriorCov: exactmc.Mat("3"), Forward: exactmc.Mat("1"), NoiseVar: exactmc.Vec("1"),
	}
	observationCount, _ := model.Predictive()
	distribution, _ := observationCount.Marginal(0)
	density, _ := distribution.Density(exactmc.Q("2"))
	p, _ := model.Condition(exactmc.Vec("2"))
	fmt.Printf("%v has density %.6f, and the evidence is %.6f\n", distribution, density, p.Evidence())
	fmt.Println("normalizer", p.Normalizer())
	// Output:
	// N(0, 4) has density 0.120985, and the evidence is 0.120985
	// normalizer exp(-1/2)/2
}

// How far is a loaded die from a fair one?
func ExampleNewDiscrete() {
	faces := exactmc.Vec("1 2 3 4 5 6")
	fair, _ := posterior.NewDiscrete(faces, exactmc.Vec("1 1 1 1 1 1"))
	loaded, _ := posterior.NewDiscrete(faces, exactmc.Vec("1 1 1 1 1 3"))
	high, _ := loaded.Expect(posterior.AtLeast(exactmc.Q("5")))
	tv, _ := loaded.TV(fair)
	fmt.Println("P(5 or 6) =", high, "and TV =", tv)
	// Output: P(5 or 6) = 1/2 and TV = 5/24
}
