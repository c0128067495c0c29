package task

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParallelFor_CoversEveryIndexOnce(t *testing.T) {
	for _, chunkSize := range []int{0, 1, 7, 100, 1000} {
		seen := make([]int, 100)
		require.NoError(t, ParallelFor(t.Context(), len(seen), chunkSize, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				seen[i]++
			}
		}))
		require.Equal(t, slices.Repeat([]int{1}, 100), seen)
	}
}

func TestWorkerPool_CoversEveryIndexOnce(t *testing.T) {
	for _, cores := range []int{1, 2, 8} {
		pool, seen := NewWorkerPool(cores), make([]int, 100)
		for round := range 3000 {
			pool.ParallelFor(len(seen), round%120, func(lo, hi int) {
				for i := lo; i < hi; i++ {
					seen[i]++
				}
			})
		}
		pool.Close()
		require.Equal(t, slices.Repeat([]int{3000}, 100), seen)
	}
}

func TestParallelFor_StopsOnCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var ranges atomic.Int64
	err := ParallelFor(ctx, 1<<20, 1, func(int, int) {
		ranges.Add(1)
		cancel()
	})
	require.ErrorIs(t, err, context.Canceled)
	require.Less(t, ranges.Load(), int64(1<<10))
}

func TestMemo_CachesOnlySuccess(t *testing.T) {
	var m Memo[int]
	ctx, failure := t.Context(), errors.New("failure")
	_, err := m.Get(ctx, func() (int, error) {
		// Another caller waits for this one, but only as long as its own context lasts.
		ended, cancel := context.WithCancel(ctx)
		cancel()
		_, err := m.Get(ended, nil)
		require.ErrorIs(t, err, context.Canceled)
		return 1, failure
	})
	require.ErrorIs(t, err, failure)
	for _, value := range []int{2, 3} {
		actual, err := m.Get(ctx, func() (int, error) { return value, nil })
		require.NoError(t, err)
		require.Equal(t, 2, actual)
	}
}
