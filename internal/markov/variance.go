package markov

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
)

// ErrConstantFunctional is the error for the autocorrelations of a functional with variance 0.
var ErrConstantFunctional = errs.Undefined("f is constant at stationarity, so it has no autocorrelations")

var errZeroTau = errs.Undefined("tau is 0, so there is no effective sample size")

func newNotSummableError(period int) error {
	return errs.Undefined("the chain has period %d and the mean of f differs between its cyclic classes, "+
		"so the autocorrelations never die out; AsymptoticVariance still exists", period)
}

// A Functional is a function f restricted to the only closed class, with that class's stationary distribution.
type Functional struct {
	chain     *Chain
	structure *Structure
	pi, f     rational.Vector
	weighted  rational.Vector // pi times f, elementwise
	g         rational.Vector // set by solvePoisson: g - K g = f - pi(f)
}

// NewFunctional restricts f to the only closed class, or returns ErrNotUnique.
func (c *Chain) NewFunctional(f rational.Vector) (*Functional, error) {
	members, pi, err := c.solveUnichain()
	if err != nil {
		return nil, err
	}
	u := &Functional{chain: c, pi: pi, f: f.Gather(members)}
	if u.structure, err = c.Structure(); err == nil {
		u.weighted, err = pi.MulElementwise(c.Ctx, u.f)
	}
	return u, err
}

// AsymptoticCovariance returns the limit of N times the covariance matrix of the averages of fs, or ErrNotUnique.
func (c *Chain) AsymptoticCovariance(fs ...rational.Vector) ([][]*big.Rat, error) {
	if _, err := c.RequireUnichain(); err != nil {
		return nil, err
	}
	functionals, matrix := make([]*Functional, len(fs)), make([][]*big.Rat, len(fs))
	for i, f := range fs {
		u, err := c.NewFunctional(f)
		if err == nil {
			err = u.solvePoisson()
		}
		if err != nil {
			return nil, err
		}
		functionals[i], matrix[i] = u, make([]*big.Rat, len(fs))
		for j, v := range functionals[:i+1] {
			if matrix[i][j], err = c.reduceScalar(u.sumCovariances(v)); err != nil {
				return nil, err
			}
			matrix[j][i] = new(big.Rat).Set(matrix[i][j])
		}
	}
	return matrix, nil
}

// Tau returns the integrated autocorrelation time of f: its asymptotic variance over its stationary variance.
func (c *Chain) Tau(f rational.Vector) (*big.Rat, error) {
	u, err := c.NewFunctional(f)
	if err != nil {
		return nil, err
	}
	variance, err := u.computeCovariance(u.f)
	if err != nil {
		return nil, err
	}
	if variance.IsZero() {
		return nil, ErrConstantFunctional
	}
	if period, isSummable := u.CompareCyclicMeans(); !isSummable {
		return nil, newNotSummableError(period)
	}
	if err := u.solvePoisson(); err != nil {
		return nil, err
	}
	sum, err := u.sumCovariances(u)
	if err != nil {
		return nil, err
	}
	return c.reduceScalar(sum.MulElementwise(c.Ctx, rational.Vector{Num: []big.Int{*variance.Den}, Den: &variance.Num[0]}))
}

// EffectiveSampleSize returns stepCount / Tau(f).
func (c *Chain) EffectiveSampleSize(f rational.Vector, stepCount int64) (*big.Rat, error) {
	tau, err := c.Tau(f)
	if err != nil {
		return nil, err
	}
	if tau.Sign() == 0 {
		return nil, errZeroTau
	}
	return rational.Mul(c.Ctx, big.NewRat(stepCount, 1), tau.Inv(tau))
}

func (u *Functional) solvePoisson() error {
	c, members := u.chain, u.structure.Members(u.structure.Closed[0])
	mean, err := c.reduceScalar(u.weighted.Sum(), nil)
	if err != nil {
		return err
	}
	centered, err := c.SubtractScalar(u.f, mean)
	if err != nil {
		return err
	}
	g := rational.MixedZeros(c.Kernel.Len())
	g.Scatter(members, centered)
	if err = u.structure.solveRecurrentPoisson(c.Ctx, g); err == nil {
		u.g, err = g.Gather(c.Ctx, members)
	}
	return err
}

// computeCovariance returns the stationary covariance of u.f and v, as an unreduced one-entry Vector to avoid a GCD.
func (u *Functional) computeCovariance(v rational.Vector) (rational.Vector, error) {
	ctx := u.chain.Ctx
	weighted, err := u.pi.MulElementwise(ctx, v)
	if err != nil {
		return v, err
	}
	crossMoment, momentErr := weighted.Dot(ctx, u.f)
	meanProduct, productErr := weighted.Sum().MulElementwise(ctx, u.weighted.Sum())
	if err := cmp.Or(momentErr, productErr); err != nil {
		return v, err
	}
	return crossMoment.Sub(ctx, meanProduct)
}

// sumCovariances returns the asymptotic covariance of u and v, unreduced.
// Cov(u.f, v.g) sums the lags >= 0 and Cov(v.f, u.g) the lags <= 0, so lag 0 is subtracted once.
func (u *Functional) sumCovariances(v *Functional) (sum rational.Vector, err error) {
	forward, err := u.computeCovariance(v.g)
	backward := forward
	if err == nil && u != v {
		backward, err = v.computeCovariance(u.g)
	}
	if err != nil {
		return sum, err
	}
	lagZero, err := u.computeCovariance(v.f)
	if err == nil {
		sum, err = forward.Add(u.chain.Ctx, backward)
	}
	if err != nil {
		return sum, err
	}
	return sum.Sub(u.chain.Ctx, lagZero)
}

// CompareCyclicMeans returns the period, and whether f has the same mean on every cyclic class, which holds if and only if
// its autocovariances are absolutely summable. The cyclic classes have equal mass, so their weighted sums are compared.
func (u *Functional) CompareCyclicMeans() (period int, areEqual bool) {
	period, phases := u.structure.Period(u.chain.Kernel.Graph(), u.structure.Closed[0])
	if period == 1 {
		return period, true
	}
	sums := make([]big.Int, period)
	for index, phase := range phases {
		sums[phase].Add(&sums[phase], &u.weighted.Num[index])
	}
	return period, !slices.ContainsFunc(sums, func(sum big.Int) bool { return sum.Cmp(&sums[0]) != 0 })
}
