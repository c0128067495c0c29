package kernel_test

import (
	"context"
	"fmt"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
)

// A row that does not sum to 1 is rejected, with its index and its sum.
func ExampleNew() {
	weather, _ := kernel.New(exactmc.Mat("0.9 0.1; 1/2 1/2"))
	fmt.Println(weather.At(0, 1))

	_, err := kernel.New(exactmc.Mat("0.9 0.1; 0.333 0.666"))
	fmt.Println(err)
	// Output:
	// 1/10
	// invalid input: the row of state 1 sums to 999/1000, not 1: it is off by -1/1000
}

// A die is rolled until it shows a six, which is state 1.
func ExampleNewSparse() {
	die, _ := kernel.NewSparse(2, []kernel.Entry{
		{From: 0, To: 0, P: big.NewRat(5, 6)},
		{From: 0, To: 1, P: big.NewRat(1, 6)},
		{From: 1, To: 1, P: big.NewRat(1, 1)},
	})
	four, _ := kernel.Power(die, 4)
	fmt.Println("a six in four rolls:", four.At(0, 1))
	// Output: a six in four rolls: 671/1296
}

// Metropolis accepts more moves than Barker, and so has the smaller autocorrelation time.
func ExampleMetropolis() {
	weights, f := exactmc.Vec("1 2 3"), exactmc.Vec("0 1 2")
	proposal, _ := kernel.New(exactmc.Mat("1/2 1/2 0; 1/2 0 1/2; 0 1/2 1/2"))
	metropolis, _ := kernel.Metropolis(weights, proposal)
	barker, _ := kernel.Barker(weights, proposal)
	for _, k := range []*kernel.Kernel{metropolis, barker} {
		tau, _ := chain.New(k).Tau(f)
		fmt.Println("tau =", tau)
	}
	// Output:
	// tau = 53/15
	// tau = 31/5
}

// Rounding the acceptance probabilities, as float code does, moves the stationary distribution a little.
func ExampleRoundedMetropolis() {
	swap, _ := kernel.Flip(big.NewRat(1, 1))
	k, _ := kernel.RoundedMetropolis(exactmc.Vec("3 1"), swap, 53)
	pi, _ := chain.New(k).Stationary()
	fmt.Println(pi[0].FloatString(20))
	// Output: 0.75000000000000001041
}

// Two bits that mostly agree. A sweep has two updates, and mixes about as fast as four random ones.
func ExampleGibbs() {
	weights, firstBit := exactmc.Vec("9 1 1 9"), exactmc.Vec("0 0 1 1")
	for _, scan := range []kernel.Scan{kernel.RandomScan, kernel.FixedScan} {
		k, _ := kernel.Gibbs(weights, []int{2, 2}, scan)
		tau, _ := chain.New(k).Tau(firstBit)
		fmt.Println("tau =", tau.FloatString(3))
	}
	// Output:
	// tau = 17.222
	// tau = 4.556
}

// A scan that updates the first coordinate three times as often as the second.
func ExampleMix() {
	weights, sizes := exactmc.Vec("9 1 1 9"), []int{2, 2}
	first, _ := kernel.GibbsUpdate(weights, sizes, 0)
	second, _ := kernel.GibbsUpdate(weights, sizes, 1)
	scan, _ := kernel.Mix(exactmc.Vec("3 1"), first, second)
	fmt.Println(chain.New(scan).Stationary())
	// Output: [9/20 1/20 1/20 9/20] <nil>
}

// A sweep is not reversible, but a sweep there and back is.
func ExampleCompose() {
	weights, sizes := exactmc.Vec("9 1 1 9"), []int{2, 2}
	first, _ := kernel.GibbsUpdate(weights, sizes, 0)
	second, _ := kernel.GibbsUpdate(weights, sizes, 1)
	sweep, _ := kernel.Compose(first, second)
	thereAndBack, _ := kernel.Compose(first, second, first)
	fmt.Println(chain.New(sweep).CheckDetailedBalance(weights))
	fmt.Println(chain.New(thereAndBack).CheckDetailedBalance(weights))
	// Output:
	// detailed balance fails: the flow from state 0 to state 1 exceeds the flow back by 9/250
	// <nil>
}

