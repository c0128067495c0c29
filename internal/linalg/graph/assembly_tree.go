package graph

import (
	"context"
	"errors"
	"math"
	"slices"
)

// An AssemblyTree is the symbolic analysis of a multifrontal LU factorization (Duff and Reid 1983; Liu 1992): a
// fill-reducing order of the vertices, grouped into supernodes. A vertex's rank is its index in that order.
type AssemblyTree struct {
	Order, Rank []int32 // the vertex of each rank, and the rank of each vertex
	Root        *Supernode
	Flops       float64 // the floating-point operations of the factorization
	Entries     float64 // the entries of both factors
}

// A Supernode is a range of pivots that are eliminated in one dense frontal matrix. The rows and columns of that matrix
// are the pivots and then the boundary. Descendants have lower ranks.
type Supernode struct {
	First, End  int32   // the pivots have the ranks First <= r < End
	Boundary    []int32 // the ranks from End on that are adjacent to the subtree, in increasing order
	ParentIndex []int32 // the index of each rank of Boundary in the parent's frontal matrix
	Children    []*Supernode
	Flops       float64 // of the whole subtree
	Offset      int64   // the number of factor entries in the supernodes that precede this one in postorder
}

// PivotCount is the number of pivots.
func (s *Supernode) PivotCount() int { return int(s.End - s.First) }

// FrontSize is the order of the frontal matrix.
func (s *Supernode) FrontSize() int { return s.PivotCount() + len(s.Boundary) }

// FindIndex returns the index in the frontal matrix of rank, which must be a pivot or in the boundary.
func (s *Supernode) FindIndex(rank int32) int {
	if rank < s.End {
		return int(rank - s.First)
	}
	index, _ := slices.BinarySearch(s.Boundary, rank)
	return s.PivotCount() + index
}

// errTooManyFlops ends an ordering whose factorization would exceed the caller's maxFlops.
var errTooManyFlops = errors.New("graph: predicted flops exceed maxFlops")

// amdFlopsPerEdge is the time of the AMD ordering per edge, in the flops that a factorization performs in that time.
const amdFlopsPerEdge = 2e4

// NewAssemblyTree analyzes the union of g and its transpose. It returns a nil tree and no error if it finds no order that
// takes at most maxFlops, which may be +Inf. The result does not depend on the processor.
func NewAssemblyTree(ctx context.Context, g Graph, maxFlops float64) (*AssemblyTree, error) {
	tree, err := chooseOrdering(ctx, g, maxFlops)
	if err != nil && !errors.Is(err, errTooManyFlops) {
		return nil, err
	}
	if err != nil || tree.Root.Flops > maxFlops {
		return nil, nil
	}
	tree.Flops, tree.Entries = tree.Root.Flops, float64(tree.Root.assignOffsets(0))
	return tree, nil
}

func chooseOrdering(ctx context.Context, g Graph, maxFlops float64) (*AssemblyTree, error) {
	n, edgeCount := float64(g.Len()), float64(len(g.To))
	if n <= maxLeafSize || 4*edgeCount >= n*n {
		tree := newUnorderedTree(g.Len())
		copy(tree.Rank, tree.Order)
		tree.Root = &Supernode{End: int32(g.Len()), Flops: countFlops(g.Len(), 0)}
		return tree, nil
	}
	// Trees have wide breadth-first levels too, but they have few edges, and AMD orders them without fill.
	if edgeCount >= 3*n && g.hasWideLevel(2*math.Cbrt(1.5*maxFlops)) {
		return nil, errTooManyFlops
	}
	if g.FindReverseEdges() == nil {
		g = g.Symmetrize()
	}
	tree, err := orderByDissection(ctx, g, maxFlops)
	if err != nil && !errors.Is(err, errTooManyFlops) {
		return nil, err
	}
	neighborCount := float64(g.countNonLoopEdges())
	isTreeLike := neighborCount < 3*n
	if err == nil {
		maxFlops = tree.Root.Flops
		if maxFlops < getMaxMeshFlops(n, isTreeLike) {
			return tree, nil
		}
	}
	if !isTreeLike && maxFlops < amdFlopsPerEdge*neighborCount {
		return tree, err
	}
	amdTree, amdErr := orderByMinimumDegree(ctx, g.Symmetrize(), maxFlops)
	if errors.Is(amdErr, errTooManyFlops) {
		return tree, err
	}
	return amdTree, amdErr
}

// getMaxMeshFlops is above the cost of nested dissection on meshes of n vertices, where AMD is worse. A mesh that has as few edges
// as a tree-like graph is assumed to have two dimensions, and any other up to three.
func getMaxMeshFlops(n float64, isTreeLike bool) float64 {
	if isTreeLike {
		return n * 32 * (32 + math.Sqrt(n))
	}
	return n * 8 * (128 + n)
}

func (g Graph) countNonLoopEdges() (count int) {
	for v := range g.Len() {
		for _, w := range g.Successors(v) {
			if int(w) != v {
				count++
			}
		}
	}
	return count
}

// isDense reports whether v has so many successors that it is best eliminated last.
func (g Graph) isDense(v int32) bool {
	degree := int64(g.Start[v+1] - g.Start[v])
	return degree*degree > 100*int64(g.Len())
}

