package symbolic

import (
	"context"
	"fmt"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/special"
	"github.com/exactmc/exactmc/internal/errs"
)

// sheppardValues maps 4 rho^2 to asin(|rho|)/(2 pi), wherever both are rational and 0 < |rho| < 1.
var sheppardValues = map[string]*big.Rat{"1": big.NewRat(1, 12), "2": big.NewRat(1, 8), "3": big.NewRat(1, 6)}

// BivariatePhi returns P(X <= h, Y <= k) for standard normal X and Y with correlation rho.
func BivariatePhi(h, k, rho Value) (Value, error) {
	complement := FromRat(ratOne).Sub(rho.Mul(rho))
	complementSign, err := complement.Sign()
	if err != nil {
		return Value{}, err
	}
	rhoSign, err := rho.Sign()
	switch {
	case err != nil:
		return Value{}, err
	case complementSign < 0:
		return Value{}, errs.Invalid("BivariatePhi: rho = %s; must be in [-1, 1]", rho.Brief())
	case rhoSign == 0:
		return Phi(h).Mul(Phi(k)), nil
	case complementSign == 0:
		return buildDegenerateBivariate(h, k, rhoSign)
	}
	if square, ok := rho.Mul(rho).Rat(); ok && h.form().isZero() && k.form().isZero() && square.Denom().BitLen() <= 3 {
		if angle := sheppardValues[mulRat(square, big.NewRat(4, 1)).RatString()]; angle != nil {
			return FromRat(addRat(big.NewRat(1, 4), mulRat(angle, big.NewRat(int64(rhoSign), 1)))), nil
		}
	}
	text := fmt.Sprintf("BivariatePhi(%s, %s, %s)", h.Brief(), k.Brief(), rho.Brief())
	definition := bivariateDefinition{h.form(), k.form(), rho.form()}
	value := Defined(text, definition, func(ctx context.Context, prec uint) (ball.Ball, error) {
		// 1 - rho^2 cancels, and the exponent of the result is up to (h^2 + k^2)/(1 - rho^2).
		e := evaluator{ctx: ctx, prec: 64}
		estimate, err := complement.Enclosure(ctx, 8)
		e.recordError(err)
		magnitude := max(0, e.encloseForm(h.form()).Magnitude(), e.encloseForm(k.form()).Magnitude())
		canceledBits := uint(min(1<<20, max(0, -estimate.Magnitude())))
		e.prec = prec + 16 + 2*uint(min(64, magnitude)) + 2*canceledBits
		x := special.BivariatePhi(ctx, e.encloseForm(h.form()), e.encloseForm(k.form()), e.encloseForm(rho.form()), prec+min(64, canceledBits))
		e.hasFailed()
		return x, e.err
	})
	return value, nil
}

type bivariateDefinition struct{ h, k, rho *form }

func (d bivariateDefinition) Hash() uint64 { return mixHash(d.h.hash) + mixHash(d.k.hash) + d.rho.hash }

func (d bivariateDefinition) Same(other Definition) bool {
	o, ok := other.(bivariateDefinition)
	return ok && d.rho.same(o.rho) && (d.h.same(o.h) && d.k.same(o.k) || d.h.same(o.k) && d.k.same(o.h))
}

// buildDegenerateBivariate returns BivariatePhi(h, k, rhoSign), where Y = rhoSign X.
func buildDegenerateBivariate(h, k Value, rhoSign int) (Value, error) {
	if rhoSign < 0 {
		if order, err := h.Cmp(k.Neg()); err != nil || order <= 0 {
			return Value{}, err
		}
		return NormalMass(k.Neg(), h), nil
	}
	order, err := h.Cmp(k)
	if order > 0 {
		h = k
	}
	return Phi(h), err
}
