package graph_test

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/linalg/graph"
	"github.com/exactmc/exactmc/internal/testutil"
)

// buildGraph omits the successors that are out of range.
func buildGraph(n int, successors func(v int) []int) graph.Graph {
	g := graph.Graph{Start: []int{0}}
	for v := range n {
		for _, w := range successors(v) {
			if w >= 0 && w < n {
				g.To = append(g.To, int32(w))
			}
		}
		g.Start = append(g.Start, len(g.To))
	}
	return g
}

func buildGrid(side int) graph.Graph {
	return buildGraph(side*side, func(v int) []int { return []int{v + side, min(v+1, v/side*side+side-1)} })
}

// computeFill eliminates the vertices one at a time, and returns the higher ranks that are then adjacent to each rank.
func computeFill(g graph.Graph, ranks []int32) []map[int32]bool {
	fill := make([]map[int32]bool, g.Len())
	for rank := range fill {
		fill[rank] = map[int32]bool{}
	}
	connect := func(x, y int32) {
		if x != y {
			fill[min(x, y)][max(x, y)] = true
		}
	}
	for v := range g.Len() {
		for _, w := range g.Successors(v) {
			connect(ranks[v], ranks[w])
		}
	}
	for _, neighbors := range fill {
		sorted := slices.Sorted(maps.Keys(neighbors))
		for _, rank := range sorted {
			connect(sorted[0], rank)
		}
	}
	return fill
}

func TestNewAssemblyTree_FrontsContainFill(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		n, reach := rapid.IntRange(0, 200).Draw(t, "n"), rapid.IntRange(1, 100).Draw(t, "reach")
		maxDegree, r := rapid.IntRange(1, 4).Draw(t, "maxDegree"), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		g := buildGraph(n, func(v int) (successors []int) {
			for range r.IntN(maxDegree + 1) {
				successors = append(successors, v-reach+r.IntN(2*reach+1))
			}
			return successors
		})
		tree, err := graph.NewAssemblyTree(t.Context(), g, math.Inf(1))
		require.NoError(t, err)
		fill, nextRank := computeFill(g, tree.Rank), int32(0)
		var check func(s *graph.Supernode)
		check = func(s *graph.Supernode) {
			var front []int32
			for rank := s.First; rank < s.End; rank++ {
				front = append(front, rank)
				require.Equal(t, rank, tree.Rank[tree.Order[rank]])
				for other := range fill[rank] {
					require.True(t, other < s.End || slices.Contains(s.Boundary, other))
				}
			}
			front = append(front, s.Boundary...)
			for _, child := range s.Children {
				check(child)
				for i, rank := range child.Boundary {
					require.True(t, rank == front[child.ParentIndex[i]])
				}
			}
			require.Equal(t, nextRank, s.First)
			nextRank = s.End
		}
		check(tree.Root)
		require.EqualValues(t, n, nextRank)
	})
}

func TestNewAssemblyTree_Flops(t *testing.T) {
	for name, c := range map[string]struct {
		graph    graph.Graph
		maxFlops float64
	}{
		"grid, within George's 829/84 side^3 symmetric products": {buildGrid(100), 4 * 829.0 / 84 * 1e6},
		"binary tree": {buildGraph(20000, func(v int) []int { return []int{v / 2} }), 100 * 20000},
		"star":        {buildGraph(20000, func(int) []int { return []int{0} }), 10 * 20000},
	} {
		for _, limit := range []float64{math.Inf(1), c.maxFlops} {
			tree, err := graph.NewAssemblyTree(t.Context(), c.graph, limit)
			require.NoError(t, err, name)
			require.NotNil(t, tree, name)
			require.Less(t, tree.Flops, c.maxFlops, name)
		}
	}
}

func TestNewAssemblyTree_RejectsExpander(t *testing.T) {
	const n = 20000
	r := rand.New(rand.NewPCG(1, 2))
	for _, degree := range []int{2, 4} {
		g := buildGraph(n, func(v int) []int { return []int{v + 1, r.IntN(n), r.IntN(n), r.IntN(n)}[:degree] })
		tree, err := graph.NewAssemblyTree(t.Context(), g, 1e8)
		require.NoError(t, err)
		require.Nil(t, tree)
	}
}

func TestNewAssemblyTree_Cancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := graph.NewAssemblyTree(ctx, buildGrid(100), math.Inf(1))
	require.ErrorIs(t, err, context.Canceled)
}

func TestFindReverseEdges(t *testing.T) {
	require.Equal(t, []int32{0, 2, 1, 4, 3}, graph.Graph{Start: []int{0, 2, 4, 5}, To: []int32{0, 1, 0, 2, 1}}.FindReverseEdges())
	require.Nil(t, buildGraph(3, func(v int) []int { return []int{(v + 1) % 3} }).FindReverseEdges())
	require.Nil(t, buildGraph(3, func(v int) []int { return []int{v + 1} }).FindReverseEdges())
}
