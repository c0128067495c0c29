package repair

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/exactmc/exactmc/internal/errs"
)

// sumTolerance is the relative error allowed in the float sums that select a conversion or a message.
const sumTolerance = 0.02

// StateSums are the float sums of one state's entries.
type StateSums struct {
	Row, Column, Diagonal float64
	hasNonInteger         bool
}

// ComputeSums returns the sums of the file's entries, by state. They are incomplete if ctx ends.
func (t *Table) ComputeSums(ctx context.Context) []StateSums {
	sums := make([]StateSums, max(t.States, len(t.Names)))
	for k := range t.entries.len - t.addedLoopCount {
		if k%256 == 0 && ctx.Err() != nil {
			break
		}
		e := t.entries.at(k)
		value, source := t.numbers.at(int(e.number)).Float(), &sums[e.from]
		source.Row += value
		source.hasNonInteger = source.hasNonInteger || value != math.Floor(value)
		sums[e.to].Column += value
		if e.from == e.to {
			source.Diagonal += value
		}
	}
	return sums
}

func countRowsNear(sums []StateSums, expected, tolerance float64) (count int) {
	for _, s := range sums {
		if math.Abs(s.Row/expected-1) <= tolerance {
			count++
		}
	}
	return count
}

func areColumnsNear(sums []StateSums, expected, tolerance float64) bool {
	return !slices.ContainsFunc(sums, func(s StateSums) bool { return !(math.Abs(s.Column/expected-1) <= tolerance) })
}

func hasSelfLoop(sums []StateSums) bool {
	return slices.ContainsFunc(sums, func(s StateSums) bool { return s.Diagonal > 0 })
}

// countTables returns the integer that every row sums to, or 0. It is the number of kernels, if several were added up.
func countTables(sums []StateSums) int {
	if count := math.Round(sums[0].Row); count < 1e6 && countRowsNear(sums, count, sumTolerance/count) == len(sums) {
		return int(count)
	}
	return 0
}

const rateExplanation = "the rates of a continuous-time chain are not a kernel, " +
	"and dividing them by their row sums gives a chain with another stationary distribution"

var ratePattern = regexp.MustCompile(`(?i)(?:\b|_)(?:rates?|intensit(?:y|ies)|generator|hazards?)(?:\b|_)|^(?:q|q_?ij|lambda)$`)

// RecordValueLabel sets RateEvidence if one of the labels, which are headings or titles, describes the entries as rates.
func (t *Table) RecordValueLabel(labels ...string) {
	if k := slices.IndexFunc(labels, ratePattern.MatchString); k >= 0 {
		t.RateEvidence = fmt.Sprintf("if the entries are counts or weights, change the label %.60q and pass the Counts option", labels[k])
	}
}

// mayHoldRates applies RateEvidence, except to a matrix with a positive diagonal entry, which a rate matrix never has.
func (r *groupedTable) mayHoldRates() bool {
	return r.RateEvidence != "" && (!r.Dense || !hasSelfLoop(r.ComputeSums(r.ctx)))
}

// checkRates rejects Counts for entries that may be rates, unless they are probabilities already.
func (r *groupedTable) checkRates() error {
	if !r.mayHoldRates() {
		return nil
	}
	for i, s := range r.ComputeSums(r.ctx) {
		if s.Row > 0 && math.Abs(s.Row-1) > sumTolerance {
			return AtLine(r.findFirstLine(i), errs.Invalid("the row of %s sums to %.15g, and the entries may be rates: %s; %s",
				r.describeState(i), s.Row, rateExplanation, r.RateEvidence))
		}
	}
	return nil
}
