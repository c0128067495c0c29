package csvtable

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/exactmc/exactmc/internal/errs"
)

func isSequenceFrom(names []string, first int) bool {
	for i, name := range names {
		if name != strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}

func isIndexSequence(names []string) bool {
	return isSequenceFrom(names, 0) || isSequenceFrom(names, 1)
}

// defaultName matches what R, pandas or a spreadsheet writes for an unnamed row or column, such as 1, V1 or [,1].
var defaultName = regexp.MustCompile(`^(?:[VX]|Var|Column ?|\[,?)?(\d+)(?:,?\])?$`)

// stripDefaultPrefix converts X10, which is R's spelling of the name 10, to 10.
func stripDefaultPrefix(name string) string { return defaultName.ReplaceAllString(name, "$1") }

func areDefaultNames(names []string) bool {
	return isIndexSequence(mapSlice(names, stripDefaultPrefix))
}

func hasSameNames(a, b []string) bool {
	sortKeys := func(names []string) []string { return slices.Sorted(slices.Values(mapSlice(names, normalizeName))) }
	return len(a) == len(b) && slices.Equal(sortKeys(a), sortKeys(b))
}

func mapSlice[T any](items []T, convert func(T) string) (converted []string) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// normalizeName makes a name equal to its other spellings: "from Heavy rain", "to heavy rain" and R's "heavy.rain";
// 1 and 1.0; and composed and decomposed accents.
func normalizeName(name string) string {
	if value, ok := parseFloat(name); ok {
		return strconv.FormatFloat(value, 'g', 14, 64)
	}
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return '.'
	}, norm.NFC.String(name))
	return strings.TrimPrefix(strings.TrimPrefix(name, "from."), "to.")
}

// matchNames returns the index in rows of each column's name, or -1, and the number of matches.
// Names are compared by their keys, and two rows with the same key match nothing.
func matchNames(columns, rows []string, key func(string) string) (indices []int, matchCount int) {
	index := make(map[string]int, len(rows))
	for i, name := range rows {
		if _, isDuplicate := index[key(name)]; isDuplicate {
			i = -1
		}
		index[key(name)] = i
	}
	for _, name := range columns {
		i, ok := index[key(name)]
		if delete(index, key(name)); ok && i >= 0 {
			matchCount++
		} else {
			i = -1
		}
		indices = append(indices, i)
	}
	return indices, matchCount
}

// checkNames rejects an empty or repeated name, and returns its index.
func checkNames(axis string, names []string) (int, error) {
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		if name == "" {
			return i, errs.Invalid("%s %d has no name, and the others do", axis, i+1)
		}
		if seen[name] {
			return i, errs.Invalid("two %ss are named %.80q", axis, name)
		}
		seen[name] = true
	}
	return 0, nil
}

// The known headings of an edge list's columns, in order of precedence, and the names of margins.
var (
	sourceHeadings = strings.Fields("from source src origin current previous prev start var1 state i row")
	targetHeadings = strings.Fields("to target destination dest dst next end var2 state current j col column")
	valueHeadings  = strings.Fields("probability prob p proportion weight value count counts frequency freq n")
	countHeadings  = strings.Fields("count counts frequency freq n weight")
	totalNames     = strings.Fields("total totals sum all .all. row.sum row.total grand.total total.result")
	headingFiller  = strings.NewReplacer("state", "", "transition", "")
)

// The words that mark a label as the earlier or the later state of a transition.
var (
	earlierWords = strings.Fields("from source src origin previous prev prior last before old start initial yesterday lag -1")
	laterWords   = strings.Fields("to target destination dest dst next after new end final tomorrow +1")
	wordPattern  = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+|[+-]1\b`)
)

// findHeading returns the index of the cell with the highest precedence, such as "from_state" or "probability (%)", or -1.
func findHeading(cells, headings []string, excludedIndex int) int {
	index, precedence := -1, len(headings)
	for k, cell := range cells {
		cell, _, _ = strings.Cut(strings.ToLower(cell), "(")
		cell = strings.Trim(cell, "# ")
		heading := cmp.Or(strings.Trim(headingFiller.Replace(cell), "_-. "), cell)
		if p := slices.Index(headings[:precedence], heading); p >= 0 && k != excludedIndex {
			index, precedence = k, p
		}
	}
	return index
}

// rankInTime returns -1 if the first direction word in label marks the earlier state, 1 if the later, and 0 if it has none.
func rankInTime(label string) int {
	for _, word := range wordPattern.FindAllString(label, 8) {
		if word = strings.ToLower(word); slices.Contains(earlierWords, word) {
			return -1
		} else if slices.Contains(laterWords, word) {
			return 1
		}
	}
	return 0
}

func isTotal(name string) bool { return slices.Contains(totalNames, normalizeName(name)) }
