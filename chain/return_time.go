package chain

import (
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/markov"
)

// MeanReturnTime returns the mean recurrence time: the expected number of steps, at least 1, from state until the chain is there again.
// It is ErrInfinite for a transient state.
func (c *Chain) MeanReturnTime(state int) (_ *big.Rat, err error) {
	defer adviseEnclosure(&err, "EncloseMeanReturnTime")
	return solveAtState(c, state, (*markov.Chain).MeanReturnTime)
}

// ReturnTimeVariance returns the variance of that number of steps. It is ErrInfinite for a transient state.
func (c *Chain) ReturnTimeVariance(state int) (_ *big.Rat, err error) {
	defer adviseEnclosure(&err, "EncloseReturnTimeVariance")
	return solveAtState(c, state, (*markov.Chain).ReturnTimeVariance)
}

// EncloseMeanReturnTime is MeanReturnTime with proved bounds in place of a fraction, as in EncloseStationary.
func (c *Chain) EncloseMeanReturnTime(state int) (exactmc.Real, error) {
	return toReal(solveAtState(c, state, (*markov.Chain).EncloseMeanReturnTime))
}

// EncloseReturnTimeVariance is ReturnTimeVariance with proved bounds in place of a fraction, as in EncloseStationary.
func (c *Chain) EncloseReturnTimeVariance(state int) (exactmc.Real, error) {
	return toReal(solveAtState(c, state, (*markov.Chain).EncloseReturnTimeVariance))
}

// solveAtState calls solve if c and state are valid.
func solveAtState[T any](c *Chain, state int, solve func(*markov.Chain, int) (T, error)) (T, error) {
	return validateAndSolve(c, func(solver *markov.Chain) (result T, err error) {
		if err := solver.Kernel.CheckState("state", state); err != nil {
			return result, err
		}
		return solve(solver, state)
	})
}
