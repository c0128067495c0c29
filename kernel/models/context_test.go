package models_test

import (
	"context"
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/kernel/models"
)

func extractError[T any](_ T, err error) error { return err }

func TestWithContext_NilOrCanceled(t *testing.T) {
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	p := big.NewRat(1, 3)
	for expected, ctx := range map[error]context.Context{exactmc.ErrInvalid: nil, context.Canceled: canceled} {
		maker, ising := models.WithContext(ctx), models.IsingRing(3, p).WithContext(ctx)
		for method, err := range map[string]error{
			"TwoState": extractError(maker.TwoState(p, p)), "Cycle": extractError(maker.Cycle(5, p, p)),
			"BirthDeath": extractError(maker.BirthDeath(nil, nil)), "Ehrenfest": extractError(maker.Ehrenfest(5)),
			"GamblersRuin": extractError(maker.GamblersRuin(5, p)), "CouponCollector": extractError(maker.CouponCollector(5)),
			"Riffle": extractError(maker.Riffle(5)), "Weights": extractError(ising.Weights()),
			"Magnetization": extractError(ising.Magnetization()), "Glauber": extractError(ising.Glauber()),
			"Metropolis": extractError(ising.Metropolis()),
		} {
			require.ErrorIs(t, err, expected, method)
		}
	}
}

func ExampleWithContext() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	// Stop at the first progress report.
	ctx = exactmc.WithProgress(ctx, func(exactmc.Progress) { cancel() })
	_, err := models.WithContext(ctx).Riffle(100)
	fmt.Println(err)
	// Output: context canceled
}
