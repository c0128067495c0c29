package chaintest_test

import (
	"fmt"
	"log"
	"math"
	"math/big"
	"math/rand/v2"
	"os"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/posterior"
)

// A Metropolis walk on a line that bounces off the ends proposes some moves twice as often as their reverses.
//
//nolint:lll // An output line cannot be wrapped.
func ExamplePreserves() {
	weight := []float64{1, 2, 3, 4}
	walk := func(bounce bool) chaintest.Sampler[int] {
		return chaintest.Markov(func(x int, r chaintest.Rand) int {
			y := x + 2*r.IntN(2) - 1
			if y < 0 || y > 3 {
				if !bounce {
					return x
				}
				y = 2*x - y
			}
			if r.Float64() < weight[y]/weight[x] {
				return y
			}
			return x
		})
	}
	states := []int{0, 1, 2, 3}
	weights := []*big.Rat{exactmc.Q("1"), exactmc.Q("2"), exactmc.Q("3"), exactmc.Q("4")}
	fmt.Println(chaintest.Preserves(states, weights, walk(false)))
	fmt.Println(chaintest.Preserves(states, weights, walk(true)))
	// Output:
	// <nil>
	// fault found: the target is not invariant: 1 step after a draw from it, state 2 has probability 0.45, and should have 0.3 (4 of 4 states are wrong)
	// The flows least in balance there:
	//   3 -> 2: target 0.4 x step 0.75 = 0.3, as by [IntN(2)=0, Float64()=0.5]
	//   2 -> 3: target 0.3 x step 0.5 = 0.15, as by [IntN(2)=1, Float64()=0.5]
}

