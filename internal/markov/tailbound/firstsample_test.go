package tailbound

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// A run that samples at step BurnIn + Thin has the same distribution in either description, in every arithmetic.
func TestBounds_SampleAtBurnInMatchesShiftedRun(t *testing.T) {
	k := parseKernel([]string{"9/10", "1/10"}, []string{"1/5", "4/5"})
	for _, n := range []int64{1, 2, 30, 2000, 1e15} {
		shifted := integerRun{k, []int{0, 1}, kernel.Point(2, 1), 0, n, 2}.run()
		run := shifted
		run.BurnIn, run.SampleAtBurnIn = 2, true
		var ends [2][2]float64
		for i, r := range []Run{shifted, run} {
			lo, hi, err := r.Bounds(context.Background(), q("1e-6"))
			require.NoError(t, err)
			ends[i] = [2]float64{float(lo), float(hi)}
		}
		require.InDeltaSlice(t, ends[0][:], ends[1][:], (ends[0][1]-ends[0][0])/100, "N = %d", n)

		var logMGFs [2]float64
		for i, r := range []Run{shifted, run} {
			p := &problem{Run: r, ctx: context.Background(), budget: 1e18}
			logMGFs[i] = testutil.Must(p.boundLogMGFWithBalls([]float64{0, -0.5}))
		}
		require.InEpsilon(t, logMGFs[0], logMGFs[1], 1e-9, "N = %d", n)
	}
}
