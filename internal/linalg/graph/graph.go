package graph

// A Graph lists the successors of vertex v in To[Start[v]:Start[v+1]].
type Graph struct {
	Start []int
	To    []int32
}

// Len is the number of vertices.
func (g Graph) Len() int { return len(g.Start) - 1 }

// Successors returns the successors of v.
func (g Graph) Successors(v int) []int32 { return g.To[g.Start[v]:g.Start[v+1]] }

// Reverse returns the transpose of g, with successors in increasing order, and for each of its edges the index of the
// original.
func (g Graph) Reverse() (r Graph, original []int32) { return g.ReverseBetween(nil) }

// ReverseBetween is Reverse without the edges whose endpoints are in the same part. A nil part retains all edges.
func (g Graph) ReverseBetween(part []int32) (r Graph, original []int32) {
	n := g.Len()
	r.Start = make([]int, n+2)
	for v := range n {
		for _, w := range g.Successors(v) {
			if part == nil || part[v] != part[w] {
				r.Start[w+2]++
			}
		}
	}
	for v := range n {
		r.Start[v+2] += r.Start[v+1]
	}
	r.To, original = make([]int32, r.Start[n+1]), make([]int32, r.Start[n+1])
	for v := range n {
		for k, w := range g.Successors(v) {
			if part == nil || part[v] != part[w] {
				slot := &r.Start[w+1]
				r.To[*slot], original[*slot] = int32(v), int32(g.Start[v]+k)
				*slot++
			}
		}
	}
	r.Start = r.Start[:n+1]
	return r, original
}

// MarkReachable marks the vertices that are reachable from sources, including sources.
func (g Graph) MarkReachable(sources []int32) []bool { return g.MarkReachableAvoiding(sources, nil) }

// MarkReachableAvoiding is MarkReachable by paths that contain no vertex marked in avoid, which may be nil.
func (g Graph) MarkReachableAvoiding(sources []int32, avoid []bool) []bool {
	seen := make([]bool, g.Len())
	var stack []int32
	visit := func(vertices []int32) {
		for _, v := range vertices {
			if !seen[v] && (avoid == nil || !avoid[v]) {
				seen[v] = true
				stack = append(stack, v)
			}
		}
	}
	for visit(sources); len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		visit(g.Successors(int(v)))
	}
	return seen
}
