package task

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
)

// TryParallelFor is ParallelFor for one index at a time, and for calls that can fail. After a failure it starts no call with a
// higher index.
// It returns the error of the lowest failing index, so the result does not depend on scheduling.
func TryParallelFor(ctx context.Context, n, chunkSize int, do func(i int) error) error {
	var (
		mu          sync.Mutex
		failure     error
		failedIndex atomic.Int64
	)
	failedIndex.Store(int64(n))
	err := ParallelFor(ctx, n, chunkSize, func(lo, hi int) {
		for i := lo; i < hi && int64(i) < failedIndex.Load(); i++ {
			if err := do(i); err != nil {
				mu.Lock()
				if int64(i) < failedIndex.Load() {
					failure = err
					failedIndex.Store(int64(i))
				}
				mu.Unlock()
			}
		}
	})
	return cmp.Or(failure, err)
}
