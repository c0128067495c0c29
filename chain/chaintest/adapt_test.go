package chaintest_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// A Metropolis sampler of three spins keeps its state in a slice, and updates it in place.
func ExampleAdapt() {
	logWeight := func(s []int) float64 { return 0.4*float64(s[0]*s[1]+s[1]*s[2]) - 800 }
	step := func(s []int, r chaintest.ExtendedRand) []int {
		i, before := r.IntN(len(s)), logWeight(s)
		s[i] = -s[i]
		if r.ExpFloat64() < before-logWeight(s) {
			s[i] = -s[i]
		}
		return s
	}
	states, _ := chaintest.ListTuples([]int{-1, 1}, 3)
	var logWeights []float64
	for _, s := range states {
		logWeights = append(logWeights, logWeight(s))
	}
	weights, _ := chaintest.ConvertLogWeights(logWeights)
	keys, sampler, _ := chaintest.Adapt(states, step)
	fmt.Println(keys[1], chaintest.Preserves(keys, weights, sampler))
	// Output: [-1 -1 1] <nil>
}

func ExampleListSetPartitions() {
	fmt.Println(chaintest.ListSetPartitions(3))
	fmt.Println(chaintest.RelabelPartition([]int{7, 2, 7}))
	// Output:
	// [[0 0 0] [0 0 1] [0 1 0] [0 1 1] [0 1 2]] <nil>
	// [0 1 0]
}

func ExampleListPermutations() {
	fmt.Println(chaintest.ListPermutations(3))
	// Output: [[0 1 2] [0 2 1] [1 0 2] [1 2 0] [2 0 1] [2 1 0]] <nil>
}

func ExampleConvertWeights() {
	fmt.Println(chaintest.ConvertWeights([]float64{0.25, 3, 0}))
	// Output: [1/4 3/1 0/1] <nil>
}

func TestExtract_PermAndShuffleAreUniform(t *testing.T) {
	states := testutil.Must(chaintest.ListPermutations(4))
	for _, step := range []func([]int, chaintest.ExtendedRand) []int{
		func(_ []int, r chaintest.ExtendedRand) []int { return r.Perm(4) },
		func(x []int, r chaintest.ExtendedRand) []int {
			r.Shuffle(4, func(i, j int) { x[i], x[j] = x[j], x[i] })
			return x
		},
	} {
		keys, sampler, err := chaintest.Adapt(states, step)
		require.NoError(t, err)
		k := testutil.Must(chaintest.Extract(keys, sampler, chaintest.Draws(1e5)))
		for i := range 24 * 24 {
			require.Equal(t, "1/24", k.At(i/24, i%24).RatString())
		}
	}
	require.Equal(t, testutil.Must(chaintest.ListPermutations(4)), states)
}

func TestExtract_BisectsExpFloat64(t *testing.T) {
	testutil.SkipUnderRace(t)
	keys, sampler, err := chaintest.Adapt([]bool{false, true}, func(_ bool, r interface{ ExpFloat64() float64 }) bool {
		return r.ExpFloat64() > 3
	})
	require.NoError(t, err)
	actual, _ := testutil.Must(chaintest.Extract(keys, sampler)).At(0, 1).Float64()
	require.InDelta(t, math.Exp(-3), actual, 4e-15)
}

func TestAdapt_ConcreteRandAndUpdatesInPlace(t *testing.T) {
	states := testutil.Must(chaintest.ListPermutations(3))
	weights := testutil.Must(chaintest.ConvertWeights(slices.Repeat([]float64{0.1}, 6)))
	uniform := testutil.Must(kernel.New(slices.Repeat([][]*big.Rat{slices.Repeat([]*big.Rat{big.NewRat(1, 6)}, 6)}, 6)))
	for _, isBiased := range []bool{false, true} {
		step := func(x []int, r *rand.Rand) []int {
			for i := range x {
				j := r.IntN(i + 1)
				if isBiased {
					j = r.IntN(3)
				}
				x[i], x[j] = x[j], x[i]
			}
			return x
		}
		keys, sampler, err := chaintest.Adapt(states, step)
		require.NoError(t, err)
		require.ErrorIs(t, chaintest.Preserves(keys, weights, sampler), exactmc.ErrInvalid)
		_, err = chaintest.Extract(keys, sampler)
		require.ErrorContains(t, err, "ExtendedRand")
		require.NoError(t, chaintest.Targets(keys, weights, sampler, chaintest.Draws(2e4))) // any shuffle preserves it
		run := chain.Run{Start: kernel.Point(6, 0), N: 10, SampleAtBurnIn: true}
		sample := func(r *rand.Rand) [][]int {
			path := [][]int{{0, 1, 2}}
			for i := range 9 {
				path = append(path, step(slices.Clone(path[i]), r))
			}
			return path
		}
		for _, err := range []error{
			chaintest.Follows(keys, uniform, sampler, chaintest.Draws(5e4)), chaintest.Runs(states, uniform, run, sample, chaintest.Draws(5e4)),
		} {
			if isBiased {
				require.ErrorIs(t, err, chaintest.ErrFault)
			} else {
				require.NoError(t, err)
			}
		}
	}
}

