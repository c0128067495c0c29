package gonum

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/sampleuv"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/kernel"
)

// The chain is a sign that flips with probability 1/1000. Gonum sees +1 as the point 0 and -1 as the point 1,
// so that a new buffer holds a valid state, and the fault is no more than a missing burn-in.
const (
	eps   = 0.001
	draws = 100
)

var (
	points = []float64{0, 1}
	signs  = []*big.Rat{exactmc.Q("1"), exactmc.Q("-1")}
)

type uniform struct{}

func (uniform) LogProb(float64) float64 { return 0 }

type flipper struct{ *rand.Rand }

func (flipper) ConditionalLogProb(x, y float64) float64 {
	if x == y {
		return math.Log(1 - eps)
	}
	return math.Log(eps)
}

func (p flipper) ConditionalRand(y float64) float64 {
	if p.Float64() < eps {
		return 1 - y
	}
	return y
}

func sample(burnIn int64, r *rand.Rand) []float64 {
	batch := make([]float64, draws)
	sampleuv.MetropolisHastings{Initial: 0, Target: uniform{}, Proposal: flipper{r}, Src: r, BurnIn: int(burnIn)}.Sample(batch)
	return batch
}

// check gives the verdicts on the kept draws, and on their average alone.
func check(burnIn int64) (runs, averages error) {
	k, err := kernel.Flip(exactmc.Q("1/1000"))
	if err != nil {
		return err, err
	}
	run := chain.Run{Start: kernel.Point(2, 0), BurnIn: burnIn, N: draws}
	runs = chaintest.Runs(points, k, run, func(r *rand.Rand) []float64 { return sample(burnIn, r) })
	averages = chaintest.Averages(k, signs, run, func(r *rand.Rand) (average float64) {
		for _, x := range sample(burnIn, r) {
			average += (1 - 2*x) / draws
		}
		return average
	})
	return runs, averages
}

func TestRuns_PassesWithoutBurnIn(t *testing.T) {
	if err := errors.Join(check(0)); err != nil {
		t.Fatal(err)
	}
}

func TestRuns_DetectsDiscardedBurnIn(t *testing.T) {
	runs, averages := check(50)
	for _, err := range []error{runs, averages} {
		if t.Log(err); !errors.Is(err, chaintest.ErrFault) {
			t.Errorf("actual %v, expected ErrFault", err)
		}
	}
}

//nolint:lll // An output line cannot be wrapped.
func Example() {
	runs, averages := check(50)
	fmt.Println(runs)
	fmt.Println(averages)
	// Output:
	// fault found: the start or the burn-in is wrong: as the first kept, after 51 steps, state 0 was seen 1022 times in 1024 (0.998), expected 974.3 (0.9515)
	// Found after 153600 steps with Seed(1) and Alpha(1e-09)
	// fault found: over 2048 runs the averages have mean 0.90287 and standard deviation 0.348, and should have 0.81911 and 0.515
	// Found after 307200 steps with Seed(1) and Alpha(1e-09)
}

// With a Rate, gonum retains steps 1, 1 + Rate, 1 + 2 Rate and so on.
func TestRuns_DescribesGonumThinning(t *testing.T) {
	const rate = 50
	k, err := kernel.Flip(exactmc.Q("1/1000"))
	if err != nil {
		t.Fatal(err)
	}
	sampleThinned := func(r *rand.Rand) []float64 {
		batch := make([]float64, 3)
		sampleuv.MetropolisHastings{Target: uniform{}, Proposal: flipper{r}, Src: r, Rate: rate}.Sample(batch)
		return batch
	}
	run := chain.Run{Start: kernel.Point(2, 0), BurnIn: 1, N: 3, Thin: rate, SampleAtBurnIn: true}
	if err := chaintest.Runs(points, k, run, sampleThinned); err != nil {
		t.Error(err)
	}
	run.BurnIn, run.SampleAtBurnIn = 0, false
	if err := chaintest.Runs(points, k, run, sampleThinned); !errors.Is(err, chaintest.ErrFault) {
		t.Errorf("actual %v, expected ErrFault for a first sample at step %d", err, rate)
	}
}
