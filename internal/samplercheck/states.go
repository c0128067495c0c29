package samplercheck

import (
	"context"
	"fmt"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// Unlisted is the index of any state that the caller did not list.
const Unlisted = -1

// Rand has the methods of chaintest.Rand.
type Rand interface {
	IntN(n int) int
	Float64() float64
}

// An IndexedSampler is a sampler whose states are indices, so that the checks need not be generic.
type IndexedSampler interface {
	// SetRand sets the generator of all later runs.
	SetRand(r Rand)
	// Start begins a new run at state.
	Start(state int)
	// Step returns the run's next state, or Unlisted. It is faster if the result is guess.
	Step(guess int) int
	StateFormatter
}

// A StateFormatter describes the listed states.
type StateFormatter interface {
	Len() int
	// FormatState formats a state for a message. For Unlisted it formats the last such state that was seen.
	FormatState(state int) string
}

// A StateIndex maps the caller's states to their indices.
type StateIndex[S comparable] struct {
	States       []S
	index        map[S]int32
	lastUnlisted S
}

// NewStateIndex retains states, which must be nonempty, comparable and distinct.
func NewStateIndex[S comparable](ctx context.Context, states []S) (c *StateIndex[S], err error) {
	if len(states) == 0 {
		return nil, errs.Invalid("len(states) = 0; must be >= 1")
	}
	if err := sparse.CheckSize(float64(len(states)), 0); err != nil {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause != nil {
			c, err = nil, errs.Invalid("the states cannot be compared: %v", cause)
		}
	}()
	c = &StateIndex[S]{States: states, index: make(map[S]int32, len(states))}
	for i, x := range states {
		if i%(1<<14) == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if j, seen := c.index[x]; seen {
			return nil, errs.Invalid("states[%d] and states[%d] are both %s; states must be distinct", j, i, c.FormatState(i))
		}
		c.index[x] = int32(i)
		if c.Find(x, Unlisted) != i {
			return nil, errs.Invalid("states[%d] = %s; must equal itself", i, c.FormatState(i))
		}
	}
	return c, nil
}

// Find returns the index of x, or Unlisted. It skips the hash lookup if that index is guess.
func (c *StateIndex[S]) Find(x S, guess int) int {
	if guess >= 0 && x == c.States[guess] {
		return guess
	}
	if i, listed := c.index[x]; listed {
		return int(i)
	}
	c.lastUnlisted = x
	return Unlisted
}

// Len implements StateFormatter.
func (c *StateIndex[S]) Len() int { return len(c.States) }

// FormatState implements StateFormatter.
func (c *StateIndex[S]) FormatState(state int) string {
	x := c.lastUnlisted
	if state != Unlisted {
		x = c.States[state]
	}
	return fmt.Sprintf("%.80s", fmt.Sprintf("%+v", x))
}
