package chain_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/models"
)

// newCountChain returns a dense, non-reversible chain whose rows have the denominator 1000, and f(i) = i.
func newCountChain(stateCount int) (*chain.Chain, []*big.Rat) {
	random, counts, f := rand.New(rand.NewPCG(1, 2)), make([][]int, stateCount), make([]*big.Rat, stateCount)
	for i := range counts {
		counts[i], f[i] = make([]int, stateCount), big.NewRat(int64(i), 1)
		for range 1000 {
			counts[i][random.IntN(stateCount)]++
		}
	}
	return chain.New(testutil.Must(kernel.FromCounts(counts))), f
}

// The test binary runs itself without vector instructions and on one core. The runs lie on both sides of the length
// at which MSE changes from a fraction to an enclosure.
func TestMSE_SameFormOnEveryProcessor(t *testing.T) {
	testutil.SkipUnderRace(t)
	const stateCount, childVariable = 80, "EXACTMC_TEST_CHILD"
	c, f := newCountChain(stateCount)
	var output strings.Builder
	for _, n := range []int64{50, 450, 5000} {
		mse := testutil.Must(testutil.Must(c.Average(f, chain.Run{Start: kernel.Point(stateCount, 0), N: n})).MSE())
		lo, hi, err := mse.Enclose(128)
		require.NoError(t, err)
		fmt.Fprintln(&output, mse.String(), lo.Text('p', 0), hi.Text('p', 0))
	}
	if os.Getenv(childVariable) != "" {
		fmt.Print(output.String())
		return
	}
	require.Regexp(t, `(?s)^\d+/\d+ .*mse\(burn-in 0, N 5000`, output.String())
	child := exec.CommandContext(t.Context(), testutil.Must(os.Executable()), "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=1", "GODEBUG=cpu.all=off", "GOMAXPROCS=1")
	childOutput, err := child.Output()
	require.NoError(t, err)
	require.Contains(t, string(childOutput), output.String())
}

func newFairLine(stateCount int) *chain.Chain {
	halves := slices.Repeat([]*big.Rat{big.NewRat(1, 2)}, stateCount-1)
	return chain.New(testutil.Must(models.BirthDeath(halves, halves)))
}

func TestMeanPassageTimes_RejectsMatrixPastMemoryLimit(t *testing.T) {
	c := newFairLine(8000)
	for _, err := range []error{discardValue(c.MeanPassageTimes()), discardValue(c.Fundamental())} {
		require.ErrorIs(t, err, exactmc.ErrTooLarge)
		require.ErrorContains(t, err, "ResultBits")
	}
	require.NoError(t, discardValue(c.Kemeny()), "Kemeny holds no matrix")
}

func TestMeanPassageTimes_MemoryWithinPrediction(t *testing.T) {
	const stateCount, digitBits = 300, 2 * 17 // a time is below 300^2 < 2^17
	readHeapBytes := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	c, before := newFairLine(stateCount), readHeapBytes()
	times := testutil.Must(c.MeanPassageTimes())
	bitsEach := 8 * (readHeapBytes() - before) / (stateCount * stateCount)
	runtime.KeepAlive(times)
	require.LessOrEqual(t, bitsEach, float64(limit.RatOverheadBits+digitBits))
}

func TestStationary_FillErrorNamesLimit(t *testing.T) {
	testutil.SkipUnderRace(t)
	const stateCount = 60_000
	random, entries := rand.New(rand.NewPCG(3, 4)), []kernel.Entry{}
	large, small := big.NewRat(998, 1000), big.NewRat(1, 1000)
	for i := range stateCount {
		entries = append(entries, kernel.Entry{From: i, To: (i + 1) % stateCount, P: large},
			kernel.Entry{From: i, To: random.IntN(stateCount), P: small}, kernel.Entry{From: i, To: random.IntN(stateCount), P: small})
	}
	_, err := chain.New(testutil.Must(kernel.NewSparse(stateCount, entries))).Stationary()
	require.ErrorIs(t, err, exactmc.ErrTooLarge)
	require.ErrorContains(t, err, fmt.Sprint("SpeculativeFill = ", limit.SpeculativeFill))
}

func BenchmarkSpectralGap_Symmetrized(b *testing.B) {
	for b.Loop() {
		c, _ := newCountChain(100)
		testutil.Must(testutil.Must(chain.New(testutil.Must(c.Symmetrize())).SpectralGap()).Float64())
	}
}
