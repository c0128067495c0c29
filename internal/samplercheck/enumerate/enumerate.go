package enumerate

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/markov/sample"
	"github.com/exactmc/exactmc/internal/samplercheck"
)

const (
	// defaultMaxSteps is the default of Draws.
	defaultMaxSteps = 200_000_000
	// negligibleMass is the probability, from one state, that may remain unexplored: 32 values of a Float64. It covers the
	// tail of a retry loop, and cumulative sums that end just below 1.
	negligibleMass = 0x1p-48
	// defaultRefinementSteps is the step budget for probing more finely than Resolution.
	defaultRefinementSteps = 1 << 18
	// retryLoopSteps is the default step budget for a retry loop that is not predicted to finish.
	retryLoopSteps = 1 << 21
	// validationSteps is the step budget of each validation of the trees. Nested Float64s, which the grid covers less well,
	// get defaultRefinementSteps.
	validationSteps = 1 << 15
	// maxHints is the maximum number of times that the trees are corrected.
	maxHints = 64
)

// An enumeration holds the choice tree of a sampler from each initial state.
type enumeration struct {
	explorer
	random *rand.Rand
	roots  []root // by state
	starts []int
	// tolerance is the probability, from one state, that may remain unexplored.
	tolerance float64
	// refinementSteps is the budget for probing more finely than Resolution.
	refinementSteps int64
	leafCount       int
	truncatedCount  int // leaves at the depth limit
	worstStart      int // the initial state with the largest unexplored probability
}

type root struct {
	node
	depth      int
	unexplored float64 // the probability of the leaves whose outcome is not a state
}

func newEnumeration(config *samplercheck.Config, sampler samplercheck.IndexedSampler, starts []int, defaultTolerance float64) *enumeration {
	e := &enumeration{
		StepCounter: samplercheck.NewStepCounter(config, "enumerating", defaultMaxSteps), sampler: sampler,
		random: rand.New(sample.NewSource(config.Seed)), starts: starts,
		tolerance: cmp.Or(config.Tolerance, defaultTolerance), refinementSteps: defaultRefinementSteps,
	}
	sampler.SetRand(&e.replayRand)
	return e
}

func (e *enumeration) unexplored() float64 { return e.roots[e.worstStart].unexplored }

func (e *enumeration) maxUnexplored() float64 { return max(negligibleMass, e.tolerance) }

func (e *enumeration) isComplete() bool { return e.unexplored() <= e.maxUnexplored() }

// enumerate builds the trees of stepsPerReplay steps, by iterative deepening until the unexplored probability is within
// tolerance. It stops earlier, with no error, if canStop accepts the partial trees.
func (e *enumeration) enumerate(stepsPerReplay int, canStop func() bool) error {
	e.stepsPerReplay, e.roots = stepsPerReplay, make([]root, e.sampler.Len())
	e.setResolution(e.Resolution)
	e.runPilot()
	cost := e.exploreAll()
	var plan *deepeningPlan
	for e.err == nil {
		if e.isComplete() || canStop() {
			e.validateTrees(cost)
			if e.err != nil || e.isComplete() || canStop() {
				break
			}
		}
		if plan == nil {
			plan = e.planDeepening(cost)
		}
		cost = e.deepenTrees(plan)
	}
	return e.err
}

// runPilot takes random steps from each initial state, to choose the initial depth and to reject an infeasible tree early.
func (e *enumeration) runPilot() {
	const replayCount = 8
	var cost float64
	hasUnequalPaths := false
	for _, e.from = range e.starts {
		minLength, maxLength, minCost := math.MaxInt, 0, math.Inf(1)
		for try := 0; try < replayCount && e.err == nil; try++ {
			e.trace, e.extender = e.trace[:0], e.random
			outcome := e.replay(e.from, e.from)
			e.extender = nil
			if outcome < 0 {
				e.failOnOutcome(outcome)
			} else if try < 2 && e.replay(e.from, outcome) != outcome {
				e.failUnrepeatable()
			}
			minLength, maxLength = min(minLength, len(e.trace)), max(maxLength, len(e.trace))
			minCost = min(minCost, e.trace.estimateCost(e.Resolution))
		}
		e.roots[e.from].depth = 2
		if minLength == maxLength {
			e.roots[e.from].depth = max(2, minLength)
			cost += minCost
		} else {
			hasUnequalPaths = true
		}
	}
	if cost > min(e.stepBudget(), limit.SamplerBranches) && e.err == nil {
		// Paths of equal length from some states do not rule out a retry loop, whose tree is infinite.
		if err := e.checkTreeSize(e.estimateTreeSize()); err != nil && (!hasUnequalPaths || cost > 8*e.stepBudget()) {
			e.fail(err)
		}
	}
}

