package chain_test

import (
	"fmt"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/models"
)

// A sampler that leaves its target invariant is still biased over a short run.
func ExampleChain_Average() {
	k, _ := kernel.Flip(exactmc.Q("1/1000"))
	average, _ := chain.New(k).Average(exactmc.Vec("-1 1"), chain.Run{Start: kernel.Point(2, 1), N: 100})

	bias, _ := average.Bias()
	variance, _ := average.Variance()
	mse, _ := average.MSE()
	fmt.Println("bias:", bias)
	fmt.Printf("bias %.6f, variance %.6f, MSE %.6f\n", bias, variance, mse)
	// Output:
	// bias: 499/100*(1 - (499/500)^100)
	// bias 0.905352, variance 0.116822, MSE 0.936484
}

// A bias far below the range of float64 still has all its digits.
func ExampleAverage_Bias() {
	k, _ := kernel.New(exactmc.Mat("1/2 1/2 0; 1/4 1/4 1/2; 0 1/3 2/3"))
	average, _ := chain.New(k).Average(exactmc.Vec("1 0 0"), chain.Run{Start: kernel.Point(3, 0), BurnIn: 1e6, N: 1e18, Thin: 10})

	bias, _ := average.Bias()
	mse, _ := average.MSE()
	fmt.Printf("bias %.10e\nMSE  %.10e\n", bias, mse)
	// Output:
	// bias 1.4032108186e-248485
	// MSE  1.3959118022e-19
}

// Plan a run: first the burn-in, and then the length for a root-mean-square error of 0.01.
func ExampleAverage_LeastN() {
	k, _ := kernel.Flip(exactmc.Q("1/100"))
	c, f := chain.New(k), exactmc.Vec("-1 1")
	run := chain.Run{Start: kernel.Point(2, 1), N: 1}

	average, _ := c.Average(f, run)
	run.BurnIn, _ = average.LeastBurnIn(exactmc.Q("1e-3"))
	average, _ = c.Average(f, run)
	run.N, _ = average.LeastN(exactmc.Q("1e-4"))
	fmt.Println("burn-in", run.BurnIn, "and N", run.N)
	// Output:
	// burn-in 341 and N 989951
}

func ExampleChain_Autocorrelations() {
	k, _ := kernel.Flip(exactmc.Q("1/100"))
	c, f := chain.New(k), exactmc.Vec("-1 1")

	rho, _ := c.Autocorrelations(f)
	sum, _ := rho.Tail(1)
	tau, _ := c.TauFormula(f)
	fmt.Println("rho_k =", rho)
	fmt.Println("their sum is", sum)
	fmt.Println("tau =", tau.Text)
	// Output:
	// rho_k = (49/50)^k
	// their sum is 49
	// tau = (1 + 49/50)/(1 - 49/50)
}

func ExampleChain_Autocorrelation() {
	k, _ := models.Cycle(20, exactmc.Q("9/10"), exactmc.Q("0"))
	for _, lag := range []int64{1, 22, 1000} {
		rho, _ := chain.New(k).Autocorrelation(kernel.Point(20, 0), lag)
		fmt.Printf("lag %4d: %.6g\n", lag, rho)
	}
	// Output:
	// lag    1: 0.0526316
	// lag   22: 0.242992
	// lag 1000: 0.0011748
}

// A short run does not see all of tau, which is 99 here.
func ExampleChain_FiniteTau() {
	k, _ := kernel.Flip(exactmc.Q("1/100"))
	for _, n := range []int64{10, 100, 10000} {
		tau, _ := chain.New(k).FiniteTau(exactmc.Vec("-1 1"), n)
		fmt.Printf("N = %5d: %.4f\n", n, tau)
	}
	// Output:
	// N =    10: 9.3657
	// N =   100: 56.4984
	// N = 10000: 98.5100
}

