package csvtable

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/modelfile/repair"
)

// sumTolerance is the relative error allowed in the float sums that choose a layout. The kernel's sums are checked exactly.
const sumTolerance = 0.02

func isNear(x, y float64) bool { return math.Abs(x-y) <= sumTolerance*y }

// isRowTotal reports whether sum is that of probabilities or of percentages.
func isRowTotal(sum float64) bool { return isNear(sum, 1) || isNear(sum, 100) }

// checkDirection rejects a matrix whose labels make the columns the sources, if the transpose is a different valid kernel.
func (t *table) checkDirection(l *matrixLayout, rows []rowSummary) error {
	hasWrongColumnSum := func(s repair.StateSums) bool { return !isRowTotal(s.Column) && (s.Column > 0 || !t.AddAbsorbingStates) }
	if l.header == nil || t.HasSignature || t.Transpose || t.SourceRows || t.asymmetry == 0 ||
		!t.Counts && slices.ContainsFunc(t.ComputeSums(t.ctx), hasWrongColumnSum) {
		return nil
	}
	rowLabel, columnLabel, _ := strings.Cut(strings.ReplaceAll(l.corner, `\`, "/"), "/")
	for k, r := range rows[:min(len(rows)-1, sampleRows)] {
		switch {
		case r.line > l.header.line && r.line < l.rows[0].line && r.textCount == 1 && r.start == l.indent:
			rowLabel, columnLabel = r.firstCell, l.corner // pandas puts the rows' label below the columns' label
		case rows[k+1].line != l.header.line:
		case t.delimiter == ' ' && r.end == 1, t.delimiter != ' ' && r.end > l.firstEntryColumn:
			columnLabel = cmp.Or(columnLabel, r.cells[r.end-1])
		}
	}
	// Without labels, names such as "from a" decide, if the first and the last agree.
	rankNames := func(names []string) int { return (rankInTime(names[0]) + rankInTime(names[len(names)-1])) / 2 }
	if cmp.Or(rankInTime(cmp.Or(rowLabel, t.rowLabel))-rankInTime(columnLabel), rankNames(l.stateNames)-rankNames(l.columnNames)) <= 0 {
		return nil
	}
	return newLineError(l.header.line, "the labels suggest that each transition goes from a column to a row: "+
		"pass the Transpose option if so, and SourceRows if not")
}

// checkMargins rejects counts in which a state holds the sums of the others. Such a row or column is half of the grand total.
func (t *table) checkMargins() error {
	if !t.Counts || t.HasSignature || len(t.Names) < 3 {
		return nil
	}
	sums, total := t.ComputeSums(t.ctx), 0.0
	for _, s := range sums {
		total += s.Row
	}
	isHalf := func(x float64) bool { return x > 0 && math.Abs(2*x-total) <= 1e-9*total }
	for i, s := range sums {
		isLastOfMatrix := t.Dense && i == len(t.Names)-1
		hasMarginSums := isHalf(s.Row) && isHalf(s.Column) && isHalf(2*s.Diagonal) ||
			isLastOfMatrix && min(s.Row, s.Column) == 0 && isHalf(s.Row+s.Column)
		if name := t.Names[i]; (isNear(2*s.Row, total) || isNear(2*s.Column, total)) && isTotal(name) ||
			hasMarginSums && isText(name) && t.Layout == 0 {
			return errs.Invalid("the row or column %.80q adds up to all the others, so it may be a margin: remove it; "+
				"if it is a state, pass the Layout option and give it a name other than Total, Sum or All", name)
		}
	}
	return nil
}

const severalTablesAdvice = "the file may hold several tables: save each table in its own file"

// explainShapeError adds a likely cause to err if the numbers are too many for one square table.
func explainShapeError(rows []rowSummary, err error) error {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r rowSummary) bool { return r.numberCount < 2 })
	height, width := len(rows), 0
	for _, r := range rows {
		width = max(width, r.numberCount)
	}
	if height > width+1 && (height%width == 0 || rows[height-1].line-rows[0].line >= height) ||
		height > 1 && width >= 2*height && !strings.Contains(err.Error(), "AddAbsorbingStates") {
		return fmt.Errorf("%w; with %d rows of up to %d numbers, %s", err, height, width, severalTablesAdvice)
	}
	return err
}
