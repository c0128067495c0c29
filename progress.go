package exactmc

import (
	"context"

	"github.com/exactmc/exactmc/internal/task"
)

// Progress is a progress report from a long-running call.
type Progress struct {
	Stage string // the current stage, such as "factoring"
	Done  int64  // units of that stage finished
	Total int64  // upper bound on the units of that stage, or 0 if unknown
}

// WithProgress returns a context under which long-running calls invoke report, one call at a time. report blocks the
// computation, so it should return quickly, and must not use the value being computed.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	if ctx == nil || report == nil { // a nil context is ErrInvalid in the call that receives it
		return ctx
	}
	return task.WithReporter(ctx, func(stage string, done, total int64) { report(Progress{stage, done, total}) })
}
