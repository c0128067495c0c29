package process

import (
	"context"
	"fmt"
	"math/big"
	"sort"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/piecewise"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/gaussian"
	"github.com/exactmc/exactmc/internal/linalg/matpow"
	"github.com/exactmc/exactmc/internal/task"
)

// A stepStatistic is the Statistic of g(Y), for a step function g and Y = w'X.
type stepStatistic struct {
	chain   *Chain
	weights rational.Vector
	g       piecewise.Definition
	model   task.Memo[*stepModel]
}

// A stepModel holds the exact stationary quantities of a stepStatistic.
type stepModel struct {
	chain        *Chain
	weights      rational.Vector
	g            piecewise.Definition
	mean         *big.Rat   // of Y
	offsets      []*big.Rat // the breakpoints minus mean
	isDegenerate bool       // Y has the stationary variance 0
	eigenvalue   *big.Rat   // of w'A = eigenvalue w', which makes Y a Markov chain; otherwise nil

	stepMean, stepVariance symbolic.Value // of g(Y)
}

// maxEagerStepDimension is the dimension up to which the closed forms hold the exact stationary variance of Y.
const maxEagerStepDimension = 8

// NewStepStatistic returns the Statistic of the nonconstant step function f of weights'X. c must be stable.
func NewStepStatistic(c *Chain, weights rational.Vector, f piecewise.Definition) Statistic {
	return &stepStatistic{chain: c, weights: weights, g: f}
}

func (s *stepStatistic) getModel(ctx context.Context) (*stepModel, error) {
	return s.model.Get(ctx, func() (*stepModel, error) {
		c, a, al := s.chain, arithmetic{matpow.Exact(ctx)}, &gaussian.Algebra{Ctx: ctx}
		m := &stepModel{chain: c, weights: s.weights, g: s.g}
		m.mean = a.Rat(a.mul(a.Row(s.weights), a.newOperator(a.From(c.Transition)).sumPowers(a.From(c.Offset), false)))
		if a.Err() != nil {
			return nil, a.Err()
		}
		for _, b := range s.g.Breakpoints {
			m.offsets = append(m.offsets, new(big.Rat).Sub(b.X, m.mean))
		}
		row := s.weights.Column().Transpose()
		m.eigenvalue = findRowMultiple(al, row, al.Mul(row, c.Transition))
		m.isDegenerate = c.isUnobservable(al, row, c.NoiseCov)
		if al.Err != nil {
			return nil, al.Err
		}
		if m.isDegenerate { // without the noise, a constant Y gets the exact variance 0 in ball arithmetic
			m.chain = &Chain{Kernel: Kernel{c.Transition, c.Offset, rational.ZeroMatrix(c.Len(), c.Len())}}
			m.stepMean = symbolic.FromRat(s.g.Levels[m.findPiece(m.mean)])
			return m, nil
		}
		return m, m.buildClosedForms(ctx)
	})
}

// findRowMultiple returns the q with image = q row, or nil.
func findRowMultiple(al *gaussian.Algebra, row, image matrix) *big.Rat {
	for i := range row.Len() {
		if row.Num[i].Sign() != 0 && al.Err == nil {
			if q := new(big.Rat).Quo(image.At(i), row.At(i)); al.Sub(image, scale(row, q)).IsZero() {
				return q
			}
			break
		}
	}
	return nil
}

// findPiece returns the index of the level of g at y.
func (m *stepModel) findPiece(y *big.Rat) int {
	return sort.Search(len(m.offsets), func(i int) bool {
		order := y.Cmp(m.g.Breakpoints[i].X)
		return order < 0 || order == 0 && !m.g.Breakpoints[i].RightContinuous
	})
}

func (m *stepModel) computeJump(i int) *big.Rat {
	return new(big.Rat).Sub(m.g.Levels[i+1], m.g.Levels[i])
}

func (m *stepModel) deferAutocovariance(ctx context.Context, lag uint64) (symbolic.Value, error) {
	isSmall := lag <= 64
	return m.chain.newDeferred(ctx, "Var(w'X)", m.chain.Len() <= maxEagerStepDimension, isSmall, func(s solution) value {
		return s.mul(s.Row(m.weights), s.applyPower(lag, s.mul(s.cov, s.Column(m.weights))))
	})
}

