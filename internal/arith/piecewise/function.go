package piecewise

import (
	"context"
	"math/big"
	"sort"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
)

// A Function is the underlying type of posterior.Functional, so a sibling public package can convert one to read its Definition.
// Its field must stay unexported, because that type would expose it.
type Function struct{ definition Definition }

// A Definition is a step function or a polynomial. Callers must not modify its slices.
type Definition struct {
	Text string
	Err  error // set if the constructor's arguments were invalid

	Breakpoints []Breakpoint // of a step function, in increasing order
	Levels      []*big.Rat   // of a step function; one more than Breakpoints
	Coeffs      []*big.Rat   // of a nonconstant polynomial, constant term first; the last is nonzero
}

// A Breakpoint is a discontinuity of a step function.
type Breakpoint struct {
	X               *big.Rat
	RightContinuous bool
}

// An Interval has a nil endpoint where it is unbounded.
type Interval struct{ Lo, Hi *big.Rat }

// New returns the Function that d defines.
func New(d Definition) Function { return Function{d} }

// Definition returns the definition of f, or an error if f is invalid or the zero value.
func (f Function) Definition() (Definition, error) {
	if f.definition.Err == nil && f.definition.Text == "" {
		return Definition{}, errs.Invalid("the functional is not set")
	}
	return f.definition, f.definition.Err
}

// Piece returns the interval on which a step function equals Levels[i].
func (d Definition) Piece(i int) (s Interval) {
	if i > 0 {
		s.Lo = d.Breakpoints[i-1].X
	}
	if i < len(d.Breakpoints) {
		s.Hi = d.Breakpoints[i].X
	}
	return s
}

// Intersect returns the intersection of s and t, and whether its length is positive.
func (s Interval) Intersect(t Interval) (Interval, bool) {
	if s.Lo == nil || t.Lo != nil && t.Lo.Cmp(s.Lo) > 0 {
		s.Lo = t.Lo
	}
	if s.Hi == nil || t.Hi != nil && t.Hi.Cmp(s.Hi) < 0 {
		s.Hi = t.Hi
	}
	return s, s.Lo == nil || s.Hi == nil || s.Lo.Cmp(s.Hi) < 0
}

// Evaluate returns f at each point.
func (f Function) Evaluate(ctx context.Context, points []*big.Rat) ([]*big.Rat, error) {
	d, err := f.Definition()
	if err != nil {
		return nil, err
	}
	if err := rational.CheckVector("points", points, len(points)); err != nil {
		return nil, err
	}
	coeffs, err := d.PrepareCoeffs(len(points), points...)
	if err != nil {
		return nil, err
	}
	values := make([]*big.Rat, len(points))
	for i, x := range points {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if d.Coeffs == nil {
			values[i] = new(big.Rat).Set(d.Levels[sort.Search(len(d.Breakpoints), func(k int) bool {
				order := x.Cmp(d.Breakpoints[k].X)
				return order < 0 || order == 0 && !d.Breakpoints[k].RightContinuous
			})])
		} else if values[i], err = EvaluateHorner(ctx, coeffs, x); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// PrepareCoeffs returns Coeffs over one denominator. It is ErrTooLarge if count values of the polynomial at the bases exceed the limits.
func (d Definition) PrepareCoeffs(count int, bases ...*big.Rat) (rational.Vector, error) {
	bits := 0
	for _, x := range bases {
		bits = max(bits, x.Num().BitLen()+x.Denom().BitLen())
	}
	if err := limit.CheckRats("the polynomial", float64(count), float64(len(d.Coeffs))*float64(bits)); err != nil {
		return rational.Vector{}, err
	}
	return rational.NewVector(d.Coeffs)
}

// EvaluateHorner evaluates a polynomial with at least one coefficient at x, with a single GCD.
func EvaluateHorner(ctx context.Context, coeffs rational.Vector, x *big.Rat) (*big.Rat, error) {
	degree := coeffs.Len() - 1
	sum, den := new(big.Int).Set(&coeffs.Num[degree]), big.NewInt(1)
	var term big.Int
	for k := degree - 1; k >= 0; k-- {
		den.Mul(den, x.Denom())
		sum.Add(sum.Mul(sum, x.Num()), term.Mul(&coeffs.Num[k], den))
	}
	return rational.Reduce(ctx, sum, den.Mul(den, coeffs.Den))
}

// SupNorm returns the maximum absolute value of values, or 0 if there are none.
func SupNorm(values []*big.Rat) *big.Rat {
	sup, magnitude := new(big.Rat), new(big.Rat)
	for _, x := range values {
		if magnitude.Abs(x).Cmp(sup) > 0 {
			sup.Set(magnitude)
		}
	}
	return sup
}
