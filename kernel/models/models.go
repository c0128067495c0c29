// Package models has the textbook chains, whose answers are known in closed form. They serve as test fixtures.
package models

import (
	"cmp"
	"context"
	"fmt"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/task"
	"github.com/exactmc/exactmc/kernel"
)

// A Maker builds models under a context: its calls stop when the context ends.
// Each method is the function of the same name. The zero Maker never stops.
type Maker struct{ scope task.Scope }

// WithContext returns the Maker for ctx, as in WithContext(ctx).Riffle(500).
func WithContext(ctx context.Context) Maker { return Maker{task.NewScope(ctx)} }

// TwoState returns the chain that steps from 0 to 1 with probability p, and from 1 to 0 with probability q.
// Its stationary distribution is (q, p)/(p+q), and its second eigenvalue is 1-p-q.
func TwoState(p, q *big.Rat) (*kernel.Kernel, error) { return Maker{}.TwoState(p, q) }

// TwoState is [TwoState] under the context.
func (mk Maker) TwoState(p, q *big.Rat) (*kernel.Kernel, error) {
	if err := cmp.Or(rational.CheckProbability("p", p), rational.CheckProbability("q", q)); err != nil {
		return nil, err
	}
	return mk.BirthDeath([]*big.Rat{p}, []*big.Rat{q})
}

// Cycle returns the walk on n states in a ring. It steps from i to i+1 with probability forward, to i-1 with
// probability back, and otherwise stays. The uniform distribution is invariant. Where both are p, the eigenvalues are
// 1 - 2p(1 - cos(2 pi k/n)).
func Cycle(n int, forward, back *big.Rat) (*kernel.Kernel, error) {
	return Maker{}.Cycle(n, forward, back)
}

// Cycle is [Cycle] under the context.
func (mk Maker) Cycle(n int, forward, back *big.Rat) (*kernel.Kernel, error) {
	stay, err := computeHoldProbability(forward, back)
	if err != nil {
		return nil, err
	}
	return mk.buildRows("n", n, 0, func(b *sparse.Builder, i int) {
		b.Add(i, (i+n-1)%n, back)
		b.Add(i, i, stay)
		b.Add(i, (i+1)%n, forward)
	})
}

// BirthDeath returns the walk on 0..len(up) that steps from i to i+1 with probability up[i], from i+1 to i with
// probability down[i], and otherwise stays. Its stationary distribution has pi(i+1)/pi(i) = up[i]/down[i].
func BirthDeath(up, down []*big.Rat) (*kernel.Kernel, error) { return Maker{}.BirthDeath(up, down) }

// BirthDeath is [BirthDeath] under the context.
func (mk Maker) BirthDeath(up, down []*big.Rat) (*kernel.Kernel, error) {
	ctx, err := mk.scope.Start()
	if err != nil {
		return nil, err
	}
	if len(up) != len(down) {
		return nil, errs.Invalid("BirthDeath: len(up) = %d, len(down) = %d; must be equal", len(up), len(down))
	}
	n, zero := len(up)+1, new(big.Rat)
	b := sparse.NewBuilder(n, 3*n, nil).SetContext(ctx)
	for i := 0; i < n && b.Err() == nil; i++ {
		forward, back := zero, zero
		if i < n-1 {
			forward = up[i]
		}
		if i > 0 {
			back = down[i-1]
		}
		stay, err := computeHoldProbability(forward, back)
		if err != nil {
			return nil, fmt.Errorf("%w, from state %d", err, i)
		}
		b.Add(i, max(i-1, 0), back)
		b.Add(i, i, stay)
		b.Add(i, min(i+1, n-1), forward)
	}
	m, err := b.Build()
	return (*kernel.Kernel)(m), err
}

// computeHoldProbability returns 1 - up - down.
func computeHoldProbability(up, down *big.Rat) (*big.Rat, error) {
	if err := cmp.Or(rational.CheckProbability("the step up", up), rational.CheckProbability("the step down", down)); err != nil {
		return nil, err
	}
	move := new(big.Rat).Add(up, down)
	if err := rational.CheckProbability("the sum of the steps up and down", move); err != nil {
		return nil, err
	}
	return rational.FromCoprime(new(big.Int).Sub(move.Denom(), move.Num()), move.Denom()), nil
}

// Ehrenfest returns the urn model: each step moves one ball, chosen uniformly, to the other of two urns.
// The state is the number in the first urn. The stationary distribution is binomial, the period is 2,
// and the eigenvalues are 1 - 2k/balls.
func Ehrenfest(balls int) (*kernel.Kernel, error) { return Maker{}.Ehrenfest(balls) }

// Ehrenfest is [Ehrenfest] under the context.
func (mk Maker) Ehrenfest(balls int) (*kernel.Kernel, error) {
	return mk.buildRows("balls", balls, 1, func(b *sparse.Builder, i int) {
		b.AddFrac(i, max(i-1, 0), int64(i), int64(balls))
		b.AddFrac(i, min(i+1, balls), int64(balls-i), int64(balls))
	})
}

// GamblersRuin returns the fortune of a player who gains 1 with probability win and otherwise loses 1,
// until it is 0 or goal. A fair game from i is won with probability i/goal, and lasts i(goal-i) steps on average.
func GamblersRuin(goal int, win *big.Rat) (*kernel.Kernel, error) {
	return Maker{}.GamblersRuin(goal, win)
}

// GamblersRuin is [GamblersRuin] under the context.
func (mk Maker) GamblersRuin(goal int, win *big.Rat) (*kernel.Kernel, error) {
	if err := rational.CheckProbability("the probability of a win", win); err != nil {
		return nil, err
	}
	lose := new(big.Rat).Sub(big.NewRat(1, 1), win)
	return mk.buildRows("goal", goal, 1, func(b *sparse.Builder, i int) {
		if i == 0 || i == goal {
			b.AddFrac(i, i, 1, 1)
			return
		}
		b.Add(i, i-1, lose)
		b.Add(i, i+1, win)
	})
}

// CouponCollector returns the number of kinds seen so far, where each step draws one of n kinds uniformly.
// To see them all takes n(1 + 1/2 + ... + 1/n) steps on average.
func CouponCollector(n int) (*kernel.Kernel, error) { return Maker{}.CouponCollector(n) }

// CouponCollector is [CouponCollector] under the context.
func (mk Maker) CouponCollector(n int) (*kernel.Kernel, error) {
	return mk.buildRows("n", n, 1, func(b *sparse.Builder, i int) {
		b.AddFrac(i, i, int64(i), int64(n))
		b.AddFrac(i, min(i+1, n), int64(n-i), int64(n))
	})
}

// buildRows builds a kernel on size+extra states, with up to three transitions from each. parameter names size in errors.
func (mk Maker) buildRows(parameter string, size, extra int, addRow func(b *sparse.Builder, i int)) (*kernel.Kernel, error) {
	ctx, err := mk.scope.Start()
	if err != nil {
		return nil, err
	}
	if size < 1 {
		return nil, errs.Invalid("%s = %d; must be >= 1", parameter, size)
	}
	if err := sparse.CheckSize(float64(size)+float64(extra), 1); err != nil {
		return nil, err
	}
	n := size + extra
	b := sparse.NewBuilder(n, 2*n, nil).SetContext(ctx)
	for i := 0; i < n && b.Err() == nil; i++ {
		addRow(b, i)
	}
	m, err := b.Build()
	return (*kernel.Kernel)(m), err
}
