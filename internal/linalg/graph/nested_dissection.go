package graph

// Nested dissection with level-set separators (George 1973; George and Liu 1978).
//
// The breadth-first distance from a vertex changes by at most 1 along an edge, so each of its level sets separates every
// subgraph. The distances from a few mutually remote vertices therefore serve as coordinates for many levels of the recursion,
// which needs only their histograms. They are recomputed within a subgraph when its separators stop shrinking.

import (
	"context"
	"math"
	"slices"

	"github.com/exactmc/exactmc/internal/task"
)

// The sizes are set by BenchmarkNewLU in package approx.
const (
	maxLeafSize     = 16
	coordinateCount = 4
	minParallelSize = 2048
)

// A dissection is the state that all goroutines share. Each works on a range of Order, whose vertices are adjacent only to each
// other and to vertices that have a rank already.
type dissection struct {
	*AssemblyTree
	ctx         context.Context
	graph       Graph
	maxFlops    float64
	coordinates [][coordinateCount]int32
	scratch     []int32 // indexed like Order
}

// A dissector is one goroutine of a dissection.
type dissector struct {
	*dissection
	boundaryBuilder
	histogram []int32
}

// A levelSet is the vertices whose coordinate on an axis equals level.
type levelSet struct {
	axis  int
	level int32
	size  int // -1 if no level set has vertices on both sides
}

// orderByDissection builds the assembly tree of a nested dissection of the symmetric graph g.
func orderByDissection(ctx context.Context, g Graph, maxFlops float64) (*AssemblyTree, error) {
	n := g.Len()
	tree := newUnorderedTree(n)
	d := &dissector{dissection: &dissection{tree, ctx, g, maxFlops, make([][coordinateCount]int32, n), make([]int32, n)}}
	sparseVertices, denseVertices := tree.Order[:0], []int32(nil)
	for v := range int32(n) {
		if g.isDense(v) {
			denseVertices = append(denseVertices, v)
		} else {
			sparseVertices = append(sparseVertices, v)
		}
	}
	copy(tree.Order[len(sparseVertices):], denseVertices)
	root := tree.newSupernode(len(sparseVertices), n)
	child, err := d.dissect(0, len(sparseVertices), [2]int{})
	if err != nil {
		return nil, err
	}
	tree.Root = child
	if len(denseVertices) > 0 {
		root.Children, tree.Root = []*Supernode{child}, root
		d.complete(tree, g, root)
	}
	return tree, nil
}

// dissect orders Order[lo:hi]. ancestorSizes are the sizes of the last two separators, the latest first, or zeros if the
// vertices have no coordinates.
func (d *dissector) dissect(lo, hi int, ancestorSizes [2]int) (*Supernode, error) {
	vertices := d.Order[lo:hi]
	if len(vertices) <= maxLeafSize {
		return d.buildSupernode([]int{lo}, hi, ancestorSizes)
	}
	separator := levelSet{size: -1}
	if ancestorSizes[1] > 0 {
		separator = d.chooseSeparator(vertices)
	}
	isLarge := separator.size > maxLeafSize/2 && float64(separator.size) > math.Sqrt(float64(len(vertices)))
	if separator.size < 0 || isLarge && separator.size > ancestorSizes[1]-ancestorSizes[1]/5 {
		if bounds := d.computeCoordinates(lo, hi); len(bounds) > 2 {
			return d.buildSupernode(bounds, hi, [2]int{})
		}
		separator, ancestorSizes = d.chooseSeparator(vertices), [2]int{math.MaxInt32, math.MaxInt32}
	}
	if separator.size < 0 {
		return d.buildSupernode([]int{lo}, hi, ancestorSizes)
	}
	middle, first := d.partition(lo, hi, separator)
	return d.buildSupernode([]int{lo, middle, first}, hi, [2]int{max(1, hi-first), ancestorSizes[0]})
}

// buildSupernode dissects the ranges between consecutive bounds, as the children of the pivots from the last bound to end.
func (d *dissector) buildSupernode(bounds []int, end int, ancestorSizes [2]int) (*Supernode, error) {
	first := bounds[len(bounds)-1]
	if countFlops(end-first, 0) > d.maxFlops {
		return nil, errTooManyFlops
	}
	s := d.newSupernode(first, end)
	s.Children = make([]*Supernode, len(bounds)-1)
	var err error
	if size := first - bounds[0]; size >= minParallelSize {
		err = d.dissectInParallel(s.Children, slices.Clone(bounds), ancestorSizes)
	} else {
		for i := 0; i < len(s.Children) && err == nil; i++ {
			s.Children[i], err = d.dissect(bounds[i], bounds[i+1], ancestorSizes)
		}
	}
	if err != nil {
		return nil, err
	}
	d.complete(d.AssemblyTree, d.graph, s)
	if s.Flops > d.maxFlops {
		return nil, errTooManyFlops
	}
	return s, nil
}

func (d *dissection) dissectInParallel(children []*Supernode, bounds []int, ancestorSizes [2]int) error {
	return task.TryParallelFor(d.ctx, len(children), 1+len(children)/64, func(i int) (err error) {
		children[i], err = (&dissector{dissection: d}).dissect(bounds[i], bounds[i+1], ancestorSizes)
		return err
	})
}

