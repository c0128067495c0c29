package exact

import (
	"context"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/bigint"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/task"
)

// SolveGaussJordan is [Solve] by Gauss-Jordan inversion, with a reduction to the least common denominator after each pivot.
// It is faster than Solve if the minors of a, in lowest terms, are far below Hadamard's bound.
func SolveGaussJordan(ctx context.Context, a, b rational.Matrix) (x rational.Matrix, det *big.Rat, err error) {
	n := a.Rows
	det = big.NewRat(1, 1)
	a.Num, b.Num = slices.Clone(a.Num), slices.Clone(b.Num) // swapMatrixRows modifies both
	for k := range n {
		pivotRow := k
		for pivotRow < n && a.Entry(pivotRow, k).Sign() == 0 {
			pivotRow++
		}
		if pivotRow == n {
			return x, nil, ErrSingular
		}
		if pivotRow != k {
			swapMatrixRows(a, k, pivotRow)
			swapMatrixRows(b, k, pivotRow)
			det.Neg(det)
		}
		if det, err = rational.Mul(ctx, det, a.At(k*n+k)); err != nil {
			return x, nil, err
		}
		if err = task.ReportProgress(ctx, "inverting", int64(k), int64(n)); err != nil {
			return x, nil, err
		}
		if a.Vector, err = applyJordanExchange(ctx, a, k); err != nil {
			return x, nil, err
		}
	}
	x, err = Mul(ctx, a, b)
	return x, det, err
}

func swapMatrixRows(m rational.Matrix, i, k int) {
	for j := range m.Cols {
		*m.Entry(i, j), *m.Entry(k, j) = *m.Entry(k, j), *m.Entry(i, j)
	}
}

// applyJordanExchange pivots on entry (k, k): in y = a x, it exchanges the variables x[k] and y[k].
func applyJordanExchange(ctx context.Context, a rational.Matrix, k int) (rational.Vector, error) {
	if err := limit.CheckResult("a matrix inverse", float64(a.Len()), 2*float64(a.MaxBitLen())); err != nil {
		return rational.Vector{}, err
	}
	result, pivot := rational.Zeros(a.Len()), a.Entry(k, k)
	result.Den.Mul(a.Den, pivot).Abs(result.Den)
	err := task.ParallelFor(ctx, a.Len(), 1, func(lo, hi int) {
		var term big.Int
		for index := lo; index < hi; index++ {
			z := &result.Num[index]
			switch i, j := index/a.Cols, index%a.Cols; {
			case i == k && j == k:
				z.Mul(a.Den, a.Den)
			case i == k:
				z.Mul(&a.Num[index], a.Den).Neg(z)
			case j == k:
				z.Mul(&a.Num[index], a.Den)
			default:
				z.Mul(&a.Num[index], pivot).Sub(z, term.Mul(a.Entry(i, k), a.Entry(k, j)))
			}
			if pivot.Sign() < 0 {
				z.Neg(z)
			}
		}
	})
	if err != nil {
		return result, err
	}
	return cancelLargeCommonFactor(ctx, result)
}

// cancelLargeCommonFactor is Vector.Reduce with one large division per entry. The divisor gcd(sum of numerators, v.Den) is a
// multiple of the common factor, usually of similar bit length, so the remainders reduce quickly.
func cancelLargeCommonFactor(ctx context.Context, v rational.Vector) (rational.Vector, error) {
	quotients, remainders := rational.Zeros(v.Len()), rational.Zeros(v.Len())
	divisor := remainders.Den
	if err := bigint.GCD(ctx, divisor, v.SumNumerators(), v.Den); err != nil {
		return v, err
	}
	err := task.ParallelFor(ctx, v.Len(), 1, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			quotients.Num[i].QuoRem(&v.Num[i], divisor, &remainders.Num[i])
		}
	})
	if err != nil {
		return v, err
	}
	if remainders, err = remainders.Reduce(ctx); err != nil {
		return v, err
	}
	sum, err := quotients.Add(ctx, remainders)
	if err == nil {
		sum.Den.Mul(sum.Den, new(big.Int).Quo(v.Den, divisor))
	}
	return sum, err
}
