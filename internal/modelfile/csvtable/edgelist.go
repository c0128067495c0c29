package csvtable

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

func (t *table) readEdgeList(l *edgeLayout) error {
	indexByName, seenEdges, previousLine := map[string]int{}, map[[2]int]bool{}, l.header.line
	var sortKeys []int64 // by state, the first line on which it is a source, or MaxInt64
	internState := func(name string, sortKey int64) int {
		i, known := indexByName[name]
		if !known {
			i, name = len(t.Names), strings.Clone(name)
			indexByName[name], t.Names, sortKeys = i, append(t.Names, name), append(sortKeys, sortKey)
		}
		sortKeys[i] = min(sortKeys[i], sortKey)
		return i
	}
	t.RecordValueLabel(l.header.cell(l.value))
	var edgeComments []record // the first cell of each comment that has the form of an edge
	err := t.forEachRecord("reading numbers", func(r record) error {
		isNote := r.line > previousLine+1 && countCells(r.cells) == 1 && isText(r.cells[0])
		switch {
		case r.line <= l.header.line || isNote:
			return nil
		case t.isComment(r):
			if t.delimiter != ' ' && len(r.cells) == l.columnCount && isNumber(r.cell(l.value)) && l.source == 0 {
				edgeComments = append(edgeComments, record{cells: []string{r.cells[0]}, line: r.line})
			}
			return nil
		}
		previousLine = r.line
		switch {
		case len(r.cells) > l.target && r.cells[l.target] == "" && isTotal(r.cells[0]):
			return nil
		case r.cell(l.value) == l.header.cell(l.value) && isText(r.cell(l.value)):
			return errs.Invalid("the header is repeated, so %s", severalTablesAdvice)
		case len(r.cells) <= l.value || r.cell(l.source) == "" || r.cell(l.target) == "":
			return errs.Invalid("%.60q is truncated: expected two states and a probability", strings.Join(r.cells, string(t.delimiter)))
		case countCells(r.cells) > l.columnCount:
			return errs.Invalid("%.60q has more cells than the table has columns", strings.Join(r.cells, string(t.delimiter)))
		}
		source, target := internState(r.cells[l.source], int64(r.line)), internState(r.cells[l.target], math.MaxInt64)
		if edge := [2]int{source, target}; t.Counts && l.unknownValueHeading { // the column may be an index or a time
			if seenEdges[edge] || l.value < l.target {
				return errs.Invalid("column %d may not hold counts: head it count, or add such a column; %s", l.value+1, edgeColumnsAdvice)
			}
			seenEdges[edge] = true
		}
		if len(t.Names) > limit.States {
			return sparse.CheckSize(limit.States+1, 0)
		}
		return t.addEntry(source, target, r.cells[l.value], r.line)
	})
	if err := cmp.Or(err, t.checkSkippedRows(l, edgeComments, indexByName), t.checkMargins()); err != nil {
		return err
	}
	t.sortStates(sortKeys)
	return nil
}

// checkSkippedRows rejects a header or a comment that may be an edge.
func (t *table) checkSkippedRows(l *edgeLayout, edgeComments []record, indexByName map[string]int) error {
	isState := func(name string) bool { _, ok := indexByName[name]; return ok }
	for _, r := range edgeComments {
		if isState(r.cells[0]) || !isState(strings.TrimLeft(r.cells[0], "# ")) {
			return newLineError(r.line, "%.40q may start a comment or name a state: quote the name, or remove the line", r.cells[0])
		}
	}
	isTitle := t.delimiter == ' ' && len(l.header.cells) > 3
	if name := l.header.cell(1); isText(name) && isState(name) && !isTitle && t.EdgeColumns == nil && !t.HasSignature &&
		findHeading(l.header.cells, valueHeadings, -1) < 0 {
		return newLineError(l.header.line, "%.40q is a state, so this row may be a header or an edge with an invalid value; %s",
			name, edgeColumnsAdvice)
	}
	return nil
}

// sortStates orders the states by value if all are integers, merging 2.0 with 2, and otherwise by keys.
func (t *table) sortStates(keys []int64) {
	names, order := t.Names, make([]int32, len(t.Names))
	allIntegers := !slices.ContainsFunc(names, func(name string) bool { return !isInteger(name) })
	for i, name := range names {
		order[i] = int32(i)
		if allIntegers {
			keys[i], _ = parseInteger(name)
		}
		if allIntegers && strings.Contains(name, ".") {
			names[i] = strconv.FormatInt(keys[i], 10)
		}
	}
	slices.SortFunc(order, func(a, b int32) int {
		if keys[a] == keys[b] && allIntegers {
			return cmp.Compare(names[a], names[b])
		}
		return cmp.Or(cmp.Compare(keys[a], keys[b]), cmp.Compare(a, b))
	})
	newIndex := make([]int32, len(names))
	t.Names = nil
	for _, i := range order {
		if t.States == 0 || names[i] != t.Names[t.States-1] {
			t.States, t.Names = t.States+1, append(t.Names, names[i])
		}
		newIndex[i] = int32(t.States - 1)
	}
	t.Renumber(newIndex)
}

