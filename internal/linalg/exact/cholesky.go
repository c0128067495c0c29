package exact

import (
	"context"
	"math"
	"math/big"
	"sync/atomic"

	"github.com/exactmc/exactmc/internal/arith/limb"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/task"
)

// factorBits is the number of fraction bits of a rounded Cholesky factor, whose entries are at most 1.
const factorBits = 52

// findDefiniteBlock returns at least one row of m, such that their principal submatrix is proved positive definite. The
// diagonal of m must be positive.
func findDefiniteBlock(ctx context.Context, m rational.Matrix) ([]int, error) {
	scaled, err := equilibrate(ctx, m)
	if err != nil {
		return nil, err
	}
	rows, factor, err := factorizeCholesky(ctx, scaled)
	if err != nil {
		return nil, err
	}
	for ; len(rows) > 1; rows = rows[:len(rows)/2] {
		if proved, err := verifyCholesky(ctx, scaled, rows, factor); proved || err != nil {
			return rows, err
		}
	}
	return []int{0}, nil
}

// equilibrate returns the integer parts of D m D, for a diagonal D that scales the diagonal of m to between 1/4 and 1 times
// 2^(2 factorBits). D m D is definite on exactly the principal submatrices where m is.
func equilibrate(ctx context.Context, m rational.Matrix) (rational.Matrix, error) {
	out := rational.ZeroMatrix(m.Rows, m.Cols)
	shift := func(i int) int { return factorBits - (m.Entry(i, i).BitLen()+1)/2 }
	return out, task.ParallelFor(ctx, m.Rows, task.ChunkSize(100*m.Cols), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			for j := range m.Cols {
				if s := shift(i) + shift(j); s >= 0 {
					out.Entry(i, j).Lsh(m.Entry(i, j), uint(s))
				} else {
					out.Entry(i, j).Rsh(m.Entry(i, j), uint(-s))
				}
			}
		}
	})
}

// factorizeCholesky factorizes m minus a small diagonal margin, in floating point with diagonal pivoting, until no pivot
// exceeds the margin. It returns the pivot rows in order, and the factor's rows, indexed as those of m. Its accuracy affects
// only speed.
func factorizeCholesky(ctx context.Context, m rational.Matrix) (rows []int, factor [][]float64, err error) {
	n := m.Rows
	toFloat := func(i, j int) float64 {
		x, _ := m.Entry(i, j).Float64()
		return math.Ldexp(x, -2*factorBits)
	}
	margin := float64(n) * 0x1p-48 // well above the rounding errors in one row
	diagonal := make([]float64, n) // the diagonal of the Schur complement, and -Inf on pivot rows
	for i := range diagonal {
		diagonal[i] = toFloat(i, i) - margin
	}
	factor = make([][]float64, n)
	for len(rows) < n {
		pivot, largest := -1, margin
		for i, x := range diagonal {
			if x > largest {
				pivot, largest = i, x
			}
		}
		if pivot < 0 {
			break
		}
		root := math.Sqrt(largest)
		diagonal[pivot] = math.Inf(-1)
		for i := range n {
			if diagonal[i] > margin {
				x := toFloat(i, pivot)
				for k, y := range factor[pivot] {
					x -= y * factor[i][k]
				}
				x /= root
				factor[i], diagonal[i] = append(factor[i], x), diagonal[i]-x*x
			}
		}
		rows, factor[pivot] = append(rows, pivot), append(factor[pivot], root)
		if err := task.ReportProgress(ctx, "checking a covariance", int64(len(rows)), int64(n)); err != nil {
			return nil, nil, err
		}
	}
	return rows, factor, nil
}

// verifyCholesky reports whether factor proves definite, on the given rows, every symmetric matrix whose entries are within
// 1 of those of m. With L the factor rounded to integers, such a matrix is L L' + E. L L' is semidefinite for any L, and E
// is definite by Gershgorin's theorem if it is strictly diagonally dominant.
func verifyCholesky(ctx context.Context, m rational.Matrix, rows []int, factor [][]float64) (bool, error) {
	n := len(rows)
	l := make([][]int64, n)
	for a, i := range rows {
		l[a] = make([]int64, len(factor[i]))
		for k, x := range factor[i] {
			l[a][k] = int64(math.Ldexp(x, factorBits))
			if l[a][k]>>(factorBits+1) != l[a][k]>>63 {
				return false, nil // a sum of products might overflow
			}
		}
	}
	var failed atomic.Bool
	err := task.ParallelFor(ctx, n, task.ChunkSize(n*(50+n)), func(lo, hi int) {
		var excess, e big.Int
		for a := lo; a < hi; a++ {
			excess.SetInt64(-int64(n))
			for b, j := range rows {
				dot(l[a], l[b]).Int(&e)
				e.Sub(m.Entry(rows[a], j), &e)
				if a == b {
					excess.Add(&excess, &e)
				} else {
					excess.Sub(&excess, e.Abs(&e))
				}
			}
			if excess.Sign() <= 0 {
				failed.Store(true)
			}
		}
	})
	return err == nil && !failed.Load(), err
}

// dot returns the inner product, padding the shorter vector with zeros. It cannot overflow with under 2^20 entries of
// magnitude up to 2^53.
func dot(x, y []int64) (sum limb.Int128) {
	for k, u := range x[:min(len(x), len(y))] {
		sum = sum.AddSignedProduct(u, y[k])
	}
	return sum
}
