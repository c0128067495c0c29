package chaintest

import (
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/samplercheck/enumerate"
)

// Coin is a Bernoulli draw: true with probability exactly p. An enumeration uses p directly, with no bisection or rounding.
// Like IntN, Coin panics on an invalid argument: here, a p that is nil or outside [0, 1].
func Coin(r Rand, p *big.Rat) bool {
	if err := rational.CheckProbability("the probability of a Coin", p); err != nil {
		panic(err)
	}
	distribution := rational.Zeros(2)
	distribution.Den.Set(p.Denom())
	distribution.Num[0].Set(p.Num())
	distribution.Num[1].Sub(distribution.Den, p.Num())
	return enumerate.DrawIndex(r, distribution) == 0
}

// Pick is a categorical draw: it returns an index with probability exactly proportional to its weight. It panics if a weight
// is nil or negative, or if none is positive.
func Pick(r Rand, weights []*big.Rat) int {
	distribution, err := rational.NormalizeWeights("the weights of a Pick", weights, len(weights))
	if err != nil {
		panic(err)
	}
	return enumerate.DrawIndex(r, distribution)
}
