package graph

import (
	"context"
	"slices"
)

// A SymbolicFactor is the nonzero pattern of the triangular factor of a symmetric matrix, in a fill-reducing order. The
// second row of a column is its parent in the elimination tree.
type SymbolicFactor struct {
	Order, Rank    []int32 // the vertex of each column, and the column of each vertex
	Columns        Graph   // the rows of each column in increasing order, so the diagonal first
	Rows           Graph   // the columns of each row
	Slots          []int32 // for each edge of Rows, its index in Columns.To
	DenseStart     int     // the first column of the dense trailing submatrix
	SparseProducts float64 // the scalar products that eliminate the columns before DenseStart
}

// NewSymbolicFactor orders the symmetric graph g by approximate minimum degree, and computes the pattern of its factor. It
// calls checkFill with lower bounds on the entry count and then with the final count, and stops at its first error.
func NewSymbolicFactor(ctx context.Context, g Graph, checkFill func(entryCount float64, isFinal bool) error) (*SymbolicFactor, error) {
	n := g.Len()
	p := &SymbolicFactor{Order: make([]int32, 0, n), Rank: slices.Repeat([]int32{-1}, n), Columns: Graph{Start: make([]int, 1, n+1)}}
	if err := p.orderSparseColumns(ctx, g, checkFill); err != nil {
		return nil, err
	}
	p.DenseStart = len(p.Order)
	for v, rank := range p.Rank {
		if rank < 0 {
			p.Rank[v], p.Order = int32(len(p.Order)), append(p.Order, int32(v))
		}
	}
	for e, v := range p.Columns.To {
		p.Columns.To[e] = p.Rank[v]
	}
	for j := range p.DenseStart {
		slices.Sort(p.Columns.Successors(j))
	}
	denseCount := float64(n - p.DenseStart)
	if err := checkFill(float64(len(p.Columns.To))+denseCount*denseCount/2, true); err != nil {
		return nil, err
	}
	p.Columns.To = slices.Grow(p.Columns.To, int(denseCount*(denseCount+1)/2))
	for j := p.DenseStart; j < n; j++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for i := j; i < n; i++ {
			p.Columns.To = append(p.Columns.To, int32(i))
		}
		p.Columns.Start = append(p.Columns.Start, len(p.Columns.To))
	}
	p.Rows, p.Slots = p.Columns.Reverse()
	return p, ctx.Err()
}
