package chaintest_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
)

func computeMean(x []float64) (mean float64) {
	for _, v := range x {
		mean += v
	}
	return mean / float64(len(x))
}

func computeAutocovariance(x []float64, mean float64, lag int) (sum float64) {
	for t, v := range x[lag:] {
		sum += (v - mean) * (x[t] - mean)
	}
	return sum / float64(len(x))
}

// computeVariances returns the chains' means, the variance within chains, and the pooled variance.
func computeVariances(chains [][]float64) (means []float64, within, pooled float64) {
	for i, x := range chains {
		means = append(means, computeMean(x))
		within += computeAutocovariance(x, means[i], 0) / float64(len(chains))
	}
	return means, within, within + computeAutocovariance(means, computeMean(means), 0)*float64(len(means))/max(1, float64(len(means)-1))
}

// estimateMultiChainTau is Geyer's initial monotone sequence estimator, on autocorrelations relative to the pooled variance.
func estimateMultiChainTau(chains [][]float64) float64 {
	means, within, pooled := computeVariances(chains)
	tau, previous := -1.0, math.Inf(1)
	for lag := 0; lag+1 < len(chains[0]); lag += 2 {
		pair := 2 * (pooled - within)
		for i, x := range chains {
			pair += (computeAutocovariance(x, means[i], lag) + computeAutocovariance(x, means[i], lag+1)) / float64(len(chains))
		}
		if previous = min(previous, pair/pooled); !(previous > 0) {
			break
		}
		tau += 2 * previous
	}
	return tau
}

func estimateGeyerTau(path []float64) float64 { return estimateMultiChainTau([][]float64{path}) }

func computeClassicRHat(chains [][]float64) float64 {
	_, within, pooled := computeVariances(chains)
	return math.Sqrt(pooled / within)
}

// computeFoldedSplitRHat is the larger R-hat of the half chains, and of their distances from the mean.
func computeFoldedSplitRHat(chains [][]float64) float64 {
	draws := slices.Concat(chains...)
	halves, mean := slices.Collect(slices.Chunk(draws, len(chains[0])/2)), computeMean(draws)
	bulk := computeClassicRHat(halves)
	for t := range draws {
		draws[t] = math.Abs(draws[t] - mean)
	}
	return max(bulk, computeClassicRHat(halves))
}

func ExampleContinuousFixtures() {
	for _, f := range chaintest.ContinuousFixtures() {
		tau, _ := f.ComputeTau()
		fmt.Printf("%s %.6g\n", f.Name, tau)
	}
	// Output:
	// ar1 19
	// oscillating 0.447368
	// tail-indicator 9.19766
}

func ExampleReversibleFixtures() {
	scores, err := chaintest.Estimates(chaintest.ReversibleFixtures(), 3000, estimateGeyerTau)
	for _, s := range scores {
		fmt.Printf("%s: tau %.4g, median %.3g\n", s.Fixture, s.Tau, s.Median)
	}
	fmt.Println(err)
	// Output:
	// independent: tau 1, median 1.01
	// slow: tau 99, median 88.6
	// antithetic: tau 0.1111, median 0.0849
	// ar1: tau 19, median 18.5
	// tail-indicator: tau 9.198, median 8.43
	// <nil>
}

func ExampleCheckRHat() {
	fmt.Println(chaintest.CheckRHat(chaintest.MultiChainFixtures(), 1000, 1.01, computeFoldedSplitRHat))
	fmt.Println(chaintest.CheckRHat(chaintest.MultiChainFixtures(), 1000, 1.01, computeClassicRHat))
	// Output:
	// <nil>
	// fault found: with threshold 1.01 and chains of 1000 draws,
	// the median R-hat on "drifting" is in [1.0005, 1.0016], but its chains have not converged
	// the median R-hat on "scaled" is in [1.0005, 1.002], but its chains have not converged
}

func ExampleCheckMultiChainTau() {
	scores, err := chaintest.CheckMultiChainTau(chaintest.MultiChainFixtures()[:4], 400, estimateMultiChainTau)
	for _, s := range scores {
		fmt.Printf("%s: tau %.4g, median %.3g\n", s.Fixture, s.Tau, s.Median)
	}
	fmt.Println(err)
	// Output:
	// independent: tau 1, median 1.02
	// correlated: tau 3, median 3.04
	// shifted: tau +Inf, median 127
	// two-modes: tau +Inf, median 735
	// <nil>
}

func TestEstimates_GeyerFailsOnOscillatingSeries(t *testing.T) {
	scores, err := chaintest.Estimates(chaintest.ContinuousFixtures()[1:2], 1000, estimateGeyerTau)
	require.ErrorIs(t, err, chaintest.ErrFault)
	require.Equal(t, chaintest.TooHigh, scores[0].Verdict)
}

func TestCheckMultiChainTau_DetectsIgnoredBetweenChainVariance(t *testing.T) {
	scores, err := chaintest.CheckMultiChainTau(chaintest.MultiChainFixtures(), 400, func(chains [][]float64) float64 {
		return estimateGeyerTau(chains[0])
	})
	require.ErrorIs(t, err, chaintest.ErrFault)
	require.Equal(t, []chaintest.Verdict{chaintest.Passed, chaintest.TooLow, chaintest.NoTruth},
		[]chaintest.Verdict{scores[1].Verdict, scores[2].Verdict, scores[5].Verdict})
}

// The variance of the paths' averages estimates the finite tau without any estimator of autocorrelations.
func TestPaths_ContinuousFixturesHaveTheirFiniteTau(t *testing.T) {
	for _, f := range chaintest.ContinuousFixtures() {
		var means, firstDraws []float64
		for _, path := range testutil.Must(f.Paths(30, 20000)) {
			means, firstDraws = append(means, computeMean(path)), append(firstDraws, path[0])
		}
		actual := 30 * computeAutocovariance(means, computeMean(means), 0) / computeAutocovariance(firstDraws, computeMean(firstDraws), 0)
		require.InEpsilon(t, testutil.Must(testutil.Must(f.FiniteTau(30)).Float64()), actual, 0.08, f.Name)
	}
}

func TestWriteJSON_ContinuousFixture(t *testing.T) {
	var buffer bytes.Buffer
	var file struct {
		Version        int
		Autoregression *chaintest.Autoregression
		ExactTau       string
		Paths          [][]float64
	}
	require.NoError(t, chaintest.ContinuousFixtures()[0].WriteJSON(&buffer, 5, 2))
	require.NoError(t, json.Unmarshal(buffer.Bytes(), &file))
	require.Equal(t, 2, file.Version)
	require.Equal(t, "19", file.ExactTau)
	require.Equal(t, file.Paths, testutil.Must(chaintest.Fixture{Autoregression: file.Autoregression}.Paths(5, 2)))
}

func TestDrawChains_InvalidInput(t *testing.T) {
	series, pair := chaintest.Fixtures()[0], make([]chaintest.Distortion, 2)
	for i, f := range []chaintest.MultiChainFixture{
		{Series: series},
		{Chains: pair},
		{Series: chaintest.Fixture{Autoregression: new(chaintest.Autoregression)}, Chains: pair},
		{Series: series, Chains: []chaintest.Distortion{{}, {Drift: math.NaN()}}},
	} {
		_, err := f.DrawChains(10)
		require.ErrorIs(t, err, exactmc.ErrInvalid, i)
	}
}
