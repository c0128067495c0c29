package graph

import "context"

// An amalgamatedNode is a supernode whose vertices have no final ranks yet.
type amalgamatedNode struct {
	vertices  []int32
	children  []*amalgamatedNode
	frontSize int
}

// orderByMinimumDegree builds the assembly tree of the AMD ordering of the symmetric graph g, which has no self-loops.
func orderByMinimumDegree(ctx context.Context, g Graph, maxFlops float64) (*AssemblyTree, error) {
	tree := newUnorderedTree(g.Len())
	factor := &SymbolicFactor{Rank: tree.Rank, Columns: Graph{Start: []int{0}}}
	err := factor.orderSparseColumns(ctx, g, func(float64, bool) error {
		if 4*factor.SparseProducts > maxFlops { // LU has twice the products of a symmetric factorization
			return errTooManyFlops
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	root := factor.amalgamateColumns()
	tree.Order = tree.Order[:0]
	tree.Root = tree.appendInPostorder(root)
	new(boundaryBuilder).completeSubtree(tree, g, tree.Root)
	if tree.Root.Flops > maxFlops {
		return nil, errTooManyFlops
	}
	return tree, ctx.Err()
}

// amalgamateColumns groups the result of orderSparseColumns into relaxed supernodes (Ashcraft and Grimes 1989): a column joins
// its parent's supernode if that stores few zeros. The root has the vertices without a column.
func (p *SymbolicFactor) amalgamateColumns() *amalgamatedNode {
	root := new(amalgamatedNode)
	for v, rank := range p.Rank {
		if rank < 0 {
			root.vertices = append(root.vertices, int32(v))
		}
	}
	root.frontSize = len(root.vertices)
	nodes := make([]*amalgamatedNode, len(p.Order))
	for column := len(p.Order) - 1; column >= 0; column-- {
		rows := p.Columns.Successors(column)[1:]
		node, parentColumn := root, int32(len(p.Order))
		for _, v := range rows {
			if rank := p.Rank[v]; rank >= 0 && rank < parentColumn {
				node, parentColumn = nodes[rank], rank
			}
		}
		if zeroCount := node.frontSize - len(rows); zeroCount > 4+len(rows)/8 {
			child := &amalgamatedNode{frontSize: len(rows)}
			node.children = append(node.children, child)
			node = child
		}
		node.vertices = append(node.vertices, p.Order[column])
		node.frontSize++
		nodes[column] = node
	}
	return root
}

func (t *AssemblyTree) appendInPostorder(node *amalgamatedNode) *Supernode {
	children := make([]*Supernode, len(node.children))
	for i, child := range node.children {
		children[i] = t.appendInPostorder(child)
	}
	first := len(t.Order)
	t.Order = append(t.Order, node.vertices...)
	s := t.newSupernode(first, len(t.Order))
	s.Children = children
	return s
}

func (b *boundaryBuilder) completeSubtree(t *AssemblyTree, g Graph, s *Supernode) {
	for _, child := range s.Children {
		b.completeSubtree(t, g, child)
	}
	b.complete(t, g, s)
}
