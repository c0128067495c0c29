package posterior

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
)

// Value-returning arithmetic for the closed forms, whose callers have no context.

func add(x, y *big.Rat) *big.Rat        { return dropContextError(rational.Add(context.Background(), x, y)) }
func sub(x, y *big.Rat) *big.Rat        { return add(x, new(big.Rat).Neg(y)) }
func mul(x, y *big.Rat) *big.Rat        { return dropContextError(rational.Mul(context.Background(), x, y)) }
func quo(x, y *big.Rat) *big.Rat        { return mul(x, inv(y)) }
func quoInt(x *big.Rat, n int) *big.Rat { return quo(x, ratFromInt(n)) }
func inv(x *big.Rat) *big.Rat           { return new(big.Rat).Inv(x) }
func clone(x *big.Rat) *big.Rat         { return new(big.Rat).Set(x) }
func ratFromInt(n int) *big.Rat         { return big.NewRat(int64(n), 1) }
func realFromInt(n int) exactmc.Real    { return exactmc.FromRat(ratFromInt(n)) }
func halve(x exactmc.Real) exactmc.Real { return x.Mul(exactmc.FromRat(big.NewRat(1, 2))) }
func sqrt(q *big.Rat) exactmc.Real      { return deferError(exactmc.FromRat(q).Sqrt()) }
func log(q *big.Rat) exactmc.Real       { return deferError(exactmc.FromRat(q).Log()) }
func twoPi() exactmc.Real               { return exactmc.Pi().Mul(realFromInt(2)) }

// dropContextError returns the result of a call under context.Background that can fail only by cancellation.
func dropContextError[T any](result T, _ error) T { return result }

// deferError returns the result of an operation whose argument is known to be in its domain.
// If the operation exceeded a limit, the result reports err when it is enclosed.
func deferError(x exactmc.Real, err error) exactmc.Real {
	if err == nil {
		return x
	}
	return exactmc.Real(symbolic.Opaque("?", func(context.Context, uint) (ball.Ball, error) { return ball.Ball{}, err }))
}

// computeStandardMass returns Phi(b) - Phi(a), where a <= b.
func computeStandardMass(a, b exactmc.Real) exactmc.Real {
	return exactmc.Real(symbolic.NormalMass(symbolic.Value(a), symbolic.Value(b)))
}
