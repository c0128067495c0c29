package certified

import (
	"context"
	"math"

	"github.com/exactmc/exactmc/internal/linalg/graph"
	"github.com/exactmc/exactmc/internal/task"
)

// A FloatLDL is the float64 factorization U D^-1 U' = A - shift + E of a symmetric matrix A, with U lower triangular and D its
// diagonal. By Sylvester's law of inertia and Weyl's inequality, A has at most NegativeCount eigenvalues below
// shift - ErrorBound, and at least as many below shift + ErrorBound. It is immutable.
//
// Every product is converted to float64, which prevents a fused multiply-add, and the order of the operations is fixed. So all
// processors give the same result, and a caller may let it decide the form of a result.
type FloatLDL struct {
	NegativeCount int     // the number of negative pivots
	ErrorBound    float64 // on the 2-norm of E; +Inf after a zero pivot or an overflow

	pattern *graph.SymbolicFactor
	u       []float64 // indexed as pattern.Columns.To
}

// FactorizeFloatLDL factorizes A - shift, where entries is the lower triangle of A, indexed as p.Columns.To.
func FactorizeFloatLDL(ctx context.Context, p *graph.SymbolicFactor, entries []float64, shift float64) (*FloatLDL, error) {
	f, n := &FloatLDL{pattern: p, u: append([]float64(nil), entries...)}, len(p.Order)
	for j := range n {
		f.u[p.Columns.Start[j]] -= shift
	}
	if err := f.eliminateSparseColumns(ctx); err != nil {
		return nil, err
	}
	if err := f.eliminateDenseColumns(ctx); err != nil {
		return nil, err
	}
	for j := range n {
		if f.getColumn(j)[0] < 0 {
			f.NegativeCount++
		}
	}
	f.ErrorBound = f.boundBackwardError(entries, shift)
	return f, nil
}

func (f *FloatLDL) getColumn(j int) []float64 {
	return f.u[f.pattern.Columns.Start[j]:f.pattern.Columns.Start[j+1]]
}

// eliminateSparseColumns subtracts the terms of the columns before DenseStart from all later columns, left-looking.
func (f *FloatLDL) eliminateSparseColumns(ctx context.Context) error {
	p, n := f.pattern, len(f.pattern.Order)
	sums := make([]float64, n)
	for j := range p.DenseStart {
		if err := ctx.Err(); err != nil {
			return err
		}
		f.subtractSparseTerms(j, sums)
	}
	return task.ParallelFor(ctx, n-p.DenseStart, panelWidth, func(lo, hi int) {
		sums := make([]float64, n)
		for j := lo; j < hi; j++ {
			f.subtractSparseTerms(p.DenseStart+j, sums)
		}
	})
}

// subtractSparseTerms updates column j. sums has one entry for each row, and is zero before and after the call.
func (f *FloatLDL) subtractSparseTerms(j int, sums []float64) {
	p := f.pattern
	for e := p.Rows.Start[j]; int(p.Rows.To[e]) < min(j, p.DenseStart); e++ {
		k, slot := p.Rows.To[e], int(p.Slots[e])
		rows := p.Columns.To[slot:p.Columns.Start[k+1]]
		multiplier, values := f.u[slot]/f.u[p.Columns.Start[k]], f.u[slot:][:len(rows)]
		for index, i := range rows {
			sums[i] += float64(multiplier * values[index])
		}
	}
	column := f.getColumn(j)
	for index, i := range p.Columns.Successors(j) {
		column[index] -= sums[i]
		sums[i] = 0
	}
}