func TestAdapt_CopiesNestedStates(t *testing.T) {
	type state struct {
		counts map[string][]int
		spin   *int
		tag    any
	}
	states := []*state{{map[string][]int{"a": {0}, "b": nil}, new(0), []int{0}}, {map[string][]int{"a": {1}, "b": {}}, new(1), []int{1}}}
	keys, sampler, err := chaintest.Adapt(states, func(x *state, r chaintest.Rand) *state {
		bit := r.IntN(2)
		x.counts["a"][0], *x.spin, x.tag.([]int)[0] = bit, bit, bit
		return x
	})
	require.NoError(t, err)
	require.EqualValues(t, `&{map["a":[0] "b":[]] &0 []int([0])}`, keys[0])
	require.Equal(t, "1/2", testutil.Must(chaintest.Extract(keys, sampler)).At(0, 1).RatString())
	require.Equal(t, 1, *states[1].spin-*states[0].spin)
}

func TestAdapt_InvalidInput(t *testing.T) {
	type link struct{ next *link }
	cycle := new(link)
	cycle.next = cycle
	_, _, cyclic := chaintest.Adapt([]*link{cycle}, func(x *link, _ *rand.Rand) *link { return x })
	_, _, function := chaintest.Adapt([]func(){nil}, func(x func(), _ *rand.Rand) func() { return x })
	_, _, generator := chaintest.Adapt([]int{0}, func(x, _ int) int { return x })
	_, _, nilStep := chaintest.Adapt[int, *rand.Rand]([]int{0}, nil)
	keys, sampler, _ := chaintest.Adapt([][]float64{{0}, {math.Copysign(0, -1)}}, func(x []float64, _ chaintest.Rand) []float64 { return x })
	_, duplicate := chaintest.Extract(keys, sampler)
	for i, err := range []error{cyclic, function, generator, nilStep, duplicate} {
		require.ErrorIs(t, err, exactmc.ErrInvalid, i)
	}
}

func TestConvertLogWeights_NoUnderflow(t *testing.T) {
	weights := testutil.Must(chaintest.ConvertLogWeights([]float64{-1000, -1800, math.Inf(-1)}))
	require.Equal(t, "1", weights[0].RatString())
	require.Equal(t, "3.66787458417768721e-348", new(big.Float).SetRat(weights[1]).Text('e', 17))
	require.Zero(t, weights[2].Sign())
	for _, invalid := range [][]float64{nil, {math.NaN()}, {0, math.Inf(1)}, {math.Inf(-1)}} {
		_, err := chaintest.ConvertLogWeights(invalid)
		require.ErrorIs(t, err, exactmc.ErrInvalid)
		_, err = chaintest.ConvertWeights(invalid)
		require.ErrorIs(t, err, exactmc.ErrInvalid)
	}
	_, err := chaintest.ConvertLogWeights([]float64{math.MaxFloat64, -math.MaxFloat64})
	require.ErrorIs(t, err, exactmc.ErrTooLarge)
}

func TestListings_CountsAndLimits(t *testing.T) {
	listTernary := func(n int) ([][]int, error) { return chaintest.ListTuples([]int{0, 1, 2}, n) }
	for _, c := range []struct {
		list   func(int) ([][]int, error)
		counts []int
	}{
		{listTernary, []int{1, 3, 9, 27, 81}},
		{chaintest.ListPermutations, []int{1, 1, 2, 6, 24, 120}},
		{chaintest.ListSetPartitions, []int{1, 1, 2, 5, 15, 52, 203}},
	} {
		for n, expected := range c.counts {
			states := testutil.Must(c.list(n))
			require.True(t, slices.IsSortedFunc(states, slices.Compare))
			require.Len(t, slices.CompactFunc(states, slices.Equal), expected)
		}
		for n, expected := range map[int]error{-1: exactmc.ErrInvalid, 20: exactmc.ErrTooLarge, math.MaxInt: exactmc.ErrTooLarge} {
			_, err := c.list(n)
			require.ErrorIs(t, err, expected)
		}
	}
}

func TestRuns_SamplerStuckInSubset(t *testing.T) {
	// The walk is on 0..5, with the given weights. The sampler never leaves 0..2.
	check := func(weights string) error {
		var entries []kernel.Entry
		for i := range 6 {
			for _, j := range []int{max(i-1, 0), min(i+1, 5)} {
				entries = append(entries, kernel.Entry{From: i, To: j, P: big.NewRat(1, 2)})
			}
		}
		k := testutil.Must(kernel.Metropolis(exactmc.Vec(weights), testutil.Must(kernel.NewSparse(6, entries))))
		return chaintest.Runs([]int{0, 1, 2, 3, 4, 5}, k, chain.Run{Start: kernel.Point(6, 0), N: 50}, func(r *rand.Rand) (path []int) {
			for x := 0; len(path) < 50; path = append(path, x) {
				x = min(2, max(0, x+2*r.IntN(2)-1))
			}
			return path
		}, chaintest.Draws(2e4))
	}
	require.ErrorIs(t, check("1 1 1 1e-9 1 1"), exactmc.ErrUndecided)
	require.ErrorIs(t, check("1 1 1 1e-4 1 1"), exactmc.ErrUndecided)
	require.ErrorIs(t, check("1 1 1 1 1 1"), chaintest.ErrFault)
	require.NoError(t, check("1 1 1 1e-9 1e-9 1e-9"))
}
