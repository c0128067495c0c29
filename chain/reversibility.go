package chain

import (
	"fmt"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/markov"
	"github.com/exactmc/exactmc/kernel"
)

// A DriftError reports that a target is not invariant, and the state whose probability one step changes the most.
type DriftError struct {
	State  int
	Gain   *big.Rat // the probability of State after the step, minus its probability under the target
	kernel *sparse.CSR
}

func (e *DriftError) Error() string {
	if e == nil || e.kernel == nil || e.Gain == nil {
		return "the target is not invariant"
	}
	return fmt.Sprintf("the target is not invariant: a step changes the mass of %s by %s",
		e.kernel.DescribeState(e.State), rational.FormatShort(e.Gain))
}

// A FlowError reports that detailed balance fails, and the pair of states with the maximum net probability flow.
type FlowError struct {
	From, To int
	Excess   *big.Rat // pi(From) K(From, To) - pi(To) K(To, From), which is positive
	kernel   *sparse.CSR
}

func (e *FlowError) Error() string {
	if e == nil || e.kernel == nil || e.Excess == nil {
		return "detailed balance fails"
	}
	return fmt.Sprintf("detailed balance fails: the flow from %s to %s exceeds the flow back by %s",
		e.kernel.DescribeState(e.From), e.kernel.DescribeState(e.To), rational.FormatShort(e.Excess))
}

// CheckInvariant returns nil if pi K = pi exactly, where pi is proportional to weights, and otherwise a *DriftError.
// It needs no linear solve, and does not check whether other distributions are invariant too.
func (c *Chain) CheckInvariant(weights []*big.Rat) error {
	pi, err := c.convertVector("weights", weights, rational.NormalizeWeights)
	if err != nil {
		return err
	}
	state, drift, err := c.solver.FindMaxDrift(pi)
	if err != nil || drift == nil {
		return err
	}
	return &DriftError{state, drift, c.solver.Kernel}
}

// CheckDetailedBalance returns nil if pi(i) K(i,j) = pi(j) K(j,i) for all states, where pi is proportional to weights,
// and otherwise a *FlowError.
func (c *Chain) CheckDetailedBalance(weights []*big.Rat) error {
	pi, err := c.convertVector("weights", weights, rational.NormalizeWeights)
	if err != nil {
		return err
	}
	from, to, netFlow, err := c.solver.FindMaxNetFlow(pi)
	if err != nil || netFlow == nil {
		return err
	}
	return &FlowError{from, to, netFlow, c.solver.Kernel}
}

// Reverse returns the time reversal of the stationary chain: K*(i,j) = pi(j) K(j,i) / pi(i).
// Each closed class is reversed under its own stationary distribution. With transient states it is ErrUndefined.
func (c *Chain) Reverse() (*kernel.Kernel, error) {
	reversal, err := validateAndSolve(c, (*markov.Chain).Reverse)
	return (*kernel.Kernel)(reversal), err
}

// Symmetrize returns the additive reversibilization (K + K*)/2, where K* is [Chain.Reverse]. It is reversible, has the
// same stationary distributions and Dirichlet form as K, and equals K if K is reversible. So its spectral gap is
// the Poincaré constant of K. With transient states it is ErrUndefined.
func (c *Chain) Symmetrize() (*kernel.Kernel, error) {
	reversal, err := c.Reverse()
	if err != nil {
		return nil, err
	}
	one := big.NewRat(1, 1)
	return kernel.WithContext(c.solver.Ctx).Mix([]*big.Rat{one, one}, (*kernel.Kernel)(c.solver.Kernel), reversal)
}

// SpectralGap returns 1 minus the second largest eigenvalue of a reversible chain, to any relative precision however
// small it is. A gap that is rational, or the root of a quadratic, is returned in closed form if a bounded search proves it.
//
// It is ErrNotUnique with several closed classes. It is ErrUndefined for a chain that is not reversible or has
// transient states, whose eigenvalues need not be real, and for a single state.
// [Chain.Symmetrize] gives a reversible kernel for a chain that is not reversible.
func (c *Chain) SpectralGap() (exactmc.Real, error) {
	return toReal(validateAndSolve(c, (*markov.Chain).SpectralGap))
}

// RelaxationTime returns 1/(1 - r), where r is the maximum absolute value of the eigenvalues other than 1.
// That is 1/SpectralGap unless a negative eigenvalue attains r, which is impossible in a lazy chain.
// It is ErrInfinite for a periodic chain, and otherwise has the errors of SpectralGap.
func (c *Chain) RelaxationTime() (exactmc.Real, error) {
	return toReal(validateAndSolve(c, (*markov.Chain).RelaxationTime))
}
