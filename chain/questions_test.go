package chain

import (
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

func newChainFromRows(rows [][]*big.Rat) *Chain { return New(testutil.Must(kernel.New(rows))) }

// drawAvoidingHit draws disjoint sets, and returns the rows in which the avoided states absorb.
func drawAvoidingHit(t *rapid.T) (h *Hitting, target []int, absorbingRows [][]*big.Rat) {
	rows := testutil.Rows(7).Draw(t, "rows")
	var avoid []int
	absorbingRows = slices.Clone(rows)
	for i := range rows {
		switch rapid.IntRange(0, 3).Draw(t, "role") {
		case 2:
			target = append(target, i)
		case 3:
			avoid, absorbingRows[i] = append(avoid, i), kernel.Point(len(rows), i)
		}
	}
	return testutil.Must(newChainFromRows(rows).HitAvoiding(target, avoid)), target, absorbingRows
}

// requireSameAnswers compares every query from one state, exact and enclosed.
func requireSameAnswers(t *rapid.T, expected, actual *Hitting, from int) {
	reward := testutil.Values(actual.chain.solver.Kernel.Len()).Draw(t, "reward")
	for _, query := range []func(*Hitting) (*big.Rat, error){
		func(h *Hitting) (*big.Rat, error) { return h.Probability(from) },
		func(h *Hitting) (*big.Rat, error) { return h.MeanTime(from) },
		func(h *Hitting) (*big.Rat, error) { return h.TimeVariance(from) },
		func(h *Hitting) (*big.Rat, error) { return h.Reward(from, reward) },
	} {
		expectedValue, expectedErr := query(expected)
		actualValue, err := query(actual)
		if require.Equal(t, expectedErr, err); err == nil {
			requireSameRat(t, expectedValue, actualValue, nil)
		}
	}
	if visits, err := expected.Visits(from); err == nil {
		requireSameRats(t, visits, testutil.Must(actual.Visits(from)), nil)
	}
	checkEnclosed := func(value *big.Rat, err error) func(exactmc.Real, error) { return requireSameResult(t, value, err) }
	checkEnclosed(expected.Probability(from))(actual.EncloseProbability(from))
	checkEnclosed(expected.MeanTime(from))(actual.EncloseMeanTime(from))
	checkEnclosed(expected.Reward(from, reward))(actual.EncloseReward(from, reward))
	within, _ := testutil.Must(expected.Within(from, 4)).Rat()
	checkEnclosed(within, nil)(actual.Within(from, 4))
}

func TestHitAvoiding_MatchesAbsorbingAvoidedStates(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		h, target, rows := drawAvoidingHit(t)
		requireSameAnswers(t, testutil.Must(newChainFromRows(rows).Hit(target...)), h, rapid.IntRange(0, len(rows)-1).Draw(t, "from"))
	})
}

func TestConditionOnHit_MatchesDoobTransform(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		h, target, rows := drawAvoidingHit(t)
		conditional, n := testutil.Must(testutil.Must(h.ConditionOnHit()).ConditionOnHit()), len(rows)
		p, transformed := make([]*big.Rat, n), testutil.Identity(n)
		for i := range p {
			p[i] = testutil.Must(h.Probability(i))
		}
		for i, row := range rows {
			for j := 0; j < n && p[i].Sign() > 0 && !slices.Contains(target, i); j++ {
				transformed[i][j].Mul(row[j], p[j]).Quo(transformed[i][j], p[i])
			}
		}
		for from := range n {
			if p[from].Sign() == 0 {
				require.ErrorIs(t, getError(conditional.Probability(from)), exactmc.ErrUndefined)
				require.ErrorIs(t, getError(conditional.EncloseMeanTime(from)), exactmc.ErrUndefined)
			} else {
				requireSameAnswers(t, testutil.Must(newChainFromRows(transformed).Hit(target...)), conditional, from)
			}
		}
	})
}

func TestAbsorb_MatchesMatrixInverse(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(8).Draw(t, "rows")
		c, n := newChainFromRows(rows), len(rows)
		start, transientRows := testutil.Distribution(n).Draw(t, "start"), slices.Clone(rows)
		closed := slices.DeleteFunc(testutil.Must(c.Classes()), func(class Class) bool { return !class.Closed })
		for _, class := range closed {
			for _, i := range class.States {
				transientRows[i] = testutil.Zeros(1, n)[0]
			}
		}
		inverse, _ := testutil.Inverse(testutil.AddScaled(testutil.Identity(n), newRat(-1), transientRows))
		visits, a := testutil.Mul([][]*big.Rat{start}, inverse)[0], testutil.Must(c.Absorb(start))
		probabilities, enclosedProbabilities := testutil.Must(a.Probabilities()), testutil.Must(a.EncloseProbabilities())
		require.Len(t, probabilities, len(closed))
		for index, class := range closed {
			expected := new(big.Rat)
			for _, i := range class.States {
				expected.Add(expected, visits[i])
				visits[i] = new(big.Rat)
			}
			requireSameRat(t, expected, probabilities[index], nil)
			requireSameResult(t, expected, nil)(enclosedProbabilities[index], nil)
		}
		requireSameRats(t, visits, testutil.Must(a.Visits()), nil)
		meanTime := new(big.Rat)
		for i, enclosed := range testutil.Must(a.EncloseVisits()) {
			requireSameResult(t, visits[i], nil)(enclosed, nil)
			meanTime.Add(meanTime, visits[i])
		}
		requireSameRat(t, meanTime, testutil.Must(a.MeanTime()), nil)
		requireSameResult(t, meanTime, nil)(a.EncloseMeanTime())
	})
}

