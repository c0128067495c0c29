package chaintest_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
)

func computeVariance(x []float64) float64 {
	var sum, squares float64
	for _, v := range x {
		sum, squares = sum+v, squares+v*v
	}
	n := float64(len(x))
	return (squares - sum*sum/n) / (n - 1)
}

// estimateByBatchMeans estimates tau from the means of 10 batches.
func estimateByBatchMeans(path []float64) float64 {
	batchLength, means := len(path)/10, make([]float64, 10)
	for i, x := range path[:10*batchLength] {
		means[i/batchLength] += x / float64(batchLength)
	}
	return float64(batchLength) * computeVariance(means) / computeVariance(path)
}

func TestFixtures_DocumentedTau(t *testing.T) {
	expected := map[string]string{"independent": "1", "slow": "99", "antithetic": "1/9", "non-reversible": "1/9", "two-scale": "205/4"}
	for _, f := range chaintest.Fixtures() {
		tau, err := f.Tau()
		if expected[f.Name] == "" {
			require.ErrorIs(t, err, exactmc.ErrUndefined, f.Name)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, expected[f.Name], tau.RatString())
	}
}

func TestPaths_MatchFiniteTau(t *testing.T) {
	const n, count = 25, 10_000
	for _, f := range chaintest.Fixtures()[:6] {
		means, firsts := make([]float64, count), make([]float64, count)
		for i, path := range testutil.Must(f.Paths(n, count)) {
			for _, x := range path {
				means[i] += x / n
			}
			firsts[i] = path[0]
		}
		expected := testutil.Must(testutil.Must(f.FiniteTau(n)).Float64())
		require.InEpsilon(t, expected, n*computeVariance(means)/computeVariance(firsts), 0.08, f.Name)
	}
}

// Users' tests depend on seeded paths. If this fails, correct the code and not the hash.
func TestPaths_GoldenHash(t *testing.T) {
	var text []byte
	for _, f := range chaintest.Fixtures() {
		paths := testutil.Must(f.Paths(1000, 3, chaintest.Seed(7)))
		require.Equal(t, paths[:2], testutil.Must(f.Paths(1000, 2, chaintest.Seed(7))))
		text = fmt.Append(text, paths)
	}
	require.Equal(t, "8cbae39c13491b03c171812309cea320ea6493d38b7405ef0ded29de9d4faa02", fmt.Sprintf("%x", sha256.Sum256(text)))
}

func TestWriteJSON_Version1(t *testing.T) {
	var actual bytes.Buffer
	require.NoError(t, chaintest.Fixtures()[2].WriteJSON(&actual, 6, 2))
	require.JSONEq(t, string(testutil.Must(os.ReadFile("testdata/antithetic-v1.json"))), actual.String())

	actual.Reset()
	require.NoError(t, chaintest.Fixtures()[6].WriteJSON(&actual, 1, 1))
	require.Contains(t, actual.String(), `"exactTau":null,"tau":null,"n":1,"finiteTau":null`)
}

func TestEstimates(t *testing.T) {
	fixtures, draws := chaintest.Fixtures()[:3], chaintest.Draws(60*10_000)
	clampedBelow := func(path []float64) float64 { return max(1, estimateByBatchMeans(path)) }
	for expected, estimator := range map[[3]chaintest.Verdict]func([]float64) float64{
		{chaintest.Passed, chaintest.Passed, chaintest.Passed}:    estimateByBatchMeans,
		{chaintest.Passed, chaintest.Passed, chaintest.TooHigh}:   clampedBelow,
		{chaintest.Passed, chaintest.TooLow, chaintest.TooHigh}:   func([]float64) float64 { return 1 },
		{chaintest.TooHigh, chaintest.TooHigh, chaintest.TooHigh}: func([]float64) float64 { return math.NaN() },
	} {
		scores, err := chaintest.Estimates(fixtures, 10_000, estimator, draws)
		require.Equal(t, expected, [3]chaintest.Verdict{scores[0].Verdict, scores[1].Verdict, scores[2].Verdict}, "%s", scores)
		if expected[2] == chaintest.Passed {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, fault)
			require.ErrorContains(t, err, scores.String())
		}
	}
	_, err := chaintest.Estimates(fixtures, 1000, estimateByBatchMeans, chaintest.Draws(10_000))
	require.ErrorIs(t, err, exactmc.ErrUndecided)
	_, err = chaintest.Estimates(fixtures, 5, func(path []float64) float64 { return path[5] })
	require.ErrorContains(t, err, "panics")
}
