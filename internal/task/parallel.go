package task

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// ParallelFor calls do(lo, hi) on consecutive ranges of up to grain indices that cover 0..n-1, on all cores.
// It checks ctx before each range, so a range should take between about 20 microseconds and 20 milliseconds.
// No goroutine outlives the call.
func ParallelFor(ctx context.Context, n, chunkSize int, do func(lo, hi int)) error {
	chunkSize = max(chunkSize, 1)
	if n <= chunkSize {
		if err := ctx.Err(); err != nil {
			return err
		}
		do(0, n)
		return nil
	}
	var next atomic.Int64
	drain := func() {
		for ctx.Err() == nil {
			lo := next.Add(int64(chunkSize)) - int64(chunkSize)
			if lo >= int64(n) {
				return
			}
			do(int(lo), int(min(lo+int64(chunkSize), int64(n))))
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), (n+chunkSize-1)/chunkSize) - 1 {
		workers.Go(drain)
	}
	drain()
	workers.Wait()
	return ctx.Err()
}

// ChunkSize is the chunk size for ParallelFor when one index costs about the given number of nanoseconds.
func ChunkSize[T int | float64](nanoseconds T) int { return 1 + int(100_000/max(nanoseconds, 1)) }
