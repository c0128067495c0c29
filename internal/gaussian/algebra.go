package gaussian

import (
	"cmp"
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/exact"
)

// An Algebra runs a sequence of exact operations under Ctx, and records the first error in Err.
// After an error, matrix results are zeros of the expected shape, and scalar results are 1.
type Algebra struct {
	Ctx context.Context
	Err error
}

// Record records err if it is the first error, and reports whether no error has occurred.
func (al *Algebra) Record(err error) bool {
	al.Err = cmp.Or(al.Err, err)
	return al.Err == nil
}

func (al *Algebra) recordRat(q *big.Rat, err error) *big.Rat {
	if !al.Record(err) {
		return big.NewRat(1, 1)
	}
	return q
}

func (al *Algebra) addRats(x, y *big.Rat) *big.Rat { return al.recordRat(rational.Add(al.Ctx, x, y)) }
func (al *Algebra) mulRats(x, y *big.Rat) *big.Rat { return al.recordRat(rational.Mul(al.Ctx, x, y)) }
func (al *Algebra) quoRats(x, y *big.Rat) *big.Rat { return al.mulRats(x, new(big.Rat).Inv(y)) }

// Mul returns a b.
func (al *Algebra) Mul(a, b matrix) matrix {
	if al.Err == nil {
		if product, err := exact.Mul(al.Ctx, a, b); al.Record(err) {
			return product
		}
	}
	return rational.ZeroMatrix(a.Rows, b.Cols)
}

// Add returns a + b.
func (al *Algebra) Add(a, b matrix) matrix { return al.applyElementwise(vector.Add, a, b) }

// Sub returns a - b.
func (al *Algebra) Sub(a, b matrix) matrix { return al.applyElementwise(vector.Sub, a, b) }

func (al *Algebra) applyElementwise(operation func(vector, context.Context, vector) (vector, error), a, b matrix) matrix {
	if al.Err == nil {
		v, err := operation(a.Vector, al.Ctx, b.Vector)
		if al.Record(err) && al.Record(limit.CheckResult("a sum of matrices", float64(v.Len()), float64(v.Den.BitLen()))) {
			return a.WithEntries(v)
		}
	}
	return rational.ZeroMatrix(a.Rows, a.Cols)
}

// Reduce returns m over its least common denominator.
func (al *Algebra) Reduce(m matrix) matrix {
	if v, err := m.Reduce(al.Ctx); al.Record(err) {
		return m.WithEntries(v)
	}
	return m
}

// Dot returns the Frobenius inner product of a and b in lowest terms. It multiplies the entries in parallel.
func (al *Algebra) Dot(a, b matrix) *big.Rat {
	if al.Err == nil {
		if products, err := a.MulElementwise(al.Ctx, b.Vector); al.Record(err) {
			return al.recordRat(rational.Reduce(al.Ctx, products.SumNumerators(), products.Den))
		}
	}
	return big.NewRat(1, 1)
}

type solver func(ctx context.Context, a, b matrix) (x matrix, det *big.Rat, err error)

// Solve returns the solution of a x = b, and the determinant of a.
func (al *Algebra) Solve(a, b matrix) (x matrix, det *big.Rat) {
	return al.solveWith(exact.Solve, a, b)
}

func (al *Algebra) solveWith(solve solver, a, b matrix) (matrix, *big.Rat) {
	if al.Err == nil {
		if x, det, err := solve(al.Ctx, a, b); al.Record(err) {
			return x, det
		}
	}
	return rational.ZeroMatrix(b.Rows, b.Cols), big.NewRat(1, 1)
}

// Det returns the determinant of a.
func (al *Algebra) Det(a matrix) *big.Rat {
	_, det := al.Solve(a, rational.ZeroMatrix(a.Rows, 0))
	return det
}

// FindBasis returns the rows of a maximal positive definite principal block of the positive semidefinite matrix m.
func (al *Algebra) FindBasis(m matrix) (rows []int) {
	if al.Err == nil {
		rows, al.Err = exact.FindSemidefiniteBasis(al.Ctx, m)
	}
	return rows
}