// An edgeLayout locates the columns of an edge list.
type edgeLayout struct {
	source, target, value int
	columnCount           int
	header                record // the row above the edges; it has no cells if there is none
	unknownValueHeading   bool
}

// findEdgeLayout returns the layout of an edge list, or nil if the table is a matrix.
func (t *table) findEdgeLayout(sample []record) (*edgeLayout, error) {
	switch {
	case t.HasSignature && sample[0].cells[0] == "from":
		return &edgeLayout{target: 1, value: 2, columnCount: 3, header: sample[0]}, nil
	case t.HasSignature || t.Layout > EdgeList:
		return nil, nil
	}
	switch l := t.findEdgeHeader(sample); {
	case l != nil && l.value < 0:
		return nil, newLineError(l.header.line, "the edge list has no column headed probability or count; %s", edgeColumnsAdvice)
	case l != nil && countMatches(l.header.cells, func(cell string) bool { return cell != "" && cell == l.header.cell(l.source) }) > 1:
		return nil, newLineError(l.header.line, "two columns are headed %.40q, so %s", l.header.cell(l.source), severalTablesAdvice)
	case l != nil:
		return l, nil
	case t.EdgeColumns != nil:
		return nil, errs.Invalid("EdgeColumns = %q: none of the first %d rows has all of these headings", *t.EdgeColumns, sampleRows)
	}
	return t.findPositionalEdges(slices.DeleteFunc(slices.Clone(sample), t.isComment))
}

const edgeColumnsAdvice = "the EdgeColumns option names the source, target and value columns"

// findEdgeHeader returns the layout given by the first row with known headings, or with those in EdgeColumns, or nil.
func (t *table) findEdgeHeader(sample []record) *edgeLayout {
	belowData := false
	for k, r := range sample {
		if r.cells[0] == "#" && t.isComment(r) { // NumPy's header
			r.cells = r.cells[1:]
		}
		cellCount, below := countCells(r.cells), sample[k+1:]
		if cellCount > 64 && t.EdgeColumns == nil {
			return nil
		}
		l := t.matchHeadings(r)
		if l != nil && l.value < 0 && cellCount == 3 && !belowData && len(below) > 0 {
			// Three rows may be a matrix of three states, and a column of text the row names of a matrix of two.
			third := 3 - l.source - l.target
			isMatrix := len(below) == 3 && findHeading(r.cells, sourceHeadings[:2], -1) < 0 ||
				len(below) < 3 && isText(below[0].cell(third))
			if !isMatrix && (r.cells[third] == "" || isText(r.cells[third]) || isPandasSeriesHeader(r, below)) {
				l.value, l.unknownValueHeading = third, true
			}
		}
		isRowName := func(row record) bool { return row.cells[0] == r.cells[l.value] && isText(row.cells[0]) }
		switch {
		case l == nil:
		case l.value < 0 && cellCount == 2 && len(below) > 2 && !belowData:
			return l
		case l.value < 0:
		case len(below) > 0 && len(below[0].cells) == l.columnCount+1 && below[0].cells[0] == "1":
			return l.skipIndexColumn() // R's write.table has no heading above its row numbers
		case t.Layout == EdgeList || t.EdgeColumns != nil || !slices.ContainsFunc(below, isRowName):
			return l
		}
		belowData = belowData || cellCount > 1 && cellCount < 4 && len(r.cells) > 2 && isNumber(r.cells[2]) && !t.isComment(sample[k])
	}
	return nil
}

// matchHeadings returns nil if r lacks a source or target heading. The value column is -1 if its heading is unknown.
func (t *table) matchHeadings(r record) *edgeLayout {
	l := &edgeLayout{header: r, columnCount: len(r.cells)}
	if t.EdgeColumns != nil {
		find := func(k int) int { return slices.Index(r.cells, t.EdgeColumns[k]) }
		if l.source, l.target, l.value = find(0), find(1), find(2); min(l.source, l.target, l.value) < 0 {
			return nil
		}
		return l
	}
	l.source = findHeading(r.cells, sourceHeadings, -1)
	l.target, l.value = findHeading(r.cells, targetHeadings, l.source), findHeading(r.cells, valueHeadings, -1)
	if l.source >= 0 && l.target < 0 { // "current" is the target beside "previous"
		l.source, l.target = findHeading(r.cells, sourceHeadings, l.source), findHeading(r.cells, targetHeadings, -1)
	}
	if l.source < 0 || l.target < 0 {
		return nil
	}
	if rankInTime(r.cells[l.source]) > rankInTime(r.cells[l.target]) {
		l.source, l.target = l.target, l.source
	}
	if index := findHeading(r.cells, countHeadings, -1); t.Counts && index >= 0 { // probabilities beside counts are rounded
		l.value = index
	}
	return l
}

