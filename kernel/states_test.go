package kernel_test

import (
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

func TestAddAbsorbingStates_CompletesCounts(t *testing.T) {
	counts := [][]int{{1, 1, 2}, {0, 0, 0}}
	k := testutil.Must(kernel.FromCounts(kernel.AddAbsorbingStates(counts)))
	require.NoError(t, exactmc.EqualMat(exactmc.Mat("1/4 1/4 1/2; 0 1 0; 0 0 1"), testutil.Must(k.Rows())))
	require.Equal(t, [][]int{{1, 1, 2}, {0, 0, 0}}, counts)
	for _, incomplete := range [][][]int{counts, {{1, 1}, {0, 0}}} {
		_, err := kernel.FromCounts(incomplete)
		require.ErrorContains(t, err, "AddAbsorbingStates")
	}
	for _, invalid := range [][][]int{nil, {{}}, {{1}, {0}}, {{1, -1}}, {{1, 1}, nil}} {
		_, err := kernel.FromCounts(kernel.AddAbsorbingStates(invalid))
		require.ErrorIs(t, err, exactmc.ErrInvalid, invalid)
	}
}

func TestDropStates_MatchesFromWeights(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := testutil.Rows(6).Draw(t, "rows")
		dropped := rapid.SliceOfN(rapid.IntRange(0, len(rows)-1), 0, 3).Draw(t, "dropped")
		var submatrix [][]*big.Rat
		for i, row := range rows {
			var remaining []*big.Rat
			for j, p := range row {
				if !slices.Contains(dropped, j) {
					remaining = append(remaining, p)
				}
			}
			if !slices.Contains(dropped, i) {
				submatrix = append(submatrix, remaining)
			}
		}
		actual, err := kernel.DropStates(testutil.Must(kernel.New(rows)), dropped...)
		expected, expectedErr := kernel.FromWeights(submatrix)
		if expectedErr != nil {
			require.ErrorIs(t, err, exactmc.ErrInvalid)
			return
		}
		require.NoError(t, err)
		require.NoError(t, exactmc.EqualMat(testutil.Must(expected.Rows()), testutil.Must(actual.Rows())))
	})
}

func TestDropStates_RejectsInvalidInput(t *testing.T) {
	_, err := kernel.DropStates(nil)
	require.ErrorIs(t, err, exactmc.ErrInvalid)
	_, err = kernel.DropStates(testutil.Must(kernel.Flip(exactmc.Q("1/2"))), 2)
	require.ErrorIs(t, err, exactmc.ErrInvalid)
}

func ExampleAddAbsorbingStates() {
	// No parcel was seen to leave state 2, town.
	k, _ := kernel.FromCounts(kernel.AddAbsorbingStates([][]int{{6, 2, 0}, {1, 2, 1}}))
	fmt.Println(k.At(1, 2), k.At(2, 2).RatString())
	// Output: 1/4 1
}

func ExampleDropStates() {
	// State 2 is "no longer rated".
	k, _ := kernel.New(exactmc.Mat("0.81 0.09 0.1; 0.2 0.6 0.2; 0 0 1"))
	rated, _ := kernel.DropStates(k, 2)
	rows, _ := rated.Rows()
	fmt.Println(rows)
	// Output: [[9/10 1/10] [1/4 3/4]]
}
