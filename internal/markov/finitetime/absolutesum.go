package finitetime

import (
	"context"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/matpow"
)

// AbsoluteSum encloses the sum of |mu K^j g| over all j >= 0, to about 2^-prec of |mu| |g|.
// K is irreducible, cycles has its period, and mu sums to 0 on each cyclic class.
func AbsoluteSum(ctx context.Context, k *matpow.Operator, cycles Cycles, mu, g rational.Vector, prec uint) (ball.Ball, error) {
	// Rounding errors are amplified by about the cube of the mixing time, which is unknown in advance.
	stride, top := cycles.chooseStride(k), 0
	for levels := 16; levels <= 1<<12; levels *= 4 {
		a := matpow.Rounded(ctx, prec+uint(3*levels)+32)
		kernel, column, row := a.Sparse(k), a.Column(g), a.Row(mu)
		tree := &intervalTree{Table: a.NewTable(a.NewBlock(kernel, stride, column, false))}
		s := absoluteSummer{tree, column, column.Bound().Mul(row.Bound(), matpow.BoundBits).Scale(-int64(prec))}
		top = 0
		for top <= levels && s.visitInterval() && !s.IsContraction(s.Level(top).Power, cycles.Group) {
			top++
		}
		if top > levels {
			continue
		}
		var sum ball.Ball
		for range stride {
			sum, row = sum.Add(s.sumSeries(row, top), a.Prec()), a.VecMul(kernel, row)
		}
		return sum, a.Err()
	}
	return ball.Ball{}, errs.TooLarge("the chain takes more than 2^%d steps to mix", top)
}

type absoluteSummer struct {
	*intervalTree
	column    matpow.Matrix
	tolerance ball.Ball
}

// boundSum bounds the sum over 2^level steps from row.
func (s absoluteSummer) boundSum(row matpow.Matrix, level int) ball.Ball {
	return row.Bound().Mul(s.column.Bound(), matpow.BoundBits).Scale(int64(level))
}

// sumSeries sums all terms from row on. Each block of level top halves boundSum, so the tail is at most twice its first block's bound.
func (s absoluteSummer) sumSeries(row matpow.Matrix, top int) (sum ball.Ball) {
	for s.visitInterval() && !s.IsLess(s.boundSum(row, top), s.tolerance) {
		next := s.advance(row, top)
		sum, row = sum.Add(s.sumInterval(row, top, s.computeTerm(next)), s.Prec()), next
	}
	return sum.AddError(s.boundSum(row, top+1))
}

func (s absoluteSummer) computeTerm(row matpow.Matrix) ball.Ball { return s.Mul(row, s.column).Ball() }

// sumInterval sums the 2^level terms from row; right is the next term. If their sign is constant, that is the magnitude of the signed sum.
func (s absoluteSummer) sumInterval(row matpow.Matrix, level int, right ball.Ball) ball.Ball {
	left := s.computeTerm(row)
	if level == 0 || !s.visitInterval() {
		return left.Abs()
	}
	margin := boundInterpolationError(s.boundSecondDifference(row, s.column), level)
	if s.IsLess(margin, left) && s.IsLess(margin, right) || s.IsLess(left, margin.Neg()) && s.IsLess(right, margin.Neg()) {
		return s.Mul(row, s.Level(level).Mean).Ball().Abs()
	}
	bound := left.Abs().Add(right.Abs(), matpow.BoundBits).Add(margin, matpow.BoundBits).Scale(int64(level))
	if s.IsLess(bound, s.tolerance.Scale(-8)) {
		return ball.Ball{}.AddError(bound)
	}
	middle := s.advance(row, level-1)
	return s.sumInterval(row, level-1, s.computeTerm(middle)).Add(s.sumInterval(middle, level-1, right), s.Prec())
}