// eliminateDenseColumns factorizes the dense trailing submatrix, right-looking by panels.
func (f *FloatLDL) eliminateDenseColumns(ctx context.Context) error {
	n := len(f.pattern.Order)
	for first := f.pattern.DenseStart; first < n; first += panelWidth {
		end := min(first+panelWidth, n)
		for j := first; j < end; j++ {
			f.subtractDenseTerms(j, first, j)
		}
		if err := task.ReportProgress(ctx, "counting eigenvalues", int64(end), int64(n)); err != nil {
			return err
		}
		if err := task.ParallelFor(ctx, n-end, task.ChunkSize(panelWidth*(n-end)/4+1), func(lo, hi int) {
			for j := lo; j < hi; j++ {
				f.subtractDenseTerms(end+j, first, end)
			}
		}); err != nil {
			return err
		}
	}
	return nil
}

// subtractDenseTerms subtracts the terms of the dense columns first <= k < end from column j.
func (f *FloatLDL) subtractDenseTerms(j, first, end int) {
	y := f.getColumn(j)
	getTerm := func(k int) (multiplier float64, values []float64) {
		column := f.getColumn(k)
		return column[j-k] / column[0], column[j-k:]
	}
	k := first
	for ; k+4 <= end; k += 4 {
		a, u := getTerm(k)
		b, v := getTerm(k + 1)
		c, w := getTerm(k + 2)
		d, x := getTerm(k + 3)
		u, v, w, x = u[:len(y)], v[:len(y)], w[:len(y)], x[:len(y)]
		for i := range y {
			y[i] -= (float64(a*u[i]) + float64(b*v[i])) + (float64(c*w[i]) + float64(d*x[i]))
		}
	}
	for ; k < end; k++ {
		a, u := getTerm(k)
		for i := range y {
			y[i] -= float64(a * u[i])
		}
	}
}

// boundBackwardError returns an upper bound on the 2-norm of E.
//
// Let m be the maximum entry count of a row of U. Entry (i,j) of U is a rounded sum of at most m+1 terms: that of A, the shift,
// and -u(i,k) u(j,k)/d(k) for k < j. Each term passes through at most m+2 roundings, so |E| <= gamma B entry by entry, with
// B = |A| + |shift| I + |U| |D|^-1 |U'| and gamma = (1 + 2^-53)^(m+2) - 1. The 2-norm of the symmetric B is at most its maximum
// row sum b. An underflow adds at most 2^-1074 (1 + b) to a term, because no entry of U exceeds b. The result is about
// 2 gamma (1 + b), which covers that, and the rounding of the nonnegative sums here.
func (f *FloatLDL) boundBackwardError(entries []float64, shift float64) float64 {
	p := f.pattern
	rowSums, maxRowSum, maxRowLength := make([]float64, len(p.Order)), 0.0, 0
	for j := range rowSums {
		column, columnSum := f.getColumn(j), 0.0
		for _, u := range column {
			columnSum += math.Abs(u)
		}
		ratio := columnSum / math.Abs(column[0])
		for index, i := range p.Columns.Successors(j) {
			entry := math.Abs(entries[p.Columns.Start[j]+index])
			rowSums[i] += entry + float64(ratio*math.Abs(column[index]))
			if index > 0 {
				rowSums[j] += entry
			}
		}
		maxRowSum, maxRowLength = max(maxRowSum, rowSums[j]), max(maxRowLength, len(p.Rows.Successors(j)))
	}
	if math.IsNaN(maxRowSum) {
		return math.Inf(1)
	}
	return float64(float64(maxRowLength+2) * 0x1p-52 * (1 + math.Abs(shift) + maxRowSum))
}

// Solve replaces x by an approximation of (A - shift)^-1 x. No bound depends on its accuracy.
func (f *FloatLDL) Solve(x []float64) {
	for j := range x {
		column := f.getColumn(j)
		multiplier, values := x[j]/column[0], column[1:]
		for index, i := range f.pattern.Columns.Successors(j)[1:] {
			x[i] -= float64(multiplier * values[index])
		}
	}
	for j := len(x) - 1; j >= 0; j-- {
		column := f.getColumn(j)
		sum, values := x[j], column[1:]
		for index, i := range f.pattern.Columns.Successors(j)[1:] {
			sum -= float64(values[index] * x[i])
		}
		x[j] = sum / column[0]
	}
}
