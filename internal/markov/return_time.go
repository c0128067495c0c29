package markov

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/certified"
	"github.com/exactmc/exactmc/internal/linalg/exact"
)

// The return time R to a recurrent state has the mean 1/pi(state), by Kac's formula. An excursion passes through the hitting times
// R - 1, ..., 1 and 0, so the same formula gives E R (R + 1) / 2 = E R (1 + pi(t)), where t is the vector of mean hitting times.

// findClosedClass returns the structure and the index in its Closed of the class of state, or ErrInfinite if state is transient.
func (c *Chain) findClosedClass(state int) (s *Structure, index int, err error) {
	if s, err = c.Structure(); err != nil {
		return nil, 0, err
	}
	if !s.Recurrent[state] {
		return nil, 0, errs.Infinite("%s is transient, so the chain may never return to it", c.Kernel.DescribeState(state))
	}
	return s, slices.Index(s.Closed, int(s.Of[state])), nil
}

// MeanReturnTime returns the expected number of steps from state until the chain is there again.
func (c *Chain) MeanReturnTime(state int) (*big.Rat, error) {
	s, index, err := c.findClosedClass(state)
	if err != nil {
		return nil, err
	}
	_, distributions, err := c.SolveClosedClasses()
	if err != nil {
		return nil, err
	}
	return rational.Reduce(c.Ctx, distributions[index].Den, &distributions[index].Num[s.Index[state]])
}

// prepareHittingTimes returns the absorbing states and the source of the mean hitting times of state from within its class.
func (s *Structure) prepareHittingTimes(state int) (isAbsorbing []bool, source rational.Vector) {
	isAbsorbing = make([]bool, len(s.Of))
	for i, class := range s.Of {
		isAbsorbing[i] = i == state || class != s.Of[state]
	}
	return isAbsorbing, clearMarked(rational.Constant(len(s.Of), big.NewRat(1, 1)), isAbsorbing)
}

// ReturnTimeVariance returns the variance of the return time to state.
func (c *Chain) ReturnTimeVariance(state int) (*big.Rat, error) {
	mean, err := c.MeanReturnTime(state)
	if err != nil {
		return nil, err
	}
	s, distributions, err := c.SolveClosedClasses()
	if err != nil {
		return nil, err
	}
	isAbsorbing, source := s.prepareHittingTimes(state)
	times, class := source.ToMixed(), int(s.Of[state])
	if err := exact.NewAbsorbingSystem(c.Kernel, isAbsorbing).Solve(c.Ctx, times); err != nil {
		return nil, err
	}
	classTimes, err := times.Gather(c.Ctx, s.Members(class))
	if err != nil {
		return nil, err
	}
	meanHittingTime, err := classTimes.Dot(c.Ctx, distributions[slices.Index(s.Closed, class)])
	if err != nil {
		return nil, err
	}
	meanHittingTime.Num[0].Add(&meanHittingTime.Num[0], meanHittingTime.Den)
	triangular, err := c.reduceScalar(meanHittingTime.Scale(mean), nil)
	if err != nil {
		return nil, err
	}
	return computeTimeVariance(c.Ctx, triangular, mean)
}

// EncloseMeanReturnTime is MeanReturnTime as a refinable enclosure.
func (c *Chain) EncloseMeanReturnTime(state int) (symbolic.Value, error) {
	s, index, err := c.findClosedClass(state)
	if err != nil {
		return symbolic.Value{}, err
	}
	enclose := func(ctx context.Context, bits uint) (ball.Ball, error) {
		p, err := newEntryFunc(c.CertifyClass(s, index))(ctx, int(s.Index[state]), bits)
		return ball.FromInt64(1).Quo(p, bits+sumGuardBits), err
	}
	solve := func(c *Chain) (*big.Rat, error) { return c.MeanReturnTime(state) }
	return c.newDeferred(fmt.Sprintf("mean_return_time[%d]", state), enclose, solve)
}

// EncloseReturnTimeVariance is ReturnTimeVariance as a refinable enclosure.
func (c *Chain) EncloseReturnTimeVariance(state int) (symbolic.Value, error) {
	s, index, err := c.findClosedClass(state)
	if err != nil {
		return symbolic.Value{}, err
	}
	isAbsorbing, source := s.prepareHittingTimes(state)
	members, hittingTimes := s.Members(s.Closed[index]), certified.NewAbsorbingSystem(c.Kernel, isAbsorbing).Solve(source)
	enclose := func(ctx context.Context, bits uint) (ball.Ball, error) {
		pi, piErr := c.CertifyClass(s, index).Refine(ctx, bits)
		times, timesErr := hittingTimes.Refine(ctx, bits)
		if err := cmp.Or(piErr, timesErr); err != nil {
			return ball.Ball{}, err
		}
		prec, one := bits+sumGuardBits, ball.FromInt64(1)
		meanHittingTime, err := sumBalls(ctx, len(members), prec, func(k int) ball.Ball { return pi.At(k).Mul(times.At(int(members[k])), prec) })
		mean := one.Quo(pi.At(int(s.Index[state])), prec)
		return meanHittingTime.Scale(1).Add(one, prec).Sub(mean, prec).Mul(mean, prec), err
	}
	solve := func(c *Chain) (*big.Rat, error) { return c.ReturnTimeVariance(state) }
	return c.newDeferred(fmt.Sprintf("return_time_variance[%d]", state), enclose, solve)
}
