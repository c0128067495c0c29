package kernel

import (
	"slices"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// AddAbsorbingStates returns a copy of counts, for [FromCounts], in which each state that was never left has a self-loop.
// If counts has more columns than rows, the last columns are such states, and their rows are added.
func AddAbsorbingStates(counts [][]int) [][]int {
	completed := make([][]int, len(counts))
	for i, row := range counts {
		completed[i] = slices.Clone(row)
	}
	if len(counts) > 0 && len(counts[0]) <= limit.DenseDimension { // FromCounts rejects a wider table as not square
		for len(completed) < len(counts[0]) {
			completed = append(completed, make([]int, len(counts[0])))
		}
	}
	for i, row := range completed {
		if i < len(row) && isZeroRow(row) {
			row[i] = 1
		}
	}
	return completed
}

func isZeroRow(counts []int) bool {
	return !slices.ContainsFunc(counts, func(count int) bool { return count != 0 })
}

// DropStates returns k without the given states, with each remaining row divided by its sum: each step is conditioned on
// not entering them. The other states keep their order and their names. It is ErrInvalid if a remaining state has
// transitions only to dropped states, or if no state remains.
func DropStates(k *Kernel, states ...int) (*Kernel, error) { return Maker{}.DropStates(k, states...) }

// DropStates is [DropStates] under the context.
func (mk Maker) DropStates(k *Kernel, states ...int) (*Kernel, error) {
	ctx, err := mk.startCall(k)
	if err != nil {
		return nil, err
	}
	const dropped = -1
	m, newIndex := k.matrix(), make([]int, k.Len())
	for _, i := range states {
		if err := m.CheckState("the state to drop", i); err != nil {
			return nil, err
		}
		newIndex[i] = dropped
	}
	var remaining []int
	var names []string
	for i := range newIndex {
		if newIndex[i] == dropped {
			continue
		}
		newIndex[i], remaining = len(remaining), append(remaining, i)
		if m.Names() != nil {
			names = append(names, m.Names()[i])
		}
	}
	if len(remaining) == 0 {
		return nil, errs.Invalid("DropStates: all %d states are dropped; at least one must remain", k.Len())
	}
	fill := func(i int, row *sparse.Row) error {
		isEmpty := true
		for e, end := m.Edges(remaining[i]); e < end; e++ {
			if to := newIndex[m.Target(e)]; to != dropped {
				row.Weight(to).Set(m.Nums().At(e, &row.Scratch[0]))
				isEmpty = false
			}
		}
		if isEmpty {
			return errs.Invalid("DropStates: %s has transitions only to dropped states; drop it too", m.DescribeState(remaining[i]))
		}
		return nil
	}
	const nanosPerEntry, maxEntries = 40, 1 << 16
	rowCost := nanosPerEntry * min(len(m.Graph().To)/k.Len(), maxEntries)
	return toKernel(sparse.Rows{Stage: "dropping states", Len: len(remaining), Names: names, Cost: rowCost, Fill: fill}.Build(ctx))
}
