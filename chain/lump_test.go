package chain_test

import (
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/models"
)

// numberByKey numbers the distinct keys in the order that they first appear.
func numberByKey(keys []string) []int {
	var seen []string
	blocks := make([]int, len(keys))
	for i, key := range keys {
		if !slices.Contains(seen, key) {
			seen = append(seen, key)
		}
		blocks[i] = slices.Index(seen, key)
	}
	return blocks
}

// refineReferencePartition splits blocks once by the probabilities of entering each block, and returns those too.
func refineReferencePartition(rows [][]*big.Rat, blocks []int) (finer []int, entering [][]*big.Rat) {
	membership := testutil.Zeros(len(rows), slices.Max(blocks)+1)
	for i, b := range blocks {
		membership[i][b].SetInt64(1)
	}
	entering, keys := testutil.Mul(rows, membership), make([]string, len(rows))
	for i := range keys {
		keys[i] = fmt.Sprint(blocks[i], entering[i])
	}
	return numberByKey(keys), entering
}

func TestCoarsestLumping_MatchesReference(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		small := func(name string) *kernel.Kernel { return testutil.Must(kernel.New(testutil.Rows(4).Draw(t, name))) }
		k := testutil.Must(kernel.Product(small("first"), small("second")))
		rows, c, f := testutil.Must(k.Rows()), chain.New(k), testutil.Zeros(1, k.Len())[0]
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, k.Len()-1), 0, 5).Draw(t, "marked") {
			f[i].Add(f[i], big.NewRat(1, 2))
		}
		blocks := numberByKey(testutil.Strings(f...))
		finer, entering := refineReferencePartition(rows, blocks)
		for !slices.Equal(finer, blocks) {
			_, err := c.Lump(blocks)
			require.ErrorIs(t, err, exactmc.ErrUndefined)
			blocks = finer
			finer, entering = refineReferencePartition(rows, blocks)
		}
		require.Equal(t, blocks, testutil.Must(c.CoarsestLumping(f)))
		lumped := testutil.Must(testutil.Must(c.Lump(blocks)).Rows())
		for i, b := range blocks {
			require.Equal(t, testutil.Strings(entering[i]...), testutil.Strings(lumped[b]...))
		}
	})
}

func TestCoarsestLumping_CycleReflection(t *testing.T) {
	const n = 20_000
	c := chain.New(testutil.Must(models.Cycle(n, exactmc.Q("1/2"), exactmc.Q("1/2"))))
	for i, b := range testutil.Must(c.CoarsestLumping(kernel.Point(n, 0))) {
		require.Equal(t, min(i, n-i), b)
	}
}

func TestLump_ErrorMessages(t *testing.T) {
	c := newChainFromRows(exactmc.Mat("0 1/2 1/2; 1/3 1/3 1/3; 1 0 0"))
	for expected, blocks := range map[string][]int{
		"invalid input: len(blocks) = 2; must equal the state count 3":                      {0, 0},
		"invalid input: state 1 is in block -1":                                             {0, -1, 0},
		"invalid input: block 1 is empty":                                                   {0, 2, 0},
		"state 1 and state 2 share block 1, and enter block 0 with probabilities 1/3 and 1": {0, 1, 1},
	} {
		_, err := c.Lump(blocks)
		require.ErrorContains(t, err, expected)
	}
}
