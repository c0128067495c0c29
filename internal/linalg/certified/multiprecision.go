package certified

import (
	"context"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/cost"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/graph"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/task"
)

// Subtraction-free elimination (Grassmann, Taksar and Heyman, 1985) has an a priori entrywise error bound that does not
// depend on the condition number (O'Cinneide, 1993). So in multi-precision floats it needs no residual, and solves any stiff chain.
//
// The system is A = diag(W 1 + e) - W, with off-diagonal weights W >= 0 and exit weights e >= 0. Errors below are bounds on
// the absolute difference of logarithms, in multiples of the error u of one operation. They add under products and quotients,
// and a sum of nonnegative terms has at most the maximum error of its terms.
//
// By the all-minors matrix-tree theorem, each entry of A^-1 is a ratio of two sums of products that take at most one weight from
// each row. So an error d in the weights of m rows gives an error of at most 2 m d in every entry of A^-1.
//
// Take the computed system before a pivot with m neighbors as exact. The pivot's reciprocal has m additions and 2 more operations.
// The next system takes one operation for the multiplier and one for the update, so it has the error d = m + 4 against the exact
// Schur complement, in m rows, and so has the next right-hand side. Back substitution for the pivot's unknown adds under 2 d.
// By induction, a solution has an error of at most the sum of (2 m + 3) (m + 4) over the pivots, on the left or the right.
// Rounding the n rows of the input adds 2 n + 1. One more product with the kernel, of at most n terms, adds n.

// quotientGuardBits is the extra accuracy of a solution before it is divided by its denominator.
const quotientGuardBits = 3

// A multiprecisionLU is the subtraction-free factorization of D - N on the states that do not absorb, where K = D^-1 N. It is immutable.
type multiprecisionLU struct {
	bits    uint // the relative accuracy of every solution
	kernel  *sparse.CSR
	stop    []bool
	states  []int32     // by column
	columns graph.Graph // the neighbors of each pivot, after the pivot itself
	// lower holds the multipliers. upper holds the weights of each pivot's row, and in the diagonal slot the pivot's reciprocal.
	lower, upper wordFloats
}

// factorMultiprecision factors the system of m that absorbs at the states marked in stop, to at least minBits relative bits.
func factorMultiprecision(ctx context.Context, m *sparse.CSR, stop []bool, minBits uint) (*multiprecisionLU, error) {
	var states []int32
	for i, isAbsorbing := range stop {
		if !isAbsorbing {
			states = append(states, int32(i))
		}
	}
	sub, _ := m.Submatrix(states)
	checkFill := func(entryCount float64, _ bool) error {
		return limit.CheckTotal("the multi-precision factorization of a stiff chain", 2*entryCount*float64(minBits+256))
	}
	pattern, err := graph.NewSymbolicFactor(ctx, sub.Graph().Symmetrize(), checkFill)
	if err != nil {
		return nil, err
	}
	f := &multiprecisionLU{kernel: m, stop: stop, columns: pattern.Columns}
	errorUnits, productCount := float64(3*len(states)+1), 0.0
	for k, v := range pattern.Order {
		f.states = append(f.states, states[v])
		neighborCount := float64(len(f.columns.Successors(k)) - 1)
		errorUnits += (2*neighborCount + 3) * (neighborCount + 4)
		productCount += neighborCount * neighborCount
	}
	if nanos := productCount * cost.MulAddNanos(int(minBits)+128, int(minBits)+128); nanos > limit.RunWork {
		return nil, errs.TooLarge("the multi-precision factorization of a stiff chain on %d states at %d bits needs %.3g units of work; "+
			"the limit RunWork is %d", len(states), minBits, nanos, int64(limit.RunWork))
	}
	// errorUnits < 2^(Ilogb+1). One more bit covers its rounding, and one that exp(E) - 1 <= 2 E.
	lostBits := math.Ilogb(errorUnits) + 3 + quotientGuardBits
	width := (int(minBits)+lostBits+2)/bits.UintSize + 2
	f.lower, f.upper = newWordFloats(len(f.columns.To), width), newWordFloats(len(f.columns.To), width)
	f.bits = uint(f.lower.unitBits() - lostBits)
	return f, f.eliminate(ctx, pattern, f.loadWeights())
}

