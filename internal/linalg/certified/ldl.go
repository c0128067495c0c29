package certified

import (
	"context"
	"math/big"
	"math/bits"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/limb"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/cost"
	"github.com/exactmc/exactmc/internal/linalg/exact"
	"github.com/exactmc/exactmc/internal/linalg/graph"
	"github.com/exactmc/exactmc/internal/task"
)

// An LDL is a symmetric fixed-point matrix S and, after Factorize, the factorization U D^-1 U' = S - shift + E, with U lower
// triangular and D its diagonal. All values are in units of 2^-Scale. It is not safe for concurrent use.
//
// Entry (i,j) of U is that of S - shift minus the sum over k < j of l(i,k) u(j,k), where l(i,k) is u(i,k)/d(k) truncated to
// fractionBits, and no u below the diagonal has a larger bit length than that. So each term has an error below one unit,
// however small the pivots are. One more unit each comes from rounding the entry of S, from rounding the sum, and from
// replacing a zero pivot by 1. Hence every entry of E is below n+3 units, and its norm is below ErrorBound = n(n+3). By
// Sylvester's law of inertia the negative pivots count the eigenvalues of S + E below shift, and by Weyl's inequality those
// are within ErrorBound of the eigenvalues of S.
type LDL struct {
	*graph.SymbolicFactor
	Scale         int
	Entries       []big.Int // the lower triangle of S, indexed as Columns.To, each with an error below one unit
	ErrorBound    *big.Int
	NegativeCount int // the number of negative pivots

	u, l         []big.Int // indexed as Entries
	fractionBits uint
	position     []int32   // of each row in the current column
	sums         []big.Int // for the current column
}

// NewLDL returns a zero matrix with the given pattern. The caller sets its Entries.
func NewLDL(p *graph.SymbolicFactor, scale int) *LDL {
	n := int64(len(p.Order))
	return &LDL{SymbolicFactor: p, Scale: scale, Entries: make([]big.Int, len(p.Columns.To)), ErrorBound: big.NewInt(n * (n + 3))}
}

// BenchmarkSpectralGap calibrates these constants.
const (
	panelWidth   = 32 // the number of dense columns that one matrix product updates
	denseSpeedup = 5  // the cost of a scalar product relative to one inside a matrix product
)

// CountProducts estimates the cost of Factorize on the pattern p, in scalar products.
func CountProducts(p *graph.SymbolicFactor) float64 {
	n := float64(len(p.Order) - p.DenseStart)
	return p.SparseProducts + float64(n*n*min(n/6, panelWidth/4+n/6/denseSpeedup)) // the conversion prevents a fused multiply-add
}

// Factorize computes the left-looking factorization of S - shift, and sets NegativeCount.
func (f *LDL) Factorize(ctx context.Context, shift *big.Int) error {
	n := len(f.Order)
	if f.position == nil {
		var err error
		if f.u, err = allocateInts(ctx, len(f.Entries), f.Scale); err != nil {
			return err
		}
		if f.l, err = allocateInts(ctx, len(f.Entries), f.Scale+32); err != nil {
			return err
		}
		f.position = make([]int32, n)
		f.fractionBits = uint(f.Scale) + 16
	}
	var panel rational.Matrix
	f.NegativeCount = 0
	for j, unreported := 0, 0; j < n; j++ {
		first := j - max(j-f.DenseStart, 0)%panelWidth
		if j < f.DenseStart+panelWidth {
			panel = rational.Matrix{}
		} else if j == first {
			var err error
			if panel, err = f.computePanel(ctx, j); err != nil {
				return err
			}
		}
		if err := f.computeColumn(ctx, j, shift, panel, first); err != nil {
			return err
		}
		column := f.u[f.Columns.Start[j]:f.Columns.Start[j+1]]
		if bitLen := uint(rational.Vector{Num: column[1:]}.MaxBitLen()); bitLen > f.fractionBits {
			f.fractionBits = bitLen + bitLen/2
			return f.Factorize(ctx, shift)
		}
		if err := f.divideByPivot(ctx, j); err != nil {
			return err
		}
		if unreported += len(column); unreported > 256 {
			if err := task.ReportProgress(ctx, "counting eigenvalues", int64(j+1), int64(n)); err != nil {
				return err
			}
			unreported = 0
		}
	}
	return nil
}

// allocateInts returns count zeros, each with capacity for bitLen bits.
func allocateInts(ctx context.Context, count, bitLen int) ([]big.Int, error) {
	zeros, words := make([]big.Int, count), bitLen/bits.UintSize+2
	return zeros, task.ParallelFor(ctx, count, 1<<16/words+1, func(lo, hi int) { copy(zeros[lo:hi], limb.NewInts(hi-lo, words)) })
}

// computePanel returns the update that the dense columns before first apply to the next panelWidth columns, from row first.
func (f *LDL) computePanel(ctx context.Context, first int) (rational.Matrix, error) {
	height, depth := len(f.Order)-first, first-f.DenseStart
	width := min(panelWidth, height)
	left, right := rational.ZeroMatrix(width, depth), rational.ZeroMatrix(depth, height)
	for k := range depth {
		slot := f.Columns.Start[f.DenseStart+k+1] - height
		copy(right.Row(k).Num, f.l[slot:])
		for j := range width {
			*left.Entry(j, k) = f.u[slot+j]
		}
	}
	return exact.Mul(ctx, left, right)
}

