package exactmc_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
)

func extractError[T any](_ T, err error) error { return err }

func TestWithContext_NilOrCanceled(t *testing.T) {
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for expected, ctx := range map[error]context.Context{exactmc.ErrInvalid: nil, context.Canceled: canceled} {
		for _, x := range []exactmc.Real{exactmc.Pi(), exactmc.FromRat(exactmc.Q("1/3"))} {
			x = x.WithContext(exactmc.WithProgress(ctx, func(exactmc.Progress) {}))
			_, _, encloseError := x.Enclose(53)
			for method, err := range map[string]error{
				"Enclose": encloseError, "Float": extractError(x.Float(53)), "Float64": extractError(x.Float64()),
				"Text": extractError(x.Text('f', 3)), "Ulps": extractError(x.Ulps(1)), "Sign": extractError(x.Sign()),
				"Cmp": extractError(x.Cmp(exactmc.Pi())), "Quo": extractError(x.Quo(x)), "Pow": extractError(x.Pow(2)),
				"Sqrt": extractError(x.Sqrt()), "Log": extractError(x.Log()),
			} {
				require.ErrorIs(t, err, expected, method)
			}
			require.Equal(t, x.String(), x.Abs().String())
		}
	}
}