// A return to state is a hit of a copy of it that takes its incoming transitions.
func TestMeanReturnTime_MatchesSplitState(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(7).Draw(t, "rows")
		c, n := newChainFromRows(rows), len(rows)
		state, split := rapid.IntRange(0, n-1).Draw(t, "state"), testutil.Identity(n+1)
		for i, row := range rows {
			split[i] = append(slices.Clone(row), row[state])
			split[i][state] = new(big.Rat)
		}
		h := testutil.Must(newChainFromRows(split).Hit(n))
		mean, meanErr := h.MeanTime(state)
		variance, varianceErr := h.TimeVariance(state)
		requireSameResult(t, mean, meanErr)(c.EncloseMeanReturnTime(state))
		requireSameResult(t, variance, varianceErr)(c.EncloseReturnTimeVariance(state))
		if meanErr != nil {
			require.ErrorIs(t, getError(c.ReturnTimeVariance(state)), exactmc.ErrInfinite)
			return
		}
		requireSameRat(t, mean, testutil.Must(c.MeanReturnTime(state)), nil)
		requireSameRat(t, variance, testutil.Must(c.ReturnTimeVariance(state)), nil)
	})
}

func TestDiscountedReward_MatchesResolvent(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(7).Draw(t, "rows")
		c, n := newChainFromRows(rows), len(rows)
		reward, start := testutil.Values(n).Draw(t, "reward"), testutil.Distribution(n).Draw(t, "start")
		discount := big.NewRat(rapid.Int64Range(0, 102).Draw(t, "discount"), 103)
		resolvent, _ := testutil.Inverse(testutil.AddScaled(testutil.Identity(n), new(big.Rat).Neg(discount), rows))
		expected := testutil.Dot(start, testutil.MulVec(resolvent, reward))
		requireSameRat(t, expected, testutil.Must(c.DiscountedReward(reward, start, discount)), nil)
		requireSameResult(t, expected, nil)(c.EncloseDiscountedReward(reward, start, discount))
	})
}

// sumForward is the reference implementation of a total reward: it advances the distribution cycle by cycle.
func sumForward(cycles []Cycle, start []*big.Rat, discount *big.Rat) *big.Rat {
	total, weights := new(big.Rat), [][]*big.Rat{start}
	for _, cycle := range cycles {
		total.Add(total, testutil.Dot(weights[0], cycle.Reward))
		weights = testutil.AddScaled(testutil.Zeros(1, len(start)), discount, testutil.Mul(weights, testutil.Must(cycle.Kernel.Rows())))
	}
	return total
}

func TestTotalReward_MatchesForwardSum(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(5).Draw(t, "rows")
		n, k := len(rows), testutil.Must(kernel.New(rows))
		start, discount := testutil.Distribution(n).Draw(t, "start"), big.NewRat(rapid.Int64Range(0, 4).Draw(t, "discount"), 4)
		cycles := slices.Repeat([]Cycle{{k, testutil.Values(n).Draw(t, "reward")}}, rapid.IntRange(1, 9).Draw(t, "horizon"))
		total, err := New(k).TotalReward(cycles[0].Reward, start, discount, int64(len(cycles)))
		requireFraction(t, sumForward(cycles, start, discount), total, err)

		for index := range cycles {
			cycles[index] = Cycle{testutil.Must(kernel.Lazy(k, big.NewRat(1, int64(index+2)))), testutil.Values(n).Draw(t, "reward")}
		}
		total, err = testutil.Must(NewSchedule(cycles...)).TotalReward(start, discount)
		requireFraction(t, sumForward(cycles, start, discount), total, err)
	})
}

// With 53-bit entries and 2,000 cycles the sum is enclosed. Survival is a product, so the expected lifetime has a formula.
func TestScheduleTotalReward_EnclosesLongSchedule(t *testing.T) {
	var cycles []Cycle
	expected, survival := newHighPrecisionFloat(), newHighPrecisionFloat().SetInt64(1)
	for age := range 2000 {
		stay := new(big.Rat).SetFloat64(1 - float64(age)/3e5)
		k := testutil.Must(kernel.New([][]*big.Rat{{stay, new(big.Rat).Sub(newRat(1), stay)}, kernel.Point(2, 1)}))
		cycles = append(cycles, Cycle{k, kernel.Point(2, 0)})
		expected.Add(expected, survival)
		survival.Mul(survival, newHighPrecisionFloat().SetRat(stay))
	}
	actual, err := testutil.Must(NewSchedule(cycles...)).TotalReward(kernel.Point(2, 0), newRat(1))
	requireNear(t, expected, nil, actual, err)
	require.Equal(t, "total_reward(2000 cycles)", actual.String())
}

func TestTotalReward_InvalidInput(t *testing.T) {
	k := testutil.Must(kernel.Flip(big.NewRat(1, 3)))
	c, reward, start, one := New(k), exactmc.Vec("0 1"), kernel.Point(2, 0), newRat(1)
	for _, err := range []error{
		getError(c.DiscountedReward(reward, start, one)),
		getError(c.EncloseDiscountedReward(reward, start, nil)),
		getError(c.TotalReward(reward, start, newRat(2), 3)),
		getError(c.TotalReward(reward, start, one, -1)),
		getError(c.HitAvoiding([]int{0, 1}, []int{1})),
		getError(c.HitAvoiding(nil, []int{2})),
		getError(c.MeanReturnTime(-1)),
		getError(c.Absorb(nil)),
		getError(new(Absorption).MeanTime()),
		getError(new(Hitting).ConditionOnHit()),
		getError(NewSchedule()),
		getError(NewSchedule(Cycle{k, reward}, Cycle{nil, reward})),
		getError(NewSchedule(Cycle{k, nil})),
		getError(new(Schedule).TotalReward(start, one)),
	} {
		require.ErrorIs(t, err, exactmc.ErrInvalid)
	}
}
