package graph

import (
	"container/heap"
	"context"
	"math"
	"slices"

	"github.com/exactmc/exactmc/internal/task"
)

// An amdOrdering is the quotient graph of the approximate minimum degree (AMD) ordering. Eliminating a vertex connects all
// its neighbors. That element is the vertex's column of the factor, so its edges are never listed.
type amdOrdering struct {
	*SymbolicFactor
	vertices []amdVertex
	elements []amdElement // by column
	queue    degreeHeap
}

type amdVertex struct {
	neighbors, elements []int32
	degree              int32 // an upper bound
	mark                int32 // 1 + the last column that contains the vertex
	isDense             bool  // a dense row is deferred to the trailing submatrix, and has no adjacency lists
}

type amdElement struct {
	mark, externalDegree int32 // externalDegree counts the members that are not in the column mark - 1
	isAbsorbed           bool  // a later element contains all its remaining members
}

// orderSparseColumns appends columns, with vertices as row indexes, until the remaining submatrix is nearly dense.
func (p *SymbolicFactor) orderSparseColumns(ctx context.Context, g Graph, checkFill func(entryCount float64, isFinal bool) error) error {
	n := g.Len()
	o := &amdOrdering{SymbolicFactor: p, vertices: make([]amdVertex, n)}
	for v := range int32(n) {
		if v%(1<<16) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		x := &o.vertices[v]
		x.degree = int32(len(g.Successors(int(v))))
		x.isDense = float64(x.degree) > 10*math.Sqrt(float64(n))
		if !x.isDense {
			x.neighbors, o.queue = slices.Clone(g.Successors(int(v))), append(o.queue, packDegreeKey(x.degree, v))
		}
	}
	heap.Init(&o.queue)
	for unreported := 0; len(o.queue) > 0; {
		key := heap.Pop(&o.queue).(int64)
		v := int32(key)
		if p.Rank[v] >= 0 || int32(key>>32) != o.vertices[v].degree {
			continue
		}
		start := len(p.Columns.To)
		members := o.appendColumn(v)
		if len(members) > 2 && 4*len(members) >= n-len(p.Order) {
			p.Columns.To = p.Columns.To[:start]
			break
		}
		o.eliminate(v, members)
		entryCount := float64(len(members) + 1)
		p.SparseProducts += entryCount * (entryCount + 1) / 2
		if unreported += len(members); unreported > 1<<12 {
			if err := checkFill(float64(start)+entryCount*entryCount/2, false); err != nil {
				return err
			}
			if err := task.ReportProgress(ctx, "ordering states", int64(len(p.Order)), int64(n)); err != nil {
				return err
			}
			unreported = 0
		}
	}
	return nil
}

// appendColumn appends v and its remaining neighbors to Columns, and returns the neighbors.
func (o *amdOrdering) appendColumn(v int32) []int32 {
	start, currentMark := len(o.Columns.To), int32(len(o.Order)+1)
	add := func(vertices ...int32) {
		for _, w := range vertices {
			if o.vertices[w].mark != currentMark {
				o.vertices[w].mark, o.Columns.To = currentMark, append(o.Columns.To, w)
			}
		}
	}
	add(v)
	add(o.vertices[v].neighbors...)
	for _, c := range o.vertices[v].elements {
		if !o.elements[c].isAbsorbed {
			o.elements[c].isAbsorbed = true
			add(o.Columns.Successors(int(c))[1:]...)
		}
	}
	return o.Columns.To[start+1:]
}

func (o *amdOrdering) eliminate(v int32, members []int32) {
	column := int32(len(o.Order))
	currentMark := column + 1
	o.Rank[v], o.Order, o.elements = column, append(o.Order, v), append(o.elements, amdElement{})
	o.Columns.Start = append(o.Columns.Start, len(o.Columns.To))
	for _, w := range members {
		for _, c := range o.vertices[w].elements {
			if o.elements[c].mark != currentMark {
				o.elements[c].mark, o.elements[c].externalDegree = currentMark, int32(len(o.Columns.Successors(int(c)))-1)
			}
			o.elements[c].externalDegree--
			if o.elements[c].externalDegree == 0 {
				o.elements[c].isAbsorbed = true
			}
		}
	}
	for _, w := range members {
		x := &o.vertices[w]
		if x.isDense {
			continue
		}
		x.neighbors = slices.DeleteFunc(x.neighbors, func(u int32) bool { return o.vertices[u].mark == currentMark })
		x.elements = slices.DeleteFunc(x.elements, func(c int32) bool { return o.elements[c].isAbsorbed })
		externalDegree := int64(len(x.neighbors))
		for _, c := range x.elements {
			externalDegree += int64(o.elements[c].externalDegree)
		}
		degree := int32(min(min(externalDegree, int64(x.degree)-1)+int64(len(members))-1, int64(len(o.Rank))))
		x.elements = append(x.elements, column)
		if degree != x.degree {
			x.degree = degree
			heap.Push(&o.queue, packDegreeKey(degree, w))
		}
	}
}

// A degreeHeap orders vertices by degree. An entry is stale once the degree has changed.
type degreeHeap []int64

func packDegreeKey(degree, v int32) int64 { return int64(degree)<<32 | int64(v) }

func (h degreeHeap) Len() int           { return len(h) }
func (h degreeHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h degreeHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *degreeHeap) Push(key any)      { *h = append(*h, key.(int64)) }

func (h *degreeHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
