package chaintest_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/chain/chaintest"
)

const (
	powerAlpha     = 1e-9
	powerStepLimit = 1 << 19
	powerSeedCount = 5
)

func computeKolmogorovDistance(x, y []float64) float64 {
	slices.Sort(x)
	slices.Sort(y)
	largest := 0
	for i, j := 0, 0; i < len(x) && j < len(y); {
		if x[i] <= y[j] {
			i++
		} else {
			j++
		}
		largest = max(largest, i-j, j-i)
	}
	return float64(largest) / float64(len(x))
}

// countKolmogorovSteps returns the steps after which a two-sample Kolmogorov-Smirnov test of some coordinate rejects, with
// Bonferroni's correction, or +Inf. The comparison favors it: it gets the best of four run lengths, and is repeated as the
// sample grows by 15%, with no correction for either.
func countKolmogorovSteps(draw vectorDraw, step vectorStep, seed uint64) float64 {
	r := rand.New(rand.NewPCG(seed, 0))
	dimension, best := len(draw(r)), math.Inf(1)
	for _, runLength := range []int{8, 4, 2, 1} {
		reference, ends := make([][]float64, dimension), make([][]float64, dimension)
		for n := 32; float64(n*runLength) < min(best, powerStepLimit); n += n * 15 / 100 {
			for len(ends[0]) < n {
				fresh, x := draw(r), draw(r)
				for range runLength {
					x = step(x, r)
				}
				for i := range dimension {
					reference[i], ends[i] = append(reference[i], fresh[i]), append(ends[i], x[i])
				}
			}
			for i := range dimension {
				if d := computeKolmogorovDistance(reference[i], ends[i]); 2*math.Exp(-float64(n)*d*d) < powerAlpha/float64(dimension) {
					best = float64(n * runLength)
				}
			}
		}
	}
	return best
}

func findMedianOverSeeds(count func(seed uint64) float64) float64 {
	var counts []float64
	for seed := range uint64(powerSeedCount) {
		counts = append(counts, count(seed))
		if math.IsInf(counts[seed], 1) && seed == 0 { // a test without power takes the longest
			return counts[0]
		}
	}
	slices.Sort(counts)
	return counts[len(counts)/2]
}

// BenchmarkCheckInvariance_Power prints the steps that expose each planted bug, as a Markdown table. Use -benchtime 1x.
func BenchmarkCheckInvariance_Power(b *testing.B) {
	for b.Loop() {
		fmt.Println("| Planted bug | `CheckInvariance` | Kolmogorov-Smirnov | Ratio |\n|---|--:|--:|--:|")
		var logRatioSum, ratioCount float64
		for _, p := range benchmarkBugs {
			steps := findMedianOverSeeds(func(seed uint64) (stepCount float64) {
				err := chaintest.CheckInvariance(p.draw, func(x []float64, r *rand.Rand) []float64 {
					stepCount++
					return p.step(x, r, 1)
				}, getCoordinates, chaintest.Seed(seed), chaintest.Alpha(powerAlpha))
				require.ErrorIs(b, err, chaintest.ErrFault, p.name)
				return stepCount
			})
			baseline := findMedianOverSeeds(func(seed uint64) float64 { return countKolmogorovSteps(p.draw, p.bindStep(1), seed) })
			if math.IsInf(baseline, 1) {
				fmt.Printf("| %s | %.0f | not in %d | |\n", p.name, steps, powerStepLimit)
				continue
			}
			fmt.Printf("| %s | %.0f | %.0f | %.2f |\n", p.name, steps, baseline, steps/baseline)
			logRatioSum += math.Log(steps / baseline)
			ratioCount++
		}
		b.ReportMetric(math.Exp(logRatioSum/ratioCount), "geomean-ratio")
	}
}

// BenchmarkCheckInvariance_CorrectSamplers runs every sampler without its bug, at the default Draws.
func BenchmarkCheckInvariance_CorrectSamplers(b *testing.B) {
	for b.Loop() {
		for _, p := range slices.Concat(benchmarkBugs, otherBugs) {
			require.NoError(b, chaintest.CheckInvariance(p.draw, p.bindStep(0), getCoordinates), p.name)
		}
	}
}

// BenchmarkCheckInvariance_Overhead times a default check, draws included, of a step that only reverses the state.
func BenchmarkCheckInvariance_Overhead(b *testing.B) {
	for _, featureCount := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(featureCount), func(b *testing.B) {
			if testing.Short() && featureCount > 100 {
				b.Skip("the largest input")
			}
			state := make([]float64, featureCount)
			draw := func(r *rand.Rand) []float64 {
				for i := range state {
					state[i] = r.Float64()
				}
				return state
			}
			reverse := func(x []float64, _ *rand.Rand) []float64 { slices.Reverse(x); return x }
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, chaintest.CheckInvariance(draw, reverse, getCoordinates))
			}
		})
	}
}