// hasWideLevel reports whether a breadth-first search that avoids dense vertices has a level of more than maxWidth vertices.
// On an expander it visits only a small multiple of maxWidth vertices.
func (g Graph) hasWideLevel(maxWidth float64) bool {
	if maxWidth >= float64(g.Len()) {
		return false
	}
	isVisited := make([]bool, g.Len())
	level, next := []int32{0}, []int32(nil)
	// Levels that grow as slowly as a mesh's do not justify a longer search.
	for depth := 0; len(level) > 0 && depth < 64; depth++ {
		for _, v := range level {
			if g.isDense(v) {
				continue
			}
			for _, w := range g.Successors(int(v)) {
				if !isVisited[w] {
					isVisited[w], next = true, append(next, w)
				}
			}
			if float64(len(next)) > maxWidth {
				return true
			}
		}
		level, next = next, level[:0]
	}
	return false
}

// newUnorderedTree returns a tree whose Order lists all n vertices, and whose ranks are all -1.
func newUnorderedTree(n int) *AssemblyTree {
	tree := &AssemblyTree{Order: make([]int32, n), Rank: make([]int32, n)}
	for v := range tree.Order {
		tree.Order[v], tree.Rank[v] = int32(v), -1
	}
	return tree
}

// countFlops returns the cost of eliminating pivotCount pivots from a frontal matrix with boundarySize other rows.
func countFlops(pivotCount, boundarySize int) float64 {
	k, r := float64(pivotCount), float64(boundarySize)
	return float64(2*k*r*(k+r)) + float64(2*k*k*k/3) // the conversions prevent a fused multiply-add
}

// newSupernode ranks the vertices Order[first:end], and makes them the pivots of a supernode.
func (t *AssemblyTree) newSupernode(first, end int) *Supernode {
	for rank := first; rank < end; rank++ {
		t.Rank[t.Order[rank]] = int32(rank)
	}
	return &Supernode{First: int32(first), End: int32(end)}
}

// A boundaryBuilder is one goroutine's storage for computing boundaries.
type boundaryBuilder struct {
	ranks, merged []int32
	arena         []int32
}

// complete sets the Boundary and Flops of s, and the ParentIndex of its children, which must be complete.
// The symmetric graph g has a rank in t for every neighbor of a pivot.
func (b *boundaryBuilder) complete(t *AssemblyTree, g Graph, s *Supernode) {
	b.ranks = b.ranks[:0]
	for _, v := range t.Order[s.First:s.End] {
		for _, w := range g.Successors(int(v)) {
			if rank := t.Rank[w]; rank >= s.End {
				b.ranks = append(b.ranks, rank)
			}
		}
	}
	mergedChildren := s.Children[:min(2, len(s.Children))] // merging every child would be quadratic in their number
	for _, child := range s.Children[len(mergedChildren):] {
		b.ranks = append(b.ranks, child.getRanksFrom(s.End)...)
	}
	slices.Sort(b.ranks)
	b.ranks = slices.Compact(b.ranks)
	for _, child := range mergedChildren {
		b.ranks, b.merged = appendUnion(b.merged[:0], b.ranks, child.getRanksFrom(s.End)), b.ranks
	}
	s.Boundary = b.allocate(len(b.ranks))
	copy(s.Boundary, b.ranks)
	s.Flops = countFlops(s.PivotCount(), len(s.Boundary))
	for _, child := range s.Children {
		s.Flops += child.Flops
		child.ParentIndex = b.allocate(len(child.Boundary))
		index := 0
		for i, rank := range child.Boundary {
			if index < s.PivotCount() || s.Boundary[index-s.PivotCount()] != rank {
				index = s.FindIndex(rank)
			}
			child.ParentIndex[i] = int32(index)
			index++
		}
	}
}

func (b *boundaryBuilder) allocate(length int) []int32 {
	if cap(b.arena)-len(b.arena) < length {
		b.arena = make([]int32, 0, max(length, min(2*cap(b.arena)+256, 1<<16)))
	}
	start := len(b.arena)
	b.arena = b.arena[:start+length]
	return b.arena[start : start+length : start+length]
}

// getRanksFrom returns the part of the boundary from minRank on.
func (s *Supernode) getRanksFrom(minRank int32) []int32 {
	index, _ := slices.BinarySearch(s.Boundary, minRank)
	return s.Boundary[index:]
}

// appendUnion appends the union of the strictly increasing x and y to dst, in increasing order.
func appendUnion(dst, x, y []int32) []int32 {
	for len(x) > 0 && len(y) > 0 {
		smallest := min(x[0], y[0])
		dst = append(dst, smallest)
		if x[0] == smallest {
			x = x[1:]
		}
		if y[0] == smallest {
			y = y[1:]
		}
	}
	return append(append(dst, x...), y...)
}

// assignOffsets sets each Offset in the subtree, starting at offset, and returns the offset after it.
func (s *Supernode) assignOffsets(offset int64) int64 {
	for _, child := range s.Children {
		offset = child.assignOffsets(offset)
	}
	s.Offset = offset
	return offset + int64(s.PivotCount())*int64(s.PivotCount()+2*len(s.Boundary))
}
