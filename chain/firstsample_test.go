package chain_test

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
)

func ExampleRun_sampleAtBurnIn() {
	k, _ := kernel.Flip(exactmc.Q("1/4"))
	f := []*big.Rat{exactmc.Q("-1"), exactmc.Q("1")}
	// The average of X_0, X_1 and X_2 from +1 has mean (1 + 1/2 + 1/4)/3.
	average, _ := chain.New(k).Average(f, chain.Run{Start: kernel.Point(2, 1), N: 3, SampleAtBurnIn: true})
	fmt.Println(average.Mean())
	// Output: 7/12 <nil>
}

// enumerateAverages returns the exact distribution of the average of a run with SampleAtBurnIn, keyed by its RatString.
func enumerateAverages(k *kernel.Kernel, f []*big.Rat, run chain.Run) map[string]*big.Rat {
	type key struct {
		state int
		sum   string
	}
	add := func(to map[key]*big.Rat, at key, p *big.Rat) {
		if to[at] == nil {
			to[at] = new(big.Rat)
		}
		to[at].Add(to[at], p)
	}
	masses := map[key]*big.Rat{}
	for i, p := range run.Start {
		add(masses, key{i, "0"}, p)
	}
	for step := int64(0); step <= run.BurnIn+(run.N-1)*run.Thin; step++ {
		next := map[key]*big.Rat{}
		for at, p := range masses {
			sum := exactmc.Q(at.sum)
			if step >= run.BurnIn && (step-run.BurnIn)%run.Thin == 0 {
				sum.Add(sum, new(big.Rat).Quo(f[at.state], big.NewRat(run.N, 1)))
			}
			for j := range k.Len() {
				add(next, key{j, sum.RatString()}, new(big.Rat).Mul(p, k.At(at.state, j)))
			}
		}
		masses = next
	}
	distribution := map[string]*big.Rat{}
	for at, p := range masses {
		if distribution[at.sum] == nil {
			distribution[at.sum] = new(big.Rat)
		}
		distribution[at.sum].Add(distribution[at.sum], p)
	}
	return distribution
}

func TestAverage_SampleAtBurnIn(t *testing.T) {
	q := exactmc.Q
	f, alpha := []*big.Rat{q("0"), q("1"), q("3")}, q("1/50")
	for _, rows := range [][][]*big.Rat{
		{{q("1/2"), q("1/3"), q("1/6")}, {q("1/7"), q("4/7"), q("2/7")}, {q("3/5"), q("0"), q("2/5")}},
		{{q("0"), q("1"), q("0")}, {q("1/2"), q("0"), q("1/2")}, {q("0"), q("1"), q("0")}},
		{{q("1"), q("0"), q("0")}, {q("1/2"), q("1/2"), q("0")}, {q("0"), q("1"), q("0")}},
	} {
		k, err := kernel.New(rows)
		require.NoError(t, err)
		for _, counts := range [][3]int64{{0, 1, 1}, {0, 1, 3}, {0, 2, 1}, {0, 5, 2}, {1, 4, 3}, {4, 3, 2}, {0, 20, 1}} {
			run := chain.Run{Start: []*big.Rat{q("1/200"), q("0"), q("199/200")}, SampleAtBurnIn: true}
			run.BurnIn, run.N, run.Thin = counts[0], counts[1], counts[2]
			average, err := chain.New(k).Average(f, run)
			require.NoError(t, err)
			lo, hi, err := average.Bounds(alpha)
			require.NoError(t, err)
			var mean, variance, below, above big.Rat
			for text, p := range enumerateAverages(k, f, run) {
				x := q(text)
				if x.Cmp(lo) < 0 {
					below.Add(&below, p)
				} else if x.Cmp(hi) > 0 {
					above.Add(&above, p)
				}
				term := new(big.Rat).Mul(x, p)
				mean.Add(&mean, term)
				variance.Add(&variance, term.Mul(term, x))
			}
			variance.Sub(&variance, new(big.Rat).Mul(&mean, &mean))
			for expected, compute := range map[*big.Rat]func() (exactmc.Real, error){&mean: average.Mean, &variance: average.Variance} {
				value, err := compute()
				require.NoError(t, err)
				actual, isRational := value.Rat()
				require.True(t, isRational)
				require.Equal(t, expected.RatString(), actual.RatString(), "%+v", run)
			}
			require.True(t, below.Cmp(q("1/100")) <= 0 && above.Cmp(q("1/100")) <= 0, "%+v: [%v, %v]", run, lo, hi)
			if run.N == 1 {
				require.Equal(t, "3", lo.RatString())
			}
		}
	}
}

func TestLeastBurnIn_SampleAtBurnIn(t *testing.T) {
	k, err := kernel.Flip(exactmc.Q("1/4"))
	require.NoError(t, err)
	f := []*big.Rat{exactmc.Q("-1"), exactmc.Q("1")}
	average, err := chain.New(k).Average(f, chain.Run{Start: kernel.Point(2, 1), N: 1, Thin: 3, SampleAtBurnIn: true})
	require.NoError(t, err)
	burnIn, err := average.LeastBurnIn(exactmc.Q("1/4")) // the bias is 2^-BurnIn
	require.NoError(t, err)
	require.EqualValues(t, 2, burnIn)
	n, err := average.LeastN(exactmc.Q("1/10"))
	require.NoError(t, err)
	for count, expectedSign := range map[int64]int{n - 1: 1, n: -1} {
		average, err := chain.New(k).Average(f, chain.Run{Start: kernel.Point(2, 1), N: count, Thin: 3, SampleAtBurnIn: true})
		require.NoError(t, err)
		mse, err := average.MSE()
		require.NoError(t, err)
		sign, err := mse.Cmp(exactmc.FromRat(exactmc.Q("1/10")))
		require.NoError(t, err)
		require.Equal(t, expectedSign, sign)
	}
}
