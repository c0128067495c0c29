package process

import (
	"context"
	"math/bits"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
)

// A ProjectedRun encloses the moments of Y_i = w'X at sample i = 0, 1, ... of a run. It is for one goroutine. Its cost and memory
// grow with the largest index used. After an error its results are unspecified, so callers check Err before they use them.
//
// With B the transition matrix of one stride, u_i = w'B^i, and the deviations d and D of the first sample's mean and covariance from
// the stationary m and S: E Y_i = w'm + u_i d, and Cov(Y_i, Y_j) = u_(j-i) S w + u_i D u_j' for i <= j.
type ProjectedRun struct {
	StationaryMean ball.Ball

	step                                   *operator
	meanDeviation, covDeviation, covColumn value
	rows, deviationColumns                 []value // u_i and D u_i'
	lagCovariances                         []ball.Ball
	tailFactor                             ball.Ball
}

// NewProjectedRun returns the projection of run on weights, with about prec bits relative to the stationary and initial moments.
// It ignores run.Count. A zero run.Start means the stationary distribution. c must be stable.
func (c *Chain) NewProjectedRun(ctx context.Context, weights rational.Vector, run Run, prec uint) (*ProjectedRun, error) {
	return computeRounded(ctx, c, prec+guardBits, func(s solution) *ProjectedRun { return s.projectRun(weights, run) })
}

func (s solution) projectRun(weights rational.Vector, run Run) *ProjectedRun {
	row, n := s.Row(weights), weights.Len()
	p := &ProjectedRun{
		StationaryMean: s.mul(row, s.mean).Ball(), step: s.decimate(run.Stride), rows: []value{row},
		covColumn:     s.mul(s.cov, s.Column(weights)),
		meanDeviation: s.From(rational.ZeroMatrix(n, 1)), covDeviation: s.From(rational.ZeroMatrix(n, n)),
	}
	if run.Start.Mean.Rows > 0 {
		p.meanDeviation, p.covDeviation = s.computeDeviation(run)
	}
	bound, level := p.step.boundPowers()
	covBound := p.covDeviation.Bound().Mul(row.Bound(), boundBits).Mul(bound, boundBits)
	columnBound := covBound.Add(p.meanDeviation.Bound(), boundBits).Add(p.covColumn.Bound(), boundBits)
	p.tailFactor = columnBound.Mul(bound, boundBits).Scale(int64(level) + 1)
	return p
}

// Err returns the first error.
func (p *ProjectedRun) Err() error { return p.step.Err() }

// getRow returns u_i from the row without the top bit of i, so that the error grows with log i.
func (p *ProjectedRun) getRow(i int) value {
	for next := len(p.rows); next <= i; next++ {
		level := bits.Len(uint(next)) - 1
		p.rows = append(p.rows, p.step.mul(p.rows[next-1<<level], p.step.getSquare(level)))
	}
	return p.rows[i]
}

// EncloseAutocovariance returns the stationary covariance of Y_0 and Y_lag. At lag 0 it is the stationary variance.
func (p *ProjectedRun) EncloseAutocovariance(lag int) ball.Ball {
	for next := len(p.lagCovariances); next <= lag; next++ {
		p.lagCovariances = append(p.lagCovariances, p.step.mul(p.getRow(next), p.covColumn).Ball())
	}
	return p.lagCovariances[lag]
}

// EncloseMeanDeviation returns E Y_i minus StationaryMean.
func (p *ProjectedRun) EncloseMeanDeviation(i int) ball.Ball {
	return p.step.mul(p.getRow(i), p.meanDeviation).Ball()
}

// computeCovColumn returns Cov(X_i, Y_i), whose product with u_k is Cov(Y_i, Y_(i+k)).
func (p *ProjectedRun) computeCovColumn(i int) value {
	return p.step.Add(p.covColumn, p.step.applyPower(uint64(i), p.getDeviationColumn(i)))
}

func (p *ProjectedRun) getDeviationColumn(i int) value {
	for next := len(p.deviationColumns); next <= i; next++ {
		p.deviationColumns = append(p.deviationColumns, p.step.Transpose(p.step.mul(p.getRow(next), p.covDeviation)))
	}
	return p.deviationColumns[i]
}

// EncloseCovDeviation returns Cov(Y_i, Y_j) minus EncloseAutocovariance(j-i), for i <= j.
func (p *ProjectedRun) EncloseCovDeviation(i, j int) ball.Ball {
	return p.step.mul(p.getRow(j), p.getDeviationColumn(i)).Ball()
}

// BoundTail returns a bound on the sum over j >= first of |EncloseMeanDeviation(j)| + |EncloseAutocovariance(j)| + the supremum over
// all i of |EncloseCovDeviation(i, j)|. It decays geometrically, and costs O(log first) products.
func (p *ProjectedRun) BoundTail(first uint64) ball.Ball {
	row := p.rows[0]
	for ; first > 0; first &= first - 1 {
		row = p.step.mul(row, p.step.getSquare(bits.TrailingZeros64(first)))
	}
	return row.Bound().Mul(p.tailFactor, boundBits)
}
