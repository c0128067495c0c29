package markov

import (
	"context"
	"errors"
	"math/big"
	"sync/atomic"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/certified"
	"github.com/exactmc/exactmc/internal/task"
)

// initialBits is the accuracy to which an enclosing call solves before it returns, so that it reports its own errors.
const initialBits = 53

// sumGuardBits covers the rounding of a sum of up to 2^25 terms, and of a few products.
const sumGuardBits = 32

// withContext returns a copy of c under ctx, for the deferred work of a Value.
func (c *Chain) withContext(ctx context.Context) *Chain { return &Chain{ctx, c.Kernel, c.cache} }

// CertifyClass returns the refinable stationary distribution on the members of the closed class s.Closed[index].
func (c *Chain) CertifyClass(s *Structure, index int) *certified.Solution {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.certifiedClasses == nil {
		s.certifiedClasses = make([]*certified.Solution, len(s.Closed))
	}
	if s.certifiedClasses[index] == nil {
		s.certifiedClasses[index] = certified.NewStationary(c.Kernel, s.Members(s.Closed[index]))
	}
	return s.certifiedClasses[index]
}

// EncloseStationary is Stationary with refinable enclosures for entries.
func (c *Chain) EncloseStationary() ([]symbolic.Value, error) {
	s, err := c.RequireUnichain()
	if err != nil {
		return nil, err
	}
	members, solution := s.Members(s.Closed[0]), c.CertifyClass(s, 0)
	if _, err := solution.Refine(c.Ctx, solution.RoundingBits()); err != nil {
		return nil, err
	}
	values := solution.Values("pi", members, func(ctx context.Context, index int) (*big.Rat, error) {
		_, pi, err := c.withContext(ctx).solveUnichain()
		if err != nil {
			return nil, err
		}
		return rational.Reduce(ctx, &pi.Num[index], pi.Den)
	})
	if len(members) == c.Kernel.Len() {
		return values, nil
	}
	pi := make([]symbolic.Value, c.Kernel.Len())
	for index, i := range members {
		pi[i] = values[index]
	}
	return pi, nil
}

// EncloseLimit is Limit with refinable enclosures for entries, for a distribution start.
func (c *Chain) EncloseLimit(start rational.Vector) ([]symbolic.Value, error) {
	s, err := c.Structure()
	if err != nil {
		return nil, err
	}
	if len(s.Closed) == 1 {
		return c.EncloseStationary()
	}
	absorbed := s.certifiedTransientSystem().SolveLeft(start)
	var best atomic.Pointer[limitEnclosure]
	refine := func(ctx context.Context, bits uint) (*limitEnclosure, error) {
		if e := best.Load(); e != nil && e.prec >= bits+sumGuardBits {
			return e, nil
		}
		e, err := c.withContext(ctx).encloseLimit(s, absorbed, bits)
		if err == nil {
			best.Store(e)
		}
		return e, err
	}
	first, err := refine(c.Ctx, absorbed.RoundingBits())
	if err != nil {
		return nil, err
	}
	var exactLimit task.Memo[*rational.ReducingTable]
	table := &symbolic.Table{
		Name: "limit",
		TryFloat64: func(_ context.Context, i int) (float64, bool, error) {
			f, ok := tryFloat64(first.encloseEntry(i), first.prec)
			return f, ok, nil
		},
		Enclose: func(ctx context.Context, i int, bits uint) (ball.Ball, error) {
			e, err := refine(ctx, bits)
			if err != nil {
				return ball.Ball{}, err
			}
			return e.encloseEntry(i), nil
		},
		Exact: func(ctx context.Context, i int) (*big.Rat, error) {
			entries, err := exactLimit.Get(ctx, func() (*rational.ReducingTable, error) {
				limit, err := c.withContext(ctx).LimitByClass(start)
				return rational.NewReducingTable(limit), err
			})
			if err != nil {
				return nil, reportUndecided("a limit probability", err)
			}
			return entries.At(ctx, i)
		},
	}
	limit := make([]symbolic.Value, c.Kernel.Len())
	for i, class := range s.Of {
		if !first.masses[class].IsZero() {
			limit[i] = table.At(i)
		}
	}
	return limit, nil
}

// tryFloat64 returns the float64 that all points of x round to, if there is one.
func tryFloat64(x ball.Ball, prec uint) (float64, bool) {
	const minMagnitude = -1100
	if x.Magnitude() < minMagnitude {
		return 0, true
	}
	lo, hi := x.Floats(prec)
	lower, _ := lo.Float64()
	upper, _ := hi.Float64()
	return lower, lower == upper
}

// reportUndecided turns the exact solver's ErrTooLarge into the ErrUndecided of an enclosed result, and returns other errors unchanged.
func reportUndecided(name string, err error) error {
	if errors.Is(err, errs.ErrTooLarge) {
		return errs.Undecided("enclosures of %s do not decide the result, and the exact solver reports: %v", name, err)
	}
	return err
}

// A limitEnclosure holds, for each component, the probability of absorption in it and its stationary distribution.
type limitEnclosure struct {
	*Structure
	masses        []ball.Ball
	distributions []*certified.Enclosure // nil for a component of one state, or of mass 0
	prec          uint
}

func (c *Chain) encloseLimit(s *Structure, absorbed *certified.Solution, bits uint) (*limitEnclosure, error) {
	arrivals, err := absorbed.Refine(c.Ctx, bits+2)
	if err != nil {
		return nil, err
	}
	e := &limitEnclosure{s, make([]ball.Ball, s.Len()), make([]*certified.Enclosure, s.Len()), bits + sumGuardBits}
	for index, class := range s.Closed {
		for _, i := range s.Members(class) {
			e.masses[class] = e.masses[class].Add(arrivals.At(int(i)), e.prec)
		}
		if len(s.Members(class)) > 1 && !e.masses[class].IsZero() {
			if e.distributions[class], err = c.CertifyClass(s, index).Refine(c.Ctx, bits+2); err != nil {
				return nil, err
			}
		}
	}
	return e, c.Ctx.Err()
}

// encloseEntry encloses the limit probability of state i.
func (e *limitEnclosure) encloseEntry(i int) ball.Ball {
	class := e.Of[i]
	if e.distributions[class] == nil {
		return e.masses[class]
	}
	return e.masses[class].Mul(e.distributions[class].At(int(e.Index[i])), e.prec)
}
