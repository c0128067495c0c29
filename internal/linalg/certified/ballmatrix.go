package certified

import (
	"cmp"
	"context"
	"math/big"
	"math/bits"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/exact"
	"github.com/exactmc/exactmc/internal/task"
)

// A BallMatrix is a dense matrix of balls, with at least one row and one column. It is immutable, so matrices may share rows.
type BallMatrix [][]ball.Ball

// NewBallMatrix returns zeros, for the caller to fill.
func NewBallMatrix(rowCount, columnCount int) BallMatrix {
	m, entries := make(BallMatrix, rowCount), make([]ball.Ball, rowCount*columnCount)
	for i := range m {
		m[i] = entries[i*columnCount : (i+1)*columnCount : (i+1)*columnCount]
	}
	return m
}

// NewBallIdentity returns ones on the main diagonal, and zeros elsewhere.
func NewBallIdentity(rowCount, columnCount int) BallMatrix {
	m := NewBallMatrix(rowCount, columnCount)
	for i := range min(rowCount, columnCount) {
		m[i][i] = ball.FromInt64(1)
	}
	return m
}

// Transpose returns the transpose of m.
func (m BallMatrix) Transpose() BallMatrix {
	t := NewBallMatrix(len(m[0]), len(m))
	const tileWidth = 32 // the rows of a tile stay in the cache
	for first := 0; first < len(t); first += tileWidth {
		for i, row := range m {
			for j := first; j < min(first+tileWidth, len(t)); j++ {
				t[j][i] = row[j]
			}
		}
	}
	return t
}

// A BallAlgebra runs a sequence of matrix operations at Prec bits under Ctx, and records the first error in Err.
// After an error, results have the expected shape and unspecified entries.
type BallAlgebra struct {
	Ctx  context.Context
	Prec uint
	Err  error
}

// Record records err if it is the first error, and reports whether no error has occurred.
func (al *BallAlgebra) Record(err error) bool {
	al.Err = cmp.Or(al.Err, err)
	return al.Err == nil
}

// forEachRow calls do for rows 0 to rowCount-1, each of which takes operationCount ball operations.
func (al *BallAlgebra) forEachRow(rowCount, operationCount int, do func(i int)) {
	const maxSerialNanos = 200_000
	switch nanos := float64(operationCount) * float64(al.Prec); {
	case al.Err != nil:
	case float64(rowCount)*nanos < maxSerialNanos:
		for i := range rowCount {
			do(i)
		}
	default:
		al.Record(task.ParallelFor(al.Ctx, rowCount, task.ChunkSize(nanos), func(lo, hi int) {
			for i := lo; i < hi; i++ {
				do(i)
			}
		}))
	}
}

// Enclose returns balls that contain the entries of m.
func (al *BallAlgebra) Enclose(m rational.Matrix) BallMatrix {
	out, one := NewBallMatrix(m.Rows, m.Cols), ball.FromInt64(1)
	shift := m.Den.TrailingZeroBits()
	isDyadic := int(shift) == m.Den.BitLen()-1
	al.forEachRow(m.Rows, m.Cols, func(i int) {
		for j := range m.Cols {
			switch num := m.Entry(i, j); {
			case num.Sign() == 0:
			case num.Cmp(m.Den) == 0:
				out[i][j] = one
			case isDyadic:
				zeroCount := num.TrailingZeroBits()
				out[i][j] = ball.NewOwned(new(big.Int).Rsh(num, zeroCount), 0, int64(zeroCount)-int64(shift)).Round(al.Prec)
			default:
				out[i][j] = ball.FromFrac(num, m.Den, al.Prec)
			}
		}
	})
	return out
}

// Add returns a + b.
func (al *BallAlgebra) Add(a, b BallMatrix) BallMatrix {
	return al.applyElementwise(ball.Ball.Add, a, b)
}

// Sub returns a - b.
func (al *BallAlgebra) Sub(a, b BallMatrix) BallMatrix {
	return al.applyElementwise(ball.Ball.Sub, a, b)
}

