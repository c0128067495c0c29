package csvtable

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/modelfile/repair"
)

func (t *table) readMatrix() error {
	rows, columns, comment, err := t.summarize()
	if err == nil {
		t.selectedColumns, err = t.selectColumns(rows, columns)
	}
	if t.selectedColumns != nil {
		rows, _, comment, err = t.summarize()
	}
	if err != nil || len(rows) == 0 {
		return cmp.Or(err, errs.Invalid("the file is empty"))
	}
	var l *matrixLayout
	if above, below, dataCount := splitRows(rows); t.HasSignature && len(rows) > 1 {
		l = &matrixLayout{header: &rows[0], rows: rows[1:], hasRowNames: true, columnNames: rows[0].cells[1:]}
		err = t.assignStates(l)
	} else if dataCount == 0 || len(above) >= sampleRows-1 {
		err = newLineError(rows[0].line, "the file starts with %.40q and has no table of numbers below that", rows[0].firstCell)
	} else if l, err = t.findMatrixLayout(append([]rowSummary{comment}, above...), below, dataCount); err != nil {
		err = explainShapeError(rows, err)
	}
	if err != nil {
		return err
	}
	if t.States, t.Names, t.Dense = max(len(l.rows), len(l.stateNames)), l.stateNames, true; t.States > limit.DenseDimension {
		return newMatrixSizeError()
	}
	i := -1
	err = t.forEachRecord("reading numbers", func(r record) error {
		if i+1 == len(l.rows) || r.line != l.rows[i+1].line {
			return nil
		}
		i++
		for k, target := range l.targets {
			column := l.firstEntryColumn + k
			if err := t.addEntry(i, target, r.cell(column), r.line); err != nil {
				if t.selectedColumns != nil {
					column = t.selectedColumns[column]
				}
				return fmt.Errorf("column %d: %w", column+1, err)
			}
		}
		return nil
	})
	t.HasTypedNames = t.HasTypedNames && min(len(l.targets), len(l.rows)) < t.States // otherwise each axis confirms the other
	if l.corner != "" || rows[0].line < cmp.Or(l.header, &l.rows[0]).line {
		t.RecordValueLabel(rows[0].firstCell, l.corner) // the first is the title, or the corner again
	}
	return cmp.Or(err, t.checkDirection(l, rows), t.checkMargins())
}

// fitLayout completes l, or returns the reason why it does not fit. below is l.rows followed by the notes.
func (t *table) fitLayout(l *matrixLayout, below []rowSummary) error {
	if l.header == nil {
		if !l.hasRowNames { // an empty first column is a state with no incoming transition
			l.indent = min(l.indent, max(0, l.indent+l.countColumns()-len(l.rows)))
		}
		return t.assignStates(l)
	}
	l.columnNames = l.header.cells[l.indent:]
	if cells := l.columnNames; l.hasRowNames &&
		(cells[0] == "" || l.countColumns() <= len(cells) && !hasSameNames(cells, l.listFirstColumn())) {
		l.corner, l.columnNames = cells[0], cells[1:]
	}
	// A state whose row is empty, as pandas writes NaN, is not a note.
	for l.hasRowNames && len(l.rows) < min(len(below), len(l.columnNames)) && slices.Contains(l.columnNames, below[len(l.rows)].firstCell) {
		l.rows = below[:len(l.rows)+1]
	}
	return cmp.Or(t.dropTotals(l), t.assignStates(l))
}

