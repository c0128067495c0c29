// Package workload makes seeded chains of many shapes, as integer weights that both the library and its peers can take.
package workload

import (
	"math/big"
	"math/rand"

	"github.com/exactmc/exactmc/kernel"
)

// A Transition is a weight on a step to a state. Repeated transitions add up.
type Transition struct {
	To     int      `json:"to"`
	Weight *big.Int `json:"weight"`
}

// A Chain lists the transitions from each state.
type Chain [][]Transition

// Entries divides each row by its sum.
func (c Chain) Entries() []kernel.Entry {
	var entries []kernel.Entry
	for i, row := range c {
		sum := new(big.Int)
		for _, transition := range row {
			sum.Add(sum, transition.Weight)
		}
		for _, transition := range row {
			entries = append(entries, kernel.Entry{From: i, To: transition.To, P: new(big.Rat).SetFrac(transition.Weight, sum)})
		}
	}
	return entries
}

// A Generator draws weights from 1 to Top.
type Generator struct {
	Rand *rand.Rand
	Top  *big.Int
}

// UpTo returns a seeded Generator of weights up to top.
func UpTo(top int64) Generator { return Generator{rand.New(rand.NewSource(top)), big.NewInt(top)} }

// Bits returns a seeded Generator of weights of up to the given size.
func Bits(size uint) Generator {
	return Generator{rand.New(rand.NewSource(int64(size))), new(big.Int).Lsh(big.NewInt(1), size)}
}

func (m Generator) weight() *big.Int {
	w := new(big.Int).Rand(m.Rand, m.Top)
	return w.Add(w, big.NewInt(1))
}

// FromPattern gives a weight to each of the listed transitions that stays within the n states.
func (m Generator) FromPattern(n int, transitions func(i int) []int) Chain {
	c := make(Chain, n)
	for i := range c {
		for _, j := range transitions(i) {
			if 0 <= j && j < n {
				c[i] = append(c[i], Transition{j, m.weight()})
			}
		}
	}
	return c
}

// Dense has every transition.
func (m Generator) Dense(n int) Chain {
	return m.FromPattern(n, func(int) []int { return m.Rand.Perm(n) })
}

// Sparse is a cycle, with four more transitions at random from each state.
func (m Generator) Sparse(n int) Chain {
	r := m.Rand
	return m.FromPattern(n, func(i int) []int { return []int{(i + 1) % n, r.Intn(n), r.Intn(n), r.Intn(n), r.Intn(n)} })
}

// Grid has transitions to the neighbours in a box of the given dimensions. With one dimension it is a birth-death chain.
func (m Generator) Grid(dimensions ...int) Chain {
	n := 1
	for _, dimension := range dimensions {
		n *= dimension
	}
	return m.FromPattern(n, func(i int) (transitions []int) {
		stride := 1
		for _, dimension := range dimensions {
			if at := i / stride % dimension; at > 0 {
				transitions = append(transitions, i-stride)
			}
			if at := i / stride % dimension; at < dimension-1 {
				transitions = append(transitions, i+stride)
			}
			stride *= dimension
		}
		return transitions
	})
}

// Star is a cycle whose states also return to state 0, which has a transition to every state.
func (m Generator) Star(n int) Chain {
	return m.FromPattern(n, func(i int) []int {
		if i == 0 {
			return m.Rand.Perm(n)
		}
		return []int{0, i ^ 1}
	})
}

// Stages is a series of small classes of the given size, each leading on to the next, and an absorbing last state.
func (m Generator) Stages(count, size int) Chain {
	last := count * size
	return m.FromPattern(last+1, func(i int) []int { return []int{i - i%size, min(i+1, last)} })
}

// Cube is the Metropolis chain that flips one of the given number of bits.
func (m Generator) Cube(bits int) Chain {
	c, weights := make(Chain, 1<<bits), make([]*big.Int, 1<<bits)
	for i := range weights {
		weights[i] = m.weight()
	}
	for i, w := range weights {
		stay := new(big.Int)
		for b := range bits {
			accepted := w
			if other := weights[i^1<<b]; other.Cmp(w) < 0 {
				accepted = other
			}
			c[i] = append(c[i], Transition{i ^ 1<<b, accepted})
			stay.Add(stay, w).Sub(stay, accepted)
		}
		c[i] = append(c[i], Transition{i, stay})
	}
	return c
}

// Values draws a functional of digits.
func (m Generator) Values(n int) []*big.Rat {
	f := make([]*big.Rat, n)
	for i := range f {
		f[i] = big.NewRat(m.Rand.Int63n(10), 1)
	}
	return f
}