// computeColumn sets column j of U. A nonempty panel holds the terms of the dense columns before first.
func (f *LDL) computeColumn(ctx context.Context, j int, shift *big.Int, panel rational.Matrix, first int) error {
	start, rows := f.Columns.Start[j], f.Columns.Successors(j)
	for index, i := range rows {
		f.position[i] = int32(index)
	}
	earlier, slots := f.Rows.Successors(j), f.Slots[f.Rows.Start[j]:]
	earlier = earlier[:len(earlier)-1]
	for len(f.sums) < len(rows) {
		f.sums = append(f.sums, big.Int{})
	}
	terms := len(earlier) + 1
	if panel.Rows > 0 {
		terms -= first - f.DenseStart
	}
	return task.ParallelFor(ctx, len(rows), task.ChunkSize(min(terms, 1<<13)*f.ProductNanos()/4), func(lo, hi int) {
		var term big.Int
		sums := f.sums[lo:hi]
		for index := range sums {
			sums[index].SetInt64(0)
			if panel.Rows > 0 {
				sums[index].Set(panel.Entry(j-first, j-first+lo+index))
			}
		}
		for index, k := range earlier {
			slot := int(slots[index])
			if panel.Rows > 0 && f.DenseStart <= int(k) && int(k) < first || f.u[slot].Sign() == 0 {
				continue
			}
			below := f.Columns.To[slot:f.Columns.Start[k+1]]
			e, _ := slices.BinarySearch(below, rows[lo])
			for ; e < len(below) && below[e] <= rows[hi-1]; e++ {
				sum := &f.sums[f.position[below[e]]]
				sum.Add(sum, term.Mul(&f.l[slot+e], &f.u[slot]))
			}
		}
		for index := range sums {
			f.u[start+lo+index].Sub(&f.Entries[start+lo+index], term.Rsh(&sums[index], f.fractionBits))
		}
		if lo == 0 {
			f.u[start].Sub(&f.u[start], shift)
		}
	})
}

// ProductNanos estimates the time of one multiply-add of entries.
func (f *LDL) ProductNanos() int { return int(cost.MulAddNanos(f.Scale, f.Scale)) }

// divideByPivot sets column j of L, and counts its pivot if it is negative.
func (f *LDL) divideByPivot(ctx context.Context, j int) error {
	start, end := f.Columns.Start[j], f.Columns.Start[j+1]
	pivot := &f.u[start]
	switch pivot.Sign() {
	case 0:
		pivot.SetInt64(1)
	case -1:
		f.NegativeCount++
	}
	return task.ParallelFor(ctx, end-start-1, task.ChunkSize(2*f.ProductNanos()), func(lo, hi int) {
		var shifted, remainder big.Int
		for slot := start + 1 + lo; slot < start+1+hi; slot++ {
			f.l[slot].QuoRem(shifted.Lsh(&f.u[slot], f.fractionBits), pivot, &remainder)
		}
	})
}

// Solve replaces x by an approximation of (S - shift)^-1 x. No bound depends on its accuracy.
func (f *LDL) Solve(ctx context.Context, x []big.Int) error {
	var sum, term, remainder big.Int
	for j := range x {
		start := f.Columns.Start[j]
		for slot := start + 1; slot < f.Columns.Start[j+1]; slot++ {
			z := &x[f.Columns.To[slot]]
			z.Sub(z, term.Rsh(term.Mul(&f.l[slot], &x[j]), f.fractionBits))
		}
		x[j].QuoRem(term.Lsh(&x[j], uint(f.Scale)), &f.u[start], &remainder)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	for j := len(x) - 1; j >= 0; j-- {
		sum.SetInt64(0)
		for slot := f.Columns.Start[j] + 1; slot < f.Columns.Start[j+1]; slot++ {
			sum.Add(&sum, term.Mul(&f.l[slot], &x[f.Columns.To[slot]]))
		}
		x[j].Sub(&x[j], sum.Rsh(&sum, f.fractionBits))
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// MulVec returns the exact product S x. Calls of it may run concurrently.
func (f *LDL) MulVec(ctx context.Context, x []big.Int) ([]big.Int, error) {
	y, err := allocateInts(ctx, len(x), 2*f.Scale+64)
	var term big.Int
	for j := 0; j < len(x) && err == nil; j++ {
		for slot := f.Columns.Start[j]; slot < f.Columns.Start[j+1]; slot++ {
			if i, entry := int(f.Columns.To[slot]), &f.Entries[slot]; entry.Sign() != 0 {
				y[i].Add(&y[i], term.Mul(entry, &x[j]))
				if i != j {
					y[j].Add(&y[j], term.Mul(entry, &x[i]))
				}
			}
		}
		err = ctx.Err()
	}
	return y, err
}
