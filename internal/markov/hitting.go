package markov

import (
	"cmp"
	"context"
	"math/big"
	"slices"
	"sync/atomic"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/exact"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/task"
)

// A Hitting solves for the first time that a chain is in a target set. Each quantity is solved for all initial states, and cached.
type Hitting struct {
	Target []bool
	CanHit []bool // some path leads to the target, before any avoided state
	// Unconditional is nil, unless every quantity is conditional on a hit. Then the expected sum of r is that of r p in the chain
	// that absorbs where p = 0, divided by p at the initial state, where p is the hitting probability (Doob's h-transform).
	Unconditional *Hitting

	kernel  *sparse.CSR
	mayMiss []bool                        // some path that avoids the target leads to a state where CanHit is false
	system  func() *exact.AbsorbingSystem // absorbs where isAbsorbing is true

	probabilities, meanTimes, summedTimes task.Memo[*rational.ReducingTable]
	lastReward                            atomic.Pointer[rewardSolution]
	certified                             certifiedHitting
}

type rewardSolution struct {
	reward rational.Vector
	totals *rational.ReducingTable
}

// NewHitting classifies the states of kernel by whether they hit target before avoid with probability 0, 1 or neither.
// The two sets are disjoint.
func NewHitting(kernel *sparse.CSR, target, avoid []int) *Hitting {
	h := &Hitting{kernel: kernel, Target: make([]bool, kernel.Len())}
	var targetStates, unreachable []int32
	for _, i := range target {
		h.Target[i] = true
		targetStates = append(targetStates, int32(i))
	}
	transpose, _ := kernel.Graph().Reverse()
	isAvoided := make([]bool, kernel.Len())
	for _, i := range avoid {
		isAvoided[i] = true
	}
	h.CanHit = transpose.MarkReachableAvoiding(targetStates, isAvoided)
	for i, canHit := range h.CanHit {
		if !canHit {
			unreachable = append(unreachable, int32(i))
		}
	}
	h.mayMiss = transpose.MarkReachableAvoiding(unreachable, h.Target)
	h.initSystems()
	return h
}

// ConditionOnHit returns the Hitting whose quantities are conditional on a hit.
func (h *Hitting) ConditionOnHit() *Hitting {
	if h.Unconditional != nil {
		return h
	}
	conditional := &Hitting{Target: h.Target, CanHit: h.CanHit, Unconditional: h, kernel: h.kernel, mayMiss: h.mayMiss}
	conditional.initSystems()
	return conditional
}

// CheckCondition returns ErrUndefined if h is conditional on an event of probability 0 from the state from.
func (h *Hitting) CheckCondition(from int) error {
	if h.Unconditional != nil && !h.CanHit[from] {
		return errs.Undefined("from %s the chain never hits the set, so nothing can be conditioned on a hit", h.kernel.DescribeState(from))
	}
	return nil
}

// Probability returns the hitting probability from the state from.
func (h *Hitting) Probability(ctx context.Context, from int) (*big.Rat, error) {
	if !h.CanHit[from] {
		return new(big.Rat), nil
	}
	if h.hasTrivialProbability(from) {
		return big.NewRat(1, 1), nil
	}
	table, err := h.solveProbabilities(ctx)
	if err != nil {
		return nil, err
	}
	return table.At(ctx, from)
}

func (h *Hitting) solveProbabilities(ctx context.Context) (*rational.ReducingTable, error) {
	return h.probabilities.Get(ctx, func() (*rational.ReducingTable, error) {
		p, one := rational.MixedZeros(len(h.Target)), big.NewInt(1)
		for i, mayMiss := range h.mayMiss {
			if !mayMiss {
				p.Num[i] = *one
			}
		}
		system := newLazySystem(exact.NewAbsorbingSystem, h.kernel, h.hasTrivialProbability)
		return rational.NewReducingTable(p), system().Solve(ctx, p)
	})
}

// MeanTime returns the expected hitting time, or ErrInfinite if the hitting probability is below 1.
func (h *Hitting) MeanTime(ctx context.Context, from int) (*big.Rat, error) {
	times, err := h.solveMeanTimes(ctx, from)
	if err != nil {
		return nil, err
	}
	return h.readMean(ctx, times, from)
}

// solveMeanTimes returns the expected hitting times from all states, or ErrInfinite if that of the state from is infinite.
func (h *Hitting) solveMeanTimes(ctx context.Context, from int) (*rational.ReducingTable, error) {
	if err := h.checkAlmostSure(from); err != nil {
		return nil, err
	}
	return h.meanTimes.Get(ctx, func() (*rational.ReducingTable, error) {
		return h.solveRewards(ctx, rational.Constant(len(h.Target), big.NewRat(1, 1)))
	})
}

// TimeVariance returns the variance of the hitting time, with the errors of MeanTime.
func (h *Hitting) TimeVariance(ctx context.Context, from int) (*big.Rat, error) {
	times, err := h.solveMeanTimes(ctx, from)
	if err != nil {
		return nil, err
	}
	// With T_k the remaining time after k steps, T (T + 1) / 2 is the sum of T_k over k < T.
	summed, err := h.summedTimes.Get(ctx, func() (*rational.ReducingTable, error) {
		return h.solveTotals(ctx, rational.MixedVector{Num: slices.Clone(times.Num), Den: slices.Clone(times.Den)})
	})
	if err != nil {
		return nil, err
	}
	mean, meanErr := h.readMean(ctx, times, from)
	triangular, err := h.readMean(ctx, summed, from)
	if err := cmp.Or(meanErr, err); err != nil {
		return nil, err
	}
	return computeTimeVariance(ctx, triangular, mean)
}