func (l *edgeLayout) skipIndexColumn() *edgeLayout {
	l.source, l.target, l.value, l.columnCount = l.source+1, l.target+1, l.value+1, l.columnCount+1
	return l
}

// isPandasSeriesHeader reports whether r is two words that are not states, then pandas' default heading 0.
func isPandasSeriesHeader(r record, below []record) bool {
	isState := func(name string) bool {
		return slices.ContainsFunc(below, func(row record) bool { return slices.Contains(row.cells, name) })
	}
	return len(below) > 0 && countCells(below[0].cells) == 3 && r.cell(2) == "0" &&
		isText(r.cells[0]) && isText(r.cells[1]) && !slices.ContainsFunc(r.cells[:2], isState)
}

// findPositionalEdges returns the layout of three columns (source, target, value) that cannot be a matrix, or nil.
func (t *table) findPositionalEdges(sample []record) (*edgeLayout, error) {
	hasIndex := removeIndexColumn(sample)
	first := slices.IndexFunc(sample, func(r record) bool { return countCells(r.cells) == 3 && r.cells[1] != "" && !isText(r.cells[2]) })
	if first < 0 || slices.ContainsFunc(sample[first:], func(r record) bool { return countCells(r.cells) > 3 }) {
		if t.Layout == EdgeList {
			return nil, errs.Invalid("Layout(EdgeList): the table has neither known headings nor exactly 3 columns; %s", edgeColumnsAdvice)
		}
		return nil, nil
	}
	if isPandasSeriesHeader(sample[first], sample[first+1:]) {
		first++
	}
	l := &edgeLayout{target: 1, value: 2, columnCount: 3}
	if first > 0 {
		l.header = sample[first-1]
	}
	hasHeader, hasKnownValue := countCells(l.header.cells) == 3, findHeading(l.header.cells, valueHeadings, -1) == 2
	l.unknownValueHeading = hasHeader && !hasKnownValue && isText(l.header.cells[2])

	rows := slices.DeleteFunc(slices.Clone(sample[first:]), func(r record) bool { return countCells(r.cells) < 3 })
	namedCount := countMatches(rows, func(r record) bool { return r.cells[0] != "" && isText(r.cells[1]) && !isText(r.cells[2]) })
	numberedCount := countMatches(rows, func(r record) bool { return isInteger(r.cells[0]) && isInteger(r.cells[1]) })
	_, headerErr := checkNames("column", rows[0].cells[:3])
	exceedsMatrix := len(rows) > 4 || len(rows) == 4 && (headerErr != nil || isBetweenZeroAndOne(rows[0].cells[2])) ||
		hasKnownValue && len(l.header.cells[2]) > 1
	if t.Layout != EdgeList && 2*namedCount <= len(rows) && (!exceedsMatrix || namedCount+numberedCount < len(rows)) {
		if t.Counts && (!hasHeader || isText(l.header.cells[0]) && isText(l.header.cells[1])) && isTwoStateEdgeList(rows) {
			return nil, newLineError(rows[0].line, "3 columns of counts may be an edge list or a matrix; the Layout option states which")
		}
		return nil, nil
	}
	if hasHeader {
		left, right := l.header.cells[0], l.header.cells[1]
		stem := func(heading string) string { return strings.TrimRightFunc(heading, unicode.IsDigit) }
		if rankInTime(left) > rankInTime(right) {
			l.source, l.target = 1, 0
		} else if stem(left) == stem(right) && len(left) >= len(right) && left > right {
			return nil, newLineError(l.header.line, "the direction from %.40q to %.40q is ambiguous; %s", left, right, edgeColumnsAdvice)
		}
	}
	if hasIndex {
		l.skipIndexColumn()
	}
	return l, nil
}

// removeIndexColumn removes the row numbers that pandas and R write before an edge list of named states.
func removeIndexColumn(sample []record) bool {
	if len(sample) < 2 || slices.ContainsFunc(sample[1:], func(r record) bool { return len(r.cells) != 4 || !isText(r.cells[2]) }) ||
		!isIndexSequence(mapSlice(sample[1:], func(r record) string { return r.cells[0] })) {
		return false
	}
	sample[0].cells = sample[0].cells[max(countCells(sample[0].cells)-3, 0):]
	for k := 1; k < len(sample); k++ {
		sample[k].cells = sample[k].cells[1:]
	}
	return true
}

// isTwoStateEdgeList reports whether rows are distinct edges with positive counts that leave both states 0 and 1, or 1 and 2.
func isTwoStateEdgeList(rows []record) bool {
	sources := slices.Compact(slices.Sorted(slices.Values(mapSlice(rows, func(r record) string { return r.cells[0] }))))
	edges := slices.Compact(slices.Sorted(slices.Values(mapSlice(rows, func(r record) string { return r.cells[0] + " " + r.cells[1] }))))
	return len(sources) == 2 && isIndexSequence(sources) && len(edges) == len(rows) &&
		!slices.ContainsFunc(rows, func(r record) bool { return !slices.Contains(sources, r.cells[1]) || r.cells[2] == "0" })
}
