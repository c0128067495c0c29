package csvtable

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/modelfile/repair"
	"github.com/exactmc/exactmc/internal/task"
)

// A Layout is an arrangement of a table. The zero value requests detection. kernelio.TableLayout documents the values.
type Layout int

// The layouts.
const (
	EdgeList Layout = iota + 1
	BareMatrix
	MatrixWithHeader
	MatrixWithRowNames
	MatrixWithBothNames
)

// Options state what a table leaves ambiguous. kernelio documents the options of the same names.
type Options struct {
	repair.Options // those that will apply to the result
	Layout         Layout
	EdgeColumns    *[3]string // nil, or the headings of the source, target and value columns
	DecimalMark    rune
	SourceRows     bool
	Delimiters     string // the candidates; "" selects tab, semicolon, comma and space
	HasSignature   bool   // this library wrote the table, so its layout needs no detection
}

// A table is parsed in two passes: one for its layout, and one for its entries.
type table struct {
	*repair.Table
	Options
	ctx                 context.Context
	text                string
	delimiter           rune
	selectedColumns     []int          // nil selects all
	rowLabel            string         // a merged cell beside the row names
	asymmetry           uint64         // XOR of the hashes of off-diagonal entries, in which symmetric pairs cancel
	separatorErrs       map[byte]error // by separator seen in the counts; nil if it is a decimal mark
	hasUnseparatedCount bool           // some count has no separator
}

// A record is a row that is not blank, with its cells trimmed.
type record struct {
	cells    []string
	line     int
	isQuoted bool // the first cell is quoted
}

func (r record) cell(index int) string {
	if index >= len(r.cells) {
		return ""
	}
	return r.cells[index]
}

// The first sampleRows records, within about sampleCells, decide the delimiter and the kind of table.
const (
	sampleRows  = 40
	sampleCells = 1 << 16
)

// Parse adds the entries and names in text to result. Lines end with LF, and the names may share memory with text.
func Parse(ctx context.Context, result *repair.Table, text string, options Options) error {
	t := &table{Table: result, Options: options, ctx: ctx, text: text, separatorErrs: map[byte]error{}}
	sample, err := t.chooseDelimiter()
	if err != nil {
		return err
	}
	edges, err := t.findEdgeLayout(sample)
	if edges != nil {
		err = t.readEdgeList(edges)
	} else if err == nil {
		err = t.readMatrix()
	}
	t.RemoveIndexNames()
	if t.hasUnseparatedCount || len(t.separatorErrs) > 1 { // otherwise a common factor of 1000 cancels
		err = cmp.Or(err, t.separatorErrs['.'], t.separatorErrs[','])
	}
	return err
}

// isComment reports whether a row starts with an unquoted "# ". A cell that holds only "#" may be a name, or the corner.
func (t *table) isComment(r record) bool {
	if r.cells[0] == "#" && !r.isQuoted {
		return t.delimiter == ' ' || countCells(r.cells) == 1 || t.delimiter == '\t' && countTrailingNumbers(r.cells) == 0
	}
	return !t.HasSignature && strings.HasPrefix(r.cells[0], "# ") && (!r.isQuoted || countCells(r.cells) == 1)
}

func newLineError(line int, format string, args ...any) error {
	return repair.AtLine(line, errs.Invalid(format, args...))
}

func countMatches[T any](items []T, matches func(T) bool) (count int) {
	for _, item := range items {
		if matches(item) {
			count++
		}
	}
	return count
}

var errStopIteration = errors.New("stop iteration")

