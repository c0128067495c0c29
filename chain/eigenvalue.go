package chain

import (
	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/markov"
)

// SubdominantModulus returns the largest modulus below 1 among the eigenvalues, which is the asymptotic rate of convergence.
// For an irreducible aperiodic chain it is the second largest eigenvalue modulus (SLEM).
// The chain may be non-reversible, periodic or reducible; such a chain may have up to several hundred states in a class.
// It is ErrUndefined if every eigenvalue has modulus 1, as in a permutation.
func (c *Chain) SubdominantModulus() (exactmc.Real, error) {
	return toReal(validateAndSolve(c, (*markov.Chain).SubdominantModulus))
}

// ImpliedTimescale returns -1/log(SubdominantModulus), in steps. It is 0 if that modulus is 0.
// A Markov state model's timescale is this times its lag time.
func (c *Chain) ImpliedTimescale() (exactmc.Real, error) {
	return toReal(validateAndSolve(c, (*markov.Chain).ImpliedTimescale))
}