// The bound takes no credit for negative correlations.
func ExampleChain_MSEBound() {
	k, _ := kernel.Flip(exactmc.Q("3/4"))
	c, f := chain.New(k), exactmc.Vec("-1 1")

	bound, _ := c.MSEBound(f, 1000)
	average, _ := c.Average(f, chain.Run{Start: exactmc.Vec("1/2 1/2"), N: 1000})
	mse, _ := average.MSE()
	fmt.Printf("MSE %.6f, bound %v\n", mse, bound)
	// Output:
	// MSE 0.000334, bound 3/1000
}

// Rational eigenvalues give terms, and others a recurrence.
func ExampleChain_Expectations() {
	urn, _ := models.Ehrenfest(4)
	balls, _ := chain.New(urn).Expectations(exactmc.Vec("0 1 2 3 4"), kernel.Point(5, 0))
	fmt.Println(balls)

	k, _ := kernel.New(exactmc.Mat("1/2 1/2 0; 1/2 0 1/2; 0 0 1"))
	noTwoHeads, _ := chain.New(k).Expectations(exactmc.Vec("1 1 0"), kernel.Point(3, 0))
	fmt.Println(noTwoHeads)
	tosses, _ := noTwoHeads.Tail(0)
	fmt.Println("two heads in a row take", tosses, "tosses on average")
	// Output:
	// 2 - 2*(1/2)^j
	// u(j) = 1/2*u(j-1) + 1/4*u(j-2), u(0) = 1, u(1) = 1
	// two heads in a row take 6 tosses on average
}

func ExampleNewGeometricSum() {
	s, _ := chain.NewGeometricSum(chain.Term{Coef: exactmc.Q("1"), Power: 2, Ratio: exactmc.Q("1/2")})
	first, _ := s.Sum(0, 1000)
	all, _ := s.Tail(0)
	fmt.Println(s.LaTeX())
	fmt.Println(first)
	fmt.Println(all)
	// Output:
	// j^{2} \cdot \left(\frac{1}{2}\right)^{j}
	// 6 - 2004006*(1/2)^1000
	// 6
}

func ExampleChain_Law() {
	urn, _ := models.Ehrenfest(3)
	c := chain.New(urn)

	distribution, _ := c.Law(kernel.Point(4, 0), 5)
	late, _ := c.Expectation(kernel.Point(4, 3), kernel.Point(4, 0), 1e9+1)
	fmt.Println(distribution)
	fmt.Println(late)
	// Output:
	// [0/1 61/81 0/1 20/81]
	// 1/4 - 3/4*(1/3)^1000000001
}

// How many riffle shuffles does a deck of 52 cards need?
func ExampleChain_MixingTime() {
	k, _ := models.Riffle(52)
	c := chain.New(k)
	for shuffles := int64(5); shuffles <= 8; shuffles++ {
		distance, _ := c.TotalVariation(kernel.Point(52, 0), shuffles)
		fmt.Printf("%d shuffles: %.3f\n", shuffles, distance)
	}
	steps, _ := c.MixingTime(exactmc.Q("1/4"))
	fmt.Println("within 1/4 after", steps)
	// Output:
	// 5 shuffles: 0.924
	// 6 shuffles: 0.614
	// 7 shuffles: 0.334
	// 8 shuffles: 0.167
	// within 1/4 after 8
}

// The probability of seeing all six faces of a die.
func ExampleHitting_Within() {
	k, _ := models.CouponCollector(6)
	all, _ := chain.New(k).Hit(6)
	for _, throws := range []int64{6, 13, 50} {
		p, _ := all.Within(0, throws)
		fmt.Printf("%2d throws: %.6f\n", throws, p)
	}
	// Output:
	// 6 throws: 0.015432
	// 13 throws: 0.513858
	// 50 throws: 0.999341
}

// The autocovariances of a flip are one geometric term, and so obey a recurrence of order 1.
func ExampleChain_Autocovariances() {
	k, _ := kernel.Flip(exactmc.Q("1/100"))
	gamma, _ := chain.New(k).Autocovariances(exactmc.Vec("0 1"))
	terms, _ := gamma.Terms()
	fmt.Println(terms[0].Coef, terms[0].Ratio)
	fmt.Println(gamma.ShortestRecurrence())
	// Output:
	// 1/4 49/50
	// [49/50] [1/4] <nil>
}
