package recurrence

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
)

// FromTerms returns the sequence that begins with terms, of which there must be at least twice its order.
// scale times each of its roots must be an algebraic integer.
func FromTerms(ctx context.Context, terms []*big.Rat, scale *big.Int) (Sequence, error) {
	scaled, power := make([]*big.Rat, len(terms)), big.NewInt(1)
	for j, term := range terms {
		var err error
		if scaled[j], err = rational.Reduce(ctx, new(big.Int).Mul(term.Num(), power), term.Denom()); err != nil {
			return Sequence{}, err
		}
		power.Mul(power, scale)
	}
	numerators, err := rational.NewVectorContext(ctx, scaled)
	if err != nil {
		return Sequence{}, err
	}
	return newMinimalSequence(ctx, numerators.Num, numerators.Den, scale)
}
