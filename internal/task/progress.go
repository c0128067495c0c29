package task

import (
	"context"
	"sync"
)

type reporterKey struct{}

type reporter struct {
	mu     sync.Mutex
	report func(stage string, done, total int64)
}

// WithReporter returns a context under which ReportProgress calls report, one call at a time.
func WithReporter(ctx context.Context, report func(stage string, done, total int64)) context.Context {
	return context.WithValue(ctx, reporterKey{}, &reporter{report: report})
}

// ReportProgress reports that done of at most total units of a stage are finished, and returns the context's error.
// A total of 0 means that it is not known.
func ReportProgress(ctx context.Context, stage string, done, total int64) error {
	if r, ok := ctx.Value(reporterKey{}).(*reporter); ok {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.report(stage, done, total)
	}
	return ctx.Err()
}
