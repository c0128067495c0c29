package csvtable

import (
	"hash/maphash"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/modelfile/repair"
)

// normalizeNumber rewrites a spreadsheet's number in the syntax of rational.Scan.
func normalizeNumber(cell string) (text string, isPercent bool) {
	if cell == "-" || cell == "–" { // zero, in an accounting format
		return "0", false
	}
	if cell, isPercent = strings.CutSuffix(cell, "%"); isPercent {
		cell = strings.TrimSpace(cell)
	}
	if comma := strings.IndexByte(cell, ','); 0 <= comma && comma < len(cell)-1 {
		cell = cell[:comma] + "." + cell[comma+1:]
	}
	return cell, isPercent
}

// parseFloat returns a cell's approximate value, for layout detection.
func parseFloat(cell string) (value float64, ok bool) {
	if cell == "" || strings.IndexByte("0123456789.,+-\xe2", cell[0]) < 0 {
		return 0, false
	}
	text, isPercent := normalizeNumber(cell)
	x, negative, err := rational.Scan(text)
	if value = x.Float(); isPercent {
		value /= 100
	}
	if negative {
		value = -value
	}
	return value, err == nil
}

// parseInteger also accepts a float's spelling: 2.0 from pandas, or 2.000e+00 from NumPy and MATLAB.
func parseInteger(cell string) (int64, bool) {
	if strings.Contains(cell, ".") {
		if q, err := rational.Parse(cell); err == nil && q.IsInt() && q.Num().IsInt64() {
			return q.Num().Int64(), true
		}
	}
	value, _ := strconv.ParseInt(cell, 10, 64) // saturates
	digits := strings.TrimPrefix(cell, "-")
	return value, digits != "" && strings.Trim(digits, "0123456789") == ""
}

func isNumber(cell string) bool  { _, ok := parseFloat(cell); return ok }
func isInteger(cell string) bool { _, ok := parseInteger(cell); return ok }

func isBetweenZeroAndOne(cell string) bool {
	value, _ := parseFloat(cell)
	return 0 < value && value < 1
}

var (
	missingValues = strings.Fields("na n/a <na> nan -nan null none inf -inf ? #n/a #div/0! #value! #ref! #num!")
	// corruptedNumber matches a fraction that a spreadsheet converted to a date, and a number too wide for its column.
	corruptedNumber = regexp.MustCompile(
		`^(?:\d\d?(?:-|\. ?)(?:Jan|Feb|Mar|Mrz|Apr|Ma[iy]|Ju[nl]|Aug|Sep|O[ck]t|Nov|De[cz])|\d\d?/\d\d?/\d\d(?:\d\d)?|#{3,})$`)
	groupedNumber = regexp.MustCompile(`^[1-9]\d{0,2}(?:(?:\.\d{3})+(?:,\d+)?|(?:,\d{3})+(?:\.\d+)?)$`)
	hashSeed      = maphash.MakeSeed()
)

func isMissing(cell string) bool   { return slices.Contains(missingValues, strings.ToLower(cell)) }
func isCorrupted(cell string) bool { return corruptedNumber.MatchString(cell) }

// isText reports whether a cell is a name or a title, and not a number, even a missing or mistyped one.
func isText(cell string) bool {
	return cell != "" && !isNumber(cell) && !isMissing(cell) && !isCorrupted(cell) &&
		!strings.HasPrefix(cell, "0.") && !strings.HasPrefix(cell, "0,") && (cell[0] > '9' || !groupedNumber.MatchString(cell))
}

// addEntry parses a cell that must be a number. An empty cell is 0.
func (t *table) addEntry(source, target int, cell string, line int) error {
	if cell == "" || cell == "0" {
		return t.Add(source, target, rational.Literal{}, line)
	}
	x, isNegative, err := t.parseEntry(cell)
	if err != nil {
		return err
	}
	if !x.IsZero() && !isNegative {
		if t.Counts && t.DecimalMark == 0 {
			t.recordSeparator(cell, line)
		}
		if source != target && t.Dense {
			t.asymmetry ^= maphash.Comparable(hashSeed, [3]float64{float64(min(source, target)), float64(max(source, target)), x.Float()})
		}
	}
	return t.AddSigned(source, target, x, isNegative, line)
}

func (t *table) parseEntry(cell string) (x rational.Literal, isNegative bool, err error) {
	if k := strings.IndexAny(cell, ".,"); t.DecimalMark != 0 && k >= 0 && rune(cell[k]) != t.DecimalMark {
		if !groupedNumber.MatchString(cell) {
			return x, false, errs.Invalid("%.40q is not a number with DecimalMark(%q)", cell, t.DecimalMark)
		}
		cell = strings.ReplaceAll(cell, cell[k:k+1], "")
	}
	text, isPercent := normalizeNumber(cell)
	x, isNegative, err = rational.Scan(text)
	switch {
	case err != nil && isMissing(cell):
		err = errs.Invalid("%s is a missing value: write 0, or leave the cell empty, for a probability of 0", cell)
	case err != nil && isCorrupted(cell):
		err = errs.Invalid("%.40q is a fraction converted to a date, or from too narrow a column: format the cells as numbers", cell)
	case err != nil && groupedNumber.MatchString(cell):
		err = newSeparatorError(cell)
	case err != nil && text != cell:
		_, _, err = rational.Scan(cell) // to quote the original cell
	case isPercent && x.IsFraction():
		err = errs.Invalid("%.40q is both a fraction and a percentage", cell)
	case isPercent:
		x.Exp -= 2
	}
	return x, isNegative, err
}

// recordSeparator records whether a nonzero count proves that its separator is a decimal mark, as 0.820 and 1.82 do and 1.820 does not.
func (t *table) recordSeparator(cell string, line int) {
	if k := strings.IndexAny(cell, ".,"); k < 0 {
		t.hasUnseparatedCount = true
	} else if err, seen := t.separatorErrs[cell[k]]; seen && err == nil || !groupedNumber.MatchString(cell) {
		t.separatorErrs[cell[k]] = nil
	} else if !seen {
		t.separatorErrs[cell[k]] = repair.AtLine(line, newSeparatorError(cell))
	}
}

func newSeparatorError(cell string) error {
	return errs.Invalid("%.40q may have a thousands separator: the DecimalMark option states which character is the decimal mark", cell)
}
