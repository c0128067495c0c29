package chain_test

import (
	"context"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

func discardValue[T any](_ T, err error) error { return err }

func TestWithContext_SameRuleForEveryType(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	// The values outlive the context of the chain that made them, which WithContext replaces.
	parent, cancelParent := context.WithCancel(t.Context())
	c := newChainFromRows(exactmc.Mat("1/2 1/3 1/6; 1/5 0 4/5; 3/7 3/7 1/7")).WithContext(parent)
	f, start := exactmc.Vec("0 1 3"), kernel.Point(3, 0)
	average := testutil.Must(c.Average(f, chain.Run{Start: start, N: 20}))
	hitting := testutil.Must(c.Hit(2))
	sums := []*chain.GeometricSum{
		testutil.Must(c.Autocovariances(f)),
		testutil.Must(chain.NewGeometricSum(chain.Term{Coef: big.NewRat(1, 1), Ratio: big.NewRat(1, 2)})),
		nil,
	}
	cancelParent()
	for _, test := range []struct {
		ctx      context.Context
		expected error
	}{{nil, exactmc.ErrInvalid}, {cancelled, context.Canceled}, {t.Context(), nil}, {cancelled, context.Canceled}} {
		a, h := average.WithContext(test.ctx), hitting.WithContext(test.ctx)
		_, _, boundsErr := a.Bounds(big.NewRat(1, 10))
		errs := []error{
			discardValue(c.WithContext(test.ctx).Symmetrize()),
			discardValue(a.Mean()), discardValue(a.Bias()), discardValue(a.Variance()), discardValue(a.MSE()), boundsErr,
			discardValue(h.Probability(0)), discardValue(h.MeanTime(0)), discardValue(h.TimeVariance(0)),
			discardValue(h.Visits(0)), discardValue(h.Reward(0, f)), discardValue(h.Within(0, 5)),
		}
		for _, sum := range sums {
			s := sum.WithContext(test.ctx)
			_, _, recurrenceErr := s.ShortestRecurrence()
			errs = append(errs, recurrenceErr, discardValue(s.At(3)), discardValue(s.Sum(1, 0)), discardValue(s.Tail(0)))
		}
		for index, err := range errs {
			require.ErrorIs(t, err, test.expected, "call %d", index)
		}
	}
	require.ErrorIs(t, discardValue(average.Mean()), context.Canceled, "the receiver keeps its context")
}

func TestWithContext_ZeroValuesAreInvalid(t *testing.T) {
	for _, a := range []*chain.Average{nil, {}} {
		require.ErrorIs(t, discardValue(a.WithContext(t.Context()).Mean()), exactmc.ErrInvalid)
	}
	for _, h := range []*chain.Hitting{nil, {}} {
		require.ErrorIs(t, discardValue(h.WithContext(t.Context()).MeanTime(0)), exactmc.ErrInvalid)
	}
}

func TestShortestRecurrence_StopsAtDeadline(t *testing.T) {
	terms := make([]chain.Term, 1000)
	for i := range terms {
		terms[i] = chain.Term{Coef: big.NewRat(1, 1), Ratio: big.NewRat(1, int64(1_000_003+i))}
	}
	sum := testutil.Must(chain.NewGeometricSum(terms...))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, _, err := sum.WithContext(ctx).ShortestRecurrence()
	require.ErrorIs(t, err, context.DeadlineExceeded)
}
