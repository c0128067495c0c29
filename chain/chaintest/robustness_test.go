package chaintest_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/chain/gaussian"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/posterior"
)

func drawCauchy(r *rand.Rand) float64 { return r.NormFloat64() / r.NormFloat64() }

// newRedrawStep returns a step that ignores its argument.
func newRedrawStep(draw vectorDraw) vectorStep {
	return func(_ []float64, r *rand.Rand) []float64 { return draw(r) }
}

// newZeroSumDraw returns three coordinates and their sum, which is 0 but for rounding. If isSumExact, it is exactly 0.
func newZeroSumDraw(scale float64, isSumExact bool) vectorDraw {
	return func(r *rand.Rand) []float64 {
		x, y, z := scale*r.NormFloat64(), scale*r.NormFloat64(), scale*r.NormFloat64()
		mean := (x + y + z) / 3
		if x, y, z = x-mean, y-mean, z-mean; isSumExact {
			z = -(x + y)
		}
		return []float64{x, y, z, x + y + z}
	}
}

// stepZeroSum rotates the coordinates of newZeroSumDraw by a random angle about (1, 1, 1).
func stepZeroSum(x []float64, r *rand.Rand) []float64 {
	sin, cos := math.Sincos(r.Float64())
	sin /= math.Sqrt(3)
	x[0], x[1], x[2] = cos*x[0]+sin*(x[2]-x[1]), cos*x[1]+sin*(x[0]-x[2]), cos*x[2]+sin*(x[1]-x[0])
	x[3] = x[0] + x[1] + x[2]
	return x
}

func TestCheckInvariance_UnusualCorrectSamplers(t *testing.T) {
	testutil.SkipUnderRace(t)
	drawMixedScales := func(r *rand.Rand) []float64 {
		z := r.NormFloat64()
		return []float64{1e300 * z, 1e-300 * (z + r.NormFloat64()), 5e-324 * float64(r.IntN(4)), 0.1, 0, 1e9 + r.Float64()}
	}
	drawHeavyTails := func(r *rand.Rand) []float64 {
		return []float64{drawCauchy(r), math.Pow(1-r.Float64(), -15), math.Exp(100 * r.NormFloat64())}
	}
	drawSpikeAndSlab := func(r *rand.Rand) []float64 {
		indicator := float64(r.IntN(2))
		return []float64{indicator, indicator * r.NormFloat64(), float64(r.IntN(500) / 499)}
	}
	for name, c := range map[string]struct {
		draw vectorDraw
		step vectorStep
	}{
		"extreme scales and constants": {drawMixedScales, newRedrawStep(drawMixedScales)},
		"heavy tails":                  {drawHeavyTails, newRedrawStep(drawHeavyTails)},
		"spike and slab":               {drawSpikeAndSlab, newRedrawStep(drawSpikeAndSlab)},
		"involution in place": {
			func(r *rand.Rand) []float64 { return []float64{drawCauchy(r), 0.1 * float64(r.IntN(8))} },
			func(x []float64, _ *rand.Rand) []float64 { x[0], x[1] = -1/x[0], 0.1*7-x[1]; return x },
		},
		"walk on a decimal lattice": {
			func(r *rand.Rand) []float64 { return []float64{float64(r.IntN(7)-3) / 10} },
			func(x []float64, r *rand.Rand) []float64 {
				if y := x[0] + 0.3 - 0.1*float64(r.IntN(7)); math.Abs(y) < 0.35 {
					x[0] = y
				}
				return x
			},
		},
		"rounded zero sum":        {newZeroSumDraw(1, false), stepZeroSum},
		"exact zero sum":          {newZeroSumDraw(1, true), stepZeroSum},
		"zero sum at large scale": {newZeroSumDraw(1e5, false), stepZeroSum},
		"zero sum at small scale": {newZeroSumDraw(1e-30, false), stepZeroSum},
	} {
		assert.NoError(t, chaintest.CheckInvariance(c.draw, c.step, getCoordinates, chaintest.Draws(20_000)), name)
	}
}

func TestCheckInvariance_UnusualBrokenSamplers(t *testing.T) {
	testutil.SkipUnderRace(t)
	newCountDraw := func(otherScale, unit float64) vectorDraw {
		return func(r *rand.Rand) []float64 {
			return []float64{otherScale * r.NormFloat64(), unit * float64(r.IntN(3))}
		}
	}
	clearCount := func(x []float64, _ *rand.Rand) []float64 { return []float64{-x[0], 0} }
	proposal := make([]float64, 1)
	for name, c := range map[string]struct {
		draw vectorDraw
		step vectorStep
	}{
		"proposal in a shared buffer": {newNormalDraw(1), func(x []float64, r *rand.Rand) []float64 {
			if proposal[0] = x[0] + r.NormFloat64(); r.ExpFloat64() > (proposal[0]*proposal[0]-x[0]*x[0])/2 {
				return proposal
			}
			return x
		}},
		"clipped heavy tail": {
			func(r *rand.Rand) []float64 { return []float64{drawCauchy(r)} },
			func(_ []float64, r *rand.Rand) []float64 { return []float64{min(drawCauchy(r), 300)} },
		},
		"dependence of three signs": {newNormalDraw(3), func(_ []float64, r *rand.Rand) []float64 {
			x, y := r.NormFloat64(), r.NormFloat64()
			return []float64{x, y, math.Copysign(r.NormFloat64(), x*y)}
		}},
		"underflow far below the typical value": {
			func(r *rand.Rand) []float64 { return []float64{float64(r.IntN(2)) * math.Pow(r.Float64(), 100)} },
			func(x []float64, r *rand.Rand) []float64 {
				if x[0] = float64(r.IntN(2)) * math.Pow(r.Float64(), 100); x[0] < 1e-100 {
					x[0] = 0
				}
				return x
			},
		},
		"violated zero sum": {newZeroSumDraw(1, false), func(x []float64, r *rand.Rand) []float64 {
			x[0] += 1e-9
			return stepZeroSum(x, r)
		}},
		"count beside a huge feature": {newCountDraw(1e18, 1), clearCount},
		"count in a tiny unit":        {newCountDraw(1, 1e-16), clearCount},
		"count in a tiny binary unit": {newCountDraw(1, 0x1p-100), clearCount},
	} {
		assert.ErrorIs(t, chaintest.CheckInvariance(c.draw, c.step, getCoordinates), chaintest.ErrFault, name)
	}
}

