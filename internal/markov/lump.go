package markov

import (
	"cmp"
	"context"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/task"
)

// Lump returns the kernel on blocks, where state i is in block blocks[i] and first[b] is the minimum state of block b.
// It is ErrUndefined unless the partition is strongly lumpable.
func (c *Chain) Lump(blocks, first []int) (*sparse.CSR, error) {
	fillRow := func(b int, row *sparse.Row) error {
		for e, end := c.Kernel.Edges(first[b]); e < end; e++ {
			w := row.Weight(blocks[c.Kernel.Target(e)])
			w.Add(w, c.Kernel.Nums().At(e, &row.Scratch[0]))
		}
		return nil
	}
	lumped, err := sparse.Rows{Stage: "lumping", Len: len(first), Cost: c.Kernel.RowCost(), Fill: fillRow}.Build(c.Ctx)
	if err != nil {
		return nil, err
	}
	var left, right, a, b big.Int
	sums := newSparseAccumulator(len(first))
	for i, from := range blocks {
		if err := c.Ctx.Err(); err != nil {
			return nil, err
		}
		for e, end := c.Kernel.Edges(i); e < end; e++ {
			sums.add(int32(blocks[c.Kernel.Target(e)]), c.Kernel.Nums().At(e, &a))
		}
		// Both rows sum to 1, so they are equal if they agree wherever this one is positive.
		for _, to := range sums.touched {
			e, ok := lumped.Find(from, int(to))
			left.Mul(&sums.sum[to], lumped.Dens().At(from, &a))
			if !ok || left.Cmp(right.Mul(lumped.Nums().At(e, &a), c.Kernel.Dens().At(i, &b))) != 0 {
				actual, err := rational.Reduce(c.Ctx, &sums.sum[to], c.Kernel.Dens().At(i, &b))
				if err != nil {
					return nil, err
				}
				return nil, errs.Undefined("the blocks do not form a chain: %s and %s share block %d, and enter block %d with probabilities %s and %s",
					c.Kernel.DescribeState(first[from]), c.Kernel.DescribeState(i), from, to,
					rational.FormatShort(lumped.At(from, int(to))), rational.FormatShort(actual))
			}
		}
		sums.reset()
	}
	return lumped, nil
}

// A sparseAccumulator sums positive numbers by index, and is reset in time proportional to the indices touched.
type sparseAccumulator struct {
	sum     []big.Int
	touched []int32
}

func newSparseAccumulator(n int) *sparseAccumulator {
	return &sparseAccumulator{sum: make([]big.Int, n)}
}

func (t *sparseAccumulator) add(i int32, x *big.Int) {
	if t.sum[i].Sign() == 0 {
		t.touched = append(t.touched, i)
	}
	t.sum[i].Add(&t.sum[i], x)
}

func (t *sparseAccumulator) reset() {
	for _, i := range t.touched {
		t.sum[i].SetInt64(0)
	}
	t.touched = t.touched[:0]
}

// CoarsestLumping returns the coarsest strongly lumpable partition on whose blocks f is constant, numbered by minimum state.
func (c *Chain) CoarsestLumping(f []*big.Rat) ([]int, error) {
	n := c.Kernel.Len()
	p := &partition{states: make([]int32, n), index: make([]int32, n), blockOf: make([]int32, n), blocks: []span{{0, int32(n)}}}
	for i := range int32(n) {
		p.states[i], p.index[i] = i, i
	}
	// Any order in which equal values are adjacent is sufficient.
	compareValues := func(i, j int32) int {
		if order := f[i].Num().Cmp(f[j].Num()); order != 0 || f[i].IsInt() && f[j].IsInt() {
			return order
		}
		return f[i].Denom().Cmp(f[j].Denom())
	}
	if err := p.splitBlocks(c.Ctx, slices.Clone(p.states), compareValues); err != nil {
		return nil, err
	}
	if err := p.refine(c.Ctx, c.Kernel); err != nil {
		return nil, err
	}
	blocks, number, count := make([]int, n), make([]int, len(p.blocks)), 0
	for i, b := range p.blockOf {
		if number[b] == 0 {
			count++
			number[b] = count
		}
		blocks[i] = number[b] - 1
	}
	return blocks, nil
}

