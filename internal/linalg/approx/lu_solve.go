package approx

import (
	"context"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/limb"
	"github.com/exactmc/exactmc/internal/linalg/graph"
	"github.com/exactmc/exactmc/internal/task"
)

// Solve replaces the column vector x by A^-1 x. After an error, x is unspecified.
func (f *LU) Solve(ctx context.Context, x []float64) error { return f.solve(ctx, x, false) }

// SolveLeft replaces the row vector x by x A^-1. After an error, x is unspecified.
func (f *LU) SolveLeft(ctx context.Context, x []float64) error { return f.solve(ctx, x, true) }

func (f *LU) solve(ctx context.Context, x []float64, isLeft bool) error {
	pass, w := &substitutionPass{f, ctx, x, isLeft}, acquireWorkspace()
	defer w.close()
	if _, err := f.runUpward(ctx, pass, f.tree.Root, w); err != nil {
		return err
	}
	return pass.runDownward(f.tree.Root, w)
}

// A substitutionPass solves in place. With a panel's N, W21 and U, the steps are:
//
//	        upward                      downward
//	right   x1 = N x1; x2 += W21 x1     x1 += U x2
//	left    x2 += x1 U                  x1 = (x1 + x2 W21) N
type substitutionPass struct {
	*LU
	ctx    context.Context
	x      []float64
	isLeft bool
}

func (p *substitutionPass) assemble(s *graph.Supernode, w *workspace) Dense {
	front := w.allocate(1, s.FrontSize())
	for i, v := range p.tree.Order[s.First:s.End] {
		front.Data[i] = p.x[v]
	}
	return front
}

func (p *substitutionPass) extendAdd(front, childFront Dense, child *graph.Supernode, _ *workspace) {
	scatterAdd(front.Data, child.ParentIndex, childFront.Data[child.PivotCount():])
}

func (p *substitutionPass) eliminate(s *graph.Supernode, front Dense, _ *workspace) error {
	pivotCount, width := getPanelLayout(s)
	vertices := p.tree.Order[s.First:s.End]
	for lo := 0; lo < pivotCount; lo += width {
		hi := min(lo+width, pivotCount)
		factors, x1, x2 := p.getPanel(s, lo, hi), front.Data[lo:hi], front.Data[hi:]
		for i, value := range x1 {
			if p.isLeft {
				limb.AddScaled(x2, factors.upper.Row(i), value)
			} else {
				value = limb.Dot(x1, factors.inverse.Row(i))
				limb.AddScaled(x2, factors.lower.Row(i), value)
			}
			p.x[vertices[lo+i]] = value
		}
	}
	return p.ctx.Err()
}

func (p *substitutionPass) runDownwardTask(s *graph.Supernode) error {
	w := acquireWorkspace()
	defer w.close()
	return p.runDownward(s, w)
}

// runDownward does the back substitution on the subtree of s.
func (p *substitutionPass) runDownward(s *graph.Supernode, w *workspace) error {
	p.substituteBack(s, w)
	tasks := p.selectTasks(s)
	if tasks != nil {
		err := task.TryParallelFor(p.ctx, len(tasks), 1, func(i int) error { return p.runDownwardTask(tasks[i]) })
		if err != nil {
			return err
		}
	}
	remainingTasks := tasks
	for _, v := range slices.Backward(s.Children) { // in decreasing order of address, like the panels
		if last := len(remainingTasks) - 1; last >= 0 && remainingTasks[last] == v {
			remainingTasks = remainingTasks[:last]
		} else if err := p.runDownward(v, w); err != nil {
			return err
		}
	}
	return p.ctx.Err()
}

func (p *substitutionPass) substituteBack(s *graph.Supernode, w *workspace) {
	front := p.assemble(s, w)
	for i, rank := range s.Boundary {
		front.Data[s.PivotCount()+i] = p.x[p.tree.Order[rank]]
	}
	pivotCount, width := getPanelLayout(s)
	for lo := (pivotCount+width-1)/width*width - width; lo >= 0; lo -= width {
		hi := min(lo+width, pivotCount)
		factors, x1, x2 := p.getPanel(s, lo, hi), front.Data[lo:hi], front.Data[hi:]
		if !p.isLeft {
			for i := range x1 {
				x1[i] += limb.Dot(x2, factors.upper.Row(i))
			}
			continue
		}
		sums := w.allocate(1, len(x1))
		for i, value := range x1 {
			sums.Data[i] = value + limb.Dot(x2, factors.lower.Row(i))
		}
		clear(x1)
		for i, sum := range sums.Data {
			limb.AddScaled(x1, factors.inverse.Row(i), sum)
		}
		w.release(sums)
	}
	for i, v := range p.tree.Order[s.First:s.End] {
		p.x[v] = front.Data[i]
	}
	w.release(front)
}