// failOnOutcome records the error for the last replay, whose outcome is not a state.
func (e *enumeration) failOnOutcome(outcome int) {
	from, description := e.sampler.FormatState(e.from), e.describeOutcome(e.sampler, outcome)
	switch outcome {
	case samplercheck.Unlisted:
		e.fail(errs.Invalid("from %s with the choices %v the sampler %s, which is not a listed state", from, e.trace, description))
	case panicked:
		e.fail(samplercheck.NewFault("from %s with the choices %v the sampler %s", from, e.trace, description))
	case unfinished:
		e.fail(errs.Undecided("a step from %s has not returned after %d choices", from, len(e.trace)))
	default:
		e.failUnrepeatable()
	}
}

// exploreAll rebuilds every tree, and returns the steps that it took.
func (e *enumeration) exploreAll() (cost int64) {
	before := e.Steps
	e.branchCount, e.leafCount, e.truncatedCount, e.worstStart = 0, 0, 0, e.starts[0]
	minSteps, minLeafCount := int64(math.MaxInt64), math.MaxInt
	e.gridSteps = 0
	for index, from := range e.starts {
		r, rootStartSteps := &e.roots[from], e.Steps
		e.from, e.trace, e.depth = from, e.trace[:0], r.depth
		r.node, r.unexplored = e.exploreSubtree(), 0
		minSteps = min(minSteps, e.Steps-rootStartSteps)
		if index >= 2 && e.Steps-before > defaultRefinementSteps {
			startCount := float64(len(e.starts))
			e.fail(e.checkTreeSize(treeSize{float64(minLeafCount) * startCount, float64(minSteps) * startCount}))
		}
		if e.err != nil {
			break
		}
		var invalidMass float64
		previousLeafCount := e.leafCount
		r.visitLeaves(nil, 1, func(path trace, mass float64, outcome int) {
			e.leafCount++
			if outcome >= 0 {
				return
			}
			r.unexplored += mass
			if outcome == unfinished {
				e.truncatedCount++
				return
			}
			invalidMass += mass
			if invalidMass > negligibleMass/2 {
				e.trace = append(e.trace[:0], path...)
				e.failOnOutcome(e.replay(e.from, samplercheck.Unlisted))
			}
		})
		minLeafCount = min(minLeafCount, e.leafCount-previousLeafCount)
		if r.unexplored > e.unexplored() {
			e.worstStart = e.from
		}
	}
	return e.Steps - before
}

// A deepeningPlan limits the exploration of trees whose paths differ in length.
type deepeningPlan struct {
	hasLoop   bool
	tooLarge  error // set if there is no loop, and the estimated size exceeds the budget
	stepLimit int64 // applies unless the trees are expected to finish; until then, a partial tree may prove a fault
	canFinish bool
}

func (e *enumeration) planDeepening(cost int64) *deepeningPlan {
	plan := &deepeningPlan{hasLoop: e.hasRetryLoop(e.worstStart), stepLimit: e.Limit}
	if !plan.hasLoop {
		plan.tooLarge = e.checkTreeSize(e.estimateTreeSize())
		plan.canFinish = plan.tooLarge == nil
	}
	if plan.tooLarge != nil {
		plan.stepLimit = min(e.Limit, e.Steps+defaultRefinementSteps)
	} else if e.Draws == 0 {
		plan.stepLimit = min(e.Limit, e.Steps+retryLoopSteps+16*cost)
	}
	return plan
}

