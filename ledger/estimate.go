package ledger

import (
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/posterior"
)

// Value substitutes for a distribution under which the ledger's functional has the precomputed mean x.
func Value(x exactmc.Real) posterior.Law { return precomputed(newExact(x)) }

// Bounds substitutes for a distribution under which the mean of the ledger's functional is only known to lie in [lo, hi].
// Both adjacent terms are then intervals too.
func Bounds(lo, hi exactmc.Real) posterior.Law { return precomputed{bounded, lo, hi} }

type precomputed estimate

func (g precomputed) Expect(posterior.Functional) (exactmc.Real, error) {
	if g.kind != exact {
		return exactmc.Real{}, errs.Undefined("the mean is only bounded")
	}
	return g.lo, nil
}

// Weights substitutes for the distribution on the states that is proportional to weights. It requires Table or Points in a
// [Computation].
func Weights(weights []*big.Rat) posterior.Law {
	distribution, err := rational.NormalizeWeights("weights", weights, len(weights))
	return stateWeights{distribution, err}
}

type stateWeights struct {
	probabilities rational.Vector
	err           error
}

func (stateWeights) Expect(posterior.Functional) (exactmc.Real, error) {
	return exactmc.Real{}, errs.Invalid("weights have no points outside a ledger")
}

// An estimate is an exact number, an interval, or unknown.
type estimate struct {
	kind   kind
	lo, hi exactmc.Real // equal if kind is exact
}

// A tvBound is 2 sup|f| TV, or unknown.
type tvBound struct {
	estimate
	maximum *big.Rat // its value at TV = 1
}

func newTVBound(sup *big.Rat, tv exactmc.Real) tvBound {
	maximum := new(big.Rat).Add(sup, sup)
	return tvBound{newExact(exactmc.FromRat(maximum).Mul(tv)), maximum}
}

// A kind is the precision of an estimate. The kind of a sum is the minimum over its operands.
type kind int

const (
	unknown kind = iota
	bounded
	exact
)

func newExact(x exactmc.Real) estimate { return estimate{exact, x, x} }

func (a estimate) sub(b estimate) estimate {
	switch min(a.kind, b.kind) {
	case exact:
		return newExact(a.lo.Sub(b.lo))
	case bounded:
		return estimate{bounded, a.lo.Sub(b.hi), a.hi.Sub(b.lo)}
	}
	return estimate{}
}

// abs returns the range of the absolute value. It needs no comparison, so it cannot be undecided:
// max(|lo|, |hi|) = (|lo + hi| + hi - lo) / 2, and the distance from 0 is (|lo| + |hi| - (hi - lo)) / 2.
func (a estimate) abs() estimate {
	if a.kind != bounded {
		abs := a.lo.Abs()
		return estimate{a.kind, abs, abs}
	}
	half, width := exactmc.FromRat(big.NewRat(1, 2)), a.hi.Sub(a.lo)
	return estimate{bounded, a.lo.Abs().Add(a.hi.Abs()).Sub(width).Mul(half), a.lo.Add(a.hi).Abs().Add(width).Mul(half)}
}
