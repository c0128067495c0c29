package chain

import (
	"context"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/modular"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

func TestChain_InvalidInput(t *testing.T) {
	c, f := chainFromText("1/2 1/2; 1/3 2/3"), exactmc.Vec("0 1")
	h := testutil.Must(c.Hit(1))
	var noContext context.Context
	for message, err := range map[string]error{
		"f has 1 entries; expected 2":           extractError(c.Tau(f[:1])),
		"entry 0 of f is nil":                   extractError(c.AsymptoticVariance([]*big.Rat{nil, f[0]})),
		"functional 1 has 0 entries":            extractError(c.AsymptoticCovariance(f, nil)),
		"n = 0; must be >= 1":                   extractError(c.ESS(f, 0)),
		"start sums to 2":                       extractError(c.Limit(exactmc.Vec("1 1"))),
		"entry 1 of start is negative: -1":      extractError(c.Limit(exactmc.Vec("2 -1"))),
		"target is 2, and the states are 0":     extractError(c.Hit(0, 2)),
		"from is -1, and the states are 0 to 1": extractError(h.Probability(-1)),
		"reward has 3 entries":                  extractError(h.Reward(0, exactmc.Vec("1 2 3"))),
		"not made by Chain.Hit":                 extractError(new(Hitting).Visits(0)),
		"not made by chain.New":                 extractError(new(Chain).Classes()),
		"the kernel is nil":                     extractError(New(nil).Stationary()),
		"the context is nil":                    extractError(c.WithContext(noContext).ClassLaws()),
	} {
		require.ErrorIs(t, err, exactmc.ErrInvalid)
		require.ErrorContains(t, err, message)
	}
}

func TestTau_PeriodicChains(t *testing.T) {
	// The cyclic classes are {0, 1} and {2, 3}, and each step depends only on the class.
	c := chainFromText("0 0 1/4 3/4; 0 0 1/4 3/4; 1/2 1/2 0 0; 1/2 1/2 0 0")
	tau, err := c.Tau(exactmc.Vec("0 2 4 0"))
	requireSameRat(t, exactmc.Q("1"), tau, err)
	require.ErrorIs(t, extractError(c.Tau(exactmc.Vec("0 2 0 4"))), exactmc.ErrUndefined)

	// f is the difference of two successive coin tosses, so its sums telescope.
	c, f := chainFromText("1/2 1/2 0 0; 0 0 1/2 1/2; 1/2 1/2 0 0; 0 0 1/2 1/2"), exactmc.Vec("0 1 -1 0")
	tau, err = c.Tau(f)
	requireSameRat(t, new(big.Rat), tau, err)
	require.ErrorIs(t, extractError(c.ESS(f, 10)), exactmc.ErrUndefined)
}

// The screen for detailed balance works modulo a prime, so this triangle passes it.
func TestStationary_DetailedBalanceOnlyModuloPrime(t *testing.T) {
	rows := exactmc.Mat("0 1 1; 1 0 1; 1 1 0")
	rows[1][2].Add(rows[1][2], new(big.Rat).SetInt(modular.NthPrime(0).Int()))
	for _, row := range rows {
		testutil.Normalize(row)
	}
	pi, err := New(testutil.Must(kernel.New(rows))).Stationary()
	requireSameRats(t, newReferenceChain(rows).limit[0], pi, err)
}

func newBiasedWalk(n int) *Chain {
	var entries []kernel.Entry
	up, down := exactmc.Q("2/3"), exactmc.Q("1/3")
	for i := range n {
		entries = append(entries, kernel.Entry{From: i, To: min(i+1, n-1), P: up}, kernel.Entry{From: i, To: max(i-1, 0), P: down})
	}
	return New(testutil.Must(kernel.NewSparse(n, entries)))
}

func TestChain_LargeBirthDeath(t *testing.T) {
	const n = 5000
	c := newBiasedWalk(n)
	total := new(big.Int).Lsh(big.NewInt(1), n)
	total.Sub(total, big.NewInt(1))
	pi, h := testutil.Must(c.Stationary()), testutil.Must(c.Hit(n-1))
	for _, i := range []uint{0, 1, 1234, n - 1} {
		requireSameRat(t, new(big.Rat).SetFrac(new(big.Int).Lsh(big.NewInt(1), i), total), pi[i], nil)
	}
	// The step up from i takes 3 - 3/2^(i+1) on average.
	expected := new(big.Rat).SetFrac(big.NewInt(3), new(big.Int).Lsh(big.NewInt(1), n-1))
	actual, err := h.MeanTime(0)
	requireSameRat(t, expected.Add(expected, big.NewRat(3*(n-2), 1)), actual, err)

	require.ErrorIs(t, extractError(newBiasedWalk(200_000).Stationary()), exactmc.ErrTooLarge)
}

func TestChain_CachesFactorization(t *testing.T) {
	stages := make(map[string]int)
	c := newBiasedWalk(300).WithContext(exactmc.WithProgress(t.Context(), func(p exactmc.Progress) { stages[p.Stage]++ }))
	testutil.Must(c.Tau(kernel.Point(300, 5)))
	require.Positive(t, stages["factoring"])
	clear(stages)
	testutil.Must(c.Tau(kernel.Point(300, 7)))
	require.Zero(t, stages["factoring"])
	require.Positive(t, stages["lifting"])
}
