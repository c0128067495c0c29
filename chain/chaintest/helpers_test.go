package chaintest_test

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

type (
	sampler = chaintest.Sampler[int]
	random  = chaintest.Rand
)

var (
	markov = chaintest.Markov[int]
	q      = exactmc.Q
)

func makeRange(n int) []int {
	states := make([]int, n)
	for i := range states {
		states[i] = i
	}
	return states
}

func makeRats(x ...float64) []*big.Rat {
	out := make([]*big.Rat, len(x))
	for i := range x {
		out[i] = new(big.Rat).SetFloat64(x[i])
	}
	return out
}

func roundToFloat64(x *big.Rat) float64 {
	f, _ := x.Float64()
	return f
}

// A ring is an Ising model in a field, with the spins of a state in its bits.
type ring struct {
	sites  int
	weight []float64
}

func newRing(sites int) ring {
	r := ring{sites, make([]float64, 1<<sites)}
	for x := range r.weight {
		rotated := x>>1 | (x&1)<<(sites-1)
		r.weight[x] = math.Exp(-0.6*float64(bits.OnesCount(uint(x^rotated))) + 0.2*float64(bits.OnesCount(uint(x))))
	}
	return r
}

func (m ring) states() []int { return makeRange(len(m.weight)) }

func (m ring) kernel() *kernel.Kernel {
	var flips []kernel.Entry
	for x := range m.weight {
		for i := range m.sites {
			flips = append(flips, kernel.Entry{From: x, To: x ^ 1<<i, P: big.NewRat(1, int64(m.sites))})
		}
	}
	return testutil.Must(kernel.Metropolis(makeRats(m.weight...), testutil.Must(kernel.NewSparse(len(m.weight), flips))))
}

func (m ring) flipper(accept func(ratio float64, r random) bool) sampler {
	return markov(func(x int, r random) int {
		if y := x ^ 1<<r.IntN(m.sites); accept(m.weight[y]/m.weight[x], r) {
			return y
		}
		return x
	})
}

func (m ring) metropolis() sampler {
	return m.flipper(func(ratio float64, r random) bool { return r.Float64() < ratio })
}

// heatBath redraws site i, given the others.
func (m ring) heatBath(x, i int, u float64) int {
	up, down := x|1<<i, x&^(1<<i)
	if u < m.weight[up]/(m.weight[up]+m.weight[down]) {
		return up
	}
	return down
}

func (m ring) sweep(x int, r random) int {
	for i := range m.sites {
		x = m.heatBath(x, i, r.Float64())
	}
	return x
}

func (m ring) fixedScan(x int, r random) func() int {
	steps := 0
	return func() int {
		x = m.heatBath(x, steps%m.sites, r.Float64())
		steps++
		return x
	}
}

// hill is a target on a line of states, whose two boundaries are a common source of faults.
var hill = []float64{1, 3, 7, 4, 2, 5}

func acceptMove(x, y int, factor float64, r random) int {
	if y >= 0 && y < len(hill) && r.Float64() < factor*hill[y]/hill[x] {
		return y
	}
	return x
}

func hillWalk(x int, r random) int { return acceptMove(x, x+2*r.IntN(2)-1, 1, r) }
