// Package task runs long computations on all cores, with cancellation, progress reports and memoization.
//
// Loops use dynamic self-scheduling: workers claim chunks from one atomic counter.
package task
