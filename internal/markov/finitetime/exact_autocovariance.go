package finitetime

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/matpow"
)

// exactAutocovariances is the sequence mu K^k g of the stationary autocovariances, or autocorrelations, of a functional.
type exactAutocovariances struct {
	*Analyzer
	f, pi, mu, g rational.Vector // g is f minus its mean
	variance     *big.Rat
}

// newExactAutocovariances returns the autocovariances of f, or if isNormalized the autocorrelations of a nonconstant f.
func (c *Analyzer) newExactAutocovariances(f rational.Vector, isNormalized bool) (*exactAutocovariances, error) {
	pi, err := c.Stationary()
	if err != nil {
		return nil, err
	}
	mean, err := c.ComputeMean(pi, f)
	if err != nil {
		return nil, err
	}
	a := &exactAutocovariances{Analyzer: c, f: f, pi: pi}
	if a.g, err = c.SubtractScalar(f, mean); err != nil {
		return nil, err
	}
	if a.mu, err = pi.MulElementwise(c.Ctx, a.g); err != nil {
		return nil, err
	}
	if a.variance, err = c.ComputeMean(a.mu, a.g); err != nil || !isNormalized {
		return a, err
	}
	a.mu = a.mu.Scale(new(big.Rat).Inv(a.variance))
	return a, nil
}

// solveFiniteTau is Autocovariances.FiniteTau.
func (a *exactAutocovariances) solveFiniteTau(n int64) (symbolic.Value, error) {
	variance, err := a.NewAverage(a.g, a.pi, 0, n, 1).solveDirectly(varianceMoment)
	return variance.Mul(symbolic.FromRat(new(big.Rat).Quo(big.NewRat(n, 1), a.variance))), err
}

// nominalLags sets the budgets of a sum over all lags.
var nominalLags = matpow.Times{Stride: 1, Count: 1 << 30}

// checkSummable returns ErrInfinite unless the autocovariances are absolutely summable.
func (a *exactAutocovariances) checkSummable() error {
	u, err := a.NewFunctional(a.f)
	if err != nil {
		return err
	}
	if _, isSummable := u.CompareCyclicMeans(); !isSummable {
		return errs.Infinite("the mean of f differs between the cyclic classes of the chain, so its autocovariances are not summable")
	}
	return nil
}

// sumClosedForm returns gamma_0 + 2 sum_{k>0} |gamma_k| from a closed form, or nil. k is the kernel on states, the closed class.
func (a *exactAutocovariances) sumClosedForm(k *matpow.Operator, states []int32) (*big.Rat, error) {
	if err := a.checkSummable(); err != nil {
		return nil, err
	}
	closed, ok, err := series{k: k, times: nominalLags}.newClosedFormSource(a.Ctx, false).Closed(a.mu.Gather(states), a.g.Gather(states))
	if !ok || err != nil {
		return nil, ignoreTooLarge(err)
	}
	sum, ok := closed.AbsoluteSum(a.Ctx)
	if !ok {
		return nil, a.Ctx.Err()
	}
	return sum.Sub(new(big.Rat).Add(sum, sum), a.variance), nil
}

// sumByIntervalSearch is sumClosedForm as an enclosure, for any eigenvalues.
func (a *exactAutocovariances) sumByIntervalSearch(k *matpow.Operator, states []int32) (sum symbolic.Value, err error) {
	const guardBits = 16
	if err := a.checkSummable(); err != nil {
		return sum, err
	}
	cycles, err := a.numberCyclicClasses(states)
	if err != nil {
		return sum, err
	}
	mu, g := a.mu.Gather(states), a.g.Gather(states)
	enclose := func(ctx context.Context, prec uint) (ball.Ball, error) {
		return AbsoluteSum(ctx, k, cycles, mu, g, prec+guardBits)
	}
	initial, err := enclose(a.Ctx, float64EnclosureBits) // the cost is quadratic in the precision
	sum = symbolic.Opaque("sum(|gamma_k|)", withInitialEnclosure(initial, float64EnclosureBits, enclose))
	return sum.Add(sum).Sub(symbolic.FromRat(a.variance)), err
}
