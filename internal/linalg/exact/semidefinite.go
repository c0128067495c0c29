package exact

import (
	"context"
	"fmt"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
)

// An IndefiniteError locates where a matrix fails to be positive semidefinite. As a covariance, the matrix gives a negative
// variance to some combination of Rows, which are in increasing order and include Row.
type IndefiniteError struct {
	Row  int
	Rows []int
}

func (e *IndefiniteError) Error() string {
	return fmt.Sprintf("not positive semidefinite at row %d", e.Row)
}

// FindSemidefiniteBasis returns, in increasing order, rows of the symmetric matrix m whose principal submatrix is positive
// definite and has the rank of m. The error is an *IndefiniteError if m is not positive semidefinite.
//
// A symmetric matrix with a positive definite principal submatrix is positive semidefinite if and only if its Schur
// complement is. So each iteration proves a submatrix of the current complement definite, and then takes the exact
// complement of all rows proved so far. Floating point only selects the submatrix and proposes its certificate. A definite
// matrix with a condition number below about 1e12 takes one iteration, and no exact solve.
func FindSemidefiniteBasis(ctx context.Context, m rational.Matrix) ([]int, error) {
	var basis []int
	remaining := make([]int, m.Rows) // the rows of m that index complement
	for i := range remaining {
		remaining[i] = i
	}
	if isDefinite, err := proveDefinite(ctx, m); err != nil {
		return nil, err
	} else if isDefinite {
		return remaining, nil
	}
	for complement := m; ; {
		positive, indefinite := checkDiagonal(complement)
		if indefinite != nil {
			rows := slices.Concat(basis, gatherIndexes(remaining, indefinite))
			slices.Sort(rows)
			return nil, &IndefiniteError{Row: remaining[indefinite[0]], Rows: rows}
		}
		remaining, complement = gatherIndexes(remaining, positive), complement.Block(positive, positive)
		if complement.IsDiagonal() {
			basis = append(basis, remaining...)
			break
		}
		block, err := findDefiniteBlock(ctx, complement)
		if err != nil {
			return nil, err
		}
		proved := gatherIndexes(remaining, block)
		basis = append(basis, proved...)
		remaining = slices.DeleteFunc(remaining, func(i int) bool { return slices.Contains(proved, i) })
		if len(remaining) == 0 {
			break
		}
		// Restarting from m limits the bit length of the solver's entries.
		if complement, err = computeSchurComplement(ctx, m, basis, remaining); err != nil {
			return nil, err
		}
	}
	slices.Sort(basis)
	return basis, nil
}

// checkDiagonal returns the rows with a positive diagonal entry. The others must be entirely 0: if one is not, indefinite is
// a principal submatrix of one or two rows that is not semidefinite.
func checkDiagonal(m rational.Matrix) (positive, indefinite []int) {
	for i := range m.Rows {
		switch m.Entry(i, i).Sign() {
		case -1:
			return nil, []int{i}
		case 1:
			positive = append(positive, i)
		default:
			for j := range m.Cols {
				if m.Entry(i, j).Sign() != 0 {
					return nil, []int{i, j}
				}
			}
		}
	}
	return positive, nil
}

// computeSchurComplement returns the Schur complement, on the rows remaining, of the definite submatrix on the rows basis.
func computeSchurComplement(ctx context.Context, m rational.Matrix, basis, remaining []int) (rational.Matrix, error) {
	x, _, err := Solve(ctx, m.Block(basis, basis), m.Block(basis, remaining))
	if err != nil {
		return x, err
	}
	product, err := Mul(ctx, m.Block(remaining, basis), x)
	if err != nil {
		return x, err
	}
	complement, err := m.Block(remaining, remaining).Sub(ctx, product.Vector)
	return product.WithEntries(complement), err
}

func gatherIndexes(from, indices []int) []int {
	out := make([]int, len(indices))
	for k, i := range indices {
		out[k] = from[i]
	}
	return out
}