// deepenTrees explores the unfinished trees further, and returns the steps that it took. A loop can finish if its truncated
// leaves do not multiply, and their probability decays enough within the depth limit.
func (e *enumeration) deepenTrees(plan *deepeningPlan) (cost int64) {
	truncatedCount, unexplored, depth := e.truncatedCount, e.unexplored(), e.roots[e.worstStart].depth
	undecided := errs.Undecided("probability %.2g from %s is unexplored after %d choices, as in a retry loop, "+
		"and the explored branches prove no fault: raise Draws or Tolerance, or use Targets",
		unexplored, e.sampler.FormatState(e.worstStart), depth)
	if depth >= limit.SamplerDepth {
		e.fail(undecided)
	}
	if e.err != nil {
		return 0
	}
	for _, from := range e.starts {
		if r := &e.roots[from]; r.unexplored > e.maxUnexplored() {
			// A loop's unexplored probability decays geometrically with the depth, which predicts the depth needed.
			extraDepth := 2 + float64(r.depth)*(math.Log(e.maxUnexplored())/math.Log(min(r.unexplored, 0.999))-1)
			r.depth = min(r.depth+max(2, min(r.depth/2, int(extraDepth))), limit.SamplerDepth)
		}
	}
	stepLimit := e.Limit
	if !plan.canFinish {
		e.Limit = plan.stepLimit
	}
	cost, e.Limit = e.exploreAll(), stepLimit
	if errors.Is(e.err, errs.ErrTooLarge) {
		if plan.hasLoop {
			e.err = undecided
		} else if plan.tooLarge != nil {
			e.err = plan.tooLarge
		}
	}
	if plan.hasLoop {
		atLimit := math.Pow(e.unexplored(), limit.SamplerDepth/float64(e.roots[e.worstStart].depth))
		plan.canFinish = e.truncatedCount <= truncatedCount && atLimit <= e.maxUnexplored()
	}
	return cost
}

// buildKernel returns the transition matrix of the trees. Unexplored probability is added to the diagonal, or, if sink is
// set, goes to an extra last state.
func (e *enumeration) buildKernel(sink bool) (*sparse.CSR, error) {
	const leafCost = 300 // of adding one leaf's fraction to its row, in the unit of Rows.Cost
	n, one := len(e.roots), big.NewInt(1)
	rows := sparse.Rows{Stage: "adding up branches", Len: n, Cost: leafCost * min(e.leafCount/n+1, 1<<20)}
	if sink {
		rows.Len++
	}
	rows.Fill = func(i int, row *sparse.Row) error {
		if i < n && e.roots[i].depth > 0 {
			e.roots[i].addToRow(row, one, one)
		}
		if sink {
			return row.ClearFractions(n)
		}
		return row.ClearFractions(i)
	}
	return rows.Build(e.Context)
}

// extractRefinementSteps exceeds the budget of CheckInvariance, where a missed window usually appears as a flow imbalance.
const extractRefinementSteps = 1 << 22

// ExtractKernel returns the transition matrix of sampler. It is the engine of chaintest.Extract.
func ExtractKernel(config *samplercheck.Config, sampler samplercheck.IndexedSampler) (*sparse.CSR, error) {
	starts := make([]int, sampler.Len())
	for i := range starts {
		starts[i] = i
	}
	e := newEnumeration(config, sampler, starts, negligibleMass)
	e.refinementSteps = extractRefinementSteps
	if err := e.enumerate(1, func() bool { return false }); err != nil {
		return nil, err
	}
	if hidden := e.findHiddenState(); hidden != "" {
		e.fail(errs.Undecided("the sampler has hidden state, and so no kernel: %s", hidden))
	}
	if e.err != nil {
		return nil, e.err
	}
	k, err := e.buildKernel(false)
	if err == nil {
		e.writeSummary("an entry of the kernel", e.unexplored())
	}
	return k, err
}

func (e *enumeration) writeSummary(quantity string, maxError float64) {
	*e.Summary = samplercheck.Summary{
		Steps: e.Steps, Quantity: quantity, MaxError: maxError, Resolution: e.resolution(), Unexplored: e.unexplored(),
	}
}
