package gaussian

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/piecewise"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/gaussian"
	"github.com/exactmc/exactmc/internal/gaussian/process"
	"github.com/exactmc/exactmc/posterior"
)

// A Functional is a real function of the state. Invalid arguments of its constructor are reported by the call that uses it.
type Functional struct {
	dimension int
	err       error
	weights   rational.Vector
	outer     piecewise.Definition
	form      rational.Matrix // unset for a projection
}

// NewProjection returns f(weights'x), where f is a polynomial or a step function such as an indicator.
func NewProjection(weights []*big.Rat, f posterior.Functional) Functional {
	p := Functional{dimension: len(weights)}
	if p.weights, p.err = rational.NewCheckedVector("weights", weights, len(weights)); p.err == nil {
		p.outer, p.err = piecewise.Function(f).Definition()
	}
	return p
}

// NewQuadraticForm returns x' form x. form is square, and need not be symmetric.
func NewQuadraticForm(form [][]*big.Rat) Functional {
	m, err := gaussian.NewCheckedMatrix("form", form, len(form), len(form))
	return Functional{dimension: len(form), err: err, form: m}
}

func (f Functional) validate(dimension int) error {
	if f.err == nil && f.dimension != dimension {
		return errs.Invalid("the functional has dimension %d; expected %d", f.dimension, dimension)
	}
	return f.err
}

// newStatistic returns the valid f on c.
func (f Functional) newStatistic(ctx context.Context, c *process.Chain) (process.Statistic, error) {
	if err := c.CheckStable(ctx); err != nil {
		return nil, err
	}
	switch {
	case f.form.Rows > 0:
		return process.NewQuadraticForm(ctx, c, f.form)
	case f.outer.Coeffs != nil:
		return process.NewProjection(ctx, c, f.weights, f.outer.Coeffs)
	case len(f.outer.Levels) == 1:
		return process.NewProjection(ctx, c, f.weights, f.outer.Levels)
	}
	return process.NewStepStatistic(c, f.weights, f.outer), nil
}