func (al *BallAlgebra) applyElementwise(operation func(x, y ball.Ball, prec uint) ball.Ball, a, b BallMatrix) BallMatrix {
	out := NewBallMatrix(len(a), len(a[0]))
	al.forEachRow(len(a), len(a[0]), func(i int) {
		for j, y := range b[i] {
			if out[i][j] = a[i][j]; !y.IsZero() {
				out[i][j] = operation(a[i][j], y, al.Prec)
			}
		}
	})
	return out
}

// Dot returns the inner product of x and y.
func (al *BallAlgebra) Dot(x, y []ball.Ball) (sum ball.Ball) {
	for k := range x {
		sum = al.addProduct(sum, x[k], y[k])
	}
	return sum
}

// addProduct returns sum + x y.
func (al *BallAlgebra) addProduct(sum, x, y ball.Ball) ball.Ball {
	switch {
	case x.IsZero() || y.IsZero():
		return sum
	case isBallOne(y):
		y = x
	case !isBallOne(x):
		y = x.Mul(y, al.Prec)
	}
	if sum.IsZero() {
		return y
	}
	return sum.Add(y, al.Prec)
}

func isBallOne(x ball.Ball) bool {
	mid, exp := x.Parts()
	return exp == 0 && mid.BitLen() == 1 && mid.Sign() > 0 && x.IsExact()
}

// minFixedPointDimension is the length from which inner products are faster in integers than in balls.
const minFixedPointDimension = 16

// Mul returns a b. Its cost is proportional to the number of nonzero entries of a.
func (al *BallAlgebra) Mul(a, b BallMatrix) BallMatrix {
	nonzeroCount := 0
	for _, row := range a {
		for j := range row {
			if !row[j].IsZero() {
				nonzeroCount++
			}
		}
	}
	if nonzeroCount/len(a) >= minFixedPointDimension {
		return al.mulFixedPoint(a, b)
	}
	out := NewBallMatrix(len(a), len(b[0]))
	al.forEachRow(len(a), (nonzeroCount/len(a)+1)*len(b[0]), func(i int) {
		isFirstTerm := true
		for k := range a[i] {
			x := &a[i][k]
			switch {
			case x.IsZero():
				continue
			case isFirstTerm && isBallOne(*x):
				copy(out[i], b[k])
			default:
				for j := range b[k] {
					out[i][j] = al.addProduct(out[i][j], *x, b[k][j])
				}
			}
			isFirstTerm = false
		}
	})
	return out
}

// A rowScale bounds the balls of a row: each is below 2^magnitude in absolute value, and has a radius below 2^radius.
type rowScale struct {
	magnitude, radius int64
	isZero            bool
}

// measureRow returns the scale of the entries row[j] 2^-exponents[j], or false if one is unbounded. Nil exponents are 0.
func measureRow(row []ball.Ball, exponents []int64) (s rowScale, isFinite bool) {
	s = rowScale{-ball.MaxExp / 4, -ball.MaxExp / 4, true}
	for j, x := range row {
		if !x.IsFinite() {
			return s, false
		}
		var exponent int64
		if exponents != nil {
			exponent = exponents[j]
		}
		s.magnitude, s.isZero = max(s.magnitude, x.Magnitude()-exponent), s.isZero && x.IsZero()
		if !x.IsExact() {
			s.radius = max(s.radius, x.ErrorBall().Magnitude()-exponent)
		}
	}
	return s, true
}