// The weather in three days.
func ExamplePower() {
	weather, _ := kernel.New(exactmc.Mat("0.9 0.1; 0.5 0.5"))
	later, _ := kernel.Power(weather, 3)
	fmt.Println(later.Rows())
	// Output: [[211/250 39/250] [39/50 11/50]] <nil>
}

// Holding now and then breaks a period.
func ExampleLazy() {
	swap, _ := kernel.Flip(big.NewRat(1, 1))
	lazy, _ := kernel.Lazy(swap, big.NewRat(1, 10))
	for _, k := range []*kernel.Kernel{swap, lazy} {
		classes, _ := chain.New(k).Classes()
		fmt.Println("period", classes[0].Period)
	}
	// Output:
	// period 2
	// period 1
}

// Two machines break down and are repaired independently. How long until both are down?
func ExampleProduct() {
	machine, _ := kernel.New(exactmc.Mat("0.99 0.01; 0.5 0.5"))
	pair, _ := kernel.Product(machine, machine)
	bothDown, _ := chain.New(pair).Hit(3)
	days, _ := bothDown.MeanTime(0)
	fmt.Println(days.FloatString(1), "days")
	// Output: 3488.6 days
}

// How many tosses of a fair coin until heads, tails, heads? The state is the last three tosses.
func ExampleExplore() {
	k, space, _ := kernel.Explore([]string{"---"}, func(last string, move func(string, *big.Rat)) {
		move(last[1:]+"H", big.NewRat(1, 2))
		move(last[1:]+"T", big.NewRat(1, 2))
	})
	pattern, _ := chain.New(k).Hit(space.Index("HTH"))
	tosses, _ := pattern.MeanTime(space.Index("---"))
	fmt.Println(k.Len(), "states,", tosses.RatString(), "tosses")
	// Output: 15 states, 10 tosses
}

// The long-run share of dry days, from counts of dry and wet days that followed each.
func ExampleFromCounts() {
	k, _ := kernel.FromCounts([][]int{{210, 45}, {44, 66}})
	pi, _ := chain.New(k).Stationary()
	fmt.Println(pi[0])
	// Output: 34/49
}

// A walk on a graph spends time at each vertex in proportion to its edges' weight.
func ExampleFromWeights() {
	k, _ := kernel.FromWeights(exactmc.Mat("0 1 2.5; 1 0 0; 2.5 0 0"))
	fmt.Println(chain.New(k).Stationary())
	// Output: [1/2 1/7 5/14] <nil>
}

// The same floats sum to 1 as decimals, and not as binary fractions.
func ExampleFromShortestDecimal() {
	floats := kernel.FloatRows{{0.9, 0.1}, {0.5, 0.5}}
	typed, _ := kernel.FromShortestDecimal(floats, kernel.Strict)
	fmt.Println(typed.At(0, 1), typed.Floats().At(0, 1))

	_, err := kernel.FromExactBinary(floats, kernel.Strict)
	fmt.Println(err)
	held, _ := kernel.FromExactBinary(floats, kernel.Rescale)
	fmt.Println(held.At(0, 1))
	// Output:
	// 1/10 0.1
	// invalid input: the row of state 0 does not sum to 1: it is off by 1/36028797018963968 (Rescale divides each row by its sum)
	// 3602879701896397/36028797018963969
}

// A long construction stops when its context ends.
func ExampleWithContext() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	k, _ := kernel.Flip(big.NewRat(1, 3))
	_, err := kernel.WithContext(ctx).Power(k, 1_000_000)
	fmt.Println(err)
	// Output: context canceled
}