// loadWeights rounds the kernel's numerators into the factors, and returns the exit weights.
func (f *multiprecisionLU) loadWeights() wordFloats {
	exits, columnOf := newWordFloats(len(f.states), f.upper.width), make([]int32, f.kernel.Len())
	for k, i := range f.states {
		columnOf[i] = int32(k)
	}
	findSlot := func(column, row int32) int {
		offset, _ := slices.BinarySearch(f.columns.Successors(int(column)), row)
		return f.columns.Start[column] + offset
	}
	var exit, scratch big.Int
	for k, i := range f.states {
		exit.SetInt64(0)
		for e, end := f.kernel.Edges(int(i)); e < end; e++ {
			j, weight := f.kernel.Target(e), f.kernel.Nums().At(e, &scratch)
			switch row, column := int32(k), columnOf[j]; {
			case f.stop[j]:
				exit.Add(&exit, weight)
			case row < column:
				f.upper.addInt(findSlot(row, column), weight)
			case row > column:
				f.lower.addInt(findSlot(column, row), weight)
			}
		}
		exits.addInt(k, &exit)
	}
	return exits
}

// eliminate is left-looking. It applies the earlier pivots in order, so its operations are those of the proof.
func (f *multiprecisionLU) eliminate(ctx context.Context, pattern *graph.SymbolicFactor, exits wordFloats) error {
	n, slotOf := len(f.states), make([]int, len(f.states))
	factors, scratch := [2]wordFloats{f.lower, f.upper}, [2][]big.Word{}
	for k := range n {
		diagonal, end := f.columns.Start[k], f.columns.Start[k+1]
		for slot := diagonal; slot < end; slot++ {
			slotOf[f.columns.To[slot]] = slot
		}
		earlier := pattern.Rows.Successors(k)
		earlier = earlier[:len(earlier)-1]
		earlierSlots := pattern.Slots[pattern.Rows.Start[k]:]
		// The pivot's column and its row are updated independently.
		updateSides := func(lo, hi int) {
			for side := lo; side < hi; side++ {
				own, buffer := factors[side], scratch[side]
				for index, j := range earlier {
					first := int(earlierSlots[index])
					factor := factors[1-side].at(first)
					for slot := first + 1; slot < f.columns.Start[j+1]; slot++ {
						own.add(slotOf[f.columns.To[slot]], own.at(slot).multiply(factor, &buffer))
					}
					if index%256 == 255 && ctx.Err() != nil {
						return
					}
				}
				scratch[side] = buffer
			}
		}
		nanos := float64(len(earlier)) * float64(end-diagonal) * cost.MulAddNanos(int(f.bits), int(f.bits)) / 2
		if err := task.ParallelFor(ctx, 2, task.ChunkSize(nanos), updateSides); err != nil {
			return err
		}
		for index, j := range earlier {
			exits.add(k, f.lower.at(int(earlierSlots[index])).multiply(exits.at(int(j)), &scratch[0]))
		}
		f.upper.add(diagonal, exits.at(k))
		for slot := diagonal + 1; slot < end; slot++ {
			f.upper.add(diagonal, f.upper.at(slot))
		}
		reciprocal := f.upper.at(diagonal).invert() // the pivot is positive, because every state reaches an absorbing one
		clear(f.upper.at(diagonal).words)
		f.upper.add(diagonal, reciprocal)
		for slot := diagonal + 1; slot < end; slot++ {
			f.lower.scale(slot, f.upper.at(diagonal), &scratch[0])
		}
		if err := task.ReportProgress(ctx, "factoring in multiple precision", int64(k+1), int64(n)); err != nil {
			return err
		}
	}
	return nil
}

