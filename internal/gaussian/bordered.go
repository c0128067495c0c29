package gaussian

import (
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/limit"
)

// A bordered represents a normal distribution whose moments have a large bit length by a larger system with small entries:
//
//	inner  right   top
//	left   corner  center
//
// The covariance is the Schur complement corner - left inner^-1 right, and the mean is center - left inner^-1 top.
// Hadamard's bound for the bordered system is far smaller than for the covariance.
type bordered struct {
	inner                            []matrix // the diagonal blocks
	right, top, left, corner, center matrix
}

// newUnbordered returns st with an empty inner matrix.
func newUnbordered(st State) bordered {
	n, zeros := st.Mean.Rows, rational.ZeroMatrix
	return bordered{[]matrix{zeros(0, 0)}, zeros(0, n), zeros(0, 1), zeros(n, 0), st.Cov, st.Mean}
}

// sub returns the distribution of the difference of independent samples of b and c.
func (b bordered) sub(al *Algebra, c bordered) bordered {
	return bordered{
		slices.Concat(b.inner, c.inner), rational.ConcatRows(b.right, c.right), rational.ConcatRows(b.top, negate(c.top)),
		rational.ConcatColumns(b.left, c.left), al.Add(b.corner, c.corner), al.Sub(b.center, c.center),
	}
}

func selectCheaperForm(b, c bordered) bordered {
	if b.estimateCost() < c.estimateCost() {
		return b
	}
	return c
}

// solve returns Cov^-1 (lower - left inner^-1 upper) and det Cov.
func (b bordered) solve(al *Algebra, upper, lower matrix) (matrix, *big.Rat) {
	system := rational.ConcatRows(rational.ConcatColumns(newBlockDiagonal(b.inner...), b.right), rational.ConcatColumns(b.left, b.corner))
	x, det := al.Solve(system, rational.ConcatRows(upper, lower))
	for _, block := range b.inner {
		det = al.quoRats(det, al.Det(block))
	}
	return sliceRows(x, b.right.Rows, system.Rows), det
}

// solveCov returns Cov^-1 m and det Cov.
func (b bordered) solveCov(al *Algebra, m matrix) (matrix, *big.Rat) {
	return b.solve(al, rational.ZeroMatrix(b.right.Rows, m.Cols), m)
}

// buildCheapestForm returns t in bordered or unbordered form, whichever is cheaper to solve with.
func (t definiteState) buildCheapestForm(al *Algebra) bordered {
	const maxDimension = limit.DenseDimension / 4
	h := t.history
	dimension, useInformationForm := h.inputs.observationCount, h.prior.shouldUseInformationForm(h.inputs)
	if useInformationForm {
		dimension = h.prior.Mean.Rows
	}
	bits := h.prior.Cov.MaxBitLen() + 2*h.inputs.forwardBits
	direct := newUnbordered(t.State)
	borderedCost := estimateBorderedCost(dimension, bits, t.Cov.Rows, bits)
	if h.last == nil || dimension+t.Cov.Rows > maxDimension || direct.estimateCost() <= borderedCost {
		return direct
	}
	return selectCheaperForm(h.buildBordered(al, useInformationForm), direct)
}

// buildBordered returns the state that h produces, with the system of one of the three conditioning forms as its inner matrix.
// h must have observations. The result is unspecified if al has failed.
func (h history) buildBordered(al *Algebra, useInformationForm bool) bordered {
	all, projection, prior := h.mergeBatches(al, h.listBatches()), h.expandProjection(), h.findSupport(al)
	if al.Err != nil {
		return newUnbordered(NewState(rational.Zeros(projection.Rows), rational.Identity(projection.Rows)))
	}
	r, zero := all.computeResidual(al, all.y, h.prior.Mean), rational.ZeroMatrix(projection.Rows, projection.Rows)
	if useInformationForm {
		precision := all.invertNoise(al)
		system, right := h.prior.buildInformationSystem(al, precision.evaluateForm(al, all.forward, all.forward))
		top := al.Mul(right, precision.evaluateForm(al, all.forward, r))
		return bordered{[]matrix{system}, al.Mul(right, projection.Transpose()), top, negate(projection), zero, prior.Mean}
	}
	noise := all.expandNoise(al)
	if al.Err != nil {
		noise = rational.Identity(all.len())
	}
	if h.prior.flat {
		left := padColumns(projection, r.Rows, r.Rows+projection.Cols)
		top := rational.ConcatRows(negate(r), rational.ZeroMatrix(projection.Cols, 1))
		return bordered{[]matrix{newSaddlePointMatrix(noise, all.forward)}, left.Transpose(), top, left, zero, prior.Mean}
	}
	crossCov := al.Mul(all.forward, h.prior.Cov)
	innovationCov, right := al.Add(al.Mul(crossCov, all.forward.Transpose()), noise), al.Mul(crossCov, projection.Transpose())
	return bordered{[]matrix{innovationCov}, right, negate(r), right.Transpose(), prior.Cov, prior.Mean}
}
