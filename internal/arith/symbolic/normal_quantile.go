package symbolic

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/special"
)

// InvertNormalTails returns the z with Phi(z) = below, given below > 0 and above = 1 - below > 0, each with relative accuracy.
func InvertNormalTails(below, above Value) (Value, error) {
	if p, ok := below.Rat(); ok {
		return PhiInv(p)
	}
	order, err := below.Cmp(above)
	if err != nil {
		return Value{}, err
	}
	tail := below
	if order > 0 {
		tail = above
	}
	z := Opaque("PhiInv("+tail.Brief()+")", func(ctx context.Context, prec uint) (ball.Ball, error) {
		p, err := tail.Enclosure(ctx, prec+8)
		if err != nil {
			return p, err
		}
		return special.InvertPhiOfBall(ctx, p, prec), ctx.Err()
	})
	return z.Mul(FromRat(big.NewRat(int64(-order), 1))), nil
}
