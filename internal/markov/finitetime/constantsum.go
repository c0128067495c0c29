package finitetime

import (
	"context"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/matpow"
)

// Constant reports whether the sum of g over times is proved to be equal on every path from the support of mu. No probability may
// leave k's states within those times.
//
// Two paths that meet can continue identically, so the sum is constant only if the partial sum is a function of the state. That
// function is iterated, up to an additive constant, until it repeats.
func Constant(ctx context.Context, k *matpow.Operator, mu, g rational.Vector, times matpow.Times) (bool, error) {
	w := pathSums{ctx: ctx, k: k, budget: limit.RunWork / 1024}
	sums := make([]*big.Int, k.Len())
	for i := range sums {
		if mu.Num[i].Sign() != 0 {
			sums[i] = new(big.Int)
		}
	}
	sums = w.iterate(w.addValues(w.iterate(sums, times.First, w.takeStep), g), uint64(times.Count-1), func(sums []*big.Int) []*big.Int {
		return w.addValues(w.iterate(sums, uint64(times.Stride), w.takeStep), g)
	})
	return !w.failed && !slices.ContainsFunc(sums, func(s *big.Int) bool { return s != nil && s.Sign() != 0 }), ctx.Err()
}

// pathSums iterates the partial sums by state, with nil for an unreachable state.
type pathSums struct {
	ctx    context.Context
	k      *matpow.Operator
	budget int64
	failed bool
}

func (w *pathSums) takeStep(sums []*big.Int) []*big.Int {
	next := make([]*big.Int, len(sums))
	for i, sum := range sums {
		if sum == nil {
			continue
		}
		for _, j := range w.k.Graph().Successors(i) {
			w.failed = w.failed || next[j] != nil && next[j].Cmp(sum) != 0
			next[j] = sum
		}
	}
	w.budget -= int64(20 + w.k.EdgeCount() + 8*len(sums))
	w.failed = w.failed || w.budget < 0 || w.ctx.Err() != nil
	return next
}

// addValues adds g, and the constant that makes the first sum 0.
func (w *pathSums) addValues(sums []*big.Int, g rational.Vector) []*big.Int {
	next := make([]*big.Int, len(sums))
	var first *big.Int
	for i, sum := range sums {
		if sum == nil {
			continue
		}
		next[i] = new(big.Int).Add(sum, &g.Num[i])
		if first == nil {
			first = new(big.Int).Set(next[i])
		}
		next[i].Sub(next[i], first)
	}
	return next
}

// iterate applies transform count times. It skips complete cycles, which it detects by Brent's algorithm.
func (w *pathSums) iterate(sums []*big.Int, count uint64, transform func([]*big.Int) []*big.Int) []*big.Int {
	equal := func(x, y *big.Int) bool { return x == y || x != nil && y != nil && x.Cmp(y) == 0 }
	checkpoint, cycleLength, maxCycleLength := sums, uint64(0), uint64(1)
	for count > 0 && !w.failed {
		sums = transform(sums)
		count--
		cycleLength++
		if slices.EqualFunc(sums, checkpoint, equal) {
			count %= cycleLength
		} else if cycleLength == maxCycleLength {
			checkpoint, cycleLength, maxCycleLength = sums, 0, 2*maxCycleLength
		}
	}
	return sums
}
