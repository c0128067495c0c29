package posterior_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/posterior"
)

func ExampleNewMultivariateNormal() {
	p, _ := posterior.NewMultivariateNormal(exactmc.Vec("0 0"), exactmc.Mat("2 1; 1 3"))
	p, _ = p.Update(posterior.Sensor{Forward: exactmc.Mat("1 0"), NoiseVar: exactmc.Vec("0")}, exactmc.Vec("3")) // exact
	fmt.Println(p)
	fmt.Println(p.DrawSample(rand.New(rand.NewPCG(1, 2)))[0])
	// Output:
	// N([3 3/2], [0 0; 0 5/2])
	// 3
}

// A constant-velocity model has process noise of rank 1. The state is (position, velocity), followed by a constant copy of
// its initial value. The first half is then the Kalman filter, and the second half the fixed-point smoother.
func ExamplePosterior_Predict_kalmanSmoother() {
	motion := posterior.Sensor{
		Forward:  exactmc.Mat("1 1 0 0; 0 1 0 0; 0 0 1 0; 0 0 0 1"),
		NoiseCov: exactmc.Mat("1/4 1/2 0 0; 1/2 1 0 0; 0 0 0 0; 0 0 0 0"),
	}
	position := posterior.Sensor{Forward: exactmc.Mat("1 0 0 0"), NoiseVar: exactmc.Vec("1/2")}
	p, _ := posterior.NewMultivariateNormal(exactmc.Vec("0 1"), exactmc.Mat("1 0; 0 1"))
	p, _ = p.Project(exactmc.Mat("1 0; 0 1; 1 0; 0 1"))
	for _, y := range exactmc.Vec("1 3 4") {
		p, _ = p.Predict(motion)
		p, _ = p.Update(position, []*big.Rat{y})
	}
	filtered, _ := p.Project(exactmc.Mat("1 0 0 0; 0 1 0 0"))
	smoothed, _ := p.Project(exactmc.Mat("0 0 1 0; 0 0 0 1"))
	fmt.Println("filtered, time 3:", filtered)
	fmt.Println("smoothed, time 0:", smoothed)
	fmt.Printf("log evidence: %.6f\n", p.LogEvidence())
	// Output:
	// filtered, time 3: N([5612/1371 1865/1371], [1117/2742 431/1371; 431/1371 1085/1371])
	// smoothed, time 0: N([-80/1371 1639/1371], [743/1371 -364/1371; -364/1371 671/1371])
	// log evidence: -4.509299
}

func ExamplePosterior_Float64() {
	p, _ := posterior.ShortestDecimal.NewMultivariateNormal([]float64{1, 0}, posterior.FloatRows{{0.2, 0.1}, {0.1, 0.1}})
	target, _ := p.Float64()
	precision, _ := target.Precision()
	logDensity, _ := target.LogDensity([]float64{0, 0})
	gradient, _ := target.Gradient([]float64{0, 0})
	fmt.Printf("%v %.4f %.4f\n", precision, logDensity, gradient)
	// Output: [[10 -10] [-10 20]] -4.5353 [10.0000 -10.0000]
}

// A Gaussian process on 100 points has rationals of thousands of digits, which none of these calls computes.
func ExamplePosterior_EncloseMean() {
	const pointCount = 100
	var cov, forward posterior.FloatRows
	var noise, y []float64
	for i := range pointCount {
		cov, forward = append(cov, make([]float64, pointCount)), append(forward, make([]float64, pointCount))
		for j := range pointCount {
			cov[i][j] = math.Exp(-math.Abs(float64(i-j)) / 7)
		}
		forward[i][i], noise, y = 1, append(noise, 0.1), append(y, math.Sin(float64(i)/10))
	}
	model, _ := posterior.ExactBinary.NewLinear(posterior.FloatLinear{
		PriorMean: make([]float64, pointCount), PriorCov: cov, Forward: forward, NoiseVar: noise,
	})
	observations, _ := posterior.ExactBinary.ConvertVector(y)
	p, _ := model.Condition(observations)
	mean, _ := p.EncloseMean(50)
	variance, _ := p.EncloseCov(50, 50)
	fmt.Printf("%.6f %.6f %.6f\n", mean, variance, p.LogEvidence())
	// Output: -0.948851 0.064289 -49.829550
}
