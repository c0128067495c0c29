package markov

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
)

// Project returns Pi f: the long-run mean of f from each state.
func (c *Chain) Project(f rational.Vector) (rational.Vector, error) {
	s, distributions, err := c.SolveClosedClasses()
	if err != nil {
		return f, err
	}
	var means rational.MixedVector
	for index, pi := range distributions {
		members := s.Members(s.Closed[index])
		mean, err := c.ComputeMean(pi, f.Gather(members))
		switch {
		case err != nil:
			return f, err
		case len(distributions) == 1:
			return rational.Constant(f.Len(), mean), nil
		case index == 0:
			means = rational.MixedZeros(f.Len())
		}
		means.Scatter(members, rational.Constant(len(members), mean))
	}
	if err := s.transientSystem().Solve(c.Ctx, means); err != nil {
		return f, err
	}
	return means.Vector(c.Ctx)
}

// solveRecurrentPoisson replaces g = f, which has mean 0 on each closed class, by the solution there of g - K g = f
// that is 0 at the reference states. It leaves transient entries unchanged.
func (s *Structure) solveRecurrentPoisson(ctx context.Context, g rational.MixedVector) error {
	for _, class := range s.Closed {
		g.Num[s.referenceState(class)] = big.Int{}
	}
	return s.recurrentSystem().Solve(ctx, g)
}

// SolvePoisson returns the g with g - K g = f - Pi f and Pi g = 0: the group inverse of I - K, times f.
func (c *Chain) SolvePoisson(f rational.Vector) (rational.Vector, error) {
	return c.solveCentered(f, c.Project, func(s *Structure, g rational.MixedVector) error {
		if err := s.solveRecurrentPoisson(c.Ctx, g); err != nil {
			return err
		}
		return s.transientSystem().Solve(c.Ctx, g)
	})
}

// SolvePoissonLeft returns the nu with nu - nu K = mu - mu Pi and nu Pi = 0: mu times the group inverse of I - K.
func (c *Chain) SolvePoissonLeft(mu rational.Vector) (rational.Vector, error) {
	return c.solveCentered(mu, c.Limit, func(s *Structure, nu rational.MixedVector) error {
		// The mass absorbed in each closed class sums to 0, so no residual remains at its reference state.
		if err := s.transientSystem().SolveLeft(c.Ctx, nu); err != nil {
			return err
		}
		return s.recurrentSystem().SolveLeft(c.Ctx, nu)
	})
}

// solveCentered applies solveInPlace to v, and subtracts the projection both before and after.
func (c *Chain) solveCentered(v rational.Vector, project func(rational.Vector) (rational.Vector, error),
	solveInPlace func(*Structure, rational.MixedVector) error,
) (rational.Vector, error) {
	s, err := c.Structure()
	if err == nil {
		v, err = c.SubtractProjection(v, project)
	}
	if err != nil {
		return v, err
	}
	solution := v.ToMixed()
	if err := solveInPlace(s, solution); err != nil {
		return v, err
	}
	if v, err = solution.Vector(c.Ctx); err != nil {
		return v, err
	}
	return c.SubtractProjection(v, project)
}

// SubtractProjection returns v - project(v), where project is Project for a column or Limit for a row.
func (c *Chain) SubtractProjection(v rational.Vector, project func(rational.Vector) (rational.Vector, error)) (rational.Vector, error) {
	projection, err := project(v)
	if err != nil {
		return v, err
	}
	return v.Sub(c.Ctx, projection)
}
