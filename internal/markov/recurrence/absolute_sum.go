package recurrence

import (
	"context"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
)

// maxSignSearchTerms is how many terms of each parity AbsoluteSum removes before it requires a constant sign.
const maxSignSearchTerms = 256

// AbsoluteSum returns the sum of the absolute values of all terms of c, whose ratios must have magnitude below 1. It reports
// false if ctx is cancelled, or if the even or the odd terms have no provably constant sign after maxSignSearchTerms.
func (c Closed) AbsoluteSum(ctx context.Context) (sum *big.Rat, ok bool) {
	var magnitudes []*big.Rat
	for parity := range uint64(2) {
		var tail Closed // has no negative ratio
		for _, p := range c {
			base, decimated, err := p.decimate(ctx, parity, 2)
			if err != nil {
				return nil, false
			}
			tail = tail.Add(decimated.scale(powRat(base, int64(parity))))
		}
		for i := 0; !tail.hasConstantSign(ctx); i++ {
			if i == maxSignSearchTerms || ctx.Err() != nil {
				return nil, false
			}
			first, err := tail.sumOverPoles(ctx, func(p Pole) *big.Rat { return p.Weights[0] })
			if err != nil {
				return nil, false
			}
			magnitudes = append(magnitudes, new(big.Rat).Abs(first))
			tail = tail.dropFirstTerm()
		}
		total, err := tail.sumOverPoles(ctx, Pole.infiniteSum)
		if err != nil {
			return nil, false
		}
		magnitudes = append(magnitudes, new(big.Rat).Abs(total))
	}
	sum, err := rational.Sum(ctx, magnitudes)
	return sum, err == nil
}

func (c Closed) sumOverPoles(ctx context.Context, value func(Pole) *big.Rat) (*big.Rat, error) {
	values := make([]*big.Rat, len(c))
	for i, p := range c {
		values[i] = value(p)
	}
	return rational.Sum(ctx, values)
}

// scale returns q times p.
func (p Pole) scale(q *big.Rat) Pole {
	out := Pole{p.Ratio, make([]*big.Rat, len(p.Weights))}
	for m, w := range p.Weights {
		out.Weights[m] = new(big.Rat).Mul(w, q)
	}
	return out
}

// infiniteSum is the sum of all terms of p: its generating function at 1.
func (p Pole) infiniteSum() *big.Rat {
	sum, gap := new(big.Rat), new(big.Rat).Sub(big.NewRat(1, 1), p.Ratio)
	for _, w := range slices.Backward(p.Weights) {
		sum.Add(sum, w).Quo(sum, gap)
	}
	return sum
}

// dropFirstTerm returns the sequence without its first term.
func (c Closed) dropFirstTerm() (tail Closed) {
	for _, p := range c {
		tail = tail.Add(p.scale(p.Ratio), Pole{p.Ratio, p.Weights[1:]})
	}
	return tail
}

// hasConstantSign is a sufficient test that no two terms of c have opposite signs, for nonnegative ratios. Let R be the
// maximum ratio. Its pole must have no weight of the opposite sign to its last, and its first weight must dominate all such
// weights of the other poles: |w| C(j,m) r^(j-m) <= |w| R^j / (R-r)^m, by one term of the binomial expansion of R^j.
func (c Closed) hasConstantSign(ctx context.Context) bool {
	if len(c) == 0 {
		return true
	}
	dominant := slices.MaxFunc(c, func(p, q Pole) int { return p.Ratio.Cmp(q.Ratio) })
	sign, summands := dominant.Weights[len(dominant.Weights)-1].Sign(), []*big.Rat{dominant.Weights[0]}
	for _, p := range c {
		gap := new(big.Rat).Sub(dominant.Ratio, p.Ratio)
		for m, w := range p.Weights {
			if w.Sign() != -sign {
				continue
			}
			if gap.Sign() == 0 {
				return false
			}
			summands = append(summands, new(big.Rat).Quo(w, powRat(gap, int64(m))))
		}
	}
	margin, err := rational.Sum(ctx, summands)
	return err == nil && margin.Sign() != -sign
}
