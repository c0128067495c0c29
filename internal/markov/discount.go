package markov

import (
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// A discounted sum is the undiscounted sum of a chain that stops with probability 1 - discount at each step.

// BuildStoppedKernel returns that chain's kernel. It has two more states: n is absorbing, and n + 1 moves to the distribution start.
func (c *Chain) BuildStoppedKernel(start rational.Vector, discount *big.Rat) (*sparse.CSR, error) {
	k, n := c.Kernel, c.Kernel.Len()
	stopWeight := new(big.Int).Sub(discount.Denom(), discount.Num())
	fillRow := func(i int, row *sparse.Row) error {
		switch i {
		case n:
			row.Weight(n).SetInt64(1)
		case n + 1:
			for j := range start.Num {
				row.Weight(j).Set(&start.Num[j])
			}
		default:
			for e, end := k.Edges(i); e < end; e++ {
				row.Weight(k.Target(e)).Mul(k.Nums().At(e, &row.Scratch[0]), discount.Num())
			}
			row.Weight(n).Mul(k.Dens().At(i, &row.Scratch[0]), stopWeight)
		}
		return nil
	}
	return sparse.Rows{Stage: "discounting", Len: n + 2, Cost: k.RowCost(), Fill: fillRow}.Build(c.Ctx)
}

// ExtendToStoppedKernel returns v with zeros for the two states that BuildStoppedKernel adds.
func ExtendToStoppedKernel(v rational.Vector) rational.Vector {
	return rational.Vector{Num: slices.Concat(v.Num, make([]big.Int, 2)), Den: v.Den}
}

// DiscountedReward returns the sum over t >= 0 of discount^t start K^t reward, for a discount below 1.
func (c *Chain) DiscountedReward(reward, start rational.Vector, discount *big.Rat) (*big.Rat, error) {
	h, err := c.hitStoppedState(start, discount)
	if err != nil {
		return nil, err
	}
	return h.Reward(c.Ctx, c.Kernel.Len()+1, ExtendToStoppedKernel(reward))
}

// EncloseDiscountedReward is DiscountedReward as a refinable enclosure.
func (c *Chain) EncloseDiscountedReward(reward, start rational.Vector, discount *big.Rat) (symbolic.Value, error) {
	h, err := c.hitStoppedState(start, discount)
	if err != nil {
		return symbolic.Value{}, err
	}
	return h.encloseReward(c.Ctx, "discounted_reward", c.Kernel.Len()+1, ExtendToStoppedKernel(reward))
}

func (c *Chain) hitStoppedState(start rational.Vector, discount *big.Rat) (*Hitting, error) {
	stopped, err := c.BuildStoppedKernel(start, discount)
	if err != nil {
		return nil, err
	}
	return NewHitting(stopped, []int{c.Kernel.Len()}, nil), nil
}