func TestCheckInvariance_MemoryIndependentOfDraws(t *testing.T) {
	testutil.SkipUnderRace(t)
	const earlyStep, lateStep = 20_000, 220_000
	var liveBytes []int64
	stepCount := 0
	step := func(x []float64, _ *rand.Rand) []float64 {
		if stepCount++; stepCount == earlyStep || stepCount == lateStep {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			liveBytes = append(liveBytes, int64(stats.HeapAlloc))
		}
		x[0], x[1] = x[1], -x[0]
		return x
	}
	require.NoError(t, chaintest.CheckInvariance(newNormalDraw(2), step, getCoordinates, chaintest.Draws(lateStep)))
	require.Len(t, liveBytes, 2)
	assert.Less(t, liveBytes[1]-liveBytes[0], int64(lateStep-earlyStep), "the live heap grew by a byte or more for each step")
}

func TestCheckTransitions_SharedOutputBuffer(t *testing.T) {
	k := testutil.Must(gaussian.NewKernel(exactmc.Mat("0 0.6; 0.6 0"), exactmc.Vec("0 0"), exactmc.Mat("1 0; 0 1")))
	output := make([]float64, 2)
	writeOutput := func(x []float64, r *rand.Rand) []float64 { // wrong once x is output
		output[0] = 0.6*x[1] + r.NormFloat64()
		output[1] = 0.6*x[0] + r.NormFloat64()
		return output
	}
	err := chaintest.CheckTransitions(k, writeOutput)
	require.ErrorIs(t, err, chaintest.ErrFault)
	require.ErrorContains(t, err, "in a second step")
	require.NoError(t, chaintest.CheckTransitions(k,
		func(x []float64, r *rand.Rand) []float64 { return writeOutput(slices.Clone(x), r) }, shortCheck))
}

func newScalarKernel(coefficient float64) *gaussian.Kernel {
	return testutil.Must(gaussian.NewKernel([][]*big.Rat{{new(big.Rat).SetFloat64(coefficient)}}, exactmc.Vec("0"), exactmc.Mat("1")))
}

func TestCheckTransitions_UnresolvableSecondStep(t *testing.T) {
	require.NoError(t, chaintest.CheckTransitions(newScalarKernel(1e9),
		func(x []float64, r *rand.Rand) []float64 { return []float64{1e9*x[0] + r.NormFloat64()} }, shortCheck))
}

func TestCheckGaussianRuns_UnresolvableNoise(t *testing.T) {
	start := testutil.Must(posterior.NewMultivariateNormal(exactmc.Vec("0"), exactmc.Mat("0")))
	for _, c := range []struct {
		length      int64
		coefficient float64
		expected    error
	}{{20, 2, nil}, {100, 2, exactmc.ErrUndecided}, {1100, 2, exactmc.ErrUndecided}, {100, 2.1, chaintest.ErrFault}} {
		err := chaintest.CheckGaussianRuns(newScalarKernel(2), gaussian.Run{Start: start, N: c.length}, func(r *rand.Rand) (states [][]float64) {
			x := 0.0
			for range c.length {
				x = c.coefficient*x + r.NormFloat64()
				states = append(states, []float64{x})
			}
			return states
		}, chaintest.Draws(150*c.length))
		assert.ErrorIs(t, err, c.expected, "length = %d, coefficient = %v", c.length, c.coefficient)
	}
}

// The hidden chain has the target's marginals, and mixes fast.
func TestCheckInvariance_StepContinuesHiddenChain(t *testing.T) {
	for name, drawSign := range map[string]func(*rand.Rand) float64{
		"correlated values":     func(*rand.Rand) float64 { return 1 },
		"correlated magnitudes": func(r *rand.Rand) float64 { return float64(2*r.IntN(2) - 1) },
	} {
		hidden := 0.0
		step := func(_ []float64, r *rand.Rand) []float64 {
			hidden = drawSign(r)*0.4*hidden + math.Sqrt(0.84)*r.NormFloat64()
			return []float64{hidden}
		}
		err := chaintest.CheckInvariance(newNormalDraw(1), step, getCoordinates)
		assert.ErrorIs(t, err, chaintest.ErrFault, name)
		assert.ErrorContains(t, err, "feature 0 depends on its value at the end of the previous replicate", name)
	}
}
