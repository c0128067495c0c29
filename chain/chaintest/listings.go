package chaintest

import (
	"math"
	"slices"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
)

// ListTuples returns every tuple of the given length over values, in lexicographic order of their indices.
// The states of a 3x3 Ising model are ListTuples([]int{-1, 1}, 9).
func ListTuples[T any](values []T, length int) ([][]T, error) {
	if len(values) == 0 {
		return nil, errs.Invalid("ListTuples: len(values) = 0; must be >= 1")
	}
	count := math.Pow(float64(len(values)), float64(length))
	if err := checkListing("length", length, count); err != nil {
		return nil, err
	}
	tuples := make([][]T, int(math.Round(count)))
	for i := range tuples {
		tuples[i] = make([]T, length)
		for j, digits := length-1, i; j >= 0; j, digits = j-1, digits/len(values) {
			tuples[i][j] = values[digits%len(values)]
		}
	}
	return tuples, nil
}

// ListPermutations returns the n! permutations of 0..n-1, in lexicographic order.
func ListPermutations(n int) ([][]int, error) {
	if err := checkListing("n", n, math.Gamma(float64(n)+1)); err != nil {
		return nil, err
	}
	return listSequences(n, func(prefix []int, x int) bool { return !slices.Contains(prefix, x) }), nil
}

// ListSetPartitions returns the partitions of n items, in lexicographic order. Each gives the block of every item, and numbers
// the blocks from 0 in order of their first items: it is a restricted growth string. [RelabelPartition] gives that form.
func ListSetPartitions(n int) ([][]int, error) {
	row := []float64{1} // of Bell's triangle; row i begins with the Bell number B(i)
	for i := 0; i < n && row[0] <= limit.ListedEntries; i++ {
		next := []float64{row[i]}
		for j, x := range row {
			next = append(next, next[j]+x)
		}
		row = next
	}
	if err := checkListing("n", n, row[0]); err != nil {
		return nil, err
	}
	return listSequences(n, func(prefix []int, x int) bool { return x == 0 || slices.Contains(prefix, x-1) }), nil
}

// RelabelPartition returns the element of [ListSetPartitions] in which two items share a block just when their labels are equal.
func RelabelPartition[T comparable](labels []T) []int {
	blocks, blockByLabel := make([]int, len(labels)), map[T]int{}
	for i, label := range labels {
		block, isKnown := blockByLabel[label]
		if !isKnown {
			block = len(blockByLabel)
			blockByLabel[label] = block
		}
		blocks[i] = block
	}
	return blocks
}

// listSequences returns the sequences of n numbers below n in which isAllowed accepts each number after its prefix.
func listSequences(n int, isAllowed func(prefix []int, x int) bool) (sequences [][]int) {
	var extendPrefix func(prefix []int)
	extendPrefix = func(prefix []int) {
		if len(prefix) == n {
			sequences = append(sequences, slices.Clone(prefix))
			return
		}
		for x := range n {
			if isAllowed(prefix, x) {
				extendPrefix(append(prefix, x))
			}
		}
	}
	extendPrefix(make([]int, 0, n))
	return sequences
}

func checkListing(name string, length int, count float64) error {
	if length < 0 {
		return errs.Invalid("%s = %d; must be >= 0", name, length)
	}
	if entries := count * float64(length); entries > limit.ListedEntries {
		return errs.TooLarge("%s = %d gives a listing of at least %.3g entries; must be <= ListedEntries = %d",
			name, length, min(entries, math.MaxFloat64), limit.ListedEntries)
	}
	return nil
}
