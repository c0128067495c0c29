package posterior

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"strings"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/piecewise"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
)

// A Law is a univariate probability distribution. [Discrete] and every [Continuous] implement it.
type Law interface {
	// Expect returns the expectation of f under the distribution.
	Expect(f Functional) (exactmc.Real, error)
}

// A Functional is a test function of one real variable: a step function or a polynomial.
// If its constructor received invalid arguments, every call that uses it returns the error. The zero Functional is ErrInvalid.
type Functional piecewise.Function

func newFunctional(d piecewise.Definition) Functional { return Functional(piecewise.New(d)) }
func newInvalidFunctional(err error) Functional       { return newFunctional(piecewise.Definition{Err: err}) }

func (f Functional) definition() (piecewise.Definition, error) {
	return piecewise.Function(f).Definition()
}

// AtMost is the indicator of x <= c.
func AtMost(c *big.Rat) Functional { return newIndicator("1(x <= %s)", 1, piecewise.Breakpoint{X: c}) }

// Below is the indicator of x < c.
func Below(c *big.Rat) Functional {
	return newIndicator("1(x < %s)", 1, piecewise.Breakpoint{X: c, RightContinuous: true})
}

// AtLeast is the indicator of x >= c.
func AtLeast(c *big.Rat) Functional {
	return newIndicator("1(x >= %s)", 0, piecewise.Breakpoint{X: c, RightContinuous: true})
}

// Above is the indicator of x > c.
func Above(c *big.Rat) Functional { return newIndicator("1(x > %s)", 0, piecewise.Breakpoint{X: c}) }

// Between is the indicator of a <= x <= b.
func Between(a, b *big.Rat) Functional {
	return newIndicator("1(%s <= x <= %s)", 0, piecewise.Breakpoint{X: a, RightContinuous: true}, piecewise.Breakpoint{X: b})
}

// newIndicator returns the step function that starts at firstLevel, and alternates between 0 and 1 at each breakpoint.
func newIndicator(format string, firstLevel int, breakpoints ...piecewise.Breakpoint) Functional {
	levels := []*big.Rat{ratFromInt(firstLevel)}
	var endpoints []any
	for i, b := range breakpoints {
		if b.X == nil {
			return newInvalidFunctional(errs.Invalid("an endpoint of the interval is nil"))
		}
		endpoints = append(endpoints, rational.FormatShort(b.X))
		if b.X.Cmp(breakpoints[0].X) < 0 {
			return newInvalidFunctional(errs.Invalid("Between: a = %s, b = %s; must have a <= b", endpoints...))
		}
		breakpoints[i].X = clone(b.X)
		levels = append(levels, ratFromInt((firstLevel+i+1)%2))
	}
	return newFunctional(piecewise.Definition{Text: fmt.Sprintf(format, endpoints...), Breakpoints: breakpoints, Levels: levels})
}

// Steps is the step function that equals levels[0] up to and including the breakpoint cuts[0], then levels[1] up to and
// including cuts[1], and so on. cuts must be strictly increasing, and levels must have one more entry than cuts.
func Steps(cuts, levels []*big.Rat) Functional {
	if err := cmp.Or(rational.CheckVector("cuts", cuts, len(cuts)), rational.CheckVector("levels", levels, len(cuts)+1)); err != nil {
		return newInvalidFunctional(err)
	}
	d := piecewise.Definition{Text: fmt.Sprintf("a step function with %d levels", len(levels)), Levels: rational.Copy(levels)}
	for i, x := range cuts {
		if i > 0 && x.Cmp(cuts[i-1]) <= 0 {
			return newInvalidFunctional(errs.Invalid("Steps: cuts[%d] = %s; must be > cuts[%d]", i, rational.FormatShort(x), i-1))
		}
		d.Breakpoints = append(d.Breakpoints, piecewise.Breakpoint{X: clone(x)})
	}
	return newFunctional(d)
}

// Polynomial is the polynomial with the given coefficients, constant term first.
func Polynomial(coeffs ...*big.Rat) Functional {
	if err := rational.CheckVector("coeffs", coeffs, len(coeffs)); err != nil {
		return newInvalidFunctional(err)
	}
	for len(coeffs) > 0 && coeffs[len(coeffs)-1].Sign() == 0 {
		coeffs = coeffs[:len(coeffs)-1]
	}
	switch degree := len(coeffs) - 1; {
	case degree > limit.Degree:
		return newInvalidFunctional(errs.TooLarge("Polynomial: degree = %d; the limit Degree is %d", degree, limit.Degree))
	case degree < 0:
		return newFunctional(piecewise.Definition{Text: "0", Levels: []*big.Rat{new(big.Rat)}})
	case degree == 0:
		return newFunctional(piecewise.Definition{Text: rational.FormatShort(coeffs[0]), Levels: rational.Copy(coeffs)})
	}
	return newFunctional(piecewise.Definition{Text: formatPolynomial(coeffs), Coeffs: rational.Copy(coeffs)})
}

func formatPolynomial(coeffs []*big.Rat) string {
	const maxTermCount = 6
	var terms []string
	for k, c := range coeffs {
		if c.Sign() == 0 {
			continue
		}
		term := rational.FormatShort(c)
		if k > 0 {
			term += "*x"
			if term == "1*x" || term == "-1*x" {
				term = strings.Replace(term, "1*", "", 1)
			}
		}
		if k > 1 {
			term += fmt.Sprintf("^%d", k)
		}
		terms = append(terms, term)
	}
	if len(terms) > maxTermCount {
		return fmt.Sprintf("a polynomial of degree %d", len(coeffs)-1)
	}
	return strings.ReplaceAll(strings.Join(terms, " + "), "+ -", "- ")
}

// String describes f, as in "1(x <= 0)" or "1 - x^2".
func (f Functional) String() string {
	d, err := f.definition()
	if err != nil {
		return "an invalid functional"
	}
	return d.Text
}

// SupNorm returns the supremum of |f|. For a nonconstant polynomial it is ErrInfinite.
func (f Functional) SupNorm() (*big.Rat, error) {
	d, err := f.definition()
	if err != nil {
		return nil, err
	}
	if d.Coeffs != nil {
		return nil, errs.Infinite("%s is not bounded", d.Text)
	}
	return piecewise.SupNorm(d.Levels), nil
}

// Values returns f at each point, in the form that package chain takes.
func (f Functional) Values(points []*big.Rat) ([]*big.Rat, error) {
	return piecewise.Function(f).Evaluate(context.Background(), points)
}
