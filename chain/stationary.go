package chain

import (
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/markov"
	"github.com/exactmc/exactmc/kernel"
)

// A Class is a communicating class: a maximal set of states that can all reach each other.
type Class struct {
	States []int // in increasing order
	Closed bool  // no transition leaves it; the states of the other classes are transient
	Period int   // the GCD of the lengths of its cycles, or 0 for a single state without a self-loop
}

// Classes returns the communicating classes, ordered by minimum state.
func (c *Chain) Classes() ([]Class, error) {
	s, err := validateAndSolve(c, (*markov.Chain).Structure)
	if err != nil {
		return nil, err
	}
	classes, states := make([]Class, 0, s.Len()), make([]int, 0, len(s.Of))
	for i, class := range s.Of {
		if s.Index[i] != 0 {
			continue
		}
		if err := c.solver.Ctx.Err(); err != nil {
			return nil, err
		}
		first := len(states)
		for _, member := range s.Members(int(class)) {
			states = append(states, int(member))
		}
		period, _ := s.Period(c.solver.Kernel.Graph(), int(class))
		classes = append(classes, Class{slices.Clip(states[first:]), s.Recurrent[i], period})
	}
	return classes, nil
}

// Stationary returns the stationary distribution: the unique pi with pi K = pi. With several closed classes it is ErrNotUnique.
func (c *Chain) Stationary() (_ []*big.Rat, err error) {
	defer adviseEnclosure(&err, "EncloseStationary")
	return c.toRats(validateAndSolve(c, (*markov.Chain).Stationary))
}

// ClassLaws returns the stationary distribution of each closed class, in the order of Classes.
// Each distribution has one entry for each of its class's States.
func (c *Chain) ClassLaws() ([][]*big.Rat, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	_, distributions, err := c.solver.SolveClosedClasses()
	if err != nil {
		return nil, err
	}
	rows := make([][]*big.Rat, len(distributions))
	for i, pi := range distributions {
		if rows[i], err = pi.Rats(c.solver.Ctx); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// Limit returns the Cesàro limit, the limit of the time-averaged distribution, from the initial distribution start. It always exists.
func (c *Chain) Limit(start []*big.Rat) (_ []*big.Rat, err error) {
	defer adviseEnclosure(&err, "EncloseLimit")
	mu, err := c.convertStart(start)
	if err != nil {
		return nil, err
	}
	return c.toRats(c.solver.LimitByClass(mu))
}

// StationaryDerivative returns the derivative at s = 0 of the stationary distribution of the kernel (1-s) K + s toward.
// Every direction in which a kernel can change is a multiple of some toward - K. With several closed classes it is ErrNotUnique.
func (c *Chain) StationaryDerivative(toward *kernel.Kernel) ([]*big.Rat, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	if n := c.solver.Kernel.Len(); toward.Len() != n {
		return nil, errs.Invalid("toward has %d states; must have %d, as the chain does", toward.Len(), n)
	}
	return c.toRats(c.solver.DifferentiateStationary((*sparse.CSR)(toward)))
}

// Fundamental returns Kemeny and Snell's fundamental matrix Z = (I - K + Pi)^-1, where row i of Pi is the Limit from state i.
// Every chain has one. Between transient states, Z(i,j) is the expected number of visits to j from i.
func (c *Chain) Fundamental() ([][]*big.Rat, error) {
	return validateAndSolve(c, (*markov.Chain).Fundamental)
}

// MeanPassageTimes returns the mean first passage time from each state i to each state j, which is 0 for i = j.
// It is ErrInfinite unless the chain is irreducible. Hit solves for one j, in any chain.
func (c *Chain) MeanPassageTimes() ([][]*big.Rat, error) {
	return validateAndSolve(c, (*markov.Chain).MeanPassageTimes)
}

// Kemeny returns Kemeny's constant: the expected number of steps to a state drawn from the stationary distribution, which is
// the same from every initial state. It is the sum of 1/(1 - lambda) over the eigenvalues other than 1. Some authors add 1 to it.
// It is ErrNotUnique with several closed classes, and ErrUndefined with transient states.
func (c *Chain) Kemeny() (*big.Rat, error) { return validateAndSolve(c, (*markov.Chain).Kemeny) }
