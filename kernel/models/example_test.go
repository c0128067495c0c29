package models_test

import (
	"fmt"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/models"
)

// The share of time that a machine works, if it fails one day in 100 and half its repairs take a day.
func ExampleTwoState() {
	k, _ := models.TwoState(exactmc.Q("1/100"), exactmc.Q("1/2"))
	pi, _ := chain.New(k).Stationary()
	fmt.Println(pi[0])
	// Output: 50/51
}

// The walk on a pentagon has the gap 1 - cos(72 degrees).
func ExampleCycle() {
	k, _ := models.Cycle(5, exactmc.Q("1/2"), exactmc.Q("1/2"))
	fmt.Println(chain.New(k).SpectralGap())
	// Output: 5/4 - sqrt(5)/4 <nil>
}

// How often a queue with capacity 3 is full.
func ExampleBirthDeath() {
	k, _ := models.BirthDeath(exactmc.Vec("0.2 0.2 0.2"), exactmc.Vec("0.3 0.3 0.3"))
	pi, _ := chain.New(k).Stationary()
	fmt.Println(pi[3])
	// Output: 8/65
}

// Twenty balls spread out quickly, and take very long to gather again.
func ExampleEhrenfest() {
	k, _ := models.Ehrenfest(20)
	times, _ := chain.New(k).MeanPassageTimes()
	fmt.Println(times[0][10].FloatString(1), times[10][0].FloatString(1))
	// Output: 21.3 1111402.4
}

// The probability of doubling 20 by bets of 1 on red.
func ExampleGamblersRuin() {
	k, _ := models.GamblersRuin(40, exactmc.Q("18/37"))
	goal, _ := chain.New(k).Hit(40)
	p, _ := goal.Probability(20)
	fmt.Println(p.FloatString(6))
	// Output: 0.253252
}

// The rolls of a die until every face has come up.
func ExampleCouponCollector() {
	k, _ := models.CouponCollector(6)
	all, _ := chain.New(k).Hit(6)
	fmt.Println(all.MeanTime(0))
	// Output: 147/10 <nil>
}

// The total variation between a shuffled deck and a uniform one.
func ExampleRiffle() {
	k, _ := models.Riffle(52)
	uniform, _ := chain.New(k).Stationary()
	for shuffles := int64(5); shuffles <= 8; shuffles++ {
		after, _ := kernel.Power(k, shuffles)
		distance := new(big.Rat)
		for state, p := range after.Row(0) {
			if p.Sub(p, uniform[state]).Sign() > 0 {
				distance.Add(distance, p)
			}
		}
		fmt.Println(shuffles, distance.FloatString(3))
	}
	// Output:
	// 5 0.924
	// 6 0.614
	// 7 0.334
	// 8 0.167
}

// The autocorrelation time of the magnetization on a 3 by 3 grid, for two samplers.
func ExampleIsing() {
	model := models.IsingGrid(3, 3, exactmc.Q("2"))
	magnetization, _ := model.Magnetization()
	glauber, _ := model.Glauber()
	metropolis, _ := model.Metropolis()
	for _, k := range []*kernel.Kernel{glauber, metropolis} {
		tau, _ := chain.New(k).Tau(magnetization)
		fmt.Println(tau.FloatString(4))
	}
	// Output:
	// 75.6083
	// 50.9495
}
