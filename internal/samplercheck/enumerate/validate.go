package enumerate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/exactmc/exactmc/internal/errs"
)

// validateTrees probes more finely if the budget allows, and then corrects the trees until random replays agree with them.
func (e *enumeration) validateTrees(cost int64) {
	budget := e.refinementSteps
	if e.hasNestedFloat {
		budget = defaultRefinementSteps // each grid point replays a subtree, and the random replays are a better use of more steps
	}
	finest := 2 / float64(budget)
	if available := min(budget, (e.Limit-e.Steps)/4); e.resolution() > 2*finest && available >= 2*cost {
		e.setResolution(max(finest, e.resolution()*float64(e.gridSteps)/float64(available-cost+e.gridSteps)))
		cost = e.exploreAll()
	}
	for e.err == nil && !e.crossCheck() {
		cost = e.refineTrees(cost)
	}
}

// explainMismatch returns the error for a new run on the trace that disagreed with its tree. It records a failure if finer
// probing cannot help.
func (e *enumeration) explainMismatch() error {
	if !e.hasFloat || !e.isDeterministic() {
		e.failUnrepeatable()
	}
	return errs.Undecided("from %s the choices %v take a branch that probing at a resolution of %.2g missed: "+
		"lower Resolution, or use Targets", e.sampler.FormatState(e.from), e.trace, e.resolution())
}

// refineTrees explores again with the mismatched trace as a hint, and at half the grid spacing if the budget allows.
func (e *enumeration) refineTrees(cost int64) int64 {
	undecided := e.explainMismatch()
	e.hints = append(e.hints, slices.Clone(e.trace))
	if len(e.hints) > maxHints {
		e.fail(undecided)
	}
	if 2*cost < min(retryLoopSteps, (e.Limit-e.Steps)/16) {
		e.setResolution(e.resolution() / 2)
	}
	earlier := e.err
	cost = e.exploreAll()
	if earlier == nil && errors.Is(e.err, errs.ErrTooLarge) {
		e.err = undecided
	}
	return cost
}

// countValidationSteps returns the steps of one validation: defaultSteps if Draws allows, plus two per leaf.
func (e *enumeration) countValidationSteps(defaultSteps int64) int {
	return int(min(defaultSteps, (e.Limit-e.Steps)/8)) + 2*e.leafCount
}

// crossCheck reports whether new runs with random choices agree with the trees. If not, e.trace is the mismatched trace.
func (e *enumeration) crossCheck() bool {
	defaultSteps := int64(validationSteps)
	if e.hasNestedFloat {
		defaultSteps = defaultRefinementSteps
	}
	if !e.matchesRandomReplays(defaultSteps, e.sampleUniformly) {
		return false
	}
	return !e.hasFloat ||
		e.matchesRandomReplays(validationSteps, e.sampleNearFraction) && e.matchesRandomReplays(validationSteps, e.sampleByRange)
}

func (e *enumeration) sampleUniformly(*node) uint64 { return e.random.Uint64N(float64Count) }

// sampleByRange selects a range of n uniformly, however rare, and then an endpoint, a uniform value, or a value at a
// log-uniform distance from an endpoint. Successive Float64s thus meet in mixed corners, which the grid does not probe.
func (e *enumeration) sampleByRange(n *node) uint64 {
	// Closer to a threshold than this, float64 rounding in the sampler need not be monotonic.
	const minOffset = 1 << 10
	b := &n.branches[e.random.IntN(len(n.branches))]
	var offset uint64
	if width := b.last - b.first; width > 2*minOffset {
		switch span := width - 2*minOffset; e.random.IntN(3) {
		case 0:
			offset = minOffset + e.random.Uint64N(span)
		case 1:
			offset = minOffset + e.random.Uint64N(span)>>e.random.IntN(40)
		}
	}
	if e.random.IntN(2) == 0 {
		return b.first + offset
	}
	return b.last - offset
}

// sampleNearFraction returns a Float64 adjacent to a simple fraction. Code that takes both an index and a Bernoulli draw
// from one Float64, as an alias table does, has windows that begin or end there, and that may be narrower than any grid.
func (e *enumeration) sampleNearFraction(*node) uint64 {
	den := e.sampler.Len()
	if scale := e.random.IntN(9); scale < 6 {
		den = 2 + e.random.IntN(2<<scale)
	} else if scale == 6 {
		den = 1000 // decimal constants
	}
	fraction := uint64(float64(e.random.IntN(den)) / float64(den) * float64(float64Count))
	return (fraction + float64Count - 3 + 6*e.random.Uint64N(2)) % float64Count
}

func (e *enumeration) matchesRandomReplays(defaultSteps int64, float func(*node) uint64) bool {
	for i := range e.countValidationSteps(defaultSteps) {
		var expected int
		e.from = e.starts[i%len(e.starts)]
		e.trace, expected = e.roots[e.from].samplePath(e.trace[:0], e.random, float)
		if e.replay(e.from, expected) != expected {
			return false
		}
	}
	return true
}

// findHiddenState searches for a step in which a running sampler deviates from the choice trees of new runs. It describes
// the first such step, or returns "".
//
// Every leaf begins a short run, since a cache may become stale on one rare branch. One long run follows, since a counter
// may take many steps to have an effect.
func (e *enumeration) findHiddenState() (found string) {
	steps := e.countValidationSteps(validationSteps)
	for _, start := range e.starts {
		e.roots[start].visitLeaves(nil, 1, func(path trace, _ float64, outcome int) {
			if found == "" && e.err == nil && outcome >= 0 {
				e.trace = append(e.trace[:0], path...)
				found = e.compareRunningSampler(start, outcome, steps/e.leafCount)
			}
		})
	}
	if found != "" {
		return found
	}
	start := e.starts[0]
	var first int
	e.trace, first = e.roots[start].samplePath(e.trace[:0], e.random, e.sampleUniformly)
	return e.compareRunningSampler(start, first, steps)
}

// compareRunningSampler replays the trace from start, where its outcome is expected, and continues the run along random
// branches for the given steps. It describes the first mismatch with the trees, or returns "".
func (e *enumeration) compareRunningSampler(start, expected, steps int) string {
	e.from = start
	var before trace
	for step, previous := 0, start; step <= steps && expected >= 0; step++ {
		if actual := e.replay(start, expected); actual != expected {
			description := e.describeOutcome(e.sampler, actual)
			if e.replay(e.from, expected) != expected {
				e.fail(e.explainMismatch())
			}
			if step == 0 || !e.isDeterministic() {
				e.failUnrepeatable()
			}
			return fmt.Sprintf("at state %s with the choices %v, a new run goes to %s, "+
				"but one that came from %s by the choices %v, in its step %d, %s",
				e.sampler.FormatState(e.from), e.trace, e.sampler.FormatState(expected),
				e.sampler.FormatState(previous), before, step, description)
		}
		if e.roots[expected].depth == 0 {
			break
		}
		start, previous, e.from = resume, e.from, expected
		before = append(before[:0], e.trace...)
		var float func(*node) uint64
		if step%4 == 3 {
			float = e.sampleUniformly
		}
		e.trace, expected = e.roots[expected].samplePath(e.trace[:0], e.random, float)
	}
	return ""
}
