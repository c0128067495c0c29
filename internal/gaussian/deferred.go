package gaussian

import (
	"context"
	"math/big"
	"slices"
	"sync/atomic"

	"github.com/exactmc/exactmc/internal/task"
)

type stepKind int

const (
	updateStep stepKind = iota
	predictStep
	projectStep
)

// A step is a validated operation on a distribution. A projection uses only forward, and only an update has y.
type step struct {
	kind stepKind
	sensor
	y matrix
}

// An exactState is a State with its history.
type exactState struct {
	State
	history history
}

func (e exactState) reduce(al *Algebra) exactState {
	if al.Err == nil && !e.flat {
		e.Mean, e.Cov = al.Reduce(e.Mean), al.Reduce(e.Cov)
	}
	return e
}

func (e exactState) applyStep(al *Algebra, s step) exactState {
	e = e.reduce(al)
	switch {
	case al.Err != nil:
	case s.kind == projectStep:
		e.State, e.history.projection = e.Project(al, s.forward), e.history.composeProjection(al, s.forward)
	case s.kind == predictStep:
		e.State = e.predict(al, s.sensor)
		e.history = e.history.predict(al, s.sensor, e.State)
	case s.isSingular:
		e.State = e.conditionSingular(al, s.sensor, s.y)
		e.history = history{prior: e.State} // a history's observations must preserve the support
	default:
		e.State, e.history = e.history.update(al, e.State, s.sensor, s.y)
	}
	return e
}

// A node is an exact distribution, which is a root, or a deferred step applied to another node. All fields but the caches are
// immutable.
type node struct {
	step
	parent, root     *node
	depth, dimension int
	observationCount int // since the root

	exact               atomic.Pointer[exactState] // always set in a root
	mean, lowerTriangle task.Memo[[]*big.Rat]
	enclosure, segment  enclosureCache
	float               task.Memo[*FloatNormal]
}

func newRoot(e exactState) *node {
	root := &node{dimension: e.Mean.Rows}
	root.root = root
	root.exact.Store(&e)
	return root
}

func (n *node) appendStep(s step) *node {
	next := &node{step: s, parent: n, root: n.root, depth: n.depth + 1, dimension: s.len(), observationCount: n.observationCount}
	if s.kind == updateStep {
		next.dimension, next.observationCount = n.dimension, n.observationCount+s.len()
	}
	return next
}

// shouldDefer reports whether to record s without evaluating it. The answer decides the form of the evidence, so it does not
// depend on the processor or on a cache.
//
// A flat prior or singular noise needs an exact rank to tell whether the posterior exists. With far more observations than
// parameters, the exact information form costs about as much as its enclosure.
func (n *node) shouldDefer(s step) bool {
	const maxEagerBits, maxEagerOperations, maxObservationsPerParameter = 1 << 10, 5e6, 4
	switch {
	case s.kind == updateStep && s.isSingular:
		return false
	case n.parent != nil:
		return true
	}
	e := n.exact.Load()
	if s.kind != updateStep || e.flat || s.isIndependent() && s.len() > maxObservationsPerParameter*n.dimension {
		return false
	}
	operations, _ := e.estimateCost(s.costInputs())
	return operations > maxEagerOperations || max(e.Cov.Den.BitLen(), e.Mean.Den.BitLen()) > maxEagerBits
}

// computeExact evaluates the deferred steps since the last cached ancestor. It also caches the end of each block of steps, so
// that a backward pass over a filter takes linear time. The result is unspecified if al has failed.
func (n *node) computeExact(al *Algebra) exactState {
	var pending []*node
	ancestor := n
	for ; ancestor.exact.Load() == nil; ancestor = ancestor.parent {
		pending = append(pending, ancestor)
	}
	e := *ancestor.exact.Load()
	for _, next := range slices.Backward(pending) {
		e = e.applyStep(al, next.step)
		if al.Err != nil {
			break
		}
		if next == n || next.depth%blockLength == 0 {
			next.exact.Store(new(e))
		}
	}
	return e
}

// reduceEntries returns the selected entries of the exact state in lowest terms, and caches them in memo.
func (n *node) reduceEntries(ctx context.Context, memo *task.Memo[[]*big.Rat], selectEntries func(State) vector) ([]*big.Rat, error) {
	return memo.Get(ctx, func() ([]*big.Rat, error) {
		al := &Algebra{Ctx: ctx}
		e := n.computeExact(al)
		if al.Err != nil {
			return nil, al.Err
		}
		return selectEntries(e.State).Rats(ctx)
	})
}
