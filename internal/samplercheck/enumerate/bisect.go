package enumerate

import (
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/samplercheck"
)

// An explorer builds the choice tree of a sampler from one state, by replaying it.
//
// IntN and Pick have a branch for each value. A Float64 has one for each range of values that the sampler treats
// identically. The subtree is explored at the first value of a range. The range extends for as long as every leaf of that
// subtree replays to the same outcome, which is tested on a grid and then bisected to the last value. Testing every leaf,
// with later Float64s at the endpoints of their ranges, detects a value that has an effect only after certain later choices,
// or that only moves a later threshold. It does not detect a value that opens a window inside a later Float64's range.
// Random replays search for those, and for narrow ranges; each mismatch becomes a hint.
//
// The first error is stored in err, and terminates every loop.
type explorer struct {
	replayRand
	samplercheck.StepCounter
	sampler        samplercheck.IndexedSampler
	stepsPerReplay int     // steps of the sampler in one replay
	gridSpacing    uint64  // in values of a Float64
	hints          []trace // traces that earlier trees mispredicted

	from, depth    int // the initial state, and the maximum length of a trace from it
	branchCount    int
	gridSteps      int64 // steps taken at grid points, which are proportional to 1/gridSpacing
	hasFloat       bool  // whether the sampler called Float64
	hasNestedFloat bool  // whether one Float64 followed another
	expected       int   // the outcome of the leaf that last failed to replay
	err            error
}

// setResolution makes gridSpacing odd and no simple fraction, so that the grid does not share a period with the sampler.
func (e *explorer) setResolution(width float64) {
	e.gridSpacing = uint64(width*0.98765432*float64(float64Count)) | 1
}

func (e *explorer) resolution() float64 {
	if !e.hasFloat {
		return 0
	}
	return float64(e.gridSpacing) / float64(float64Count)
}

// replay runs the trace from the state start, or continues the current run if start is resume.
func (e *explorer) replay(start, guess int) int {
	for range e.stepsPerReplay {
		if e.err == nil && e.Steps >= e.Limit {
			e.err = errs.TooLarge("the sampler has too many branches to enumerate in %d steps: raise Draws, or use Targets", e.Limit)
		}
		if e.err == nil {
			e.err = e.CountStep()
		}
	}
	if e.err != nil {
		return diverged
	}
	return e.runTrace(e.sampler, start, e.stepsPerReplay, guess)
}

// exploreSubtree returns the tree below the trace.
func (e *explorer) exploreSubtree() node {
	outcome := e.replay(e.from, e.from)
	if outcome == diverged {
		e.failUnrepeatable()
	}
	if outcome != unfinished || len(e.trace) >= e.depth {
		return node{outcome: outcome}
	}
	n := node{request: e.pending}
	index := len(e.trace)
	e.trace = append(e.trace, choice{request: n.request})
	switch n.kind {
	case intRequest:
		e.reserveBranches(n.n)
		if e.err == nil {
			n.branches = make([]branch, 0, n.n)
		}
		for i := 0; i < n.n && e.err == nil; i++ {
			n.branches = append(n.branches, e.exploreBranch(index, uint64(i)))
		}
	case pickRequest:
		for i := 0; i < n.distribution.Len() && e.err == nil; i++ {
			if n.distribution.Num[i].Sign() > 0 {
				e.reserveBranches(1)
				n.branches = append(n.branches, e.exploreBranch(index, uint64(i)))
			}
		}
	default:
		n.branches = e.splitFloat(index)
	}
	e.trace = e.trace[:index]
	return n
}

func (e *explorer) exploreBranch(index int, value uint64) branch {
	e.trace[index].value = value
	return branch{value, value, e.exploreSubtree()}
}

func (e *explorer) reserveBranches(branches int) {
	if branches > limit.SamplerBranches-e.branchCount {
		e.fail(errs.TooLarge("the sampler has too many branches to enumerate: "+
			"SamplerBranches = %d is exceeded from %s after the choices %v; use Targets",
			limit.SamplerBranches, e.sampler.FormatState(e.from), e.trace[:len(e.trace)-1]))
		return
	}
	e.branchCount += branches
}

func (e *explorer) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *explorer) failUnrepeatable() {
	e.fail(errs.Undecided("two new runs from %s differ on the same choices %v: "+
		"the sampler has randomness of its own, such as map iteration order or a global generator, or state that its runs share",
		e.sampler.FormatState(e.from), e.trace))
}

// isDeterministic reports whether new runs on the trace all have one outcome. It needs many runs, because a small map is
// iterated in the same order most of the time.
func (e *explorer) isDeterministic() bool {
	first := e.replay(e.from, samplercheck.Unlisted)
	for range 64 {
		if e.replay(e.from, samplercheck.Unlisted) != first {
			return false
		}
	}
	return true
}

