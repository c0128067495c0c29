package finitetime

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/matpow"
	"github.com/exactmc/exactmc/internal/markov/recurrence"
	"github.com/exactmc/exactmc/internal/task"
)

// A GeometricSum is a linear recurrent sequence u(0), u(1), ...: a sum of terms c j^m lambda^j. The zero value is the zero sequence.
// Public packages convert a pointer to it to a *chain.GeometricSum.
type GeometricSum struct {
	scope     task.Scope
	indexName string // the variable in the printed form; "" means "j"
	closed    recurrence.Closed
	sequence  *recurrence.Sequence // nil if every lambda is rational
}

// A Term is the sequence Coef j^Power Ratio^j. If Ratio is 0 it is Coef at j = Power, and 0 elsewhere.
type Term struct {
	Coef  *big.Rat
	Power int
	Ratio *big.Rat
}

// SumTerms returns the sum of terms, or ErrTooLarge if its order exceeds the limit RecurrenceOrder.
func SumTerms(ctx context.Context, terms []Term) (*GeometricSum, error) {
	type termKey struct {
		ratio string
		power int
	}
	var firstIndices []int
	coefficients := make(map[termKey][]*big.Rat)
	for i, t := range terms {
		key := termKey{t.Ratio.String(), t.Power}
		if coefficients[key] == nil {
			firstIndices = append(firstIndices, i)
		}
		coefficients[key] = append(coefficients[key], t.Coef)
	}
	// There may be many like terms, so their coefficients are added in a balanced tree.
	s := new(GeometricSum)
	for _, i := range firstIndices {
		t := terms[i]
		coef, err := rational.Sum(ctx, coefficients[termKey{t.Ratio.String(), t.Power}])
		if err != nil {
			return nil, err
		}
		s.closed = s.closed.Add(recurrence.Monomial(coef, t.Power, t.Ratio))
		if s.closed.Order() > limit.RecurrenceOrder {
			return nil, errs.TooLarge("recurrence order with terms[%d] = %d; must be <= %d", i, s.closed.Order(), limit.RecurrenceOrder)
		}
	}
	slices.SortFunc(s.closed, func(p, q recurrence.Pole) int { return q.Ratio.Cmp(p.Ratio) })
	return s, nil
}

// FromRecurrence returns sequence as a GeometricSum that prints with indexName, in closed form if its roots are rational.
func FromRecurrence(ctx context.Context, indexName string, sequence recurrence.Sequence) (*GeometricSum, error) {
	closed, ok, err := sequence.Closed(ctx)
	if err != nil {
		return nil, err
	}
	if !ok {
		return &GeometricSum{indexName: indexName, sequence: &sequence}, nil
	}
	return &GeometricSum{indexName: indexName, closed: closed}, nil
}

// ExpandPowers returns the sequence mu K^j g, for all j >= 0.
func (c *Analyzer) ExpandPowers(indexName string, mu, g rational.Vector) (*GeometricSum, error) {
	s, err := c.newSeries(mu, g, matpow.At(math.MaxUint64), nil)
	if err != nil {
		return nil, err
	}
	if s.k == nil {
		return new(GeometricSum), nil
	}
	sequence, err := recurrence.NewSource(c.Ctx, s.k, limit.RecurrenceWork).Sequence(s.mu, s.g)
	if errors.Is(err, errs.ErrTooLarge) {
		err = fmt.Errorf("%w; Expectation and Autocovariance give bounds on single terms", err)
	}
	if err != nil {
		return nil, err
	}
	return FromRecurrence(c.Ctx, indexName, sequence)
}

// WithContext returns a copy of s whose methods run under ctx.
func (s GeometricSum) WithContext(ctx context.Context) *GeometricSum {
	s.scope = task.NewScope(ctx)
	return &s
}

// Terms returns the terms, by decreasing Ratio and then increasing Power. ok is false if some ratio is irrational.
func (s GeometricSum) Terms() (terms []Term, ok bool) {
	for _, pole := range s.closed {
		for power, coef := range pole.Coefficients() {
			if coef.Sign() != 0 {
				terms = append(terms, Term{coef, power, new(big.Rat).Set(pole.Ratio)})
			}
		}
	}
	return terms, s.sequence == nil
}

// MinimalRecurrence returns the coefficients and the initial values of the recurrence of minimum order.
func (s GeometricSum) MinimalRecurrence() (weights, initial []*big.Rat, err error) {
	ctx, err := s.scope.Start()
	if err != nil {
		return nil, nil, err
	}
	if s.sequence != nil {
		return s.sequence.Recurrence(ctx)
	}
	sequence, err := s.closed.Sequence(ctx)
	if err != nil {
		return nil, nil, err
	}
	return sequence.Recurrence(ctx)
}

// SumRange returns u(first) + ... + u(first+count-1).
func (s GeometricSum) SumRange(first, count int64) (symbolic.Value, error) {
	ctx, err := s.scope.Start()
	if err != nil || count == 0 {
		return symbolic.Value{}, err
	}
	times := matpow.Times{First: uint64(first), Stride: 1, Count: count}
	if s.sequence != nil {
		return s.sequence.Sum(ctx, times)
	}
	return s.closed.Sum(ctx, times)
}

// SumTail returns the sum of u(j) over j >= first.
func (s GeometricSum) SumTail(first int64) (symbolic.Value, error) {
	ctx, err := s.scope.Start()
	if err != nil {
		return symbolic.Value{}, err
	}
	if s.sequence != nil {
		return s.sequence.SumTail(ctx, uint64(first))
	}
	if err := s.closed.CheckSummable(); err != nil {
		return symbolic.Value{}, err
	}
	return s.closed.Sum(ctx, matpow.Times{First: uint64(first), Stride: 1})
}
