package kernel_test

import (
	"context"
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/kernel"
)

func newFloatWeights(count int) []*big.Rat {
	weights := make([]*big.Rat, count)
	for i := range weights {
		weights[i] = new(big.Rat).SetFloat64(math.Exp(3 * math.Sin(float64(i))))
	}
	return weights
}

func TestGibbs_RejectsBeforeBuilding(t *testing.T) {
	for forbiddenStage, grid := range map[string]struct {
		sizes []int
		scan  kernel.Scan
	}{
		"multiplying":  {[]int{50, 50}, kernel.FixedScan},
		"conditioning": {[]int{300, 300}, kernel.RandomScan},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		ctx = exactmc.WithProgress(ctx, func(p exactmc.Progress) {
			if p.Stage == forbiddenStage {
				cancel()
			}
		})
		_, err := kernel.WithContext(ctx).Gibbs(newFloatWeights(grid.sizes[0]*grid.sizes[1]), grid.sizes, grid.scan)
		cancel()
		require.ErrorIs(t, err, exactmc.ErrTooLarge, grid.sizes)
		require.ErrorContains(t, err, "ResultBits")
	}
}

func TestExplore_UnhashableState(t *testing.T) {
	one := big.NewRat(1, 1)
	stay := func(from any, move func(any, *big.Rat)) { move(from, one) }
	_, _, err := kernel.Explore([]any{[]int{1}}, stay)
	require.ErrorIs(t, err, exactmc.ErrInvalid)
	require.ErrorContains(t, err, "of type []int, is not comparable")

	_, _, err = kernel.Explore([]any{0}, func(_ any, move func(any, *big.Rat)) { move([1]any{map[int]int{}}, one) })
	require.ErrorContains(t, err, "is not comparable")

	_, space, err := kernel.Explore([]any{0}, stay)
	require.NoError(t, err)
	require.Equal(t, -1, space.Index([]int{1}))
}

func TestNew_NilOrCanceledContext(t *testing.T) {
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	rows := [][]*big.Rat{{big.NewRat(1, 1)}}
	for expected, ctx := range map[error]context.Context{exactmc.ErrInvalid: nil, context.Canceled: canceled} {
		maker := kernel.WithContext(ctx)
		require.ErrorIs(t, failure(maker.New(rows)), expected)
		require.ErrorIs(t, failure(maker.FromWeights(rows)), expected)
		require.ErrorIs(t, failure(maker.FromCounts([][]int{{1}})), expected)
		require.ErrorIs(t, failure(maker.NewSparse(1, []kernel.Entry{{P: rows[0][0]}})), expected)
	}
}
