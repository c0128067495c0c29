package symbolic

import (
	"context"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/special"
)

// NormalMass returns Phi(b) - Phi(a). Its enclosures have relative accuracy at any interval width and location.
func NormalMass(a, b Value) Value {
	lo, hi := a.form(), b.form()
	difference := sub(buildPhi(hi), buildPhi(lo))
	if len(difference.terms) < 2 {
		return Value{f: difference}
	}
	width := sub(hi, lo)
	mass := newFuncAtom(group, difference, width.syntacticSign() > 0)
	if mass.kind == group {
		mass.source = &source{eval: func(ctx context.Context, prec uint) (ball.Ball, error) {
			e := evaluator{ctx: ctx, prec: prec}
			value := e.encloseMass(lo, hi, width)
			return value, e.err
		}}
	}
	return Value{f: mass.form()}
}

func (e *evaluator) encloseMass(lo, hi, width *form) ball.Ball {
	h := e.encloseForm(width)
	mid := e.encloseArgument(lo).Add(h.Scale(-1), e.prec+128)
	// Over the interval the density is that at mid times exp(-mid*t - t*t/2), with |t| <= |h|/2. The odd part
	// integrates to 0, and the even part is within s*s of 1, where s = |h| max(1, |mid|) is small.
	canceledBits := -h.Magnitude() - max(0, mid.Magnitude())
	if canceledBits > int64(e.prec/2) {
		mass := special.Density(e.ctx, mid, e.prec).Mul(h, e.prec)
		return mass.AddError(mass.Scale(-2 * min(canceledBits, int64(e.prec))))
	}
	precise := evaluator{ctx: e.ctx, prec: e.prec + uint(max(0, canceledBits))}
	if mid.Approx() > 0 { // the lower tail avoids cancellation against 1
		lo, hi = neg(hi), neg(lo)
	}
	mass := precise.enclosePhi(hi).Sub(precise.enclosePhi(lo), e.prec)
	e.recordError(precise.err)
	return mass
}
