package graph

// Symmetrize returns the union of g and its transpose, without self-loops or repeated edges. Successors are in no stated order.
func (g Graph) Symmetrize() Graph {
	transpose, _ := g.Reverse()
	union := Graph{Start: make([]int, 1, g.Len()+1), To: make([]int32, 0, len(g.To))}
	lastSource := make([]int32, g.Len()) // 1 + the last vertex that has an edge to this one
	for v := range g.Len() {
		lastSource[v] = int32(v + 1)
		for _, successors := range [2][]int32{g.Successors(v), transpose.Successors(v)} {
			for _, w := range successors {
				if lastSource[w] != int32(v+1) {
					lastSource[w] = int32(v + 1)
					union.To = append(union.To, w)
				}
			}
		}
		union.Start = append(union.Start, len(union.To))
	}
	return union
}
