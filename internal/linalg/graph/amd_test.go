package graph

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/testutil"
)

// drawSymmetricGraph returns a cycle with chords, and optionally one vertex adjacent to all.
func drawSymmetricGraph(t *rapid.T) Graph {
	n := rapid.SampledFrom([]int32{4, 9, 30, 150}).Draw(t, "vertexCount")
	neighbors, hasDenseRow := make([][]int32, n), rapid.Bool().Draw(t, "hasDenseRow")
	addEdge := func(v, w int32) { neighbors[v], neighbors[w] = append(neighbors[v], w), append(neighbors[w], v) }
	for v := range n {
		addEdge(v, (v+1)%n)
		if hasDenseRow {
			addEdge(v, n/2)
		}
	}
	for range rapid.Int32Range(0, n).Draw(t, "chordCount") {
		addEdge(rapid.Int32Range(0, n-1).Draw(t, "from"), rapid.Int32Range(0, n-1).Draw(t, "to"))
	}
	g := Graph{Start: []int{0}}
	for _, row := range neighbors {
		slices.Sort(row)
		g.To = append(g.To, slices.Compact(row)...)
		g.Start = append(g.Start, len(g.To))
	}
	return g
}

func TestNewSymbolicFactor_ContainsMatrixAndFill(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		g := drawSymmetricGraph(t)
		p := testutil.Must(NewSymbolicFactor(t.Context(), g, func(float64, bool) error { return nil }))
		for j, v := range p.Order {
			column := p.Columns.Successors(j)
			require.True(t, p.Rank[v] == int32(j) && column[0] == int32(j) && slices.IsSorted(column))
			for _, w := range g.Successors(int(v)) {
				require.True(t, p.Rank[w] < int32(j) || slices.Contains(column, p.Rank[w]))
			}
			// By induction it suffices that the parent in the elimination tree inherits the column's rows.
			isMissing := func(i int32) bool { return !slices.Contains(p.Columns.Successors(int(column[1])), i) }
			require.False(t, slices.ContainsFunc(column[1:], isMissing))
		}
		_, err := NewSymbolicFactor(t.Context(), g, func(float64, bool) error { return errors.ErrUnsupported })
		require.ErrorIs(t, err, errors.ErrUnsupported)
	})
}
