package repair

import (
	"cmp"
	"context"
	"math"
	"math/big"
	"slices"
	"sync"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/task"
)

// groupedTable is a Table with its entries grouped by source state.
type groupedTable struct {
	*Table
	Options
	ctx                  context.Context
	start                []int32 // row i has the positions start[i] to start[i+1]-1
	order                []int32 // the entry at each position, or nil if the file has them row by row
	loops                int     // the self-loops added to states that remain
	isPercent, isFloat32 bool
}

// cancellationInterval is the number of entries between two cancellation checks.
const cancellationInterval = 1 << 14

func (r *groupedTable) entry(position int32) *entry {
	if r.order != nil {
		position = r.order[position]
	}
	return r.entries.at(int(position))
}

func (r *groupedTable) forEachEntry(visit func(k int, e *entry)) error {
	for k := range r.entries.len {
		if k%cancellationInterval == 0 && r.ctx.Err() != nil {
			return r.ctx.Err()
		}
		visit(k, r.entries.at(k))
	}
	return nil
}

func (r *groupedTable) describeState(i int) string {
	return (&sparse.CSR{}).WithNames(r.Names).DescribeState(i)
}

// groupByRow groups the entries by row, with a counting sort.
func (r *groupedTable) groupByRow() error {
	if err := r.fillEmptyRows(); err != nil {
		return err
	}
	r.start = make([]int32, r.States+1)
	sorted, last := true, int32(0)
	err := r.forEachEntry(func(_ int, e *entry) {
		r.start[e.from+1]++
		sorted, last = sorted && last <= e.from, e.from
	})
	for i := range r.States {
		r.start[i+1] += r.start[i]
	}
	if sorted || err != nil {
		return err
	}
	next := slices.Clone(r.start)
	r.order = make([]int32, r.entries.len)
	return r.forEachEntry(func(k int, e *entry) {
		r.order[next[e.from]] = int32(k)
		next[e.from]++
	})
}

// fillEmptyRows applies Transpose, and then gives each state with no entry a self-loop, or rejects it.
func (r *groupedTable) fillEmptyRows() error {
	// Among the first entries+1 states one has no entry, if any has.
	checkedCount := min(r.States, r.entries.len+len(r.Dropped)+1)
	addLoops := r.Loops && !r.Strict || r.AddAbsorbingStates
	if addLoops {
		if checkedCount = r.States; r.States-2*r.entries.len > limit.UnlistedStates {
			return errs.Invalid("the file declares %d states and has only %d transitions: it is truncated, or an index is wrong",
				r.States, r.entries.len)
		}
	}
	filled := make([]bool, checkedCount)
	err := r.forEachEntry(func(_ int, e *entry) {
		if r.Transpose {
			e.from, e.to = e.to, e.from
		}
		if int(e.from) < checkedCount && (!r.AddAbsorbingStates && !r.isDropped(int(e.from)) || !r.numbers.at(int(e.number)).IsZero()) {
			filled[e.from] = true
		}
	})
	for i := 0; i < checkedCount && err == nil; i++ {
		switch {
		case filled[i]:
		case addLoops || r.isDropped(i):
			if r.addedLoopCount++; !r.isDropped(i) {
				r.loops++
			}
			err = r.Add(i, i, rational.Fraction(1, 1), 0)
		default:
			err = r.newEmptyRowError(i)
		}
	}
	return err
}

func (r *groupedTable) isDropped(i int) bool { return len(r.Dropped) > 0 && r.Dropped[r.StateName(i)] }

const absorbingAdvice = "an absorbing state needs an entry to itself, or the AddAbsorbingStates option"

// newEmptyRowError names the first line that enters the state, which may misspell another.
func (r *groupedTable) newEmptyRowError(i int) error {
	line := 0
	err := r.forEachEntry(func(_ int, e *entry) {
		if line == 0 && int(e.to) == i {
			line = int(e.line)
		}
	})
	return cmp.Or(err, AtLine(line, errs.Invalid("no entry leaves %s, so its row sums to 0: the file may be truncated; %s",
		r.describeState(i), absorbingAdvice)))
}

// A scaledRow holds one row over a common denominator. Its buffers are reused between rows.
type scaledRow struct {
	den, sum     big.Int
	fractionLCM  big.Int // the least common multiple of the fractions' denominators
	weight, a, b big.Int
	power        *big.Int // 10^shift, as last used
	shift        int
}

// powerOfTen returns 10^shift. It caches the last result, because a row repeats its exponents and a large power is expensive.
func (s *scaledRow) powerOfTen(shift int) *big.Int {
	if s.power == nil || s.shift != shift {
		s.power, s.shift = rational.PowerOfTen(shift), shift
	}
	return s.power
}

var scaledRowPool = sync.Pool{New: func() any { return new(scaledRow) }}

