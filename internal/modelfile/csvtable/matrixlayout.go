package csvtable

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/exactmc/exactmc/internal/limit"
)

// A matrixLayout is one interpretation of a dense matrix.
type matrixLayout struct {
	kind             Layout
	header           *rowSummary // or nil
	rows             []rowSummary
	indent           int // empty columns on the left
	firstEntryColumn int
	hasRowNames      bool
	hasTotalColumn   bool
	corner           string
	columnNames      []string
	stateNames       []string
	targets          []int // the state of each column
}

// matrixKinds maps the presence of a header and of row names to a Layout.
var matrixKinds = map[[2]bool]Layout{
	{false, false}: BareMatrix, {true, false}: MatrixWithHeader, {false, true}: MatrixWithRowNames, {true, true}: MatrixWithBothNames,
}

// findMatrixLayout tries each combination of header and row names, and returns the only one that fits the table's shape.
// If several fit, the sum of the entries selects one. Counts have no known sum, so there several are an error.
func (t *table) findMatrixLayout(above, below []rowSummary, dataCount int) (*matrixLayout, error) {
	bare := matrixLayout{rows: below[:dataCount]}
	bare.indent = slices.MinFunc(bare.rows, func(a, b rowSummary) int { return a.start - b.start }).start
	candidates := []matrixLayout{bare}
	if header := t.findTextHeader(&bare, above); header != nil && t.Layout != BareMatrix && t.Layout != MatrixWithRowNames {
		candidates[0].header, candidates[0].indent = header, min(bare.indent, header.start)
	}
	width, header := bare.countColumns(), candidates[0].header
	isHeaderCertain := header != nil && header.textCount == width && (below[0].hasProbability || t.Counts)
	if !isHeaderCertain && (dataCount > 2 || dataCount == 2 && (width > 1 || below[0].cellCount == 1)) {
		candidates = append(candidates, matrixLayout{header: &below[0], rows: below[1:dataCount], indent: bare.indent})
	}
	var fitting []*matrixLayout
	var firstErr error
	for k, candidate := range candidates {
		hasTextNames := candidate.hasTextNames() || candidate.header != nil && candidate.header.cell(candidate.indent) == ""
		for _, hasRowNames := range []bool{hasTextNames, !hasTextNames} {
			l := candidate
			l.hasRowNames, l.kind = hasRowNames, matrixKinds[[2]bool{l.header != nil, hasRowNames}]
			if t.Layout != 0 && t.Layout != l.kind || t.Layout == 0 && !t.isPlausible(&l, k > 0) {
				continue
			}
			if err := t.fitLayout(&l, below[k:]); err != nil {
				firstErr = cmp.Or(firstErr, err)
			} else {
				fitting = append(fitting, &l)
			}
		}
		if len(fitting) > 0 && candidate.header != nil {
			break
		}
	}
	if len(fitting) == 0 {
		return nil, cmp.Or(firstErr, newLineError(below[0].line, "the table is not square, or has names that the Layout option must state"))
	}
	return t.chooseLayout(fitting)
}

func (t *table) chooseLayout(fitting []*matrixLayout) (*matrixLayout, error) {
	l := fitting[len(fitting)-1]
	hasEmptyCorner := l.kind == BareMatrix && l.rows[0].start > l.indent // counts may then be a cross-tabulation
	if len(fitting) == 1 && (!t.Counts || t.Layout != 0 || !hasEmptyCorner) || isText(l.corner) {
		return l, nil
	}
	if t.Counts {
		// pandas' form: an empty corner, the same names on both axes, and no other empty cell.
		hasEmptyCell := slices.ContainsFunc(l.rows, func(r rowSummary) bool { return r.numberCount+r.textCount <= len(l.targets) })
		if l.kind == MatrixWithBothNames && len(l.targets) > 1 && !hasEmptyCell && hasSameNames(l.columnNames, l.listFirstColumn()) {
			return l, nil
		}
	} else {
		rowTotal := 1.0
		if !slices.ContainsFunc(fitting, func(l *matrixLayout) bool { return l.sumEntries() < 2*float64(len(l.rows)) }) {
			rowTotal = 100
		}
		sumError := func(l *matrixLayout) float64 {
			excess := l.sumEntries()/rowTotal - float64(len(l.rows))
			if t.AddAbsorbingStates { // any row may be zero
				return max(excess, 0)
			}
			return math.Abs(excess)
		}
		slices.SortStableFunc(fitting, func(a, b *matrixLayout) int { return cmp.Compare(sumError(a), sumError(b)) })
		if sumError(fitting[1]) > sumTolerance {
			return fitting[0], nil
		}
	}
	return nil, newLineError(fitting[0].rows[0].line,
		"the layout is ambiguous: the first row and column may be names or counts or probabilities; the Layout option states which")
}

