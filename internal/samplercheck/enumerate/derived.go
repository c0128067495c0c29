package enumerate

import (
	"fmt"
	"math"

	"github.com/exactmc/exactmc/internal/samplercheck"
)

// NewEmptyRand returns a generator of the type that an enumeration uses, which panics on every draw.
func NewEmptyRand() samplercheck.Rand { return new(replayRand) }

// Shuffle is the Fisher-Yates shuffle, with the order of swaps of math/rand/v2.
func (r *replayRand) Shuffle(n int, swap func(i, j int)) {
	if n < 0 {
		panic(fmt.Sprintf("invalid argument to Shuffle: %d", n))
	}
	for i := n - 1; i > 0; i-- {
		swap(i, r.IntN(i+1))
	}
}

func (r *replayRand) Perm(n int) []int {
	p := make([]int, n)
	for i := range p {
		p[i] = i
	}
	r.Shuffle(n, func(i, j int) { p[i], p[j] = p[j], p[i] })
	return p
}

// ExpFloat64 is -log of one Float64. That is monotone, so a comparison with it is a threshold that bisection finds.
func (r *replayRand) ExpFloat64() float64 { return min(-math.Log(r.Float64()), math.MaxFloat64) }
