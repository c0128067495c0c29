package chaintest_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
)

func listTorusNeighbors(site int) [4]int {
	row, column := site/3*3, site%3
	return [4]int{row + (column+1)%3, row + (column+2)%3, (site + 3) % 9, (site + 6) % 9}
}

func TestPreserves_LargeTreeFailsEarly(t *testing.T) {
	testutil.SkipUnderRace(t)
	const beta = 0.4
	torus := ring{9, make([]float64, 512)}
	for x := range torus.weight {
		torus.weight[x] = 1
		for site := range 9 {
			for _, neighbor := range listTorusNeighbors(site) {
				torus.weight[x] *= math.Exp(-beta * float64((x>>site^x>>neighbor)&1))
			}
		}
	}
	flipCluster := func(x int, r random) int {
		seed := r.IntN(9)
		cluster := 1 << seed
		for queue := []int{seed}; len(queue) > 0; queue = queue[1:] {
			for _, j := range listTorusNeighbors(queue[0]) {
				if cluster>>j&1 == 0 && x>>j&1 == x>>seed&1 && r.Float64() < 1-math.Exp(-2*beta) {
					cluster, queue = cluster|1<<j, append(queue, j)
				}
			}
		}
		return x ^ cluster
	}
	for name, c := range map[string]struct {
		move     func(int, random) int
		maxSteps int
	}{"sweep": {torus.sweep, 100_000}, "Wolff": {flipCluster, 1_500_000}} {
		t.Run(name, func(t *testing.T) {
			stepCount := 0
			err := chaintest.Preserves(torus.states(), makeRats(torus.weight...), markov(func(x int, r random) int {
				stepCount++
				return c.move(x, r)
			}))
			t.Log(stepCount, err)
			require.ErrorIs(t, err, exactmc.ErrTooLarge)
			require.ErrorContains(t, err, "use Targets")
			require.NotContains(t, err.Error(), "retry loop")
			require.Less(t, stepCount, c.maxSteps)
		})
	}
}

func TestPreserves_NaiveShuffleIsNotRounding(t *testing.T) {
	var decks [][4]int
	for code := range 256 {
		deck := [4]int{code & 3, code >> 2 & 3, code >> 4 & 3, code >> 6}
		if slices.Equal(slices.Sorted(slices.Values(deck[:])), makeRange(4)) {
			decks = append(decks, deck)
		}
	}
	err := chaintest.Preserves(decks, makeRats(slices.Repeat([]float64{1}, 24)...), chaintest.Markov(func(_ [4]int, r random) [4]int {
		deck := decks[0]
		for i := range deck {
			j := int(4 * r.Float64())
			deck[i], deck[j] = deck[j], deck[i]
		}
		return deck
	}), chaintest.Resolution(0.2))
	require.ErrorIs(t, err, fault)
	require.NotContains(t, err.Error(), "could explain")
}

func TestPreserves_MapIterationOrder(t *testing.T) {
	weights := map[int]float64{0: 0.25, 1: 0.25, 2: 0.5}
	for seed := range uint64(20) {
		err := chaintest.Preserves(makeRange(3), makeRats(1, 1, 2), markov(func(x int, r random) int {
			u := r.Float64()
			for y, weight := range weights {
				if u -= weight; u < 0 {
					return y
				}
			}
			return x
		}), chaintest.Seed(seed))
		require.ErrorIs(t, err, undecided)
		require.ErrorContains(t, err, "map iteration order")
	}
}

func TestPreserves_StoppedAtManyPoints(t *testing.T) {
	testutil.SkipUnderRace(t)
	weights := []float64{1, 2, 3, 4}
	for name, drawOffset := range map[string]func(r random) int{
		"Cauchy":    func(r random) int { return int(math.Round(math.Tan(math.Pi * (r.Float64() - 0.5)))) },
		"geometric": func(r random) int { return (2*r.IntN(2) - 1) * int(1-math.Log2(1-r.Float64())) },
		"retry loop": func(r random) (offset int) {
			for offset = 1; r.Float64() < 0.01; {
				offset++
			}
			return (2*r.IntN(2) - 1) * offset
		},
		"narrow window": func(r random) int {
			if u := r.Float64(); u > 0.25 && u < 0.25001 {
				return 2
			}
			return 2*r.IntN(2) - 1
		},
	} {
		t.Run(name, func(t *testing.T) {
			for stopAt := int64(1); stopAt < 500_000; stopAt += 1 + 3*stopAt/2 {
				for _, cancels := range []bool{false, true} {
					ctx, cancel := context.WithCancel(t.Context())
					stepCount, option := int64(0), chaintest.Draws(stopAt)
					if cancels {
						option = chaintest.WithContext(ctx)
					}
					s := markov(func(x int, r random) int {
						if stepCount++; stepCount == stopAt {
							cancel()
						}
						if y := (x + drawOffset(r)) & 3; r.Float64() < weights[y]/weights[x] {
							return y
						}
						return x
					})
					var err error
					if stopAt%2 == 0 {
						err = chaintest.Preserves(makeRange(4), makeRats(weights...), s, option)
					} else {
						_, err = chaintest.Extract(makeRange(4), s, option)
					}
					cancel()
					require.LessOrEqual(t, stepCount, stopAt+8)
					isExpected := err == nil || errors.Is(err, context.Canceled) ||
						errors.Is(err, exactmc.ErrTooLarge) || errors.Is(err, undecided)
					require.True(t, isExpected, "stopped at step %d: %v", stopAt, err)
				}
			}
		})
	}
}

func TestExtract_NarrowWindows(t *testing.T) {
	testutil.SkipUnderRace(t)
	for name, c := range map[string]struct {
		event    func(r random) bool
		expected float64
	}{
		"1e-6 wide": {func(r random) bool { u := r.Float64(); return u > 0.6180339 && u < 0.6180349 }, 1e-6},
		"next to a threshold": {func(r random) bool {
			u := r.Float64()
			return u < 0.31415 || u > 0.31415+1e-9 && u < 0.31415+2e-9
		}, 0.31415 + 1e-9},
		"in a rare mixed corner": {func(r random) bool {
			u, isLow, isHigh := r.Float64(), r.Float64() < 1e-9, r.Float64() > 1-0x1p-10
			return u > 0.4 && u < 0.6 && isLow && isHigh
		}, 0.2 * 1e-9 * 0x1p-10},
	} {
		t.Run(name, func(t *testing.T) {
			actual, err := extractProbability(c.event)
			require.NoError(t, err)
			require.InDelta(t, c.expected, actual, 1e-15)
		})
	}
}