// isPlausible reports whether the cells that l treats as names can be names. Words always are; numbers need evidence.
func (t *table) isPlausible(l *matrixLayout, hasNumericHeader bool) bool {
	names, hasTextNames := l.listFirstColumn(), l.hasTextNames()
	if l.header == nil {
		if !hasTextNames && isText(names[0]) && !l.rows[0].hasProbability { // a corner cell
			return false
		}
		return l.hasRowNames == hasTextNames || !hasTextNames && !slices.ContainsFunc(names, isBetweenZeroAndOne) &&
			(!t.Counts || isIndexSequence(names))
	}
	cells := l.header.cells[l.indent:]
	if !l.hasRowNames {
		isDistribution := l.header.hasProbability && isNear(l.header.sum, 1) || isNear(l.header.sum, 100) && isNear(l.rows[0].sum, 100)
		mayBeCounts := t.Counts && !isIndexSequence(cells) && !isText(cells[0])
		return !hasTextNames && (!hasNumericHeader || !isDistribution && !mayBeCounts && t.selectedColumns == nil)
	}
	_, sharedCount := matchNames(cells[1:], names, normalizeName)
	switch {
	case cells[0] == "":
		return !hasNumericHeader || sharedCount > 0 || !l.header.hasProbability
	case l.rows[0].cellCount > l.header.cellCount && (!hasNumericHeader || !isText(cells[0])):
		return !hasNumericHeader || hasTextNames || hasSameNames(cells, names) // no corner cell
	case !isText(cells[0]) && hasNumericHeader:
		return false
	case sharedCount > 0 || hasTextNames && !hasNumericHeader:
		return true
	}
	// Row numbers under a word: without row sums to confirm them, the word must say so.
	return !hasTextNames && isIndexSequence(names) &&
		(!t.Counts && !t.AddAbsorbingStates || findHeading(cells[:1], []string{"state", "index", "id", "from"}, -1) == 0)
}

// findTextHeader returns the last row above the data that repeats the row names, or else the last row if it spans the data.
// above[0] is the last comment.
func (t *table) findTextHeader(l *matrixLayout, above []rowSummary) *rowSummary {
	names, rowCount, width := l.listFirstColumn(), len(l.rows), l.countColumns()
	for k := len(above) - 1; k >= 0 && l.hasTextNames(); k-- {
		_, shared := matchNames(above[k].cells, names, normalizeName)
		if shared > 1 && 2*shared > rowCount && shared >= len(above[k].cells)-l.indent-2 {
			return &above[k]
		}
	}
	r := &above[len(above)-1]
	filledCount, isSpaced := r.numberCount+r.textCount, t.delimiter == ' '
	_, shared := matchNames(r.cells, names, normalizeName)
	isDetached := rowCount > 1 && l.rows[0].line-r.line > l.rows[1].line-l.rows[0].line
	switch {
	case len(above) == 1 || strings.HasPrefix(r.firstCell, "sep="):
	case isSpaced && shared == 0 && (isDetached || slices.Contains(r.cells, "=")) && t.Layout == 0: // a title of several words
	case filledCount == 1 && rowCount > 1:
	case filledCount == rowCount || filledCount == width || filledCount == width-1 || 2*shared >= min(filledCount, rowCount),
		r.numberCount == 0 && r.end-l.indent >= width && !isSpaced:
		return r
	}
	return nil
}

func (l *matrixLayout) listFirstColumn() []string {
	return mapSlice(l.rows, func(r rowSummary) string {
		if r.start != l.indent {
			return ""
		}
		return r.firstCell
	})
}

func (l *matrixLayout) hasTextNames() bool {
	return 2*countMatches(l.listFirstColumn(), isText) > len(l.rows)
}

func (l *matrixLayout) countColumns() int {
	return slices.MaxFunc(l.rows, func(a, b rowSummary) int { return a.end - b.end }).end - l.indent
}

// sumRow excludes a numeric row name.
func (l *matrixLayout) sumRow(r rowSummary) float64 {
	if name, ok := parseFloat(r.firstCell); ok && l.hasRowNames {
		return r.sum - name
	}
	return r.sum
}

func (l *matrixLayout) sumEntries() (total float64) {
	for _, r := range l.rows {
		total += l.sumRow(r)
	}
	return total
}

// A rowSummary is what layout detection needs of a matrix row. Only the first sampleRows rows retain their cells.
type rowSummary struct {
	record
	start, end, cellCount  int    // the non-empty cells lie in [start, end)
	firstCell              string // the cell at start
	numberCount, textCount int
	sum, lastValue         float64
	hasProbability         bool // some value is in (0, 1)
}

// A columnSummary counts a column's cells in the rows that have numbers, except that isUsed covers all rows.
type columnSummary struct {
	numberCount, textCount int
	lastText               string
	isUsed                 bool
}

