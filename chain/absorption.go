package chain

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/markov"
)

// An Absorption answers queries about the passage of a chain into its closed classes, such as its absorbing states.
// All of them share one solve, whatever the number of classes.
type Absorption struct {
	chain  *Chain
	solver *markov.Absorption
}

// Absorb returns the Absorption from the initial distribution start. All Absorptions of a chain share one factorization.
func (c *Chain) Absorb(start []*big.Rat) (*Absorption, error) {
	mu, err := c.convertStart(start)
	if err != nil {
		return nil, err
	}
	solver, err := c.solver.NewAbsorption(mu)
	if err != nil {
		return nil, err
	}
	return &Absorption{c, solver}, nil
}

// WithContext returns the same Absorption with calls that stop when ctx ends. The two share their cached solutions.
func (a *Absorption) WithContext(ctx context.Context) *Absorption {
	if a == nil {
		return nil
	}
	return &Absorption{a.chain.WithContext(ctx), a.solver}
}

// solveAbsorption calls solve if a is valid.
func solveAbsorption[T any](a *Absorption, solve func(*markov.Absorption, context.Context) (T, error)) (result T, err error) {
	if a == nil || a.chain == nil {
		return result, errs.Invalid("the Absorption was not made by Chain.Absorb")
	}
	if err := a.chain.validate(); err != nil {
		return result, err
	}
	return solve(a.solver, a.chain.solver.Ctx)
}

// Probabilities returns the absorption probability of each closed class, in the order of Chain.Classes.
func (a *Absorption) Probabilities() (_ []*big.Rat, err error) {
	defer adviseEnclosure(&err, "EncloseProbabilities")
	return solveAbsorption(a, (*markov.Absorption).Probabilities)
}

// Visits returns the expected number of visits to each state before absorption, including the initial state.
// It is 0 for the states of the closed classes.
func (a *Absorption) Visits() (_ []*big.Rat, err error) {
	defer adviseEnclosure(&err, "EncloseVisits")
	return solveAbsorption(a, (*markov.Absorption).Visits)
}

// MeanTime returns the expected number of steps until the chain is in a closed class. It is the sum of Visits.
func (a *Absorption) MeanTime() (_ *big.Rat, err error) {
	defer adviseEnclosure(&err, "EncloseMeanTime")
	return solveAbsorption(a, (*markov.Absorption).MeanTime)
}

// EncloseProbabilities is Probabilities with proved bounds in place of fractions, as in Chain.EncloseStationary.
func (a *Absorption) EncloseProbabilities() ([]exactmc.Real, error) {
	return toReals(solveAbsorption(a, (*markov.Absorption).EncloseProbabilities))
}

// EncloseVisits is Visits with proved bounds in place of fractions, as in Chain.EncloseStationary.
func (a *Absorption) EncloseVisits() ([]exactmc.Real, error) {
	return toReals(solveAbsorption(a, (*markov.Absorption).EncloseVisits))
}

// EncloseMeanTime is MeanTime with proved bounds in place of a fraction, as in Chain.EncloseStationary.
func (a *Absorption) EncloseMeanTime() (exactmc.Real, error) {
	return toReal(solveAbsorption(a, (*markov.Absorption).EncloseMeanTime))
}
