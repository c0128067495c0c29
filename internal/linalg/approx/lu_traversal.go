package approx

import (
	"context"
	"math/bits"
	"sync"

	"github.com/exactmc/exactmc/internal/linalg/graph"
	"github.com/exactmc/exactmc/internal/task"
)

// A workspace is one goroutine's temporary storage.
type workspace struct {
	free      [bits.UintSize][][]float64 // released buffers, by the base-2 logarithm of their length
	runStarts []int
	ones      []float64
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func acquireWorkspace() *workspace { return workspaces.Get().(*workspace) }

// close returns w to the pool, without its large buffers.
func (w *workspace) close() {
	clear(w.free[bits.Len(maxRoundedCapacity):])
	workspaces.Put(w)
}

// allocate returns a zero matrix, which the caller may release to any workspace.
func (w *workspace) allocate(rows, columns int) Dense {
	sizeClass := bits.Len(uint(rows * columns))
	free := w.free[sizeClass]
	if len(free) == 0 || cap(free[len(free)-1]) < rows*columns {
		capacity := 1<<sizeClass - 1
		if capacity > maxRoundedCapacity {
			capacity = rows * columns
		}
		w.free[sizeClass] = free[:max(0, len(free)-1)]
		return Dense{rows, columns, columns, MakeLarge[float64](capacity)[:rows*columns]}
	}
	data := free[len(free)-1][:rows*columns]
	w.free[sizeClass] = free[:len(free)-1]
	clear(data)
	return Dense{rows, columns, columns, data}
}

// maxRoundedCapacity is the largest buffer that is rounded up to a power of 2. Larger ones are rarely reused.
const maxRoundedCapacity = 1 << 18

func (w *workspace) release(m Dense) {
	sizeClass := bits.Len(uint(len(m.Data)))
	w.free[sizeClass] = append(w.free[sizeClass], m.Data)
}

// An upwardPass processes an assembly tree from the leaves to the root. Its front is a frontal matrix or vector.
type upwardPass interface {
	// assemble allocates the front of s, with the input's entries.
	assemble(s *graph.Supernode, w *workspace) Dense
	// extendAdd adds the boundary part of childFront to the front of child's parent.
	extendAdd(front, childFront Dense, child *graph.Supernode, w *workspace)
	// eliminate processes the pivots of the fully summed front.
	eliminate(s *graph.Supernode, front Dense, w *workspace) error
}

// runUpward runs pass on the subtree of s, and returns the front of s.
func (f *LU) runUpward(ctx context.Context, pass upwardPass, s *graph.Supernode, w *workspace) (front Dense, err error) {
	tasks := f.selectTasks(s)
	var taskFronts []Dense
	if tasks != nil {
		if taskFronts, err = f.runUpwardInParallel(ctx, pass, tasks, w); err != nil {
			return front, err
		}
	}
	if len(s.Children) == 0 {
		front = pass.assemble(s, w)
	}
	for i, child := range s.Children {
		var childFront Dense
		if len(tasks) > 0 && tasks[0] == child {
			childFront, tasks, taskFronts = taskFronts[0], tasks[1:], taskFronts[1:]
		} else if childFront, err = f.runUpward(ctx, pass, child, w); err != nil {
			return front, err
		}
		if i == 0 { // no earlier, or a chain of supernodes would hold all its fronts at once
			front = pass.assemble(s, w)
		}
		pass.extendAdd(front, childFront, child, w)
		w.release(childFront)
	}
	return front, pass.eliminate(s, front, w)
}

func (f *LU) runUpwardInParallel(ctx context.Context, pass upwardPass, tasks []*graph.Supernode, w *workspace) ([]Dense, error) {
	fronts := make([]Dense, len(tasks))
	return fronts, task.TryParallelFor(ctx, len(tasks), 1, func(i int) (err error) {
		taskWorkspace := w
		if i > 0 {
			taskWorkspace = acquireWorkspace()
			defer taskWorkspace.close()
		}
		fronts[i], err = f.runUpward(ctx, pass, tasks[i], taskWorkspace)
		return err
	})
}

// selectTasks returns the children of s that are worth a goroutine each, or nil if there are fewer than two.
func (f *LU) selectTasks(s *graph.Supernode) (tasks []*graph.Supernode) {
	if s.Flops < 2*f.taskFlops {
		return nil
	}
	for _, child := range s.Children {
		if child.Flops >= f.taskFlops/4 {
			tasks = append(tasks, child)
		}
	}
	if len(tasks) < 2 {
		return nil
	}
	return tasks
}
