package repair

import (
	"cmp"
	"context"
	"errors"
	"math/big"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// Options configure row-sum repair.
type Options struct {
	Strict    bool     // only step 1 applies
	Transpose bool     // an entry's column is its source state
	Counts    bool     // each row is divided by its sum, whatever that is
	Miss      *big.Rat // nil, or a row-sum error that is always accepted

	AddAbsorbingStates bool            // a state with no positive entry gets a self-loop
	ExactNames         bool            // names with similar spellings are distinct states
	Dropped            map[string]bool // the names of the states that the caller will drop, which need no row
}

// A Step is the part of the rule that gave the matrix. kernelio.Step documents them.
type Step int

// The steps.
const (
	AsWritten Step = iota
	ShortestDecimals
	SimplestFractions
	Rescaled
	Counted
	Converted
)

// A Report states how a matrix differs from its file. kernelio.Repair documents the fields.
type Report struct {
	Step                 Step
	Rows                 int
	Largest              *big.Rat
	From, To             int
	Loops                int
	Percentages, Float32 bool
	Residues             int
}

// Resolve applies the rule. It may be called once.
func (t *Table) Resolve(ctx context.Context, options Options) (*sparse.CSR, Report, error) {
	if t.States < 1 {
		return nil, Report{}, errs.Invalid("the file has no states")
	}
	r := &groupedTable{Table: t, Options: options, ctx: ctx}
	if err := cmp.Or(r.checkSpellings(), r.checkResidues()); err != nil {
		return nil, Report{}, err
	}
	if err := r.groupByRow(); err != nil {
		return nil, Report{}, err
	}
	m, step, err := r.resolve()
	if errors.Is(err, errs.ErrInvalid) && !r.Counts {
		m, step, err = r.resolveAsPercentages(err)
	}
	if err != nil {
		return nil, Report{}, cmp.Or(ctx.Err(), err)
	}
	report, err := r.computeReport(m, step)
	return m, report, err
}

func (r *groupedTable) resolve() (*sparse.CSR, Step, error) {
	written := &r.numbers
	if r.Counts {
		if err := r.checkRates(); err != nil {
			return nil, 0, err
		}
		m, err := r.build(written, false)
		return m, Counted, err
	}
	read, shortened, err := r.convert(written, newShortener)
	if err != nil {
		return nil, 0, err
	}
	var sumErr rowSumError
	if shortened {
		if m, err := r.build(read, true); !errors.As(err, &sumErr) {
			return m, ShortestDecimals, err
		}
	}
	if m, err := r.build(written, true); !errors.As(err, &sumErr) {
		return m, AsWritten, err
	}

	p := r.measurePrecision(read)
	err = r.checkRowSums(read, p)
	if errors.Is(err, errs.ErrInvalid) && !r.Strict && r.areFloat32Printouts() {
		r.isFloat32, p.relativeError = true, 0x1p-23
		err = r.checkRowSums(read, p)
	}
	if err != nil {
		return nil, 0, err
	}
	if m, err := r.buildFractions(read, p, int(sumErr)); !errors.As(err, &sumErr) {
		return m, SimplestFractions, err
	}
	m, err := r.build(written, false)
	return m, Rescaled, err
}

// buildFractions is build with the simplest fractions. It tests the row trialRow first, to avoid converting every entry in vain.
func (r *groupedTable) buildFractions(read *numbers, p precision, trialRow int) (*sparse.CSR, error) {
	if lo, hi := r.start[trialRow], r.start[trialRow+1]; hi-lo < cancellationInterval {
		trial := groupedTable{Table: &Table{States: 1}, ctx: r.ctx, start: []int32{0, hi - lo}}
		simplify := p.newSimplifier()
		for k := range hi - lo {
			trial.entries.push(entry{number: k})
			trial.numbers.push(simplify(read.at(int(r.entry(lo + k).number))))
		}
		var s scaledRow
		if err := trial.sumRow(&s, &trial.numbers, 0, nil); err != nil {
			return nil, err
		}
		if s.sum.Cmp(&s.den) != 0 {
			return nil, rowSumError(trialRow)
		}
	}
	fractions, _, err := r.convert(read, p.newSimplifier)
	if err != nil {
		return nil, err
	}
	return r.build(fractions, true)
}
