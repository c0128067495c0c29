package markov

import (
	"context"
	"fmt"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/linalg/certified"
	"github.com/exactmc/exactmc/internal/task"
)

// An Absorption is the passage of a chain from an initial distribution into its closed classes. One solve on the left gives
// the expected visits to each transient state, and the probability of entering the closed classes at each recurrent state.
type Absorption struct {
	*Structure
	start     rational.Vector
	exact     task.Memo[*rational.ReducingTable]
	certified *certified.Solution
}

// NewAbsorption returns the Absorption from the distribution start. It solves nothing yet.
func (c *Chain) NewAbsorption(start rational.Vector) (*Absorption, error) {
	s, err := c.Structure()
	if err != nil {
		return nil, err
	}
	return &Absorption{Structure: s, start: start, certified: s.certifiedTransientSystem().SolveLeft(start)}, nil
}

func (a *Absorption) solve(ctx context.Context) (*rational.ReducingTable, error) {
	return a.exact.Get(ctx, func() (*rational.ReducingTable, error) {
		x := a.start.ToMixed()
		return rational.NewReducingTable(x), a.transientSystem().SolveLeft(ctx, x)
	})
}

// sumEntries returns the sum of the solution over states.
func (a *Absorption) sumEntries(ctx context.Context, states []int32) (*big.Rat, error) {
	x, err := a.solve(ctx)
	if err != nil {
		return nil, err
	}
	if len(states) == 1 {
		return x.At(ctx, int(states[0]))
	}
	entries, err := x.Gather(ctx, states)
	if err != nil {
		return nil, err
	}
	return rational.Reduce(ctx, entries.SumNumerators(), entries.Den)
}

// encloseSum is sumEntries as a refinable enclosure.
func (a *Absorption) encloseSum(ctx context.Context, text string, states []int32) (symbolic.Value, error) {
	enclose := func(ctx context.Context, bits uint) (ball.Ball, error) {
		x, err := a.certified.Refine(ctx, bits)
		if err != nil {
			return ball.Ball{}, err
		}
		return sumBalls(ctx, len(states), bits+sumGuardBits, func(index int) ball.Ball { return x.At(int(states[index])) })
	}
	return newDeferred(ctx, text, enclose, func(ctx context.Context) (*big.Rat, error) { return a.sumEntries(ctx, states) })
}

// Probabilities returns the probability of absorption in each closed class.
func (a *Absorption) Probabilities(ctx context.Context) (probabilities []*big.Rat, err error) {
	probabilities = make([]*big.Rat, len(a.Closed))
	for index, class := range a.Closed {
		if probabilities[index], err = a.sumEntries(ctx, a.Members(class)); err != nil {
			return nil, err
		}
	}
	return probabilities, nil
}

// EncloseProbabilities is Probabilities with refinable enclosures for entries.
func (a *Absorption) EncloseProbabilities(ctx context.Context) (probabilities []symbolic.Value, err error) {
	if len(a.Closed) == 1 {
		return []symbolic.Value{symbolic.FromRat(big.NewRat(1, 1))}, nil
	}
	probabilities = make([]symbolic.Value, len(a.Closed))
	for index, class := range a.Closed {
		if probabilities[index], err = a.encloseSum(ctx, fmt.Sprintf("absorption_probability[%d]", index), a.Members(class)); err != nil {
			return nil, err
		}
	}
	return probabilities, nil
}

// Visits returns the expected visits to each transient state, and 0 for each recurrent state.
func (a *Absorption) Visits(ctx context.Context) ([]*big.Rat, error) {
	x, err := a.solve(ctx)
	if err != nil {
		return nil, err
	}
	return rational.MixedVector{Num: clearMarked(rational.Vector{Num: x.Num}, a.Recurrent).Num, Den: x.Den}.Rats(ctx)
}

// EncloseVisits is Visits with refinable enclosures for entries.
func (a *Absorption) EncloseVisits(ctx context.Context) ([]symbolic.Value, error) {
	if _, err := a.certified.Refine(ctx, a.certified.RoundingBits()); err != nil {
		return nil, err
	}
	solveEntry := func(ctx context.Context, i int) (*big.Rat, error) { return a.sumEntries(ctx, []int32{int32(i)}) }
	visits := a.certified.Values("visits", nil, solveEntry)
	for i, isRecurrent := range a.Recurrent {
		if isRecurrent {
			visits[i] = symbolic.Value{}
		}
	}
	return visits, nil
}

// MeanTime returns the expected number of steps until the chain is in a closed class.
func (a *Absorption) MeanTime(ctx context.Context) (*big.Rat, error) {
	return a.sumEntries(ctx, a.listTransient())
}

// EncloseMeanTime is MeanTime as a refinable enclosure.
func (a *Absorption) EncloseMeanTime(ctx context.Context) (symbolic.Value, error) {
	return a.encloseSum(ctx, "mean_absorption_time", a.listTransient())
}

func (s *Structure) listTransient() (states []int32) {
	for i, isRecurrent := range s.Recurrent {
		if !isRecurrent {
			states = append(states, int32(i))
		}
	}
	return states
}
