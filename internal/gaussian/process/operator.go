package process

import (
	"math/big"
	"math/bits"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/gaussian"
	"github.com/exactmc/exactmc/internal/linalg/exact"
	"github.com/exactmc/exactmc/internal/linalg/matpow"
)

// A value is a matrix in exact or in ball arithmetic. A scalar is a value of one entry.
type value = matpow.Matrix

const boundBits = matpow.BoundBits

var one = ball.FromInt64(1)

// An arithmetic extends matpow.Arith with operations whose results have the right shape even after an error.
type arithmetic struct{ *matpow.Arith }

func (a arithmetic) isExact() bool { return a.Prec() == 0 }

func (a arithmetic) mul(x value, factors ...value) value {
	for _, y := range factors {
		rows, _ := x.Shape()
		_, cols := y.Shape()
		if a.Err() == nil && !x.IsCenteredAtZero() && !y.IsCenteredAtZero() {
			if product := a.Mul(x, y); a.Err() == nil {
				x = product
				continue
			}
		}
		x = matpow.NewErrorMatrix(rows, cols, x.Bound().Mul(y.Bound(), boundBits))
	}
	return x
}

func (a arithmetic) add(x value, terms ...value) value {
	for _, y := range terms {
		x = a.Add(x, y)
	}
	return x
}

func (a arithmetic) newScalar(q *big.Rat) value { return a.Column(rational.Constant(1, q)) }

// divide returns the scalar x over count.
func (a arithmetic) divide(x value, count int64) value {
	return a.mul(x, a.newScalar(big.NewRat(1, count)))
}

// conjugate returns p x p'.
func (a arithmetic) conjugate(p, x value) value { return a.mul(p, x, a.Transpose(p)) }

// isNegligible reports whether the rounded x is below the precision, relative to 1.
func (a arithmetic) isNegligible(x value) bool {
	return !a.isExact() && x.Bound().Magnitude() < -int64(a.Prec())
}

// An operator is a square matrix B with its repeated squares. Norms are maximum absolute row sums.
type operator struct {
	arithmetic
	squares []value
}

func (a arithmetic) newOperator(m value) *operator { return &operator{a, []value{m}} }

// getSquare returns B^(2^level).
func (o *operator) getSquare(level int) value {
	for len(o.squares) <= level {
		last := o.squares[len(o.squares)-1]
		if o.isExact() {
			o.Fail(checkPowerSize(last.Exact(), 2))
		}
		o.squares = append(o.squares, o.mul(last, last))
	}
	return o.squares[level]
}

// applyPower returns B^exponent x.
func (o *operator) applyPower(exponent uint64, x value) value {
	for ; exponent > 0; exponent &= exponent - 1 {
		x = o.mul(o.getSquare(bits.TrailingZeros64(exponent)), x)
	}
	return x
}

func (o *operator) computePower(exponent uint64) value {
	if exponent == 0 {
		n, _ := o.squares[0].Shape()
		return o.From(rational.Identity(n))
	}
	return o.applyPower(exponent&(exponent-1), o.getSquare(bits.TrailingZeros64(exponent)))
}

// truncatePower is computePower to an absolute error: it stops squaring at a negligible power.
func (o *operator) truncatePower(exponent uint64) value {
	for level := range bits.Len64(exponent) {
		if square := o.getSquare(level); o.isNegligible(square) {
			bound := square.Bound()
			if exponent>>level > 1 {
				bound = bound.Mul(bound, boundBits)
			}
			for _, lower := range o.squares[:level] {
				bound = bound.Mul(lower.Bound().Add(one, boundBits), boundBits)
			}
			rows, cols := square.Shape()
			return matpow.NewErrorMatrix(rows, cols, bound)
		}
	}
	return o.computePower(exponent)
}

// decimate returns the operator B^stride.
func (o *operator) decimate(stride int64) *operator {
	if stride == 1 {
		return o
	}
	return o.newOperator(o.computePower(uint64(stride)))
}

// errPrecision means that a rounded computation must be repeated at a higher precision.
var errPrecision = errs.Undecided("no power of the transition matrix is proved to contract at the working precision")

// findLevel returns the minimum level at which the norm of B^(2^level) is proved below 2^log2Norm.
func (o *operator) findLevel(log2Norm int64) int {
	for level := 0; ; level++ {
		bound := o.getSquare(level).Bound()
		if bound.Magnitude() <= log2Norm || o.Fail(nil) {
			return level
		}
		if (level > int(o.Prec()) || !bound.IsFinite() || bound.Magnitude() > int64(o.Prec())) && o.Fail(errPrecision) {
			return level
		}
	}
}

