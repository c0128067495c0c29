package ledger

import (
	"cmp"
	"context"
	"errors"
	"math/big"
	"strconv"
	"strings"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/errs"
)

// A direction is a rounding direction: the sign of the decimal minus the exact number.
type direction int

const (
	roundDown direction = iota - 1
	roundNearest
	roundUp
)

// A rounder builds figures. It records the first error that a figure cannot represent.
type rounder struct {
	ctx    context.Context
	digits int
	err    error
}

func (r *rounder) roundEstimate(a estimate, ifUnknown string) *figure {
	switch a.kind {
	case exact:
		return r.roundReal(a.lo, roundNearest)
	case bounded:
		return &figure{Lower: r.roundReal(a.lo, roundDown), Upper: r.roundReal(a.hi, roundUp)}
	}
	return &figure{Missing: ifUnknown}
}

// roundOffset rounds a chart coordinate. An endpoint whose sign is undecided becomes 0, so that its bars are still drawn.
func (r *rounder) roundOffset(a estimate) *figure {
	for _, end := range []*exactmc.Real{&a.lo, &a.hi} {
		if _, err := end.WithContext(r.ctx).Sign(); errors.Is(err, exactmc.ErrUndecided) {
			*end = exactmc.Real{}
		}
	}
	return r.roundEstimate(a, "unknown")
}

// roundTVBound rounds up. A decimal that is at least the bound's maximum needs no comparison with the bound, which would take
// thousands of bits for a run that starts far in the tail.
func (r *rounder) roundTVBound(bound tvBound) *figure {
	nearest := r.roundReal(bound.lo, roundNearest)
	if q, err := exactmc.ParseRat(nearest.Decimal); err == nil && q.Cmp(bound.maximum) >= 0 {
		return nearest
	}
	return r.roundReal(bound.lo, roundUp)
}

func (r *rounder) roundResult(x exactmc.Real, err error) *figure {
	if err != nil {
		return r.describeError(err)
	}
	return r.roundReal(x, roundNearest)
}

func (r *rounder) roundReal(x exactmc.Real, s direction) *figure {
	if err := r.ctx.Err(); err != nil {
		return r.describeError(err)
	}
	decimal, err := r.formatDecimal(x.WithContext(r.ctx), s)
	if err != nil {
		return r.describeError(err)
	}
	f := &figure{Decimal: decimal, rounded: true}
	if form := x.String(); len(form) <= maxClosedFormLength && !strings.Contains(form, "...") {
		f.ClosedForm, f.latex = form, x.LaTeX()
		if q, err := exactmc.ParseRat(decimal); err == nil && q.RatString() == form || decimal == "0" {
			f.ClosedForm, f.rounded = q.RatString(), false
		}
	}
	return f
}

// formatDecimal rounds x. Directed rounding returns the nearest decimal if that is proved to be a valid bound, and otherwise
// the next one outward.
func (r *rounder) formatDecimal(x exactmc.Real, s direction) (string, error) {
	if s == roundNearest {
		return x.Text('g', r.digits)
	}
	text, err := x.Text('e', r.digits-1)
	if err != nil {
		return "", err
	}
	mantissaText, exponentText, _ := strings.Cut(strings.Replace(text, ".", "", 1), "e")
	units, _ := strconv.ParseInt(mantissaText, 10, 64)
	exponent, err := strconv.ParseInt(exponentText, 10, 64)
	if err != nil {
		return "", errs.TooLarge("the decimal exponent %s overflows int64", exponentText)
	}
	// A unit of 0.1 ulp can represent the step from 100000 to 99999.9.
	tenth, err := exactmc.FromRat(big.NewRat(10, 1)).Pow(exponent - int64(r.digits))
	if err != nil {
		return "", err
	}
	at := func(tenths int64) exactmc.Real {
		return exactmc.FromRat(big.NewRat(tenths, 1)).Mul(tenth).WithContext(r.ctx)
	}
	tenths := 10 * units
	order, err := at(tenths).Cmp(x)
	if err != nil && !errors.Is(err, exactmc.ErrUndecided) {
		return "", err
	}
	if err != nil || direction(order) == -s {
		if towardZero := (units < 0) == (s == roundUp); towardZero && strings.Trim(mantissaText, "-0") == "1" {
			tenths += int64(s)
		} else {
			tenths += 10 * int64(s)
		}
	}
	return at(tenths).Text('g', r.digits)
}

func (r *rounder) describeError(err error) *figure {
	for _, kind := range []error{exactmc.ErrUndefined, exactmc.ErrNotUnique, exactmc.ErrUndecided, exactmc.ErrTooLarge} {
		if errors.Is(err, kind) {
			f := &figure{Missing: kind.Error(), Reason: strings.TrimPrefix(err.Error(), kind.Error()+": ")}
			if errors.Is(kind, exactmc.ErrTooLarge) {
				f.Missing = "past a limit" // the number itself may be tiny
			}
			return f
		}
	}
	r.err = cmp.Or(r.err, err)
	return new(figure)
}
