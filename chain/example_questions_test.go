package chain_test

import (
	"fmt"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
)

// The committor is the probability of reaching state 3 before state 0.
func ExampleChain_HitAvoiding() {
	k, _ := kernel.New(exactmc.Mat("1/2 1/2 0 0; 1/3 1/3 1/3 0; 0 1/4 1/4 1/2; 0 0 1/2 1/2"))
	h, _ := chain.New(k).HitAvoiding([]int{3}, []int{0})
	for from := range k.Len() {
		committor, _ := h.Probability(from)
		fmt.Println(from, committor.RatString())
	}
	// Output:
	// 0 0
	// 1 2/5
	// 2 4/5
	// 3 1
}

// A fair gambler with 1 of 3 coins wins with probability 1/3. The games that end in a win are longer than the average of 2 steps.
func ExampleHitting_ConditionOnHit() {
	k, _ := kernel.New(exactmc.Mat("1 0 0 0; 1/2 0 1/2 0; 0 1/2 0 1/2; 0 0 0 1"))
	win, _ := chain.New(k).Hit(3)
	givenWin, _ := win.ConditionOnHit()
	steps, _ := givenWin.MeanTime(1)
	fmt.Println(steps)
	// Output: 8/3
}

// A customer is on trial or subscribed, until they leave or buy a lifetime license.
func ExampleChain_Absorb() {
	k, _ := kernel.New(exactmc.Mat("0.2 0.3 0.5 0; 0 0.8 0.15 0.05; 0 0 1 0; 0 0 0 1"))
	a, _ := chain.New(k).Absorb(kernel.Point(4, 0))
	probabilities, _ := a.Probabilities()
	visits, _ := a.Visits()
	months, _ := a.EncloseMeanTime()
	fmt.Printf("leaves %v, buys %v\nmonths on trial %v, subscribed %v, in all %.3f\n",
		probabilities[0], probabilities[1], visits[0], visits[1], months)
	// Output:
	// leaves 29/32, buys 3/32
	// months on trial 5/4, subscribed 15/8, in all 3.125
}

func ExampleChain_MeanReturnTime() {
	k, _ := kernel.New(exactmc.Mat("1/2 1/2; 1/4 3/4"))
	mean, _ := chain.New(k).MeanReturnTime(0)
	variance, _ := chain.New(k).ReturnTimeVariance(0)
	fmt.Println(mean.RatString(), variance.RatString())
	// Output: 3 10
}

// A cohort is well, ill or dead. Its quality-adjusted life years are discounted at 3% a year.
func ExampleChain_DiscountedReward() {
	k, _ := kernel.New(exactmc.Mat("0.9 0.08 0.02; 0 0.8 0.2; 0 0 1"))
	c, utility, start, discount := chain.New(k), exactmc.Vec("1 0.6 0"), kernel.Point(3, 0), exactmc.Q("100/103")
	lifetime, _ := c.DiscountedReward(utility, start, discount)
	twoYears, _ := c.TotalReward(utility, start, discount, 2)
	fmt.Println(lifetime, twoYears)
	// Output: 14317/1495 989/515
}

// The probability of death rises by a tenth each year.
func ExampleSchedule() {
	var cycles []chain.Cycle
	for year := range int64(4) {
		death := big.NewRat(year+1, 10)
		k, _ := kernel.New([][]*big.Rat{{big.NewRat(9-year, 10), death}, kernel.Point(2, 1)})
		cycles = append(cycles, chain.Cycle{Kernel: k, Reward: exactmc.Vec("1 0")})
	}
	schedule, _ := chain.NewSchedule(cycles...)
	lifeYears, _ := schedule.TotalReward(kernel.Point(2, 0), exactmc.Q("1"))
	fmt.Printf("%.3f\n", lifeYears)
	// Output: 3.124
}

// A cycle that turns one way has complex eigenvalues, so it has no SpectralGap. Their squared modulus is 0.73.
func ExampleChain_SubdominantModulus() {
	k, _ := kernel.New(exactmc.Mat("0.9 0.1 0; 0 0.9 0.1; 0.1 0 0.9"))
	modulus, _ := chain.New(k).SubdominantModulus()
	timescale, _ := chain.New(k).ImpliedTimescale()
	fmt.Printf("%.15f, %.3f steps\n", modulus, timescale)
	// Output: 0.854400374531753, 6.355 steps
}
