package kernel

import (
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// Metropolis returns the Metropolis-Hastings kernel for a target with the given weights, which need not sum to 1.
// A move from i to j is proposed with probability q(i,j), and accepted with probability min(1, r), where
// r = w(j) q(j,i) / (w(i) q(i,j)). So a move that cannot be proposed in reverse is rejected.
// From a state of weight 0 every move is accepted. The result has the proposal's names.
func Metropolis(weights []*big.Rat, proposal *Kernel) (*Kernel, error) {
	return Maker{}.Metropolis(weights, proposal)
}

// Metropolis is [Metropolis] under the context.
func (mk Maker) Metropolis(weights []*big.Rat, proposal *Kernel) (*Kernel, error) {
	return mk.buildAcceptReject(weights, proposal, capAtOne)
}

// Barker is [Metropolis] with the acceptance probability r/(1+r).
func Barker(weights []*big.Rat, proposal *Kernel) (*Kernel, error) {
	return Maker{}.Barker(weights, proposal)
}

// Barker is [Barker] under the context.
func (mk Maker) Barker(weights []*big.Rat, proposal *Kernel) (*Kernel, error) {
	return mk.buildAcceptReject(weights, proposal, func(num, den *big.Int) { den.Add(den, num) })
}

// RoundedMetropolis is [Metropolis] with each acceptance probability rounded to the given number of significant bits, to nearest and
// ties to even. With 53 it matches float64 rounding, without underflow. The bit length of an acceptance probability's numerator is
// independent of the weights, and the target is only approximately invariant.
func RoundedMetropolis(weights []*big.Rat, proposal *Kernel, bits uint) (*Kernel, error) {
	return Maker{}.RoundedMetropolis(weights, proposal, bits)
}

// RoundedMetropolis is [RoundedMetropolis] under the context.
func (mk Maker) RoundedMetropolis(weights []*big.Rat, proposal *Kernel, bits uint) (*Kernel, error) {
	if bits == 0 {
		return nil, errs.Invalid("RoundedMetropolis: bits = 0; must be >= 1")
	}
	if bits > limit.Precision {
		return nil, errs.TooLarge("RoundedMetropolis: bits = %d; must be <= the limit Precision = %d", bits, limit.Precision)
	}
	return mk.buildAcceptReject(weights, proposal, func(num, den *big.Int) {
		capAtOne(num, den)
		var top, bottom, ratio big.Float
		ratio.SetPrec(bits).Quo(top.SetInt(num), bottom.SetInt(den))
		shift := int(ratio.MinPrec()) - ratio.MantExp(nil)
		ratio.SetMantExp(&ratio, shift).Int(num)
		den.Lsh(den.SetInt64(1), uint(shift))
	})
}

func capAtOne(num, den *big.Int) {
	if num.Cmp(den) >= 0 {
		num.SetInt64(1)
		den.SetInt64(1)
	}
}

// buildAcceptReject builds a kernel from a rule that converts the positive ratio num/den to an acceptance probability, in place.
func (mk Maker) buildAcceptReject(weights []*big.Rat, proposal *Kernel, rule func(num, den *big.Int)) (*Kernel, error) {
	ctx, err := mk.startCall(proposal)
	if err != nil {
		return nil, err
	}
	q := proposal.matrix()
	if err := rational.CheckWeights("the weights", weights, q.Len()); err != nil {
		return nil, err
	}
	fill := func(i int, row *sparse.Row) error {
		num, den, scratch, product := &row.Scratch[0], &row.Scratch[1], &row.Scratch[2], &row.Scratch[3]
		times := func(z, x *big.Int) { z.Set(product.Mul(z, x)) } // z.Mul(z, x) would allocate
		for e, end := q.Edges(i); e < end; e++ {
			j := q.Target(e)
			back, hasReverse := q.Find(j, i)
			switch {
			case j == i:
				continue
			case weights[i].Sign() == 0:
				num.SetInt64(1)
				den.SetInt64(1)
			case !hasReverse || weights[j].Sign() == 0:
				continue
			default:
				num.Mul(weights[j].Num(), q.Nums().At(back, scratch))
				times(num, q.Dens().At(i, scratch))
				den.Mul(weights[i].Num(), q.Nums().At(e, scratch))
				times(den, q.Dens().At(j, scratch))
				if !weights[i].IsInt() {
					times(num, weights[i].Denom())
				}
				if !weights[j].IsInt() {
					times(den, weights[j].Denom())
				}
				rule(num, den)
			}
			times(num, q.Nums().At(e, scratch))
			times(den, q.Dens().At(i, scratch))
			row.AddFraction(j, num, den)
		}
		return row.ClearFractions(i)
	}
	rows := sparse.Rows{Stage: "accepting moves", Len: q.Len(), Names: q.Names(), Cost: 4 * q.RowCost(), Fill: fill}
	return toKernel(rows.Build(ctx))
}
