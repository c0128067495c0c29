package graph

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/testutil"
)

func TestComponents_MutualReachabilityInTopologicalOrder(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 12).Draw(t, "vertices")
		g, skip := Graph{Start: []int{0}}, make([]bool, n)
		for v := range n {
			g.To = append(g.To, rapid.SliceOfNDistinct(rapid.Int32Range(0, int32(n-1)), 0, min(n, 3), rapid.ID).Draw(t, "out")...)
			g.Start, skip[v] = append(g.Start, len(g.To)), rapid.IntRange(0, 5).Draw(t, "skip") == 5
		}
		c := g.Components(skip)
		reverse, original := g.Reverse()
		for v := range int32(n) {
			forward, backward := g.MarkReachableAvoiding([]int32{v}, skip), reverse.MarkReachableAvoiding([]int32{v}, skip)
			require.Equal(t, skip[v], c.Of[v] < 0)
			for w := range n {
				require.Equal(t, forward[w] && backward[w], !skip[v] && c.Of[v] == c.Of[w])
				require.True(t, !forward[w] || c.Of[w] <= c.Of[v])
			}
			if !skip[v] {
				require.Equal(t, v, c.Members(int(c.Of[v]))[c.Index[v]])
			}
			for e := reverse.Start[v]; e < reverse.Start[v+1]; e++ {
				from, edge := reverse.To[e], int(original[e])
				require.True(t, g.Start[from] <= edge && edge < g.Start[from+1] && g.To[edge] == v)
			}
		}
	})
}
