package continuous

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
)

// A pointFile streams a table with one point in each row.
type pointFile struct {
	path       string
	file       *os.File
	lines      *bufio.Scanner
	lineNumber int
	delimiter  rune          // 0 until the first row is read; a space stands for any white space
	buffer     *bufio.Reader // reused by the CSV readers of quoted lines
	header     []string      // nil if there is none
	pending    []string      // the first data row, which was read to find the header
	fieldCount int
	columns    []int // the field of each feature
}

// openPointFile reads up to the first data row. The first row is a header if hasNumericHeader is set, or if it has text.
func openPointFile(path string, hasNumericHeader bool) (*pointFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errs.ErrInvalid, err)
	}
	f := &pointFile{path: path, file: file, buffer: bufio.NewReader(nil)}
	f.lines = bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	f.lines.Buffer(nil, limit.LineBytes)
	f.lines.Split(splitLines)
	if err := f.readHeader(hasNumericHeader); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *pointFile) close() { _ = f.file.Close() } // the file was only read

// splitLines is bufio.ScanLines, and also accepts the lone CR of Excel's Macintosh format.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && data[i] == '\r' && i+1 < len(data) && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (f *pointFile) readHeader(hasNumericHeader bool) error {
	first, err := f.requireFields()
	if err != nil {
		return err
	}
	isText := func(field string) bool { _, err := f.parseNumber(field); return err != nil }
	if hasNumericHeader || slices.ContainsFunc(first, isText) || first[0] == "" && isIndexSequence(first[1:]) {
		f.header = first
		if len(first) == 1 { // a single heading shows no delimiter
			f.delimiter = 0
		}
		if first, err = f.requireFields(); err != nil {
			return err
		}
		if len(first) == len(f.header)+1 { // R's write.table gives the row names no heading
			f.header = slices.Insert(f.header, 0, "")
		}
	}
	f.pending, f.fieldCount = first, len(first)
	if f.header != nil {
		f.fieldCount = len(f.header)
	}
	for i := range f.fieldCount {
		// pandas and R write the row index under no heading, and pandas reads that back as "Unnamed: 0".
		if f.header == nil || f.header[i] != "" && !strings.HasPrefix(f.header[i], "Unnamed: ") {
			f.columns = append(f.columns, i)
		}
	}
	return nil
}

func (f *pointFile) requireFields() ([]string, error) {
	fields, err := f.readFields()
	if fields == nil && err == nil {
		return nil, errs.Invalid("%s has no data rows", f.path)
	}
	return fields, err
}

// isIndexSequence reports whether fields are 0, 1, 2, ..., the default column names of pandas.
func isIndexSequence(fields []string) bool {
	return len(fields) > 0 && slices.Equal(fields, FormatNames("%d", len(fields)))
}

// readFields returns the next row that is neither blank nor a comment, or nil at the end of the file.
func (f *pointFile) readFields() ([]string, error) {
	if fields := f.pending; fields != nil {
		f.pending = nil
		return fields, nil
	}
	for f.lines.Scan() {
		f.lineNumber++
		line := f.lines.Text()
		if strings.Trim(line, " \t,;") == "" || line[0] == '#' && !isSpreadsheetError(line) {
			continue
		}
		if f.delimiter == 0 {
			f.delimiter = detectDelimiter(line)
			if len(f.header) == 1 && f.delimiter == ',' && line[0] != '"' { // one column with decimal commas
				f.delimiter = ';'
			}
		}
		return f.splitFields(line)
	}
	if err := f.lines.Err(); err != nil {
		return nil, errs.Invalid("%s: line %d: %v", f.path, f.lineNumber+1, err)
	}
	return nil, nil
}

func isSpreadsheetError(text string) bool {
	return slices.ContainsFunc([]string{"#N/A", "#NUM!", "#DIV/0!", "#VALUE!"},
		func(code string) bool { return strings.HasPrefix(text, code) })
}

// detectDelimiter looks outside quotes. A semicolon or tab precedes the comma, which may then be a decimal mark.
func detectDelimiter(line string) rune {
	var unquoted strings.Builder
	for i, part := range strings.Split(line, `"`) {
		if i%2 == 0 {
			unquoted.WriteString(part)
		}
	}
	for _, delimiter := range "\t;, " {
		if strings.ContainsRune(unquoted.String(), delimiter) {
			return delimiter
		}
	}
	return ';'
}

func (f *pointFile) splitFields(line string) (fields []string, err error) {
	switch {
	case strings.Contains(line, `"`):
		f.buffer.Reset(strings.NewReader(line))
		reader := csv.NewReader(f.buffer)
		reader.Comma, reader.TrimLeadingSpace = f.delimiter, f.delimiter != '\t'
		if fields, err = reader.Read(); err != nil && !errors.Is(err, io.EOF) {
			return nil, errs.Invalid("%s: line %d has a misplaced quotation mark", f.path, f.lineNumber)
		}
	case f.delimiter == ' ':
		fields = strings.Fields(line)
	default:
		fields = strings.Split(line, string(f.delimiter))
	}
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	return fields, nil
}

// parseNumber returns NaN for a missing value.
func (f *pointFile) parseNumber(field string) (float64, error) {
	if field == "" || field == "NA" || field == "-nan" || field[0] == '#' && isSpreadsheetError(field) {
		return math.NaN(), nil
	}
	if f.delimiter != ',' {
		field = strings.Replace(field, ",", ".", 1)
	}
	x, err := strconv.ParseFloat(field, 64)
	if errors.Is(err, strconv.ErrRange) {
		return x, nil
	}
	return x, err
}

// readPoint parses the next row into point. It returns the row's fields, or nil at the end of the file.
func (f *pointFile) readPoint(point []float64) ([]string, error) {
	fields, err := f.readFields()
	if fields == nil {
		return nil, err
	}
	if len(fields) != f.fieldCount {
		return nil, errs.Invalid("%s: line %d has %d fields; must have %d, as the first row does",
			f.path, f.lineNumber, len(fields), f.fieldCount)
	}
	for i, column := range f.columns {
		if point[i], err = f.parseNumber(fields[column]); err != nil {
			return nil, errs.Invalid("%s: line %d: field %d = %.40q; must be a number", f.path, f.lineNumber, column+1, fields[column])
		}
	}
	return fields, nil
}

// listNames returns the headings of the features, or nil if there is no header.
func (f *pointFile) listNames() (names []string) {
	if f.header != nil {
		for _, column := range f.columns {
			names = append(names, f.header[column])
		}
	}
	return names
}

// selectColumns matches the file's columns with featureCount features: by name if it has any of names, or else by position.
func (f *pointFile) selectColumns(names []string, featureCount int) error {
	indices := make(map[string]int)
	for column, name := range f.header {
		indices[name] = column
	}
	var columns []int
	var missingName string
	for _, name := range names {
		if column, found := indices[name]; found {
			columns = append(columns, column)
		} else {
			missingName = name
		}
	}
	switch {
	case len(columns) == featureCount && len(slices.Compact(slices.Sorted(slices.Values(columns)))) == featureCount:
		f.columns = columns
	case len(f.columns) != featureCount:
		return errs.Invalid("%s has %d columns of values; must have %d, or a header with the names of the start points' columns",
			f.path, len(f.columns), featureCount)
	case missingName != "" && slices.ContainsFunc(columns,
		func(column int) bool { return names[slices.Index(f.columns, column)] != f.header[column] }):
		return errs.Invalid("%s has no column %q, and other columns are in a different order from the start points'", f.path, missingName)
	}
	return nil
}