func (m *stepModel) buildClosedForms(ctx context.Context) error {
	variance, err := m.deferAutocovariance(ctx, 0)
	if err != nil {
		return err
	}
	deviation, err := variance.WithContext(ctx).Sqrt()
	if err != nil {
		return err
	}
	var previous, weightedBelow symbolic.Value
	for i, offset := range m.offsets {
		h, err := symbolic.FromRat(offset).Quo(deviation)
		if err != nil {
			return err
		}
		mass, jump := symbolic.Phi(h), symbolic.FromRat(m.computeJump(i))
		below := jump.Mul(mass)
		if i > 0 {
			mass = symbolic.NormalMass(previous, h)
		}
		m.stepMean = m.stepMean.Add(mass.Mul(symbolic.FromRat(m.g.Levels[i])))
		m.stepVariance = m.stepVariance.Add(weightedBelow.Add(weightedBelow).Add(below).Mul(jump).Mul(symbolic.Phi(h.Neg())))
		previous, weightedBelow = h, weightedBelow.Add(below)
	}
	m.stepMean = m.stepMean.Add(symbolic.Phi(previous.Neg()).Mul(symbolic.FromRat(m.g.Levels[len(m.offsets)])))
	if m.isConstant() {
		m.stepMean, m.stepVariance = symbolic.FromRat(m.g.Levels[0]), symbolic.Value{}
	}
	return nil
}

// isConstant reports whether g is almost surely constant at stationarity. A step function may differ at isolated points only.
func (m *stepModel) isConstant() bool {
	for i, offset := range m.offsets {
		if (i+1 == len(m.offsets) || offset.Cmp(m.offsets[i+1]) != 0) && m.g.Levels[i+1].Cmp(m.g.Levels[0]) != 0 {
			return m.isDegenerate
		}
	}
	return true
}

func (m *stepModel) isIndependent() bool { return m.eigenvalue != nil && m.eigenvalue.Sign() == 0 }

func (s *stepStatistic) ComputeMean(ctx context.Context) (symbolic.Value, error) {
	m, err := s.getModel(ctx)
	if err != nil {
		return symbolic.Value{}, err
	}
	return m.stepMean, nil
}

// deferSum returns the number that enclose computes from a stepRun.
func (m *stepModel) deferSum(text string, run Run, enclose func(*stepRun) ball.Ball) symbolic.Value {
	return symbolic.Opaque(fmt.Sprintf("%s(%s)", text, m.g.Text), func(ctx context.Context, prec uint) (ball.Ball, error) {
		r, err := m.newRun(ctx, run, prec)
		if err != nil {
			return ball.Ball{}, err
		}
		x := enclose(r)
		return x, r.getError()
	})
}

func (s *stepStatistic) ComputeAutocovariance(ctx context.Context, lag uint64) (symbolic.Value, error) {
	m, err := s.getModel(ctx)
	switch {
	case err != nil || m.isConstant():
		return symbolic.Value{}, err
	case lag == 0:
		return m.stepVariance, nil
	}
	covariance, err := m.deferAutocovariance(ctx, lag)
	if err != nil || m.isIndependent() {
		return symbolic.Value{}, err
	}
	if m.chain.Len() <= maxEagerStepDimension {
		if q, ok := covariance.Rat(); ok && q.Sign() == 0 {
			return symbolic.Value{}, nil
		}
	}
	return m.deferSum(fmt.Sprint("Autocovariance_", lag), Run{Stride: 1}, func(r *stepRun) ball.Ball {
		c, err := covariance.Enclosure(r.ctx, r.prec)
		r.recordError(err)
		log2Rho := max(-ball.MaxExp/4, min(0, r.quo(c, r.variance).Magnitude())) // the first term may vanish, by symmetry
		return r.encloseCovariance(r.stationary, r.stationary, c, r.log2Tolerance+2*log2Rho)
	}), nil
}

