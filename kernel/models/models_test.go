package models_test

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/models"
)

var q = exactmc.Q

func run(k *kernel.Kernel, err error) *chain.Chain { return chain.New(testutil.Must(k, err)) }

func requireStationary(t *testing.T, weights []*big.Rat, c *chain.Chain) {
	t.Helper()
	require.Equal(t, testutil.Strings(testutil.Normalize(weights)...), testutil.Strings(testutil.Must(c.Stationary())...))
}

func formatGap(c *chain.Chain) string { return testutil.Must(c.SpectralGap()).String() }

func TestTwoState(t *testing.T) {
	c := run(models.TwoState(q("1/5"), q("1/3")))
	requireStationary(t, exactmc.Vec("1/3 1/5"), c)
	require.Equal(t, "8/15", formatGap(c))
}

func TestCycle(t *testing.T) {
	k := testutil.Must(models.Cycle(5, q("1/2"), q("1/3")))
	require.Equal(t, []string{"1/2", "1/3", "1/6"}, testutil.Strings(k.At(4, 0), k.At(4, 3), k.At(4, 4)))
	requireStationary(t, exactmc.Vec("1 1 1 1 1"), chain.New(k))
	require.Equal(t, "1/3", formatGap(run(models.Cycle(6, q("1/3"), q("1/3")))))
	require.Equal(t, "5/6", testutil.Must(models.Cycle(2, q("1/2"), q("1/3"))).At(0, 1).String())
	requireStationary(t, exactmc.Vec("1"), run(models.Cycle(1, q("1/2"), q("1/3"))))
}

func TestBirthDeath(t *testing.T) {
	requireStationary(t, exactmc.Vec("1 2 4/3 4/15"), run(models.BirthDeath(exactmc.Vec("1 1/3 1/5"), exactmc.Vec("1/2 1/2 1"))))
}

func TestEhrenfest(t *testing.T) {
	c := run(models.Ehrenfest(6))
	requireStationary(t, exactmc.Vec("1 6 15 20 15 6 1"), c)
	require.Equal(t, "1/3", formatGap(c))
	require.Equal(t, 2, testutil.Must(c.Classes())[0].Period)
	require.Equal(t, "147/20", testutil.Must(c.Kemeny()).String()) // the sum of 6/(2k)
}

func TestGamblersRuin(t *testing.T) {
	fair, unfair := run(models.GamblersRuin(10, q("1/2"))), run(models.GamblersRuin(10, q("1/3")))
	for i := range 11 {
		require.Equal(t, fmt.Sprint(i*(10-i)), testutil.Must(testutil.Must(fair.Hit(0, 10)).MeanTime(i)).RatString())
		require.Equal(t, big.NewRat(1<<i-1, 1<<10-1).String(), testutil.Must(testutil.Must(unfair.Hit(10)).Probability(i)).String())
	}
}

func TestCouponCollector(t *testing.T) {
	expected := new(big.Rat)
	for k := range int64(50) {
		expected.Add(expected, big.NewRat(50, k+1))
	}
	require.Equal(t, expected.String(), testutil.Must(testutil.Must(run(models.CouponCollector(50)).Hit(50)).MeanTime(0)).String())
}

func TestRiffle_BayerDiaconisTable(t *testing.T) {
	k := testutil.Must(models.Riffle(52))
	pi := testutil.Must(chain.New(k).Stationary())
	for shuffles, expected := range map[int64]string{5: "0.924", 6: "0.614", 7: "0.334", 8: "0.167"} {
		after, distance := testutil.Must(kernel.Power(k, shuffles)), new(big.Rat)
		for j, p := range pi {
			if excess := new(big.Rat).Sub(after.At(0, j), p); excess.Sign() > 0 {
				distance.Add(distance, excess)
			}
		}
		require.Equal(t, expected, distance.FloatString(3))
	}
}