// forEachRecord calls visit for each record, until it returns an error. visit must not retain the cells.
func (t *table) forEachRecord(stage string, visit func(record) error) error {
	r := csv.NewReader(strings.NewReader(t.text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = t.delimiter, -1, true, true
	r.TrimLeadingSpace = t.delimiter != '\t'
	for reported := int64(0); ; {
		offset := r.InputOffset()
		if offset>>18 != reported {
			if err := task.ReportProgress(t.ctx, stage, offset, int64(len(t.text))); err != nil {
				return err
			}
			reported = offset >> 18
		}
		if err := t.checkWidth(t.text[offset:]); err != nil {
			return repair.AtLine(1+strings.Count(t.text[:offset], "\n"), err)
		}
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errs.Invalid("%v", err)
		}
		line, _ := r.FieldPos(0)
		isQuoted := strings.HasPrefix(strings.TrimSpace(t.text[offset:r.InputOffset()]), `"`)
		if cells = t.normalizeCells(cells); countCells(cells) == 0 {
			continue
		}
		if err := visit(record{cells, line, isQuoted}); err != nil {
			return repair.AtLine(line, err)
		}
	}
}

// maxCellsPerRow allows for a spreadsheet's empty columns.
const maxCellsPerRow = 4 * limit.DenseDimension

// checkWidth rejects the next line before its cells are allocated, if they are too many.
func (t *table) checkWidth(rest string) error {
	line, _, _ := strings.Cut(strings.TrimLeft(rest, "\n"), "\n")
	if len(line) < maxCellsPerRow {
		return nil
	}
	cellCount := strings.Count(line, string(t.delimiter))
	if t.delimiter == ' ' { // a run of spaces is one delimiter
		cellCount = 0
		for range strings.FieldsSeq(line) {
			cellCount++
		}
	}
	if cellCount > maxCellsPerRow || len(line) > limit.LineBytes {
		return newMatrixSizeError()
	}
	return nil
}

func newMatrixSizeError() error {
	return errs.TooLarge("a dense matrix has at most %d states and %d bytes a line: use an edge list (from, to, probability)",
		limit.DenseDimension, limit.LineBytes)
}

// normalizeCells trims the cells and applies selectedColumns. If the delimiter is a space, tabs delimit cells too.
func (t *table) normalizeCells(cells []string) []string {
	for k, cell := range cells {
		cells[k] = strings.TrimSpace(cell)
	}
	if t.delimiter == ' ' {
		if slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\t") }) {
			cells = strings.FieldsFunc(strings.Join(cells, "\t"), func(r rune) bool { return r == '\t' })
		}
		cells = cells[:countCells(cells)]
	}
	if t.selectedColumns == nil {
		return cells
	}
	selected := make([]string, 0, len(t.selectedColumns))
	for _, k := range t.selectedColumns {
		if k < len(cells) {
			selected = append(selected, cells[k])
		}
	}
	return selected
}

// countCells returns the number of cells up to the last non-empty one.
func countCells(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

// chooseDelimiter selects the delimiter under which the first records end in the most numbers, and returns those records.
// A tie goes to the one that is rarer in names and numbers, so that 0,5;0,5 is two cells.
func (t *table) chooseDelimiter() (best []record, err error) {
	bestScore, choice := -1, ','
	var readErr error
	for _, t.delimiter = range cmp.Or(t.Delimiters, "\t;, ") {
		// A space would also split a name such as "level 1", and score one more number.
		if t.delimiter == ' ' && choice == '\t' && bestScore >= sampleRows && !slices.ContainsFunc(best, hasSpacedNumbers) {
			break
		}
		var sample []record
		score, cellCount := 0, 0
		err := t.forEachRecord("reading", func(r record) error {
			if sample = append(sample, record{slices.Clone(r.cells), r.line, r.isQuoted}); len(r.cells) > 1 {
				score += 1 + sampleRows*countTrailingNumbers(r.cells)
			}
			cellCount += len(r.cells)
			if len(sample) == sampleRows || len(sample) > 4 && cellCount > sampleCells {
				return errStopIteration
			}
			return nil
		})
		switch {
		case err != nil && !errors.Is(err, errStopIteration):
			readErr = err
		case score > bestScore:
			best, bestScore, choice = sample, score, t.delimiter
		}
	}
	if t.delimiter = choice; readErr != nil && bestScore < sampleRows {
		return nil, readErr
	}
	return best, t.ctx.Err()
}

func hasSpacedNumbers(r record) bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool {
		words := strings.Fields(cell)
		return len(words) > 1 && countTrailingNumbers(words) == len(words)
	})
}

func countTrailingNumbers(cells []string) (count int) {
	for _, cell := range slices.Backward(cells) {
		if isNumber(cell) {
			count++
		} else if cell != "" {
			break
		}
	}
	return count
}