// computeCoordinates sets the coordinates of Order[lo:hi], each to the distance from the vertex that is farthest from the earlier
// sources. If the subgraph is disconnected, it instead groups the components and returns the bounds of their ranges.
func (d *dissector) computeCoordinates(lo, hi int) (bounds []int) {
	vertices, queue := d.Order[lo:hi], d.scratch[lo:hi]
	for _, v := range vertices {
		d.coordinates[v] = [coordinateCount]int32{-1, -1, -1, -1}
	}
	for axis := range coordinateCount {
		visitedCount := d.computeDistances(d.findRemoteVertex(vertices, axis), axis, queue)
		if visitedCount == len(vertices) {
			continue
		}
		bounds = []int{lo, lo + visitedCount}
		for _, v := range vertices {
			if d.coordinates[v][axis] < 0 {
				visitedCount += d.computeDistances(v, axis, queue[visitedCount:])
				bounds = append(bounds, lo+visitedCount)
			}
		}
		copy(vertices, queue)
		return bounds
	}
	return nil
}

// findRemoteVertex maximizes the smallest of the first axisCount coordinates. A lower degree breaks a tie, to find a mesh's corners.
func (d *dissection) findRemoteVertex(vertices []int32, axisCount int) (remote int32) {
	bestDistance, bestDegree := int32(-1), 0
	for _, v := range vertices {
		distance := int32(math.MaxInt32)
		for _, coordinate := range d.coordinates[v][:axisCount] {
			distance = min(distance, coordinate)
		}
		if distance < bestDistance {
			continue
		}
		if degree := len(d.graph.Successors(int(v))); distance > bestDistance || degree < bestDegree {
			remote, bestDistance, bestDegree = v, distance, degree
		}
	}
	return remote
}

// computeDistances runs a breadth-first search from source through the vertices without a rank, which it lists in queue and counts.
func (d *dissection) computeDistances(source int32, axis int, queue []int32) int {
	coordinates, ranks := d.coordinates, d.Rank
	coordinates[source][axis], queue[0] = 0, source
	end := 1
	for head := 0; head < end; head++ {
		v := queue[head]
		distance := coordinates[v][axis] + 1
		for _, w := range d.graph.Successors(int(v)) {
			if coordinates[w][axis] < 0 && ranks[w] < 0 {
				coordinates[w][axis], queue[end] = distance, w
				end++
			}
		}
	}
	return end
}

// chooseSeparator returns the level set with the lowest ratio of its size to the product of the sizes of the two sides.
func (d *dissector) chooseSeparator(vertices []int32) levelSet {
	lowest, highest := findBoundingBox(d.coordinates, vertices)
	var start [coordinateCount + 1]int32
	for axis := range coordinateCount {
		start[axis+1] = start[axis] + highest[axis] - lowest[axis] + 1
	}
	d.histogram = append(d.histogram[:0], make([]int32, start[coordinateCount])...)
	counts := d.histogram
	coordinates, base0, base1, base2, base3 := d.coordinates, -lowest[0], start[1]-lowest[1], start[2]-lowest[2], start[3]-lowest[3]
	for _, v := range vertices {
		c := &coordinates[v]
		counts[c[0]+base0]++
		counts[c[1]+base1]++
		counts[c[2]+base2]++
		counts[c[3]+base3]++
	}
	best, bestProduct := levelSet{size: -1}, 0.0
	for axis := range coordinateCount {
		below := 0
		for offset, count := range counts[start[axis]:start[axis+1]] {
			size := int(count)
			above := len(vertices) - below - size
			// A side of under 1/16 of the other would make the recursion deep.
			if product := float64(below) * float64(above); product > 0 && min(below, above) >= max(below, above)/16 &&
				(best.size < 0 || float64(size+1)*bestProduct < float64(best.size+1)*product) {
				best, bestProduct = levelSet{axis, lowest[axis] + int32(offset), size}, product
			}
			below += size
		}
	}
	return best
}

// findBoundingBox returns the range of each coordinate. Scalar variables stay in registers, and arrays do not.
func findBoundingBox(coordinates [][coordinateCount]int32, vertices []int32) (lowest, highest [coordinateCount]int32) {
	first := &coordinates[vertices[0]]
	lo0, lo1, lo2, lo3 := first[0], first[1], first[2], first[3]
	hi0, hi1, hi2, hi3 := lo0, lo1, lo2, lo3
	for _, v := range vertices {
		c := &coordinates[v]
		lo0, lo1, lo2, lo3 = min(lo0, c[0]), min(lo1, c[1]), min(lo2, c[2]), min(lo3, c[3])
		hi0, hi1, hi2, hi3 = max(hi0, c[0]), max(hi1, c[1]), max(hi2, c[2]), max(hi3, c[3])
	}
	return [...]int32{lo0, lo1, lo2, lo3}, [...]int32{hi0, hi1, hi2, hi3}
}

// partition stably reorders Order[lo:hi] into the side below the separator, the side above it from middle on, and the separator from
// first on. A vertex of the level set that has no neighbor above joins the side below.
func (d *dissection) partition(lo, hi int, separator levelSet) (middle, first int) {
	scratch := d.scratch[lo:hi]
	middle = lo
	aboveCount, separatorStart := 0, len(scratch)
	for _, v := range d.Order[lo:hi] {
		switch level := d.coordinates[v][separator.axis]; {
		case level > separator.level:
			scratch[aboveCount] = v
			aboveCount++
		case level == separator.level && d.hasNeighborAbove(v, separator):
			separatorStart--
			scratch[separatorStart] = v
		default:
			d.Order[middle] = v
			middle++
		}
	}
	first = middle + copy(d.Order[middle:], scratch[:aboveCount])
	slices.Reverse(scratch[separatorStart:])
	copy(d.Order[first:], scratch[separatorStart:])
	return middle, first
}

func (d *dissection) hasNeighborAbove(v int32, separator levelSet) bool {
	for _, w := range d.graph.Successors(int(v)) {
		if d.coordinates[w][separator.axis] > separator.level && d.Rank[w] < 0 {
			return true
		}
	}
	return false
}