// dropTotals removes a last column and a last row of sums, and a note such as "n,1200" after a blank line.
func (t *table) dropTotals(l *matrixLayout) error {
	if last := len(l.columnNames) - 1; last > 0 && isTotal(l.columnNames[last]) {
		l.hasTotalColumn = !slices.ContainsFunc(l.rows, func(r rowSummary) bool {
			if isTotal(r.firstCell) { // the column sums, or their shares of the grand total
				return !isNear(2*l.sumRow(r), l.sumEntries()) && (t.Counts || !isRowTotal(l.sumRow(r)/2))
			}
			return !isNear(l.sumRow(r), 2*r.lastValue) || !t.Counts && !isRowTotal(r.lastValue)
		})
		if l.hasTotalColumn {
			l.columnNames = l.columnNames[:last]
		} else if name := l.columnNames[last]; t.Counts && normalizeName(name) != "all" {
			return newLineError(l.header.line, "the column %.80q does not hold the sums of the rows: correct it or remove it", name)
		}
	}
	for last := len(l.rows) - 1; last > 0 && l.hasRowNames; last-- {
		r := l.rows[last]
		isNote := last >= len(l.columnNames) && r.numberCount == 1 && r.line > l.rows[last-1].line+1 && l.rows[0].line == l.header.line+1
		if !isNote && !isTotal(r.firstCell) || slices.Contains(l.columnNames, r.firstCell) {
			break
		}
		l.rows = l.rows[:last]
	}
	return nil
}

// assignStates sets l.firstEntryColumn, l.stateNames and l.targets, and checks the length of each row.
func (t *table) assignStates(l *matrixLayout) error {
	for i := range l.rows {
		l.targets = append(l.targets, i)
	}
	l.firstEntryColumn = l.indent
	if l.hasRowNames {
		l.stateNames, l.firstEntryColumn = l.listFirstColumn(), l.indent+1
		if i, err := checkNames("row", l.stateNames); err != nil {
			return repair.AtLine(l.rows[i].line, err)
		}
	}
	if l.header != nil {
		if err := t.matchColumns(l); err != nil {
			return repair.AtLine(l.header.line, err)
		}
	}
	first, expected := l.firstEntryColumn, len(l.targets)
	if l.hasTotalColumn {
		expected++
	}
	for _, r := range l.rows {
		if actual := max(r.end, min(r.cellCount, first+expected)) - first; actual != expected {
			return newLineError(r.line, "the row %.40q has %d entries and needs %d: the table is not square (it has an extra row, "+
				"or the file is truncated), or has names that the Layout option must state", r.firstCell, actual, expected)
		}
	}
	return nil
}

// matchColumns matches columns to rows by name, or by position if one axis has only default names.
func (t *table) matchColumns(l *matrixLayout) error {
	if _, err := checkNames("column", l.columnNames); err != nil {
		return err
	}
	columnCount, isSquare := len(l.columnNames), len(l.columnNames) == len(l.rows)
	if !isSquare && (!l.hasRowNames || t.selectedColumns != nil && columnCount < len(l.rows)) {
		return errs.Invalid("the header has %d names and there are %d rows: the table is not square, or is truncated",
			columnCount, len(l.rows))
	}
	targets, matchCount := matchNames(l.columnNames, l.stateNames, strings.Clone)
	if normalized, count := matchNames(l.columnNames, l.stateNames, normalizeName); count > matchCount {
		targets, matchCount = normalized, count
	}
	if numbered, count := matchNames(l.columnNames, l.stateNames, stripDefaultPrefix); matchCount == 0 && count == columnCount {
		targets, matchCount = numbered, count
	}
	switch {
	case matchCount == 0 && isSquare && l.hasRowNames && areDefaultNames(l.columnNames):
	case matchCount == 0 && isSquare && areDefaultNames(l.stateNames):
		l.stateNames = l.columnNames
	case matchCount == 0:
		return errs.Invalid("the header shares no name with the %d rows: the table is not square, or its names differ", len(l.rows))
	default: // a state with no incoming transition may lack its column
		for k, target := range targets {
			if name := l.columnNames[k]; target < 0 && !t.AddAbsorbingStates && !t.Dropped[name] {
				return errs.Invalid("the column %.80q has no row of that name: if the state is absorbing, the AddAbsorbingStates option "+
					"adds its row, and DropStates removes it; otherwise a name is misspelled, or the table is not square", name)
			} else if target < 0 {
				targets[k], l.stateNames = len(l.stateNames), append(l.stateNames, l.columnNames[k])
			}
		}
		l.targets = targets
	}
	return nil
}