// mulFixedPoint multiplies the midpoints exactly, as integers with one exponent for each row of a and each column of b.
// Relative to its scale, each of these is below 1 and within 2^e of the true entry, for e = max(-Prec, radius) + 1.
// A product of two is therefore within 2^(max(e, e') + 2) of the true product.
func (al *BallAlgebra) mulFixedPoint(a, b BallMatrix) BallMatrix {
	prec := int64(al.Prec)
	measure := func(m BallMatrix) ([]rowScale, []bool) {
		scales, isFinite := make([]rowScale, len(m)), make([]bool, len(m))
		al.forEachRow(len(m), len(m[0]), func(i int) { scales[i], isFinite[i] = measureRow(m[i], nil) })
		return scales, isFinite
	}
	convert := func(m BallMatrix, scales []rowScale, isFinite []bool) rational.Matrix {
		integers := rational.ZeroMatrix(len(m), len(m[0]))
		al.forEachRow(len(m), len(m[0]), func(i int) {
			for j := 0; j < len(m[i]) && isFinite[i]; j++ {
				m[i][j].Fixed(integers.Entry(i, j), prec-scales[i].magnitude)
			}
		})
		return integers
	}
	columns := b.Transpose()
	rowScales, isRowFinite := measure(a)
	columnScales, isColumnFinite := measure(columns)
	right, product := convert(columns, columnScales, isColumnFinite), rational.ZeroMatrix(len(a), len(columns))
	if len(columns) >= minFixedPointDimension {
		var err error
		product, err = exact.Mul(al.Ctx, convert(a, rowScales, isRowFinite), right.Transpose())
		al.Record(err)
	} else { // storing the integers of a would cost more than multiplying them
		al.forEachRow(len(a), len(b)*len(columns), func(i int) {
			var x, term big.Int
			for k := 0; k < len(b) && isRowFinite[i]; k++ {
				a[i][k].Fixed(&x, prec-rowScales[i].magnitude)
				for j := range columns {
					product.Entry(i, j).Add(product.Entry(i, j), term.Mul(&x, right.Entry(j, k)))
				}
			}
		})
	}
	out, sumBits := NewBallMatrix(len(a), len(b[0])), int64(bits.Len(uint(len(b))))
	al.forEachRow(len(a), len(b[0]), func(i int) {
		for j, t := range columnScales {
			switch s := rowScales[i]; {
			case !isRowFinite[i] || !isColumnFinite[j]:
				out[i][j] = ball.Unbounded()
			case !s.isZero && !t.isZero:
				exponent, e := s.magnitude+t.magnitude, max(-prec, s.radius-s.magnitude, t.radius-t.magnitude)+1
				errorBound := ball.NewCenteredAtZero(exponent + e + 2 + sumBits)
				out[i][j] = ball.New(product.Entry(i, j), nil, exponent-2*prec).AddError(errorBound).Round(al.Prec)
			}
		}
	})
	return out
}

// Solve returns a^-1 b and det a, by Gauss-Jordan elimination with partial pivoting. The solution is unbounded if a pivot
// contains 0. The radii grow exponentially with the dimension, which FactorizeCholesky avoids for a definite matrix.
func (al *BallAlgebra) Solve(a, b BallMatrix) (x BallMatrix, det ball.Ball) {
	n := len(a)
	x, det = make(BallMatrix, n), ball.FromInt64(1)
	for i := range x {
		x[i] = slices.Concat(a[i], b[i])
	}
	for k := range n {
		pivot := k
		for i := k + 1; i < n; i++ {
			if x[i][k].Mid().Magnitude() > x[pivot][k].Mid().Magnitude() {
				pivot = i
			}
		}
		if pivot != k {
			x[k], x[pivot], det = x[pivot], x[k], det.Neg()
		}
		if sign, _ := x[k][k].Sign(); sign == 0 {
			return slices.Repeat(BallMatrix{slices.Repeat([]ball.Ball{ball.Unbounded()}, len(b[0]))}, n), ball.Unbounded()
		}
		det = det.Mul(x[k][k], al.Prec)
		inverse := ball.FromInt64(1).Quo(x[k][k], al.Prec)
		for j := k + 1; j < len(x[k]); j++ {
			x[k][j] = al.addProduct(ball.Ball{}, x[k][j], inverse)
		}
		al.forEachRow(n, len(x[k])-k, func(i int) {
			if i != k {
				factor := x[i][k].Neg()
				for j := k + 1; j < len(x[k]); j++ {
					x[i][j] = al.addProduct(x[i][j], factor, x[k][j])
				}
			}
		})
	}
	for i := range x {
		x[i] = x[i][n:]
	}
	return x, det
}
