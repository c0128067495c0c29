package chain_test

import (
	"fmt"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/models"
)

// A gambler with 1 of the 3 units needed ends at one of two closed classes.
func ExampleChain_Classes_ruin() {
	k, _ := models.GamblersRuin(3, exactmc.Q("1/2"))
	c := chain.New(k)
	classes, _ := c.Classes()
	for _, class := range classes {
		fmt.Printf("%+v\n", class)
	}
	fmt.Println(c.Limit(kernel.Point(4, 1)))
	// Output:
	// {States:[0] Closed:true Period:1}
	// {States:[1 2] Closed:false Period:2}
	// {States:[3] Closed:true Period:1}
	// [2/3 0/1 0/1 1/3] <nil>
}

// The length of a fair game from 3 units to 0 or 10, and where that time is spent.
func ExampleChain_Hit_ruin() {
	k, _ := models.GamblersRuin(10, exactmc.Q("1/2"))
	end, _ := chain.New(k).Hit(0, 10)
	mean, _ := end.MeanTime(3)
	variance, _ := end.TimeVariance(3)
	visits, _ := end.Visits(3)
	fmt.Println("mean", mean.RatString(), "variance", variance.RatString(), "visits to 3:", visits[3])
	// Output: mean 21 variance 392 visits to 3: 21/5
}

// Two modes, joined through a state that is 10^40 times less likely. In float64 the gap is lost in rounding.
func ExampleChain_SpectralGap() {
	walk, _ := models.BirthDeath(exactmc.Vec("1/2 1/2 1/2 1/2"), exactmc.Vec("1/2 1/2 1/2 1/2"))
	k, _ := kernel.Metropolis(exactmc.Vec("3 1 1e-40 2 5"), walk)
	gap, _ := chain.New(k).SpectralGap()
	fmt.Printf("%.20e\n", gap)
	// Output: 9.82142857142857142857e-42
}

// A chain that nearly always flips has a large gap, and still converges slowly.
func ExampleChain_RelaxationTime() {
	k, _ := kernel.Flip(exactmc.Q("0.99"))
	c := chain.New(k)
	fmt.Println(c.SpectralGap())
	fmt.Println(c.RelaxationTime())
	// Output:
	// 99/50 <nil>
	// 50 <nil>
}

// A sampler that leaves out the Hastings factor at the ends of a line misses its target.
func ExampleChain_CheckInvariant() {
	target := exactmc.Vec("1 2 3")
	faulty, _ := kernel.New(exactmc.Mat("0 1 0; 1/4 1/4 1/2; 0 2/3 1/3"))
	fmt.Println(chain.New(faulty).CheckInvariant(target))

	proposal, _ := kernel.New(exactmc.Mat("0 1 0; 1/2 0 1/2; 0 1 0"))
	right, _ := kernel.Metropolis(target, proposal)
	fmt.Println(chain.New(right).CheckInvariant(target))
	// Output:
	// the target is not invariant: a step changes the mass of state 1 by 1/4
	// <nil>
}

// A walk that drifts round a ring preserves the uniform distribution, without detailed balance.
func ExampleChain_CheckDetailedBalance() {
	k, _ := models.Cycle(3, exactmc.Q("2/3"), exactmc.Q("1/3"))
	c, uniform := chain.New(k), exactmc.Vec("1 1 1")
	fmt.Println(c.CheckInvariant(uniform))
	fmt.Println(c.CheckDetailedBalance(uniform))
	// Output:
	// <nil>
	// detailed balance fails: the flow from state 0 to state 1 exceeds the flow back by 1/9
}

// Given today's stock level, what was yesterday's?
func ExampleChain_Reverse() {
	stock, _ := kernel.New(exactmc.Mat("0 0 1; 1/2 1/2 0; 1/4 1/4 1/2"))
	backward, _ := chain.New(stock).Reverse()
	fmt.Println(backward.Rows())
	// Output: [[0/1 1/2 1/2] [0/1 1/2 1/2] [1/2 0/1 1/2]] <nil>
}

// A walk that drifts round a triangle is not reversible, so its gap is that of the symmetrized kernel.
func ExampleChain_Symmetrize() {
	drift, _ := kernel.New(exactmc.Mat("1/2 1/2 0; 0 1/2 1/2; 1/2 0 1/2"))
	symmetrized, _ := chain.New(drift).Symmetrize()
	fmt.Println(symmetrized.Rows())
	fmt.Println(chain.New(symmetrized).SpectralGap())
	// Output:
	// [[1/2 1/4 1/4] [1/4 1/2 1/4] [1/4 1/4 1/2]] <nil>
	// 3/4 <nil>
}

// A walk on the corners of a cube, seen through its distance from corner 0, is the Ehrenfest urn.
func ExampleChain_Lump() {
	cube, _ := models.Ising{Spins: 3, Coupling: exactmc.Q("1")}.Metropolis()
	c := chain.New(cube)
	blocks, _ := c.CoarsestLumping(kernel.Point(8, 0))
	urn, _ := c.Lump(blocks)
	fmt.Println(blocks)
	fmt.Println(urn.Rows())
	// Output:
	// [0 1 1 2 1 2 2 3]
	// [[0/1 1/1 0/1 0/1] [1/3 0/1 2/3 0/1] [0/1 2/3 0/1 1/3] [0/1 0/1 1/1 0/1]] <nil>
}

// Z(i,j) - pi(j) is how many more visits to j the chain makes from i than from stationarity.
func ExampleChain_Fundamental() {
	weather, _ := kernel.New(exactmc.Mat("0.9 0.1; 0.5 0.5"))
	fmt.Println(chain.New(weather).Fundamental())
	// Output: [[10/9 -1/9] [-5/9 14/9]] <nil>
}

// The days from each kind of weather to each other, and to a kind drawn from the climate.
func ExampleChain_MeanPassageTimes() {
	weather, _ := kernel.New(exactmc.Mat("1/2 1/4 1/4; 1/2 0 1/2; 1/4 1/4 1/2"))
	c := chain.New(weather)
	fmt.Println(c.MeanPassageTimes())
	fmt.Println(c.Kemeny())
	// Output:
	// [[0/1 4/1 10/3] [8/3 0/1 8/3] [10/3 4/1 0/1]] <nil>
	// 32/15 <nil>
}

// Closing a line of 10 states into a ring halves the time to a random state.
func ExampleChain_Kemeny() {
	halves := exactmc.Vec("1/2 1/2 1/2 1/2 1/2 1/2 1/2 1/2 1/2")
	line, _ := models.BirthDeath(halves, halves)
	ring, _ := models.Cycle(10, halves[0], halves[0])
	fmt.Println(chain.New(line).Kemeny())
	fmt.Println(chain.New(ring).Kemeny())
	// Output:
	// 33/1 <nil>
	// 33/2 <nil>
}

// How a machine's time at work and in repair change, if a small share of repairs become certain to take one day.
func ExampleChain_StationaryDerivative() {
	now, _ := models.TwoState(exactmc.Q("1/10"), exactmc.Q("1/2"))
	better, _ := models.TwoState(exactmc.Q("1/10"), exactmc.Q("1"))
	fmt.Println(chain.New(now).StationaryDerivative(better))
	// Output: [5/36 -5/36] <nil>
}

// A path for a golden test: the seed gives the same one everywhere.
func ExampleChain_Simulate() {
	urn, _ := models.Ehrenfest(10)
	path, _ := chain.New(urn).Simulate(kernel.Point(11, 0), 15, 1)
	fmt.Println(path)
	// Output: [0 1 2 3 4 5 4 3 4 5 6 5 4 3 2 3]
}
