package kernel_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

func TestExplore_FindsReachableStates(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(7).Draw(t, "rows")
		start := rapid.IntRange(0, len(rows)-1).Draw(t, "start")
		var reused big.Rat
		k, space, err := kernel.Explore([]int{start}, func(from int, move func(int, *big.Rat)) {
			for to, p := range rows[from] {
				move(to, reused.Mul(p, big.NewRat(1, 3)))
				move(to, reused.Mul(p, big.NewRat(2, 3)))
			}
		})
		require.NoError(t, err)
		states := space.States()
		require.Equal(t, start, states[0])
		expected := testutil.Zeros(len(states), len(states))
		for i, from := range states {
			require.Equal(t, i, space.Index(from))
			reached := i == 0
			for j, to := range states {
				expected[i][j] = rows[from][to]
				reached = reached || j < i && rows[to][from].Sign() > 0
			}
			require.True(t, reached)
		}
		requireRows(t, expected, k, nil)
		require.Equal(t, -1, space.Index(len(rows)))
		values := space.Values(func(s int) *big.Rat { return reused.SetInt64(int64(s)) })
		require.Equal(t, space.Names(), testutil.Strings(values...))
	})
}

func TestExplore_ErrorsNameState(t *testing.T) {
	explore := func(starts []float64, to float64, p *big.Rat) error {
		_, _, err := kernel.Explore(starts, func(_ float64, move func(float64, *big.Rat)) { move(to, p) })
		return err
	}
	for expected, err := range map[string]error{
		"len(starts) = 0":               explore(nil, 0, nil),
		"starts 0 and 1 are both 2.5":   explore([]float64{2.5, 2.5}, 0, nil),
		"the move from 2.5 to 4 is nil": explore([]float64{2.5}, 4, nil),
		"the move from 2.5 to 4 is -1":  explore([]float64{2.5}, 4, exactmc.Q("-1")),
		`state 0 ("2.5") sums to 1/2`:   explore([]float64{2.5}, 4, exactmc.Q("1/2")),
		`state 0 ("2.5") sums to 0`:     explore([]float64{2.5}, 4, exactmc.Q("0")),
		"does not equal itself":         explore([]float64{2.5}, math.NaN(), exactmc.Q("1")),
	} {
		require.ErrorIs(t, err, exactmc.ErrInvalid, expected)
		require.ErrorContains(t, err, expected)
	}
	var none *kernel.Space[int]
	require.Empty(t, none.Names())
	require.Equal(t, -1, none.Index(0))
}