func (s *stepStatistic) ComputeAsymptoticVariance(ctx context.Context, stride int64) (symbolic.Value, error) {
	m, err := s.getModel(ctx)
	switch {
	case err != nil || m.isConstant():
		return symbolic.Value{}, err
	case m.isIndependent():
		return m.stepVariance, nil
	}
	return m.deferSum("AsymptoticVariance", Run{Stride: stride}, func(r *stepRun) ball.Ball {
		return r.sumLags(unboundedCount).encloseSlope()
	}), nil
}

// isUnbiased reports whether every sample of run has the stationary mean, by a sufficient exact test: Y is stationary, or it is
// symmetric about the only breakpoint.
func (m *stepModel) isUnbiased(ctx context.Context, run Run) (bool, error) {
	if run.Start.Mean.Rows == 0 || !m.isDegenerate && m.isIndependent() && run.First > 0 {
		return true, nil
	}
	if m.isDegenerate {
		return false, nil
	}
	al, row := &gaussian.Algebra{Ctx: ctx}, m.weights.Column().Transpose()
	start := m.chain.advanceSmallChain(al, run)
	if !m.chain.isUnobservable(al, row, m.chain.computeMeanStep(al, start.Mean)) {
		return false, al.Err
	}
	covStep := m.chain.computeCovStep(al, start.Cov)
	isSymmetric := len(m.offsets) == 1 && m.offsets[0].Sign() == 0 && run.First > 0 && !al.Mul(row, m.chain.NoiseCov).IsZero()
	if m.eigenvalue != nil {
		return isSymmetric || conjugate(al, row, covStep).IsZero(), al.Err
	}
	return isSymmetric || m.chain.isUnobservable(al, row, covStep), al.Err
}

func (s *stepStatistic) ComputeBias(ctx context.Context, run Run) (symbolic.Value, error) {
	m, err := s.getModel(ctx)
	if err != nil {
		return symbolic.Value{}, err
	}
	if isUnbiased, err := m.isUnbiased(ctx, run); isUnbiased || err != nil {
		return symbolic.Value{}, err
	}
	if m.isDegenerate && run.Start.Cov.IsZero() {
		return m.computeDeterministicBias(ctx, run)
	}
	return m.deferSum("Bias", run, func(r *stepRun) ball.Ball {
		log2Tolerance := max(minLog2Tolerance, r.boundBiasTail(0).Magnitude()-int64(r.accuracy))
		prefixSums, tail := r.sumBiases(run.Count, log2Tolerance)
		return r.quo(prefixSums[len(prefixSums)-1].AddError(tail), ball.FromInt64(run.Count))
	}), nil
}

// computeDeterministicBias is ComputeBias where every sample of Y is constant. The result is rational.
func (m *stepModel) computeDeterministicBias(ctx context.Context, run Run) (symbolic.Value, error) {
	r, err := m.newRun(ctx, run, 64)
	if err != nil {
		return symbolic.Value{}, err
	}
	sum, stationary := new(big.Rat), m.g.Levels[m.findPiece(m.mean)]
	for i := range r.findHorizon(run.Count, r.boundBiasTail, -ball.MaxExp) {
		if r.getError() != nil {
			break
		}
		sum.Sub(sum.Add(sum, m.g.Levels[r.findConstantPiece(i)]), stationary)
	}
	return symbolic.FromRat(sum.Quo(sum, big.NewRat(run.Count, 1))), r.getError()
}

func (s *stepStatistic) ComputeVariance(ctx context.Context, run Run) (symbolic.Value, error) {
	m, err := s.getModel(ctx)
	switch {
	case err != nil || m.isDegenerate && (run.Start.Cov.IsZero() || m.weights.IsZero()):
		return symbolic.Value{}, err
	case m.isIndependent() && run.First > 0:
		return m.stepVariance.Mul(symbolic.FromRat(big.NewRat(1, run.Count))), nil
	}
	return m.deferSum("Variance", run, func(r *stepRun) ball.Ball {
		count := ball.FromInt64(run.Count)
		return r.quo(r.encloseSumVariance(), r.mul(count, count))
	}), nil
}
