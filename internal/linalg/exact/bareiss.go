package exact

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
)

// solveBareiss returns det(a) times the solution of a x = b in row-major order, and det(a), or ErrSingular. It reads only
// the numerators. Each intermediate value is a minor, so each division is exact.
func solveBareiss(ctx context.Context, a, b rational.Matrix) (x []big.Int, det *big.Int, err error) {
	n, width := a.Rows, a.Rows+b.Cols
	rows, entries := make([][]big.Int, n), make([]big.Int, n*width)
	for i := range rows {
		rows[i] = entries[i*width : (i+1)*width]
		for j := range n {
			rows[i][j].Set(a.Entry(i, j))
		}
		for j := range b.Cols {
			rows[i][n+j].Set(b.Entry(i, j))
		}
	}
	det = big.NewInt(1)
	var sum, term, remainder big.Int
	for k := range n {
		p := k
		for p < n && rows[p][k].Sign() == 0 {
			p++
		}
		if p == n {
			return nil, nil, ErrSingular
		}
		if p != k {
			// Negating one of the two rows preserves the determinant.
			rows[p], rows[k] = rows[k], rows[p]
			for j := range rows[p] {
				rows[p][j].Neg(&rows[p][j])
			}
		}
		for _, row := range rows[k+1:] {
			for j := k + 1; j < width; j++ {
				if err := ctx.Err(); err != nil {
					return nil, nil, err
				}
				sum.Mul(&row[j], &rows[k][k]).Sub(&sum, term.Mul(&row[k], &rows[k][j]))
				row[j].QuoRem(&sum, det, &remainder)
			}
		}
		det = &rows[k][k]
	}
	x = make([]big.Int, n*b.Cols)
	for j := range b.Cols {
		x[(n-1)*b.Cols+j] = rows[n-1][n+j]
		for i := n - 2; i >= 0; i-- {
			if err := ctx.Err(); err != nil {
				return nil, nil, err
			}
			sum.Mul(det, &rows[i][n+j])
			for k := i + 1; k < n; k++ {
				sum.Sub(&sum, term.Mul(&rows[i][k], &x[k*b.Cols+j]))
			}
			x[i*b.Cols+j].QuoRem(&sum, &rows[i][i], &remainder)
		}
	}
	return x, new(big.Int).Set(det), nil
}