// substitute replaces x >= 0, which is indexed by state, by A^-1 x or x A^-1 on the states that do not absorb.
func (f *multiprecisionLU) substitute(ctx context.Context, x wordFloats, isLeft bool) error {
	forward, backward := f.lower, f.upper
	if isLeft {
		forward, backward = f.upper, f.lower
	}
	var scratch []big.Word
	for k, i := range f.states {
		if isLeft {
			x.scale(int(i), f.upper.at(f.columns.Start[k]), &scratch)
		}
		for slot := f.columns.Start[k] + 1; slot < f.columns.Start[k+1]; slot++ {
			x.add(int(f.states[f.columns.To[slot]]), forward.at(slot).multiply(x.at(int(i)), &scratch))
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	for k, i := range slices.Backward(f.states) {
		for slot := f.columns.Start[k] + 1; slot < f.columns.Start[k+1]; slot++ {
			x.add(int(i), backward.at(slot).multiply(x.at(int(f.states[f.columns.To[slot]])), &scratch))
		}
		if !isLeft {
			x.scale(int(i), f.upper.at(f.columns.Start[k]), &scratch)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// solve encloses the x with x = source + Q x, or x = source + x Q if isLeft, for a nonnegative source on all states.
// Entry i of source has the factor 2^(64 offsets[i]). offsets is nil, unless source is 0 at the absorbing states.
func (f *multiprecisionLU) solve(ctx context.Context, source rational.Vector, offsets []int, isLeft bool) ([]ball.Ball, error) {
	m, x := f.kernel, newWordFloats(f.kernel.Len(), f.upper.width)
	var sum, term, scratch big.Int
	for i := range m.Len() {
		sum.Set(&source.Num[i])
		if !isLeft && !f.stop[i] {
			sum.Mul(&sum, m.Dens().At(i, &scratch))
			for e, end := m.Edges(i); e < end; e++ {
				if j := m.Target(e); f.stop[j] {
					sum.Add(&sum, term.Mul(m.Nums().At(e, &scratch), &source.Num[j]))
				}
			}
		}
		x.add(i, wordFloat{sum.Bits(), int64(getOffset(offsets, i)) * (64 / bits.UintSize)})
	}
	if err := f.substitute(ctx, x, isLeft); err != nil {
		return nil, err
	}
	if isLeft {
		f.convertToVisits(x)
	}
	solution, den := make([]ball.Ball, m.Len()), ball.FromInt(source.Den)
	for i := range solution {
		if solution[i] = x.enclose(i, f.bits+quotientGuardBits); source.Den.BitLen() > 1 {
			solution[i] = solution[i].Quo(den, f.bits+8)
		}
	}
	return solution, ctx.Err()
}

// convertToVisits turns the y with y (D - N) = source into the expected visits y D, and adds the arrivals at absorbing states.
func (f *multiprecisionLU) convertToVisits(y wordFloats) {
	var scratch big.Int
	var buffer []big.Word
	for _, state := range f.states {
		i := int(state)
		for e, end := f.kernel.Edges(i); e < end; e++ {
			if j := f.kernel.Target(e); f.stop[j] {
				y.add(j, y.at(i).multiply(wordFloat{words: f.kernel.Nums().At(e, &scratch).Bits()}, &buffer))
			}
		}
		y.scale(i, wordFloat{words: f.kernel.Dens().At(i, &scratch).Bits()}, &buffer)
	}
}

// encloseStationaryByGTH encloses the stationary distribution of an irreducible chain, to at least minBits relative bits.
// It is proportional to the expected visits between two visits to the last state.
func encloseStationaryByGTH(ctx context.Context, class *sparse.CSR, minBits uint) ([]ball.Ball, error) {
	last := class.Len() - 1
	stop, source := make([]bool, class.Len()), rational.Zeros(class.Len())
	stop[last] = true
	for e, end := class.Edges(last); e < end; e++ {
		source.Num[class.Target(e)].Set(class.Nums().At(e, new(big.Int)))
	}
	f, err := factorMultiprecision(ctx, class, stop, minBits+3)
	if err != nil {
		return nil, err
	}
	visits, err := f.solve(ctx, source, nil, true)
	var total ball.Ball
	for _, x := range visits {
		total = total.Add(x, f.bits+32)
	}
	for i, x := range visits {
		visits[i] = x.Quo(total, f.bits+8)
	}
	return visits, err
}
