package symbolic

import (
	"context"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/special"
)

// encloseLinearized encloses a reduced form in which a function argument may have a term below any feasible working
// precision, as in sqrt(2 + (499/500)^1000000000) - sqrt(2). By the mean value theorem, g(a+t) = g(a) + t g'(s) for some s
// between a and a+t. This moves t out of the function, so that g(a) can cancel exactly.
func (e *evaluator) encloseLinearized(f *form) ball.Ball {
	const maxDepth = 4
	return e.encloseForm(e.linearize(newProver(e.ctx), f, maxDepth))
}

// linearize applies the mean value form to the function arguments in f, down to depth levels.
func (e *evaluator) linearize(p *prover, f *form, levels int) *form {
	if levels == 0 || f.depth == 0 || !p.consumeBudget(f.estimateSteps()) {
		return f
	}
	total, changed := zero, false
	for _, t := range f.terms {
		value := newConstant(t.coef)
		for _, x := range t.factors {
			linearized := e.linearizeFactor(p, x, levels)
			if linearized == nil {
				linearized = newSingleTerm(term{ratOne, []factor{x}})
			} else {
				changed = true
			}
			value = mul(value, linearized)
		}
		total = add(total, value)
	}
	if !changed {
		return f
	}
	return p.reduce(total)
}

// linearizeFactor is linearize for one factor. It returns nil if x is unchanged.
func (e *evaluator) linearizeFactor(p *prover, x factor, levels int) *form {
	if x.arg == nil || !p.consumeBudget(x.arg.estimateSteps()) {
		return nil
	}
	arg := e.linearize(p, x.arg, levels-1)
	if split := e.applyMeanValueForm(x, arg); split != nil || arg == x.arg {
		return split
	}
	return newSingleTerm(term{ratOne, []factor{{newFuncAtom(x.kind, arg, x.positive), x.exp}}})
}

// applyMeanValueForm returns x, whose argument equals arg, as g(a) + t g'(s), or nil if arg has no negligible part t.
func (e *evaluator) applyMeanValueForm(x factor, arg *form) *form {
	magnitudes, maxMagnitude := make([]int64, len(arg.terms)), -2*ball.MaxExp
	for i, t := range arg.terms {
		magnitudes[i] = e.encloseTerm(t).Magnitude()
		maxMagnitude = max(maxMagnitude, magnitudes[i])
	}
	if x.kind == exponential || x.kind == phi {
		maxMagnitude = 0
	}
	var mainTerms, negligibleTerms []term
	for i, t := range arg.terms {
		if magnitudes[i] < maxMagnitude-int64(e.prec/2) {
			negligibleTerms = append(negligibleTerms, t)
		} else {
			mainTerms = append(mainTerms, t)
		}
	}
	if negligibleTerms == nil {
		return nil
	}
	a, t := newForm(mainTerms), newForm(negligibleTerms)
	interval := e.encloseForm(a).AddError(e.encloseForm(t))
	sign, _ := interval.Sign()
	var value *form
	var slope ball.Ball
	switch {
	case x.kind == exponential:
		value, slope = buildExp(a), special.Exp(e.ctx, interval, e.prec)
	case x.kind == phi && rational.IsOne(x.exp):
		value, slope = buildPhi(a), special.Density(e.ctx, interval, e.prec)
	case x.kind == logarithm && rational.IsOne(x.exp) && sign > 0:
		value, slope = buildLog(a), e.enclosePower(interval, ratMinusOne)
	case x.kind == group && (sign > 0 || sign < 0 && x.exp.IsInt()):
		base := a.asTerm()
		if sign > 0 {
			base = toPositiveTerm(a)
		}
		value = base.power(x.exp).form()
		slope = e.enclosePower(interval, addRat(x.exp, ratMinusOne)).Mul(ball.FromRat(x.exp, e.prec), e.prec)
	default:
		return nil
	}
	evalSlope := func(context.Context, uint) (ball.Ball, error) { return slope, nil }
	return add(value, mul(t, Opaque("slope", evalSlope).f))
}
