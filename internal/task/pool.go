package task

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A WorkerPool distributes consecutive loops that take only microseconds each, which is less than it takes to wake a
// thread. Its workers spin for a while between loops, and then sleep. A nil WorkerPool runs loops serially.
// One goroutine uses it, and then closes it.
type WorkerPool struct {
	current atomic.Pointer[parallelLoop]
	wake    chan struct{}
	workers sync.WaitGroup
}

type parallelLoop struct {
	n, chunkSize int64
	do           func(lo, hi int)
	next, done   atomic.Int64
}

// spinCount is how many times a worker yields before it sleeps: for about 100 microseconds.
const spinCount = 1000

// NewWorkerPool returns a WorkerPool that uses up to the given number of cores, or nil if that is one.
func NewWorkerPool(cores int) *WorkerPool {
	if cores = min(cores, runtime.GOMAXPROCS(0)); cores < 2 {
		return nil
	}
	t := &WorkerPool{wake: make(chan struct{}, cores-1)}
	t.current.Store(new(parallelLoop))
	for range cores - 1 {
		t.workers.Go(t.runWorker)
	}
	return t
}

func (t *WorkerPool) runWorker() {
	for range t.wake {
		for idle := 0; idle < spinCount; idle++ {
			l := t.current.Load()
			if l == nil {
				return
			}
			if l.drain() {
				idle = 0
			}
			runtime.Gosched()
		}
	}
}

// drain reports whether any range was left to take.
func (l *parallelLoop) drain() (hasWorked bool) {
	for l.next.Load() < l.n {
		if lo := l.next.Add(l.chunkSize) - l.chunkSize; lo < l.n {
			hi := min(lo+l.chunkSize, l.n)
			l.do(int(lo), int(hi))
			l.done.Add(hi - lo)
			hasWorked = true
		}
	}
	return hasWorked
}

// ParallelFor calls do(lo, hi) on ranges that cover 0..n-1. It waits only for ranges that a worker has begun.
func (t *WorkerPool) ParallelFor(n, chunkSize int, do func(lo, hi int)) {
	if t == nil || n <= chunkSize {
		do(0, n)
		return
	}
	l := &parallelLoop{n: int64(n), chunkSize: int64(max(chunkSize, 1)), do: do}
	t.current.Store(l)
	for range cap(t.wake) - len(t.wake) {
		t.wake <- struct{}{}
	}
	for l.drain(); l.done.Load() < l.n; {
		runtime.Gosched()
	}
}

// Close stops the workers, and waits for them.
func (t *WorkerPool) Close() {
	if t != nil {
		t.current.Store(nil)
		close(t.wake)
		t.workers.Wait()
	}
}
