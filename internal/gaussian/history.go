package gaussian

import (
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/limit"
)

// A history holds the inputs of a State: a prior, the observations since, and a projection.
//
// The entries of a posterior covariance have the bit length of a determinant, so Hadamard's bound overestimates a solution
// with it by a factor of n. An operation that needs such a solve can start from the small entries of the history instead.
type history struct {
	prior      State
	last       *batch
	inputs     costInputs // of all batches
	projection matrix     // the state describes projection u, where u are the prior's parameters; unset for the identity
}

// A batch is the observations of one sensor. It has no columns for parameters that the prior gained later.
type batch struct {
	sensor
	y        matrix
	previous *batch
}

func (h history) isProjected() bool { return h.projection.Rows > 0 }

// composeProjection rewrites linear combinations a of the state's parameters in the prior's parameters.
func (h history) composeProjection(al *Algebra, a matrix) matrix {
	if !h.isProjected() {
		return a
	}
	return al.Mul(a, h.projection)
}

func (h history) expandProjection() matrix {
	if !h.isProjected() {
		return rational.Identity(h.prior.Mean.Rows)
	}
	return h.projection
}

func (h history) applyProjection(al *Algebra, st State) State {
	if !h.isProjected() {
		return st
	}
	return st.Project(al, h.projection)
}

// appendBatch returns the history with the observations y of the prior's parameters.
func (h history) appendBatch(s sensor, y matrix) history {
	if s.len() > 0 {
		h.last, h.inputs = &batch{s, y, h.last}, h.inputs.merge(s.costInputs())
	}
	return h
}

// predict returns the history of predictive, the distribution of the observations of s. Their noise augments the prior's
// parameters. If the parameters would far outnumber the observations, as in a Kalman filter, the history restarts.
func (h history) predict(al *Algebra, s sensor, predictive State) history {
	const maxParametersPerObservation = 4
	n, k := h.prior.Mean.Rows, s.len()
	if al.Err != nil || h.prior.flat || n > maxParametersPerObservation*k || n+k > limit.DenseDimension {
		return history{prior: predictive}
	}
	h.projection = rational.ConcatColumns(h.composeProjection(al, s.forward), rational.Identity(k))
	h.prior.Mean = rational.ConcatRows(h.prior.Mean, s.offset)
	h.prior.Cov = newBlockDiagonal(h.prior.Cov, s.expandNoise(al))
	return h
}

func (h history) listBatches() (batches []*batch) {
	for b := h.last; b != nil; b = b.previous {
		batches = append(batches, b)
	}
	return batches
}

// update conditions current, the state that h produces, on y. It restarts from the prior if that is cheaper.
func (h history) update(al *Algebra, current State, s sensor, y matrix) (State, history) {
	if s.len() == 0 {
		return current, h
	}
	composed := s
	composed.forward = h.composeProjection(al, s.forward)
	next := h.appendBatch(composed, y)
	updateCost, _ := current.estimateCost(s.costInputs())
	replayCost, _ := h.prior.estimateCost(next.inputs)
	if h.last == nil && !h.isProjected() || s.len() < 2 || updateCost <= replayCost {
		return current.condition(al, s, y), next
	}
	return next.replay(al), next
}

// replay conditions the prior on all observations at once. There must be at least one.
func (h history) replay(al *Algebra) State {
	all := h.mergeBatches(al, h.listBatches())
	return h.applyProjection(al, h.prior.condition(al, all.sensor, all.y))
}

// mergeBatches returns one batch that is equivalent to all of batches.
func (h history) mergeBatches(al *Algebra, batches []*batch) *batch {
	var forwards, observations []matrix
	all := new(batch)
	for _, b := range batches {
		forwards = append(forwards, padColumns(b.forward, 0, h.prior.Mean.Rows))
		observations = append(observations, al.Sub(b.y, b.offset))
		all.variances = append(all.variances, b.variances...)
	}
	all.forward, all.y = rational.ConcatRows(forwards...), rational.ConcatRows(observations...)
	k := all.len()
	all.offset = rational.ZeroMatrix(k, 1)
	if len(all.variances) < k && al.Record(CheckDimensions("the covariance of the observations", k, k)) {
		noises := make([]matrix, len(batches))
		for i, b := range batches {
			noises[i] = b.expandNoise(al)
		}
		all.variances, all.cov = nil, newBlockDiagonal(noises...)
	}
	return all
}

// findSupport returns a distribution with the prior's small entries on the same affine subspace as the state.
// Observations with positive definite noise preserve the range of the covariance, and shift the mean only within it.
func (h history) findSupport(al *Algebra) State {
	st := h.prior
	if st.flat {
		st.Cov = rational.Identity(st.Mean.Rows)
	}
	return h.applyProjection(al, st)
}