// splitFloat divides the Float64 at trace[index] into ranges.
func (e *explorer) splitFloat(index int) []branch {
	e.hasFloat = true
	branches := make([]branch, 0, 2)
	// A sampler that computes with the value, as in u1 < u2, has a range for each one.
	maxRanges := 1024 + 8*e.sampler.Len()
	for first := uint64(0); first < float64Count && e.err == nil; {
		if len(branches) == maxRanges {
			for _, b := range branches[maxRanges-16:] {
				e.trace[index].value = b.first
				e.trace, _ = b.followGuide(e.trace, nil)
				if !e.isDeterministic() {
					e.failUnrepeatable()
				}
				e.trace = e.trace[:index+1]
			}
			e.fail(errs.TooLarge("the sampler has too many branches to enumerate: from %s after the choices %v, "+
				"a Float64 has over %d ranges, as when one is compared with another; use Targets",
				e.sampler.FormatState(e.from), e.trace[:index], maxRanges))
		}
		e.reserveBranches(1)
		b := e.exploreBranch(index, first)
		b.last = e.findRangeEnd(index, &b)
		branches, first = append(branches, b), b.last+1
	}
	return branches
}

// computeLookahead returns the depth to which every leaf is tested at the grid points inside a range of trace[index]. Only a
// loop can be deeper than 16 and still be enumerated, and testing all of it at each point would take time cubic in its
// depth.
func computeLookahead(index int) int { return max(2, min(16, 32-index)) }

// findRangeEnd returns the last value up to which the Float64 at trace[index] leads to b's subtree.
func (e *explorer) findRangeEnd(index int, b *branch) uint64 {
	matching, upper := b.first, float64Count-1
	if e.err != nil {
		return upper // b is incomplete, and may have a node with no branches
	}
	for _, hint := range e.hints {
		if index < len(hint) && hint[index].kind == floatRequest && hint[index].value > b.first && hint[index].value <= upper {
			e.trace[index].value = hint[index].value
			e.trace, e.expected = b.followGuide(e.trace, hint)
			if e.replay(e.from, e.expected) != e.expected {
				upper = e.bisect(index, b.first, b.first, hint[index].value)
			}
			e.trace = e.trace[:index+1]
		}
	}
	nested := b.hasFloat()
	e.hasNestedFloat = e.hasNestedFloat || nested
	for upper > b.first && e.err == nil {
		probe := min((matching/e.gridSpacing+1)*e.gridSpacing, upper)
		e.trace[index].value = probe
		lookahead := computeLookahead(index)
		if probe == upper {
			lookahead = e.depth
		}
		before := e.Steps
		matches := e.matchesSubtree(&b.node, lookahead, false) && (!nested || e.matchesSubtree(&b.node, lookahead, true))
		e.gridSteps += e.Steps - before
		if !matches {
			// Other leaves may change at a smaller value than this one, so the loop tests them all at the new upper bound.
			upper = e.bisect(index, b.first, min(matching, probe-1), probe)
			matching, e.trace = min(matching, upper), e.trace[:index+1]
			continue
		}
		if probe == upper {
			break
		}
		matching = probe
	}
	return upper
}

// bisect returns a value of trace[index] at which the outcome is e.expected, and at whose successor it is not. The outcome
// is e.expected at first, probably at matching, and not at mismatching.
func (e *explorer) bisect(index int, first, matching, mismatching uint64) uint64 {
	matches := func(value uint64) bool {
		e.trace[index].value = value
		return e.replay(e.from, e.expected) == e.expected
	}
	if !matches(matching) {
		matching = first
	}
	for mismatching-matching > 1 && e.err == nil {
		if mid := matching + (mismatching-matching)/2; matches(mid) {
			matching = mid
		} else {
			mismatching = mid
		}
	}
	return matching
}

// matchesSubtree reports whether each leaf of n replays to its outcome after the trace, with later Float64s at their high or
// low endpoints. On a mismatch, the trace leads to that leaf. Beyond lookahead choices, it tests one path only.
func (e *explorer) matchesSubtree(n *node, lookahead int, high bool) bool {
	if n.isLeaf() {
		e.expected = n.outcome
		return e.replay(e.from, n.outcome) == n.outcome
	}
	index := len(e.trace)
	e.trace = append(e.trace, choice{request: n.request})
	for i := range n.branches {
		b := &n.branches[i]
		e.trace[index].value = b.selectEndpoint(high)
		if !e.matchesSubtree(&b.node, lookahead-1, high) {
			return false
		}
		if lookahead <= 0 {
			break
		}
	}
	e.trace = e.trace[:index]
	return true
}
