package certified

import (
	"context"
	"errors"
	"math/big"
	"math/bits"
	"sync/atomic"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/errs"
)

// A Solution is a nonnegative vector that is computed on demand, to any precision. It is safe for concurrent use.
type Solution struct {
	length int
	lock   contextLock // serializes the calls of refine
	refine func(ctx context.Context, bits uint) (*Enclosure, error)
	best   atomic.Pointer[Enclosure]
}

func newSolution(length int, refine func(ctx context.Context, bits uint) (*Enclosure, error)) *Solution {
	return &Solution{length: length, lock: make(contextLock, 1), refine: refine}
}

// A contextLock is a mutex whose waiters can be cancelled.
type contextLock chan struct{}

func (l contextLock) acquire(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l contextLock) release() { <-l }

// Len is the number of entries.
func (s *Solution) Len() int { return s.length }

// RoundingBits is the accuracy that usually decides the float64 rounding of all entries.
func (s *Solution) RoundingBits() uint { return 55 + uint(bits.Len(uint(s.length))) }

// Refine returns an enclosure in which every entry has at least minBits of relative accuracy, or is exactly 0.
func (s *Solution) Refine(ctx context.Context, minBits uint) (*Enclosure, error) {
	if e := s.best.Load(); e != nil && e.bits >= minBits {
		return e, nil
	}
	if err := s.lock.acquire(ctx); err != nil {
		return nil, err
	}
	defer s.lock.release()
	if e := s.best.Load(); e != nil && e.bits >= minBits {
		return e, nil
	}
	e, err := s.refine(ctx, max(minBits, 16))
	if err != nil {
		return nil, err
	}
	s.best.Store(e)
	return e, nil
}

// Values returns the entries, which print as name[states[i]], or as name[i] if states is nil.
// exact, which may be nil, decides ties and equalities. After a call of Refine, the entries that are 0 are the constant 0.
func (s *Solution) Values(name string, states []int32, exact func(ctx context.Context, i int) (*big.Rat, error)) []symbolic.Value {
	table := &symbolic.Table{Name: name, Indices: states, TryFloat64: s.tryFloat64, Enclose: s.encloseEntry}
	if exact != nil {
		table.Exact = func(ctx context.Context, i int) (*big.Rat, error) {
			q, err := exact(ctx, i)
			if errors.Is(err, errs.ErrTooLarge) {
				return nil, errs.Undecided("enclosures of %s do not decide the result, and its exact value is too large: %v", table.FormatEntry(i), err)
			}
			return q, err
		}
	}
	values, e := make([]symbolic.Value, s.length), s.best.Load()
	for i := range values {
		if e == nil || !e.IsZero(i) {
			values[i] = table.At(i)
		}
	}
	return values
}

func (s *Solution) encloseEntry(ctx context.Context, i int, prec uint) (ball.Ball, error) {
	e, err := s.Refine(ctx, prec)
	if err != nil {
		return ball.Ball{}, err
	}
	return e.At(i), nil
}

func (s *Solution) tryFloat64(ctx context.Context, i int) (float64, bool, error) {
	e, err := s.Refine(ctx, s.RoundingBits())
	if err != nil {
		return 0, false, err
	}
	f, ok := e.tryFloat64(i)
	return f, ok, nil
}
