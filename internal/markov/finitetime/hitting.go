package finitetime

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/linalg/matpow"
	"github.com/exactmc/exactmc/internal/markov"
)

// HitWithin returns the probability of hitting h.Target in at most t steps from the state from.
func (c *Analyzer) HitWithin(h *markov.Hitting, from int, t int64) (probability symbolic.Value, err error) {
	if h.Target[from] {
		return symbolic.FromRat(big.NewRat(1, 1)), nil
	}
	if t == 0 || !h.CanHit[from] {
		return probability, nil
	}
	if h.Unconditional != nil {
		joint, jointErr := c.HitWithin(h.Unconditional, from, t)
		eventual, err := h.Unconditional.EncloseProbability(c.Ctx, from)
		if err := cmp.Or(jointErr, err); err != nil {
			return probability, err
		}
		return joint.Quo(eventual)
	}
	isStopped := make([]bool, len(h.Target))
	for i, canHit := range h.CanHit {
		isStopped[i] = h.Target[i] || !canHit
	}
	// The result is the sum, over j < t, of the probability of avoiding the target up to step j and entering it at step j+1.
	k, start := c.Kernel, c.NewIndicator(int32(from))
	states, _, _ := c.findReachable(start, float64(t-1), isStopped)
	entryProbabilities := slices.Repeat([]*big.Rat{new(big.Rat)}, k.Len())
	var sum, scratch big.Int
	for _, i := range states {
		sum.SetInt64(0)
		for e, end := k.Edges(int(i)); e < end; e++ {
			if h.Target[k.Target(e)] {
				sum.Add(&sum, k.Nums().At(e, &scratch))
			}
		}
		if sum.Sign() != 0 {
			if entryProbabilities[i], err = rational.Reduce(c.Ctx, &sum, k.Dens().At(int(i), &scratch)); err != nil {
				return probability, err
			}
		}
	}
	g, err := rational.NewVectorContext(c.Ctx, entryProbabilities)
	if err != nil {
		return probability, err
	}
	s, err := c.newSeries(start, g, matpow.Times{Stride: 1, Count: t}, isStopped)
	if err == nil {
		probability, _, err = s.evaluate(c.Ctx, fmt.Sprintf("hit(from %d, within %d)", from, t))
	}
	return probability, err
}
