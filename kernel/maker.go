package kernel

import (
	"context"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/task"
)

// A Maker builds kernels under a context: its calls stop when the context ends, and report progress to it.
// Each method is the function of the same name. The zero Maker never stops.
type Maker struct{ scope task.Scope }

// WithContext returns the Maker for ctx, as in WithContext(ctx).Power(k, 1000).
func WithContext(ctx context.Context) Maker { return Maker{task.NewScope(ctx)} }

// startCall validates the context and the kernels that the call was given.
func (mk Maker) startCall(kernels ...*Kernel) (context.Context, error) {
	for i, k := range kernels {
		if k.Len() == 0 && len(kernels) > 1 {
			return nil, errs.Invalid("kernel %d is nil or has no states", i)
		}
		if err := k.matrix().Check(); err != nil {
			return nil, err
		}
	}
	return mk.scope.Start()
}
