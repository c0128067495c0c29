package repair

import (
	"math/big"
	"strconv"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// checkResidues rejects a negative residue under Strict, and under Counts, whose entries have no scale to compare it with.
func (r *groupedTable) checkResidues() error {
	if len(r.residues) == 0 || !r.Strict && !r.Counts {
		return nil
	}
	e, advice := r.entries.at(r.residues[0].entryIndex), ""
	if r.Strict {
		advice = ": rounding explains that, but a strict reading repairs nothing"
	}
	return AtLine(int(e.line), newNegativeError(r.residues[0].magnitude.Rat(), e.from == e.to, advice))
}

// resolveAsPercentages applies the rule again to the entries divided by 100, if the sums suggest percentages.
// Otherwise it returns firstErr.
func (r *groupedTable) resolveAsPercentages(firstErr error) (*sparse.CSR, Step, error) {
	sums, tolerance := r.ComputeSums(r.ctx), sumTolerance
	if r.Miss != nil {
		miss, _ := r.Miss.Float64()
		tolerance = max(tolerance, miss)
	}
	if countRowsNear(sums, 100, tolerance) < max(countRowsNear(sums, 1, tolerance), 1) && !areColumnsNear(sums, 100, tolerance) {
		return nil, 0, firstErr
	}
	scaled, _, err := r.convert(&r.numbers, func() func(*rational.Literal) rational.Literal { return divideByHundred })
	if err != nil {
		return nil, 0, err
	}
	r.numbers, r.isPercent, r.isFloat32 = *scaled, true, false
	r.zeroPlaces += 2
	r.numbers.push(rational.Fraction(1, 1))
	for k := r.entries.len - r.addedLoopCount; k < r.entries.len; k++ {
		r.entries.at(k).number = int32(r.numbers.len - 1)
	}
	m, step, err := r.resolve()
	if err == nil && r.Strict {
		return nil, 0, errs.Invalid("each row sums to 100, not 1: the entries are percentages, but a strict reading converts nothing")
	}
	return m, step, err
}

func divideByHundred(x *rational.Literal) rational.Literal {
	scaled := *x
	switch {
	case x.IsZero():
	case x.IsFraction():
		scaled = x.DivideFraction(100)
	default:
		scaled.Exp -= 2
	}
	return scaled
}

// areFloat32Printouts reports whether each decimal in the file is a float32, rounded to its digit count or in a shortest form.
func (r *groupedTable) areFloat32Printouts() bool {
	var text []byte
	var a, b big.Int
	for k := range r.numbers.len {
		x := *r.numbers.at(k)
		if x.IsZero() || x.IsFraction() {
			continue
		}
		if x.Digits > floatDigits || k%cancellationInterval == 0 && r.ctx.Err() != nil {
			return false
		}
		if r.isPercent {
			x.Exp += 2
		}
		text = x.AppendDecimal(text[:0])
		value, err := strconv.ParseFloat(string(text), 32)
		isPrintout := func(places, bitSize int) bool {
			text = strconv.AppendFloat(text[:0], value, 'e', places, bitSize)
			printout, _, _ := rational.Scan(string(text))
			return printout.Exp == x.Exp && printout.Num(&a).Cmp(x.Num(&b)) == 0
		}
		if err != nil || !isPrintout(int(x.Digits)-1, 64) && !isPrintout(-1, 32) && !isPrintout(-1, 64) {
			return false
		}
	}
	return true
}
