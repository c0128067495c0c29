package sparse

import (
	"math/big"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/errs"
)

func TestBuild_PredictsSizeFromSample(t *testing.T) {
	const stateCount = 1 << 15
	largeWeight := new(big.Int).Lsh(big.NewInt(1), 1<<22)
	var fillCount atomic.Int64
	build := func(isLarge func(i int) bool) error {
		_, err := Rows{Len: stateCount, Cost: 100, Fill: func(i int, row *Row) error {
			fillCount.Add(1)
			if row.Weight(i).SetInt64(1); isLarge(i) {
				row.Weight((i + 1) % stateCount).Set(largeWeight)
			}
			return nil
		}}.Build(t.Context())
		return err
	}
	require.ErrorIs(t, build(func(int) bool { return true }), errs.ErrTooLarge)
	require.EqualValues(t, minSampleSize, fillCount.Load())

	// The unadjusted sample mean would exceed the limit here.
	outliers := sampleRows(stateCount)[:5]
	require.NoError(t, build(func(i int) bool { return slices.Contains(outliers, i) }))
}