// With exact coins the kernel is exact, and so is the sampler's own autocorrelation time.
func ExampleExtract() {
	weather := chaintest.Markov(func(today string, r chaintest.Rand) string {
		if today == "rain" && chaintest.Coin(r, exactmc.Q("2/3")) || r.IntN(10) == 0 {
			return "rain"
		}
		return "dry"
	})
	k, err := chaintest.Extract([]string{"dry", "rain"}, weather)
	if err != nil {
		log.Fatal(err)
	}
	tau, err := chain.New(k).Tau([]*big.Rat{exactmc.Q("0"), exactmc.Q("1")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("rain follows rain with probability", k.At(1, 1), "and tau is", tau.RatString())
	// Output: rain follows rain with probability 7/10 and tau is 4
}

func ExamplePick() {
	weights := []*big.Rat{exactmc.Q("1"), exactmc.Q("2"), exactmc.Q("4")}
	k, err := chaintest.Extract([]int{0, 1, 2}, chaintest.Markov(func(_ int, r chaintest.Rand) int { return chaintest.Pick(r, weights) }))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(k.At(0, 0), k.At(0, 1), k.At(0, 2))
	// Output: 1/7 2/7 4/7
}

// A Gibbs sampler with a fixed scan has a counter, so it has no kernel to enumerate. Draws can still test it.
func ExampleTargets() {
	type pair [2]bool
	gibbs := func(x pair, r chaintest.Rand) func() pair {
		site := 0
		return func() pair {
			site = 1 - site
			x[site] = x[1-site] == (r.Float64() < 0.75)
			return x
		}
	}
	states := []pair{{false, false}, {false, true}, {true, false}, {true, true}}
	weights := []*big.Rat{exactmc.Q("3"), exactmc.Q("1"), exactmc.Q("1"), exactmc.Q("3")}
	var summary chaintest.Summary
	fmt.Println(chaintest.Targets(states, weights, gibbs, chaintest.Summarize(&summary)))
	fmt.Println(summary)
	// Output:
	// <nil>
	// after 1000000 steps, the probability of a state, one step after a draw from the target, is off by at most 0.011
}

// IntN(100) <= 10 has probability 11/100, not 1/10.
func ExampleFollows() {
	k, err := kernel.Flip(exactmc.Q("1/10"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(chaintest.Follows([]int{-1, 1}, k, chaintest.Markov(func(x int, r chaintest.Rand) int {
		if r.IntN(100) <= 10 {
			return -x
		}
		return x
	})))
	// Output:
	// fault found: the sampler does not follow the kernel: the step -1 -> 1 was seen 3638 times in 32779 (0.111), expected 3277.9 (0.1)
	// Found after 65536 steps with Seed(1) and Alpha(1e-09)
}

// This sampler omits its burn-in.
//
//nolint:lll // An output line cannot be wrapped.
func ExampleRuns() {
	k, err := kernel.Flip(exactmc.Q("1/100"))
	if err != nil {
		log.Fatal(err)
	}
	run := chain.Run{Start: kernel.Point(2, 1), BurnIn: 20, N: 50}
	fmt.Println(chaintest.Runs([]int{-1, 1}, k, run, func(r *rand.Rand) (retained []int) {
		for x := 1; len(retained) < 50; retained = append(retained, x) {
			if r.Float64() < 0.01 {
				x = -x
			}
		}
		return retained
	}))
	// Output:
	// fault found: the start or the burn-in is wrong: as the first kept, after 21 steps, state 1 was seen 253 times in 256 (0.9883), expected 211.7 (0.8271)
	// Found after 17920 steps with Seed(1) and Alpha(1e-09)
}

// This sampler adds up 20 draws, and divides by 21.
func ExampleAverages() {
	k, err := kernel.Flip(exactmc.Q("1/4"))
	if err != nil {
		log.Fatal(err)
	}
	f := []*big.Rat{exactmc.Q("0"), exactmc.Q("1")}
	fmt.Println(chaintest.Averages(k, f, chain.Run{Start: kernel.Point(2, 0), N: 20}, func(r *rand.Rand) float64 {
		var x, sum float64
		for range 20 {
			if r.IntN(4) == 0 {
				x = 1 - x
			}
			sum += x
		}
		return sum / 21
	}))
	// Output:
	// fault found: over 8192 runs the averages have mean 0.45188 and standard deviation 0.175, and should have 0.475 and 0.185
	// Found after 163840 steps with Seed(1) and Alpha(1e-09)
}

// Langevin steps with no Metropolis correction do not preserve the posterior N(1, 1/2).
//
//nolint:lll // An output line cannot be wrapped.
func ExampleNormal() {
	target, err := posterior.NewNormal(exactmc.Q("1"), exactmc.Q("1/2"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(chaintest.Normal(target, func(r *rand.Rand) float64 {
		const h = 0.1
		u := 1 + math.Sqrt(0.5)*r.NormFloat64()
		for range 10 {
			u += -2*(u-1)*h + math.Sqrt(2*h)*r.NormFloat64()
		}
		return u
	}))
	// Output:
	// fault found: the draws are not normal with mean 1 and standard deviation 0.707107: theirs are 0.988263 and 0.747675.
	// A draw between 3.2981 and 3.38649 was seen 12 times in 16384 (0.0007324), expected 3.4 (0.0002079); that is the worst case of a fault spread over many
	// Found after 16384 steps with Seed(1) and Alpha(1e-09)
}

// An estimator that stops adding autocorrelations at the first negative one can never report a tau below 1.
//
//nolint:lll // An output line cannot be wrapped.
func ExampleEstimates() {
	estimate := func(path []float64) float64 {
		var mean float64
		for _, x := range path {
			mean += x
		}
		mean /= float64(len(path))
		covariance := func(lag int) (sum float64) {
			for i, x := range path[lag:] {
				sum += (x - mean) * (path[i] - mean)
			}
			return sum
		}
		tau, atZero := 1.0, covariance(0)
		for lag := 1; lag < 200; lag++ {
			rho := covariance(lag) / atZero
			if !(rho > 0) {
				break
			}
			tau += 2 * rho
		}
		return tau
	}
	_, err := chaintest.Estimates(chaintest.Fixtures(), 3000, estimate)
	fmt.Println(err)
	// Output:
	// fault found: the estimates of tau from 3000 draws are too high on "antithetic", and too high on "non-reversible", and too low on "two-scale"
	// fixture         tau        finite tau  median  its bounds    10% to 90%    verdict
	// independent     1          1           1       1 to 1.04     1 to 1.08     ok
	// slow            99         97.37       89      73.5 to 107   63.8 to 123   ok
	// antithetic      0.1111     0.1113      1       1 to 1        1 to 1        too high
	// non-reversible  0.1111     0.1193      6.87    6.85 to 6.9   6.82 to 6.93  too high
	// two-scale       51.25      47.1        21.8    13.1 to 26.5  6.96 to 30.4  too low
	// periodic        undefined  0.8         1       1 to 1        1 to 1        no truth
	// constant        undefined  undefined   1       1 to 1        1 to 1        no truth
}

func ExampleFixture() {
	slow := chaintest.Fixtures()[1]
	tau, err := slow.Tau()
	if err != nil {
		log.Fatal(err)
	}
	finite, err := slow.FiniteTau(100)
	if err != nil {
		log.Fatal(err)
	}
	paths, err := slow.Paths(100, 1, chaintest.Seed(3))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: tau is %s, but %.1f over 100 draws, such as %v...\n", slow.Name, tau.RatString(), finite, paths[0][:5])
	// Output:
	// slow: tau is 99, but 56.5 over 100 draws, such as [-1 -1 -1 -1 -1]...
}

// An estimator in another language reads a fixture's paths and exact tau as JSON.
//
//nolint:lll // An output line cannot be wrapped.
func ExampleFixture_WriteJSON() {
	if err := chaintest.Fixtures()[1].WriteJSON(os.Stdout, 4, 2); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"format":"exactmc fixture","version":1,"name":"slow","kernel":{"format":"exactmc kernel","version":1,"states":2,"transitions":[[0,0,"0.99"],[0,1,"0.01"],[1,0,"0.01"],[1,1,"0.99"]]},"values":["-1","1"],"exactTau":"99","tau":99,"n":4,"finiteTau":3.900996,"seed":"1","paths":[[-1,-1,-1,-1],[1,1,1,1]]}
}
