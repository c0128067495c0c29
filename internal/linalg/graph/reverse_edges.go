package graph

// FindReverseEdges returns, for each edge (v, w), the index of the edge (w, v). It is a one-pass test for the common case, so
// it may return nil for a symmetric graph whose successors are not in increasing order. It returns nil for any other graph.
func (g Graph) FindReverseEdges() []int32 {
	matchedCounts, reverse := make([]int32, g.Len()), make([]int32, len(g.To))
	for v := range g.Len() {
		for edge := g.Start[v]; edge < g.Start[v+1]; edge++ {
			w := g.To[edge]
			candidate := g.Start[w] + int(matchedCounts[w])
			if candidate == g.Start[w+1] || g.To[candidate] != int32(v) {
				return nil
			}
			reverse[edge] = int32(candidate)
			matchedCounts[w]++
		}
	}
	return reverse
}