// summarize returns the rows that are not comments, and the last comment above them, which may be a header.
func (t *table) summarize() (rows []rowSummary, columns []columnSummary, comment rowSummary, err error) {
	err = t.forEachRecord("finding the layout", func(r record) error {
		cells := r.cells[:countCells(r.cells)]
		switch isComment := t.isComment(r); {
		case isComment && len(rows) == 0:
			if cells[0] = strings.TrimLeft(cells[0], "# "); cells[0] == "" && t.delimiter == ' ' {
				cells = cells[1:]
			}
			comment.record = record{cells: slices.Clone(cells), line: r.line}
			return nil
		case isComment:
			return nil
		case len(rows) == limit.DenseDimension+2*sampleRows:
			return newMatrixSizeError()
		}
		row := rowSummary{line: r.line, cellCount: len(r.cells), end: len(cells)}
		row.start = slices.IndexFunc(cells, func(cell string) bool { return cell != "" })
		if row.firstCell = strings.Clone(cells[row.start]); len(rows) < sampleRows {
			row.cells = slices.Clone(cells)
		}
		columns = append(columns, make([]columnSummary, max(row.end-len(columns), 0))...)
		var textIndices []int
		for k, cell := range cells {
			columns[k].isUsed = columns[k].isUsed || cell != ""
			if value, ok := parseFloat(cell); ok || cell != "" && !isText(cell) {
				columns[k].numberCount++
				row.numberCount, row.sum, row.lastValue = row.numberCount+1, row.sum+value, value
				row.hasProbability = row.hasProbability || 0 < value && value < 1
			} else if cell != "" {
				textIndices = append(textIndices, k)
			}
		}
		if row.textCount = len(textIndices); row.numberCount > 0 {
			for _, k := range textIndices {
				columns[k].textCount, columns[k].lastText = columns[k].textCount+1, strings.Clone(cells[k])
			}
		}
		rows = append(rows, row)
		return nil
	})
	return rows, columns, comment, err
}

// selectColumns drops remarks and spacer columns and moves the row names first. It returns nil if nothing changes.
func (t *table) selectColumns(rows []rowSummary, columns []columnSummary) (selected []int, err error) {
	first := slices.IndexFunc(columns, func(c columnSummary) bool { return c.numberCount > 0 })
	if first < 0 || t.HasSignature {
		return nil, nil
	}
	var firstCells []string
	for _, r := range rows {
		if r.numberCount > 0 {
			firstCells = append(firstCells, r.firstCell)
		}
	}
	rowCount := len(firstCells)
	nameColumn := slices.IndexFunc(columns[:first+1], func(c columnSummary) bool { return 2*c.textCount > rowCount })
	hasNames := nameColumn >= 0
	for k, c := range columns {
		isHeader := func(r rowSummary) bool { return r.numberCount == 0 && slices.Contains(r.cells, c.lastText) }
		switch {
		case k < nameColumn && c.textCount == 1: // a merged cell, such as "From", beside all the names
			t.rowLabel = c.lastText
		case k <= first || c.numberCount > 0 || c.textCount == 0:
			selected = append(selected, k)
		case !hasNames && c.textCount == rowCount && k == first+1 && isIndexSequence(firstCells): // row numbers precede the names
			selected[first], hasNames = k, true
		case !hasNames && c.textCount == rowCount && slices.ContainsFunc(rows, isHeader):
			selected, hasNames = slices.Insert(selected, first, k), true
		case c.textCount == rowCount && slices.ContainsFunc(rows, isHeader) &&
			countMatches(columns[k:], func(c columnSummary) bool { return c.numberCount > 0 }) >= max(rowCount, 2):
			return nil, newLineError(rows[0].line, "column %d holds the row names of more entries, so %s", k+1, severalTablesAdvice)
		}
	}
	if len(selected)-first > rowCount { // otherwise an empty column is a state with no incoming transition
		selected = slices.DeleteFunc(selected, func(k int) bool { return k > first && !columns[k].isUsed })
	}
	if len(selected) == len(columns) && slices.IsSorted(selected) {
		return nil, nil
	}
	return selected, nil
}

// splitRows separates the titles and headers from the data rows, and returns the count of data rows before any notes.
func splitRows(rows []rowSummary) (above, below []rowSummary, dataCount int) {
	for k, r := range rows {
		namesThisRow := func(header rowSummary) bool {
			return header.end >= r.end-1 && slices.Index(header.cells, r.firstCell) > 0
		}
		isData := r.numberCount > 0 &&
			(r.textCount == 0 || r.textCount == 1 && isText(r.firstCell) || r.hasProbability && r.numberCount >= max(r.textCount, 2) ||
				slices.ContainsFunc(rows[:min(k, sampleRows)], namesThisRow))
		if rest := rows[k+1:]; len(rest) > 1 && r.textCount == 1 && r.numberCount == 1 { // a title such as "Year,2024"
			isData = isData && (rest[0].numberCount > 0 || rest[0].textCount < 2) && (rest[0].start <= r.start || rest[0].end <= r.end)
		}
		if isData {
			end := len(rows)
			for end > k+1 && (rows[end-1].numberCount == 0 || rows[end-1].textCount > rows[end-1].numberCount) {
				end--
			}
			return rows[:k], rows[k:], end - k
		}
	}
	return rows, nil, 0
}