// computeTimeVariance returns the variance 2 triangular - mean (mean + 1) of a T with the given means of T (T + 1) / 2 and of T.
func computeTimeVariance(ctx context.Context, triangular, mean *big.Rat) (*big.Rat, error) {
	num := new(big.Int).Add(mean.Num(), mean.Denom())
	negated := rational.FromCoprime(num.Mul(num, mean.Num()).Neg(num), new(big.Int).Mul(mean.Denom(), mean.Denom()))
	doubled, err := rational.Mul(ctx, triangular, big.NewRat(2, 1))
	if err != nil {
		return nil, err
	}
	return rational.Add(ctx, doubled, negated)
}

// Reward returns the expected total reward before the hit, with the errors of MeanTime.
// reward must be over its least common denominator, so that equal vectors have equal representations.
func (h *Hitting) Reward(ctx context.Context, from int, reward rational.Vector) (*big.Rat, error) {
	if err := h.checkAlmostSure(from); err != nil {
		return nil, err
	}
	solution := h.lastReward.Load()
	if solution == nil || !haveEqualRepresentation(solution.reward, reward) {
		totals, err := h.solveRewards(ctx, reward)
		if err != nil {
			return nil, err
		}
		solution = &rewardSolution{reward, totals}
		h.lastReward.Store(solution)
	}
	return h.readMean(ctx, solution.totals, from)
}

// Visits returns the expected visits to each state before the hit, with the errors of MeanTime.
func (h *Hitting) Visits(ctx context.Context, from int) ([]*big.Rat, error) {
	if err := h.checkAlmostSure(from); err != nil {
		return nil, err
	}
	visits := rational.MixedZeros(len(h.Target))
	visits.Num[from].SetInt64(1)
	if err := h.system().SolveLeft(ctx, visits); err != nil {
		return nil, err
	}
	h.clearAbsorbing(visits)
	if h.Unconditional != nil {
		probability, err := h.Unconditional.Probability(ctx, from)
		if err != nil {
			return nil, err
		}
		joint, err := visits.Vector(ctx)
		if err == nil {
			visits, err = h.weighByProbability(ctx, joint.Scale(probability.Inv(probability)))
		}
		if err != nil {
			return nil, err
		}
	}
	return visits.Rats(ctx)
}

func (h *Hitting) checkAlmostSure(from int) error {
	if h.mayMiss[from] && h.Unconditional == nil {
		return errs.Infinite("from %s the chain may never hit the set; ConditionOnHit gives the answer for the paths that do",
			h.kernel.DescribeState(from))
	}
	return nil
}

// hasTrivialProbability reports whether the graph alone gives state i the hitting probability 0 or 1.
func (h *Hitting) hasTrivialProbability(i int) bool {
	return !h.mayMiss[i] || !h.CanHit[i] || h.Unconditional != nil
}

func (h *Hitting) isAbsorbing(i int) bool {
	return h.Target[i] || !h.CanHit[i] || h.mayMiss[i] && h.Unconditional == nil
}

func (h *Hitting) clearAbsorbing(x rational.MixedVector) {
	for i := range x.Num {
		if h.isAbsorbing(i) {
			x.Num[i] = big.Int{}
		}
	}
}

// solveTotals returns the expected sum of source over the steps before the hit. It overwrites source.
func (h *Hitting) solveTotals(ctx context.Context, source rational.MixedVector) (*rational.ReducingTable, error) {
	h.clearAbsorbing(source)
	return rational.NewReducingTable(source), h.system().Solve(ctx, source)
}

// solveRewards is solveTotals for a reward that counts only on paths that hit, if h is conditional.
func (h *Hitting) solveRewards(ctx context.Context, reward rational.Vector) (*rational.ReducingTable, error) {
	if h.Unconditional == nil {
		return h.solveTotals(ctx, reward.ToMixed())
	}
	source, err := h.weighByProbability(ctx, reward)
	if err != nil {
		return nil, err
	}
	return h.solveTotals(ctx, source)
}

// weighByProbability returns v times the unconditional hitting probabilities, entry by entry.
func (h *Hitting) weighByProbability(ctx context.Context, v rational.Vector) (product rational.MixedVector, err error) {
	p, err := h.Unconditional.solveProbabilities(ctx)
	if err != nil {
		return product, err
	}
	product, dens := rational.MixedZeros(v.Len()), make(map[*big.Int]*big.Int)
	for i, den := range p.Den {
		if dens[den] == nil {
			dens[den] = new(big.Int).Mul(den, v.Den)
		}
		product.Num[i].Mul(&p.Num[i], &v.Num[i])
		product.Den[i] = dens[den]
		if err := ctx.Err(); err != nil {
			return product, err
		}
	}
	return product, nil
}

// readMean returns an entry of a result of solveRewards, divided by the hitting probability if h is conditional.
func (h *Hitting) readMean(ctx context.Context, totals *rational.ReducingTable, from int) (*big.Rat, error) {
	total, err := totals.At(ctx, from)
	if err != nil || h.Unconditional == nil {
		return total, err
	}
	probability, err := h.Unconditional.Probability(ctx, from)
	if err != nil {
		return nil, err
	}
	return rational.Mul(ctx, total, probability.Inv(probability))
}
