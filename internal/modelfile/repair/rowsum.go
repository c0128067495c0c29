package repair

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
)

// A row's tolerance is the sum of its entries' tolerances, clamped to [minRowTolerance, maxRowTolerance].
var minRowTolerance, maxRowTolerance = big.NewRat(1, 1e12), big.NewRat(1, 200)

// checkRowSums rejects the first row whose row-sum error exceeds both its tolerance and Options.Miss.
func (r *groupedTable) checkRowSums(read *numbers, p precision) error {
	minTolerance := minRowTolerance
	if r.Miss != nil && r.Miss.Cmp(minTolerance) > 0 {
		minTolerance = r.Miss
	}
	minFloat, _ := minTolerance.Float64()
	maxFloat, _ := maxRowTolerance.Float64()
	var s scaledRow
	var sumError big.Int
	isWithin := func(bound *big.Rat) bool {
		return s.a.Mul(&sumError, bound.Denom()).Cmp(s.b.Mul(bound.Num(), &s.den)) <= 0
	}
	for i := range r.States {
		sum, tolerance, err := r.estimateRowSum(read, p, i)
		if err != nil {
			return err
		}
		if mayRescale := 1-sum <= 2*max(minFloat, maxFloat); mayRescale && 1-sum > absorbingTolerance && r.hasOnlySelfLoop(read, i) {
			expected := 1.0
			if r.isPercent {
				expected = 100
			}
			return AtLine(r.findFirstLine(i), errs.Invalid("the row of %s sums to %.15g, not %[3]g, and has only a self-loop: "+
				"rescaling would make the state absorbing; write %[3]g if it is, and otherwise more digits",
				r.describeState(i), sum*expected, expected))
		}
		if !r.Strict && math.Abs(sum-1)+r.boundFloatError(i) < max(minFloat, min(tolerance, maxFloat)) { // floats decide most rows
			continue
		}
		if err := r.sumRow(&s, read, i, nil); err != nil {
			return err
		}
		sumError.Abs(sumError.Sub(&s.sum, &s.den))
		explained := sumError.Sign() == 0 || isWithin(minTolerance) ||
			isWithin(maxRowTolerance) && rational.ApproximateRatio(&sumError, &s.den) <= tolerance
		if !explained || r.Strict && sumError.Sign() != 0 {
			return AtLine(r.findFirstLine(i), r.newRowSumError(i, &s, explained))
		}
	}
	return nil
}

// absorbingTolerance is the float64 rounding error allowed in a self-loop of 1. A larger deficit may be an exit rounded to 0.
const absorbingTolerance = 0x1p-50

// hasOnlySelfLoop reports whether the diagonal entry is the only positive one in row i.
func (r *groupedTable) hasOnlySelfLoop(values *numbers, i int) (found bool) {
	for k := r.start[i]; k < r.start[i+1]; k++ {
		if e := r.entry(k); !values.at(int(e.number)).IsZero() {
			if found = int(e.to) == i; !found {
				break
			}
		}
	}
	return found
}

// boundFloatError bounds the error in estimateRowSum's sum, if that is below 2. Each entry adds one rounding to the few in its own value.
func (r *groupedTable) boundFloatError(i int) float64 {
	return float64(r.start[i+1]-r.start[i]+8) * 0x1p-51
}

// estimateRowSum returns the sum and the total tolerance of row i.
func (r *groupedTable) estimateRowSum(read *numbers, p precision, i int) (sum, tolerance float64, err error) {
	lo, hi := r.start[i], r.start[i+1]
	if r.Dense {
		tolerance = float64(r.States-int(hi-lo)) * p.computeTolerance(&rational.Literal{}, 0)
	}
	for position := lo; position < hi; position++ {
		x := read.at(int(r.entry(position).number))
		if (position%cancellationInterval == 0 || x.Digits > floatDigits) && r.ctx.Err() != nil {
			return 0, 0, r.ctx.Err()
		}
		value := x.Float()
		sum, tolerance = sum+value, tolerance+p.computeTolerance(x, value)
	}
	return sum, tolerance, nil
}

// newRowSumError returns the error for row i, whose sum in s is not 1. The error names the option that would accept the row.
func (r *groupedTable) newRowSumError(i int, s *scaledRow, explained bool) error {
	sums := r.ComputeSums(r.ctx)
	allIntegers := !slices.ContainsFunc(sums, func(s StateSums) bool { return s.hasNonInteger })
	sum, err := rational.Reduce(r.ctx, &s.sum, &s.den)
	if err != nil {
		return err
	}
	absError := math.Abs(rational.ApproximateRatio(s.a.Sub(&s.sum, &s.den), &s.den))
	columnsFit := areColumnsNear(sums, 1, min(sumTolerance, absError/4))
	expected := "1"
	if r.isPercent {
		expected = "100"
		sum.Mul(sum, big.NewRat(100, 1))
	}
	var advice string
	switch {
	case columnsFit && r.Transpose:
		advice = "the file's own rows sum to " + expected + ", so omit the Transpose option"
	case columnsFit:
		advice = "the columns sum to " + expected + " instead, and the Transpose option reads such a file"
	case s.sum.Sign() == 0:
		advice = absorbingAdvice
	case explained:
		advice = "rounding explains that, but a strict reading repairs nothing"
	case r.mayHoldRates() && absError > sumTolerance && !r.isPercent:
		advice = "an entry is wrong or missing, or else " + rateExplanation + "; " + r.RateEvidence
	case !allIntegers && countTables(sums) > 1:
		advice = fmt.Sprintf("so does every row, as if the file held %d tables: save each table in its own file; "+
			"if the entries are weights, the Counts option divides each row by its sum", countTables(sums))
	case !hasSelfLoop(sums) && absError >= 0.09 && !r.isPercent:
		advice = "the diagonal is 0, as in a table of rates: " + rateExplanation +
			"; otherwise an entry is wrong, or the entries are counts or weights, for the Counts option"
	case allIntegers && !r.isPercent || absError >= 0.5 && s.sum.Cmp(&s.den) > 0:
		advice = "if the entries are counts or weights, the Counts option divides each row by its sum"
	case absError >= 0.09:
		advice = "an entry is wrong or missing, or else the Counts option divides each row by its sum"
	default:
		unit := math.Pow10(int(math.Floor(math.Log10(absError))))
		advice = fmt.Sprintf("that is more than rounding explains; if it is intended, the option AllowMiss(%.1g) accepts this row",
			math.Floor(absError/unit+1.000001)*unit)
	}
	axis := "row"
	if r.Transpose {
		axis = "column"
	}
	return errs.Invalid("the %s of %s sums to %s, not %s: %s", axis, r.describeState(i), formatDecimal(sum), expected, advice)
}

// formatDecimal formats q as a decimal if that is exact, as the entries usually are.
func formatDecimal(q *big.Rat) string {
	if q.Num().BitLen()+q.Denom().BitLen() <= 240 {
		if places, exact := q.FloatPrec(); exact {
			return q.FloatString(places)
		}
	}
	return rational.FormatShort(q)
}
