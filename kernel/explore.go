package kernel

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/task"
)

// Moves describes a chain on a state type of your own. It calls move once for each way to leave the state from,
// with probabilities that sum to 1. Moves to the same state add up, and p may be reused after each call.
type Moves[S comparable] func(from S, move func(to S, p *big.Rat))

// A Space numbers the states that [Explore] found. It is immutable.
type Space[S comparable] struct {
	states []S
	index  map[S]int32
}

// Explore returns the kernel on the states that moves can reach from the starts, and their numbering.
// The starts come first, in their order, and then the other states in the order that a breadth-first search meets them.
// So to choose the numbering, give every state as a start. It calls moves once per state, one call at a time.
// A state that cannot be a map key, such as a slice in an interface or a NaN, is ErrInvalid.
func Explore[S comparable](starts []S, moves Moves[S]) (*Kernel, *Space[S], error) {
	return ExploreContext(context.Background(), starts, moves)
}

// ExploreContext is [Explore] under a context. It is not a method of [Maker] because it has a type parameter.
func ExploreContext[S comparable](ctx context.Context, starts []S, moves Moves[S]) (*Kernel, *Space[S], error) {
	if _, err := WithContext(ctx).startCall(); err != nil {
		return nil, nil, err
	}
	if len(starts) == 0 || moves == nil {
		return nil, nil, errs.Invalid("Explore: len(starts) = %d, moves == nil is %t; both are required", len(starts), moves == nil)
	}
	x := explorer[S]{Space: &Space[S]{index: make(map[S]int32, len(starts))}, entries: sparse.NewBuilder(limit.States, 0, nil)}
	x.entries.SetContext(ctx)
	for i, s := range starts {
		if j := x.indexState(s); x.err != nil {
			return nil, nil, x.err
		} else if j != i {
			return nil, nil, errs.Invalid("starts %d and %d are both %.80s", j, i, fmt.Sprint(s))
		}
	}
	move := x.addMove
	for ; x.from < len(x.states); x.from++ {
		moves(x.states[x.from], move)
		if x.err == nil {
			x.err = ctx.Err()
		}
		if x.err == nil && x.from%4096 == 4095 {
			x.err = task.ReportProgress(ctx, "exploring states", int64(x.from+1), 0)
		}
		if x.err != nil {
			return nil, nil, x.err
		}
	}
	x.entries.SetStates(len(x.states), nil)
	m, err := x.entries.Build()
	if errors.Is(err, errs.ErrInvalid) {
		// Formatting every state would dominate the cost, so it is deferred until an error needs a name.
		x.entries.SetStates(len(x.states), x.Names())
		_, err = x.entries.Build()
	}
	if err != nil {
		return nil, nil, err
	}
	return (*Kernel)(m), x.Space, nil
}

type explorer[S comparable] struct {
	*Space[S]
	entries *sparse.Builder
	from    int
	err     error
}

func (x *explorer[S]) indexState(s S) int {
	i, hashable := x.findIndex(s)
	if !hashable {
		x.err = errs.Invalid("the state %.80s, of type %T, is not comparable: it is or contains a slice, map or function",
			fmt.Sprint(s), s)
		return 0
	}
	if i >= 0 {
		return i
	}
	i = len(x.states)
	if i == limit.States {
		x.err = errs.TooLarge("the moves reach more than %d states, the limit States", limit.States)
		return 0
	}
	x.states, x.index[s] = append(x.states, s), int32(i)
	if s != x.states[i] {
		x.err = errs.Invalid("the state %.80s holds a NaN, so it does not equal itself", fmt.Sprint(s))
	}
	return i
}

func (x *explorer[S]) addMove(to S, p *big.Rat) {
	switch {
	case x.err != nil:
	case p == nil || p.Sign() < 0:
		x.err = rational.CheckProbability(fmt.Sprintf("the move from %.80s to %.80s", fmt.Sprint(x.states[x.from]), fmt.Sprint(to)), p)
	case p.Sign() > 0:
		if !p.Num().IsInt64() || !p.IsInt() && !p.Denom().IsInt64() {
			p = new(big.Rat).Set(p) // the Builder retains large values
		}
		if x.entries.Add(x.from, x.indexState(to), p); x.err == nil {
			x.err = x.entries.Err()
		}
	}
}

// States returns the states in the order of their numbers.
func (s *Space[S]) States() []S {
	if s == nil {
		return nil
	}
	return slices.Clone(s.states)
}

// Index returns the number of a state. If there is no such state it returns -1, which every call rejects.
func (s *Space[S]) Index(state S) int {
	i, _ := s.findIndex(state)
	return i
}

// findIndex returns the number of a state, or -1. An interface type satisfies comparable, but a map lookup panics
// if its dynamic value is not hashable.
func (s *Space[S]) findIndex(state S) (index int, hashable bool) {
	if s == nil {
		return -1, true
	}
	defer func() {
		if recover() != nil {
			index, hashable = -1, false
		}
	}()
	if i, ok := s.index[state]; ok {
		return int(i), true
	}
	return -1, true
}

// Values returns a copy of f at each state: a functional, a distribution or a target's weights.
func (s *Space[S]) Values(f func(S) *big.Rat) []*big.Rat {
	var values []*big.Rat
	for _, state := range s.States() {
		value := f(state)
		if value != nil {
			value = new(big.Rat).Set(value)
		}
		values = append(values, value)
	}
	return values
}

// Names returns each state as fmt prints it, for [Kernel.WithNames].
func (s *Space[S]) Names() []string {
	var names []string
	for _, state := range s.States() {
		names = append(names, fmt.Sprint(state))
	}
	return names
}