func TestRiffle_MatchesPermutationChain(t *testing.T) {
	const cards = 5
	deck, space, err := kernel.Explore([]string{"01234"}, func(order string, move func(string, *big.Rat)) {
		for drops := range uint(1 << cards) { // which hand each card falls from
			next, hands := "", [2]string{order[bits.OnesCount(drops):], order}
			for index := range cards {
				hand := &hands[drops>>index&1]
				next, *hand = next+(*hand)[:1], (*hand)[1:]
			}
			move(next, big.NewRat(1, 1<<cards))
		}
	})
	require.NoError(t, err)
	for shuffles := range int64(5) {
		expected := testutil.Zeros(1, cards)[0]
		for j, p := range testutil.Must(kernel.Power(deck, shuffles)).Row(0) {
			order, breaks := []byte(space.States()[j]), 0
			for card := byte('1'); card < '0'+cards; card++ {
				if slices.Index(order, card) < slices.Index(order, card-1) {
					breaks++
				}
			}
			expected[breaks].Add(expected[breaks], p)
		}
		actual := testutil.Must(testutil.Must(kernel.Power(testutil.Must(models.Riffle(cards)), shuffles)).Rows())[0]
		require.Equal(t, testutil.Strings(expected...), testutil.Strings(actual...))
	}
}

func TestIsingRing(t *testing.T) {
	m := models.IsingRing(6, q("2"))
	total := new(big.Rat)
	for _, w := range testutil.Must(m.Weights()) {
		total.Add(total, w)
	}
	require.Equal(t, "730", total.RatString()) // the transfer matrix has eigenvalues 2+1 and 2-1
	c := run(m.Glauber())
	require.Equal(t, "1/15", formatGap(c))
	// The magnetization is an eigenfunction, with the eigenvalue 14/15.
	require.Equal(t, "29", testutil.Must(c.Tau(testutil.Must(m.Magnetization()))).RatString())
}

func TestIsing_WeightsAndSamplers(t *testing.T) {
	lone := models.Ising{Spins: 3, Edges: [][2]int{{0, 1}}, Coupling: q("2"), Field: q("3")}
	require.Equal(t, testutil.Strings(exactmc.Vec("2 6 3 9 3 9 18 54")...), testutil.Strings(testutil.Must(lone.Weights())...))
	grid := models.IsingGrid(2, 3, q("1/2"))
	require.ElementsMatch(t, [][2]int{{0, 1}, {1, 2}, {3, 4}, {4, 5}, {0, 3}, {1, 4}, {2, 5}}, grid.Edges)
	for _, m := range []models.Ising{lone, grid, models.IsingRing(1, q("2"))} {
		requireStationary(t, testutil.Must(m.Weights()), run(m.Glauber()))
		requireStationary(t, testutil.Must(m.Weights()), run(m.Metropolis()))
	}
	require.Equal(t, "1/9", testutil.Must(lone.Metropolis()).At(1, 0).String())
}

func TestMaker_InvalidParameters(t *testing.T) {
	failure := func(_ *kernel.Kernel, err error) error { return err }
	for expected, err := range map[string]error{
		"invalid input: q is nil":                   failure(models.TwoState(q("1"), nil)),
		"invalid input: n = 0":                      failure(models.Cycle(0, q("0"), q("0"))),
		"up and down is 7/6":                        failure(models.Cycle(3, q("1/2"), q("2/3"))),
		"len(up) = 1, len(down) = 0":                failure(models.BirthDeath(exactmc.Vec("1"), nil)),
		"not between 0 and 1, from state 1":         failure(models.BirthDeath(exactmc.Vec("1 1"), exactmc.Vec("1 1"))),
		"invalid input: balls = -1":                 failure(models.Ehrenfest(-1)),
		"the limit States":                          failure(models.CouponCollector(math.MaxInt)),
		"a win is 2":                                failure(models.GamblersRuin(3, q("2"))),
		"invalid input: cards = 0":                  failure(models.Riffle(0)),
		"too large: cards = 9999":                   failure(models.Riffle(9999)),
		"invalid input: Spins = 0":                  failure(models.Ising{}.Glauber()),
		"invalid input: Spins = -2":                 failure(models.IsingGrid(-2, -2, q("2")).Glauber()),
		"too large: Spins = 25":                     failure(models.IsingGrid(5, 5, q("2")).Glauber()),
		"too large: Spins = 2147483647":             failure(models.IsingGrid(math.MaxInt, math.MaxInt, q("2")).Metropolis()),
		"the coupling is nil":                       failure(models.IsingRing(3, nil).Glauber()),
		"the coupling is -1":                        failure(models.IsingRing(3, q("-1")).Glauber()),
		"the field is 0":                            failure(models.Ising{Spins: 1, Coupling: q("1"), Field: q("0")}.Glauber()),
		"edge 0 is [0 2], and must join two of the": failure(models.Ising{Spins: 2, Edges: [][2]int{{0, 2}}, Coupling: q("1")}.Glauber()),
	} {
		require.ErrorContains(t, err, expected)
	}
}