// sumRow sets s.den and s.sum for row i, and passes each entry's numerator to use, which may be nil.
func (r *groupedTable) sumRow(s *scaledRow, values *numbers, i int, use func(to int, weight *big.Int)) error {
	lo, hi := r.start[i], r.start[i+1]
	maxPlaces, maxExponent, err := r.measureRow(s, values, lo, hi)
	if err != nil {
		return err
	}
	s.den.Mul(&s.fractionLCM, s.powerOfTen(maxPlaces))
	isLarge := s.den.BitLen() > 256 || maxExponent > 64
	if isLarge {
		if err := limit.CheckResult("a row over one denominator", float64(hi-lo), float64(s.den.BitLen()+4*maxExponent)); err != nil {
			return err
		}
	}
	s.sum.SetInt64(0)
	mixed := s.fractionLCM.BitLen() > 1
	for position := lo; position < hi; position++ {
		if (isLarge || (position+1)%cancellationInterval == 0) && r.ctx.Err() != nil {
			return r.ctx.Err()
		}
		e := r.entry(position)
		x := values.at(int(e.number))
		if x.IsZero() {
			continue
		}
		weight := x.Num(&s.a)
		if shift := maxPlaces + int(x.Exp); shift != 0 {
			weight = s.b.Mul(weight, s.powerOfTen(shift))
		}
		if mixed {
			weight = s.weight.Mul(weight, sparse.Cofactor(&s.weight, &s.fractionLCM, x.Den(&s.weight)))
		}
		s.sum.Add(&s.sum, weight)
		if use != nil {
			use(int(e.to), weight)
		}
	}
	return nil
}

// measureRow sets s.fractionLCM, and returns the maximum decimal places and exponent at the positions [lo, hi).
func (r *groupedTable) measureRow(s *scaledRow, values *numbers, lo, hi int32) (places, maxExponent int, err error) {
	s.fractionLCM.SetInt64(1)
	for position := lo; position < hi; position++ {
		x := values.at(int(r.entry(position).number))
		if !x.IsFraction() {
			places, maxExponent = max(places, int(-x.Exp)), max(maxExponent, int(x.Exp))
		} else if err := sparse.ExtendLCM(r.ctx, &s.fractionLCM, x.Den(&s.a), int(hi-lo)); err != nil {
			return 0, 0, err
		}
	}
	return places, maxExponent, nil
}

// A rowSumError is the index of a row that does not sum to 1.
type rowSumError int

func (rowSumError) Error() string { return "a row does not sum to 1" }

// estimateRowCost estimates the nanoseconds that sumRow takes.
func (r *groupedTable) estimateRowCost() int {
	const nanosPerEntry, maxEntries = 40, 1 << 16
	return nanosPerEntry * min(r.entries.len/r.States+1, maxEntries)
}

// build divides each row by its sum. If exact, it returns a rowSumError at a sum that is not 1.
func (r *groupedTable) build(values *numbers, exact bool) (*sparse.CSR, error) {
	return sparse.Rows{
		Stage: "checking rows", Len: r.States, Names: r.Names, Cost: r.estimateRowCost(),
		Fill: func(i int, row *sparse.Row) error {
			// A wide row over one denominator can take gigabytes, so its float sum is checked first.
			if exact && r.start[i+1]-r.start[i] > cancellationInterval {
				sum, _, err := r.estimateRowSum(values, precision{}, i)
				if err != nil || math.Abs(sum-1) > r.boundFloatError(i) {
					return cmp.Or[error](err, rowSumError(i))
				}
			}
			s := scaledRowPool.Get().(*scaledRow)
			defer scaledRowPool.Put(s)
			err := r.sumRow(s, values, i, func(to int, weight *big.Int) {
				w := row.Weight(to)
				w.Add(w, weight)
			})
			switch {
			case err != nil:
				return err
			case exact && s.sum.Cmp(&s.den) != 0:
				return rowSumError(i)
			case s.sum.Sign() == 0:
				return AtLine(r.findFirstLine(i), errs.Invalid("the row of %s sums to 0; %s", r.describeState(i), absorbingAdvice))
			}
			return nil
		},
	}.Build(r.ctx)
}

// findFirstLine returns the first line with an entry of row i.
func (r *groupedTable) findFirstLine(i int) int { return int(r.entry(r.start[i]).line) }

// convert applies to each value a function that converter creates for each page, and reports whether any value changed.
// Pages in which nothing changes are shared.
func (r *groupedTable) convert(values *numbers, converter func() func(*rational.Literal) rational.Literal) (*numbers, bool, error) {
	out := &numbers{slices.Clone(values.list), values.len}
	err := task.ParallelFor(r.ctx, len(out.list), 1, func(p, _ int) {
		change, shared := converter(), true
		for k := 0; k < len(out.list[p]) && r.ctx.Err() == nil; k++ {
			if x := change(&values.list[p][k]); x != values.list[p][k] {
				if shared {
					out.list[p], shared = slices.Clone(out.list[p]), false
				}
				out.list[p][k] = x
			}
		}
	})
	changed := !slices.EqualFunc(out.list, values.list, func(a, b []rational.Literal) bool { return &a[0] == &b[0] })
	return out, changed, err
}
