package chain_test

import (
	"fmt"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
)

// newTandemQueue returns two queues in series with fewer than capacity customers each. State capacity*i + j has i and j customers.
func newTandemQueue(capacity int) *chain.Chain {
	var entries []kernel.Entry
	for i := range capacity {
		for j := range capacity {
			add := func(toI, toJ int, p string) {
				if min(toI, toJ) < 0 || max(toI, toJ) >= capacity {
					toI, toJ = i, j
				}
				entries = append(entries, kernel.Entry{From: capacity*i + j, To: capacity*toI + toJ, P: exactmc.Q(p)})
			}
			add(i+1, j, "0.2")
			add(i-1, j+1, "0.45")
			add(i, j-1, "0.35")
		}
	}
	k, _ := kernel.NewSparse(capacity*capacity, entries)
	return chain.New(k)
}

// Every digit is proved, even of a probability far below a float solver's rounding errors.
func ExampleChain_EncloseStationary() {
	pi, _ := newTandemQueue(60).EncloseStationary()
	fmt.Printf("both empty: %.25g\nboth full:  %.25g\n", pi[0], pi[len(pi)-1])
	// Output:
	// both empty: 0.2380952380952380952383894
	// both full:  1.247957994865312809838802e-29
}

func ExampleChain_EncloseTau() {
	const capacity = 30
	c, waiting := newTandemQueue(capacity), make([]*big.Rat, capacity*capacity)
	for state := range waiting {
		waiting[state] = big.NewRat(int64(state/capacity+state%capacity), 1)
	}
	tau, _ := c.EncloseTau(waiting)
	variance, _ := c.EncloseAsymptoticVariance(waiting)
	ess, _ := c.EncloseESS(waiting, 1_000_000)
	fmt.Printf("tau = %.20g\nasymptotic variance = %.20g\nESS = %.1f\n", tau, variance, ess)
	// Output:
	// tau = 50.778321940917798617
	// asymptotic variance = 231.09778279853476292
	// ESS = 19693.4
}

func ExampleChain_EncloseLimit() {
	k, _ := kernel.New(exactmc.Mat("1 0 0; 1/7 4/7 2/7; 0 0 1"))
	limit, _ := chain.New(k).EncloseLimit(kernel.Point(3, 1))
	fmt.Printf("%.10f\n", limit)
	// Output:
	// [0.3333333333 0.0000000000 0.6666666667]
}

// Overflow is a rare event: the mean time until it is far longer than any simulation.
func ExampleHitting_EncloseMeanTime() {
	const capacity = 30
	overflow, _ := newTandemQueue(capacity).Hit(capacity*capacity - 1)
	time, _ := overflow.EncloseMeanTime(0)
	probability, _ := overflow.EncloseProbability(0)
	idleTime, _ := overflow.EncloseReward(0, kernel.Point(capacity*capacity, 0))
	fmt.Printf("probability %v, after %.15g steps, of which %.15g are idle\n", probability, time, idleTime)
	// Output:
	// probability 1, after 953377954278416 steps, of which 226994751029072 are idle
}
