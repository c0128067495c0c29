package chain_test

import (
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// drawRowsAndTarget draws a chain and a distribution, which is often invariant for it.
func drawRowsAndTarget(t *rapid.T) (rows [][]*big.Rat, distribution []*big.Rat) {
	rows = rapid.OneOf(testutil.Rows(6), drawReversibleRows(6)).Draw(t, "rows")
	if distribution = testutil.Distribution(len(rows)).Draw(t, "distribution"); rapid.Bool().Draw(t, "invariant") {
		distribution = testutil.Must(newChainFromRows(rows).Limit(distribution))
	}
	return rows, distribution
}

func scaleByThree(v []*big.Rat) []*big.Rat {
	return testutil.AddScaled([][]*big.Rat{v}, big.NewRat(2, 1), [][]*big.Rat{v})[0]
}

func TestCheckInvariant_ReportsMaxDrift(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows, distribution := drawRowsAndTarget(t)
		gains := testutil.MulVec(testutil.Transpose(rows), distribution)
		for i, q := range gains {
			q.Sub(q, distribution[i])
		}
		worst := slices.MaxFunc(gains, func(p, q *big.Rat) int { return new(big.Rat).Abs(p).Cmp(new(big.Rat).Abs(q)) })
		err := newChainFromRows(rows).CheckInvariant(scaleByThree(distribution))
		if worst.Sign() == 0 {
			require.NoError(t, err)
			return
		}
		var drift *chain.DriftError
		require.ErrorAs(t, err, &drift)
		require.Equal(t, slices.Index(gains, worst), drift.State)
		require.Equal(t, worst.String(), drift.Gain.String())
	})
}

func TestCheckDetailedBalance_ReportsMaxNetFlow(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows, distribution := drawRowsAndTarget(t)
		excess := testutil.Zeros(len(rows), len(rows))
		for i, row := range excess {
			for j, q := range row {
				q.Sub(q.Mul(distribution[i], rows[i][j]), new(big.Rat).Mul(distribution[j], rows[j][i]))
			}
		}
		worst := slices.MaxFunc(slices.Concat(excess...), (*big.Rat).Cmp)
		err := newChainFromRows(rows).CheckDetailedBalance(scaleByThree(distribution))
		if worst.Sign() == 0 {
			require.NoError(t, err)
			return
		}
		var flow *chain.FlowError
		require.ErrorAs(t, err, &flow)
		require.Equal(t, testutil.Strings(worst, worst), testutil.Strings(flow.Excess, excess[flow.From][flow.To]))
	})
}

func TestCheckInvariant_ManyStates(t *testing.T) {
	for _, k := range []*kernel.Kernel{newRandomReversible(70), newRandomMetropolis(300)} {
		c := chain.New(k)
		pi := testutil.Must(c.Stationary())
		require.NoError(t, c.CheckInvariant(pi))
		require.NoError(t, c.CheckDetailedBalance(pi))
		require.Equal(t, k, testutil.Must(c.Reverse()))
		pi[66].Add(pi[66], exactmc.Q("1e-50"))
		require.ErrorContains(t, c.CheckInvariant(pi), "the mass of state 66 by about -")
		require.ErrorContains(t, c.CheckDetailedBalance(pi), "the flow from state 66")
		require.ErrorIs(t, c.CheckInvariant(pi[1:]), exactmc.ErrInvalid)
	}
	require.NotEmpty(t, new(chain.DriftError).Error()+new(chain.FlowError).Error())
}

func TestReverse_TransposesFlows(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(6).Draw(t, "rows")
		n, c := len(rows), newChainFromRows(rows)
		pi := testutil.Must(c.Limit(slices.Repeat([]*big.Rat{big.NewRat(1, int64(n))}, n)))
		reverse, err := c.Reverse()
		if slices.ContainsFunc(pi, func(q *big.Rat) bool { return q.Sign() == 0 }) {
			require.ErrorIs(t, err, exactmc.ErrUndefined)
			return
		}
		require.NoError(t, err)
		expected := testutil.Zeros(n, n)
		for i, row := range expected {
			for j, q := range row {
				q.Quo(q.Mul(pi[j], rows[j][i]), pi[i])
			}
		}
		require.Equal(t, testutil.Must(kernel.New(expected)), reverse)
	})
}

func TestSymmetrize_AveragesFlows(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := rapid.OneOf(testutil.Rows(6), drawReversibleRows(6)).Draw(t, "rows")
		n, c := len(rows), newChainFromRows(rows)
		pi := testutil.Must(c.Limit(slices.Repeat([]*big.Rat{big.NewRat(1, int64(n))}, n)))
		actual, err := c.Symmetrize()
		if slices.ContainsFunc(pi, func(q *big.Rat) bool { return q.Sign() == 0 }) {
			require.ErrorIs(t, err, exactmc.ErrUndefined)
			return
		}
		require.NoError(t, err)
		expected := testutil.Zeros(n, n)
		for i, row := range expected {
			for j, q := range row {
				q.Mul(pi[j], rows[j][i]).Quo(q, pi[i]).Add(q, rows[i][j]).Mul(q, big.NewRat(1, 2))
			}
		}
		require.Equal(t, testutil.Must(kernel.New(expected)), actual)
		require.NoError(t, chain.New(actual).CheckDetailedBalance(pi))
	})
}

func TestSpectralGap_AdvisesSymmetrize(t *testing.T) {
	_, err := newChainFromRows(exactmc.Mat("0 1 0; 0 0 1; 1 0 0")).SpectralGap()
	require.ErrorIs(t, err, exactmc.ErrUndefined)
	require.ErrorContains(t, err, "Chain.Symmetrize")
}