// boundPowers returns bound and level with |B^t| <= bound 2^-floor(t/2^level) for all t, by the binary expansion of t.
func (o *operator) boundPowers() (bound ball.Ball, level int) {
	bound, level = one, o.findLevel(-1)
	for _, square := range o.squares[:level] {
		if !o.IsLess(square.Bound(), one) {
			bound = bound.Mul(square.Bound().Add(one.Scale(-20), boundBits), boundBits)
		}
	}
	return bound, level
}

// sumPowers returns the sum of B^t x over t >= 0, or of B'^t x if isTransposed. The spectral radius of B must be below 1.
func (o *operator) sumPowers(x value, isTransposed bool) value {
	if o.isExact() {
		al, b := &gaussian.Algebra{Ctx: o.Context(), Err: o.Err()}, o.squares[0].Exact()
		if isTransposed {
			b = b.Transpose()
		}
		sum, _ := al.Solve(al.Sub(rational.Identity(b.Rows), b), x.Exact())
		sum = al.Reduce(sum)
		o.Fail(al.Err)
		return o.From(sum)
	}
	if isTransposed {
		return o.Transpose(o.sumByDoubling(o.Transpose(x), 1, func(p, y value) value { return o.mul(y, p) }))
	}
	return o.sumByDoubling(x, 1, func(p, y value) value { return o.mul(p, y) })
}

// sumConjugates returns the sum of B^t x B'^t over t >= 0, or of B'^t x B^t if isTransposed. x is symmetric.
func (o *operator) sumConjugates(x value, isTransposed bool) value {
	orient := func(p value) value {
		if isTransposed {
			return o.Transpose(p)
		}
		return p
	}
	if !o.isExact() {
		return o.sumByDoubling(x, 2, func(p, y value) value { return o.conjugate(orient(p), y) })
	}
	if o.Err() != nil || x.IsCenteredAtZero() {
		return x
	}
	al := &gaussian.Algebra{Ctx: o.Context()}
	sum, err := exact.SolveLyapunov(al.Ctx, al.Reduce(orient(o.squares[0]).Exact()), al.Reduce(x.Exact()))
	if o.Fail(al.Err) || o.Fail(err) {
		return x
	}
	return o.From(sum)
}

// sumByDoubling sums apply(B^t, x) over t >= 0, where apply multiplies by its first argument or the transpose, factorCount times.
// If apply(B^m, .) has a norm r <= 1/2, the terms from m on sum to at most 2r times the norm of the sum of those before.
func (o *operator) sumByDoubling(x value, factorCount int64, apply func(power, y value) value) value {
	n, _ := o.squares[0].Shape()
	log2Dimension := int64(bits.Len(uint(n))) // a transpose has at most n times the norm
	level := o.findLevel(-int64(o.Prec())/2 - log2Dimension)
	if factorCount == 1 {
		level++
	}
	for i := 0; i < level && o.Err() == nil; i++ {
		x = o.Add(x, apply(o.getSquare(i), x))
	}
	ratio := o.getSquare(level).Bound()
	if factorCount == 2 {
		ratio = ratio.Mul(ratio, boundBits).Scale(log2Dimension)
	}
	return x.AddError(x.Bound().Mul(ratio, boundBits).Scale(1))
}

// convolve returns the sum of L^i x R^j over i + j = count - 1.
func convolve(left *operator, x value, right *operator, count int64) value {
	if half := uint64(count-1) / 2; left.isNegligible(left.truncatePower(half)) && right.isNegligible(right.truncatePower(half)) {
		// In each term, i or j is at least half.
		leftBound, _ := left.boundPowers()
		rightBound, _ := right.boundPowers()
		bound := left.truncatePower(half).Bound().Add(right.truncatePower(half).Bound(), boundBits)
		for _, factor := range []ball.Ball{leftBound, rightBound, x.Bound(), ball.FromInt64(count)} {
			bound = bound.Mul(factor, boundBits)
		}
		rows, cols := x.Shape()
		return matpow.NewErrorMatrix(rows, cols, bound)
	}
	getSquares := func(level int) (l, r value) { return left.truncatePower(1 << level), right.truncatePower(1 << level) }
	blocks := []value{x} // the sums for the counts 2^level
	top := bits.Len64(uint64(count)) - 1
	for level := range top {
		l, r := getSquares(level)
		blocks = append(blocks, left.Add(left.mul(l, blocks[level]), left.mul(blocks[level], r)))
	}
	sum, rightPower := blocks[top], right.truncatePower(1<<top)
	for level := top - 1; level >= 0; level-- {
		if count>>level&1 == 1 {
			l, r := getSquares(level)
			sum, rightPower = left.Add(left.mul(l, sum), left.mul(blocks[level], rightPower)), left.mul(rightPower, r)
		}
	}
	return sum
}