// A partition is refined by Hopcroft's method. When a block splits, its largest part inherits its number, and only the
// others are queued as splitters: the probability of entering the largest follows from theirs and the old block's.
// So a state is in a splitter at most log n times.
type partition struct {
	states, index, blockOf []int32 // the states grouped by block; each state's index in states, and its block
	blocks                 []span
	queue                  []int32
}

type span struct{ start, end int32 }

func (p *partition) refine(ctx context.Context, m *sparse.CSR) error {
	transpose, originalEdge := m.Graph().Reverse()
	sums := newSparseAccumulator(m.Len())
	var left, right, scratch big.Int
	compareProbabilities := func(i, j int32) int {
		return left.Mul(&sums.sum[i], m.Dens().At(int(j), &scratch)).Cmp(right.Mul(&sums.sum[j], m.Dens().At(int(i), &scratch)))
	}
	for next := 0; next < len(p.queue) && len(p.blocks) < m.Len(); next++ {
		splitter := p.blocks[p.queue[next]]
		for _, j := range p.states[splitter.start:splitter.end] {
			for edge := transpose.Start[j]; edge < transpose.Start[j+1]; edge++ {
				sums.add(transpose.To[edge], m.Nums().At(int(originalEdge[edge]), &scratch))
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		if err := p.splitBlocks(ctx, sums.touched, compareProbabilities); err != nil {
			return err
		}
		sums.reset()
		if next%1024 == 0 {
			if err := task.ReportProgress(ctx, "splitting blocks", int64(len(p.blocks)), int64(m.Len())); err != nil {
				return err
			}
		}
	}
	return nil
}

// splitBlocks separates the touched states from the rest of their blocks, and from those that compare as unequal.
func (p *partition) splitBlocks(ctx context.Context, touched []int32, compare func(i, j int32) int) error {
	var err error
	callCount := 0
	isCancelled := func() bool {
		callCount++
		if callCount%64 == 0 && err == nil {
			err = ctx.Err()
		}
		return err != nil
	}
	slices.SortFunc(touched, func(i, j int32) int {
		switch {
		case isCancelled():
			return 0
		case p.blockOf[i] != p.blockOf[j]:
			return cmp.Compare(p.blockOf[i], p.blockOf[j])
		}
		return compare(i, j)
	})
	var parts []span
	for len(touched) > 0 && err == nil {
		b := p.blockOf[touched[0]]
		untouched := p.blocks[b]
		for parts = parts[:0]; len(touched) > 0 && p.blockOf[touched[0]] == b; touched = touched[1:] {
			if isCancelled() {
				return err
			}
			i, other := touched[0], p.states[untouched.start]
			if len(parts) == 0 || compare(p.states[untouched.start-1], i) != 0 {
				parts = append(parts, span{untouched.start, untouched.start})
			}
			p.states[untouched.start], p.states[p.index[i]] = i, other
			p.index[i], p.index[other] = untouched.start, p.index[i]
			untouched.start++
			parts[len(parts)-1].end++
		}
		parts = append(parts, untouched)
		p.blocks[b] = slices.MaxFunc(parts, func(x, y span) int { return cmp.Compare(x.end-x.start, y.end-y.start) })
		for _, part := range parts {
			if part != p.blocks[b] && part.start < part.end {
				for _, i := range p.states[part.start:part.end] {
					p.blockOf[i] = int32(len(p.blocks))
				}
				p.queue, p.blocks = append(p.queue, int32(len(p.blocks))), append(p.blocks, part)
			}
		}
	}
	return err
}
