package repair

import (
	"html"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/exactmc/exactmc/internal/errs"
)

// checkSpellings rejects names that may be two spellings of one state, under the options that disable the check by row sums.
//
// Names that differ only in case, spacing, outer punctuation or Unicode form are rejected, except for symbols of up to two
// characters, such as the genotypes Aa and aa, that are both sources and targets. Names that differ only in markup, such as
// **sun** and sun, are rejected unless both are sources and targets, as the patterns H_ and _H would be.
func (r *groupedTable) checkSpellings() error {
	if !r.HasTypedNames || r.ExactNames || !r.Counts && !r.AddAbsorbingStates {
		return nil
	}
	isSource, isTarget := make([]bool, r.States), make([]bool, r.States)
	err := r.forEachEntry(func(_ int, e *entry) {
		if !r.numbers.at(int(e.number)).IsZero() {
			isSource[e.from], isTarget[e.to] = true, true
		}
	})
	isConnected := func(i int) bool { return isSource[i] && isTarget[i] }
	isSymbol := func(i int) bool { return utf8.RuneCountInString(r.Names[i]) <= 2 && isConnected(i) }
	indexByKey, indexByBareKey := map[string]int{}, map[string]int{}
	checkBareKey := func(i int, key string) error {
		if other, seen := indexByBareKey[key]; seen && key != "" && other != i && (!isConnected(i) || !isConnected(other)) {
			return newSpellingError(r.Names[other], r.Names[i])
		}
		return r.ctx.Err()
	}
	for i := 0; i < len(r.Names) && err == nil; i++ {
		key, bareKey := foldName(r.Names[i]), stripMarkup(r.Names[i])
		if other, seen := indexByKey[key]; seen && (!isSymbol(i) || !isSymbol(other)) {
			return newSpellingError(r.Names[other], r.Names[i])
		}
		err = checkBareKey(i, bareKey)
		indexByKey[key], indexByBareKey[bareKey] = i, i
	}
	for i := 0; i < len(r.Names) && err == nil; i++ {
		if end := strings.IndexAny(r.Names[i], "\t\n"); end >= 0 { // a remark may follow the name in its cell
			err = checkBareKey(i, stripMarkup(r.Names[i][:end]))
		}
	}
	return err
}

func newSpellingError(first, second string) error {
	return errs.Invalid("the names %.80q and %.80q may be one state: use one spelling, or pass the ExactNames option", first, second)
}

// foldName removes differences of case, Unicode form, spacing, invisible characters and outer punctuation.
func foldName(name string) string {
	return strings.Trim(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.In(r, unicode.Cf, unicode.Cc) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(name)), `.,;:'"`)
}

// tagPattern matches an HTML tag or a terminal color code.
var tagPattern = regexp.MustCompile(`</?[a-zA-Z][^<>]*>|\x1b\[[\d;]*m`)

// stripMarkup is foldName without tags, or the emphasis, brackets and marks around a name. Signs and comparisons remain.
func stripMarkup(name string) string {
	if strings.ContainsAny(name, "<&\x1b") {
		name = html.UnescapeString(tagPattern.ReplaceAllString(name, ""))
	}
	return strings.TrimFunc(foldName(name), func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.N, unicode.M) && !strings.ContainsRune("+-−–<>≤≥", r)
	})
}
