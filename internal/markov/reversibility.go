package markov

import (
	"context"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// FindMaxDrift returns the state at which pi K - pi has the maximum magnitude, and that entry. drift is nil if pi is invariant.
func (c *Chain) FindMaxDrift(pi rational.Vector) (state int, drift *big.Rat, err error) {
	product, err := c.Kernel.VecMulMixed(c.Ctx, rational.Vector{Num: pi.Num, Den: big.NewInt(1)})
	if err != nil {
		return 0, nil, err
	}
	var maximum maxFraction
	var difference big.Int
	for j, den := range product.Den {
		difference.Sub(&product.Num[j], difference.Mul(&pi.Num[j], den))
		if maximum.update(&difference, den) {
			state = j
		}
		if err := c.Ctx.Err(); err != nil {
			return 0, nil, err
		}
	}
	drift, err = maximum.divideBy(c.Ctx, pi.Den)
	return state, drift, err
}

// FindMaxNetFlow returns the states that maximize pi(from) K(from,to) - pi(to) K(to,from), and that maximum.
// netFlow is nil if detailed balance holds.
func (c *Chain) FindMaxNetFlow(pi rational.Vector) (from, to int, netFlow *big.Rat, err error) {
	k := c.Kernel
	var maximum maxFraction
	var excess, backward, den, scratch, factor big.Int
	computeFlow := func(z *big.Int, source, edge, target int) *big.Int {
		return z.Mul(&pi.Num[source], factor.Mul(k.Nums().At(edge, &scratch), k.Dens().At(target, &den)))
	}
	for i := range k.Len() {
		for e, end := k.Edges(i); e < end; e++ {
			j := k.Target(e)
			reverseEdge, hasReverse := k.Find(j, i)
			if hasReverse && j <= i {
				continue
			}
			if err := c.Ctx.Err(); err != nil {
				return 0, 0, nil, err
			}
			computeFlow(&excess, i, e, j)
			if hasReverse {
				excess.Sub(&excess, computeFlow(&backward, j, reverseEdge, i))
			}
			if excess.Sign() != 0 && maximum.update(&excess, factor.Mul(k.Dens().At(i, &scratch), k.Dens().At(j, &den))) {
				from, to = i, j
			}
		}
	}
	if maximum.num.Sign() < 0 {
		from, to = to, from
		maximum.num.Neg(&maximum.num)
	}
	netFlow, err = maximum.divideBy(c.Ctx, pi.Den)
	return from, to, netFlow, err
}

// A maxFraction tracks the first fraction of maximum magnitude, by cross-multiplication and without a GCD.
type maxFraction struct{ num, den, left, right big.Int }

// update stores num/den and returns true if its magnitude exceeds the current maximum, which is initially 0.
func (m *maxFraction) update(num, den *big.Int) bool {
	if num.Sign() == 0 || m.num.Sign() != 0 && m.left.Mul(num, &m.den).CmpAbs(m.right.Mul(&m.num, den)) <= 0 {
		return false
	}
	m.num.Set(num)
	m.den.Set(den)
	return true
}

// divideBy returns the stored fraction over den, or nil if none was stored.
func (m *maxFraction) divideBy(ctx context.Context, den *big.Int) (*big.Rat, error) {
	if m.num.Sign() == 0 {
		return nil, nil
	}
	return rational.Reduce(ctx, &m.num, m.left.Mul(&m.den, den))
}

// Reverse returns the time reversal K*(i,j) = pi(j) K(j,i) / pi(i), with each closed class under its own pi.
func (c *Chain) Reverse() (*sparse.CSR, error) {
	s, err := c.Structure()
	if err == nil {
		err = c.checkRecurrent(s, "so its stationary probability is 0 and the time reversal is undefined")
	}
	if err != nil {
		return nil, err
	}
	_, distributions, err := c.SolveClosedClasses()
	if err != nil {
		return nil, err
	}
	weights := rational.MixedZeros(c.Kernel.Len())
	for index, class := range s.Closed {
		weights.Scatter(s.Members(class), distributions[index])
	}
	return c.Kernel.ReverseFlows(c.Ctx, weights.Num)
}

// IsLazy reports whether K(i,i) >= 1/2 on states. A reversible class that is lazy has no negative eigenvalue.
func (c *Chain) IsLazy(states []int32) bool {
	var twice, scratch big.Int
	return !slices.ContainsFunc(states, func(i int32) bool {
		e, ok := c.Kernel.Find(int(i), int(i))
		return !ok || twice.Lsh(c.Kernel.Nums().At(e, &scratch), 1).Cmp(c.Kernel.Dens().At(int(i), &scratch)) < 0
	})
}
