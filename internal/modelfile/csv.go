package modelfile

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/modelfile/csvtable"
	"github.com/exactmc/exactmc/internal/modelfile/repair"
)

// csvSignature matches the first row of a table that WriteCSV wrote, even if a spreadsheet saved it again.
// It captures an edge list's delimiter and version, or a matrix's version and delimiter.
var csvSignature = regexp.MustCompile(`^(?:[\s,;"]*\n)?[ "]*(?:from"? *([,;\t ]) *"?to"? *[,;\t ] *"?probability \(` +
	Signature + ` ([^)\n]*)\)|` + Signature + ` ([^\n\t,;"]*)(?:" *)?([,;\t ]?))`)

// ReadCSV reads a dense matrix or an edge list.
func ReadCSV(ctx context.Context, text io.Reader, options csvtable.Options) (*Contents, error) {
	all, err := readAll(text)
	if err != nil || strings.Trim(all, ",; \t\n") == "" {
		return nil, cmp.Or(err, newEmptyError())
	}
	signature := csvSignature.FindStringSubmatch(all)
	if signature != nil {
		if err := CheckVersion(strings.TrimSpace(signature[2] + signature[3])); err != nil {
			return nil, repair.AtLine(1+strings.Count(signature[0], "\n"), err)
		}
		options.HasSignature, options.Delimiters = true, cmp.Or(signature[1], signature[4], ",")
	}
	contents := new(Contents)
	contents.HasTypedNames = signature == nil
	if err := csvtable.Parse(ctx, &contents.Table, all, options); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	for i, name := range contents.Names {
		if signature != nil {
			name = unescapeName(name)
		}
		contents.Names[i] = strings.Clone(name)
	}
	return contents, ctx.Err()
}

// maxDenseCSVStates is the maximum state count that is written as a dense matrix and not as an edge list.
const maxDenseCSVStates = 1000

// WriteCSV writes m as a table with the given delimiter.
func WriteCSV(w *Writer, m *sparse.CSR, delimiter string) {
	name := func(i int) *Writer {
		if m.Names() == nil {
			return w.Int(i)
		}
		// Quoting makes the name one cell under any delimiter that a spreadsheet assumes.
		return w.Text(`"`).Text(strings.ReplaceAll(escapeName(m.Names()[i]), `"`, `""`)).Text(`"`)
	}
	signature := fmt.Sprintf("%s %d", Signature, Version)
	if m.Len() > maxDenseCSVStates {
		w.Text("from" + delimiter + "to" + delimiter + "probability (" + signature + ")\n")
		for from, e := range w.Edges(m) {
			name(from).Text(delimiter)
			name(m.Target(e)).Text(delimiter).Entry(m, from, e).Text("\n")
		}
		return
	}
	w.Text(signature)
	for j := range m.Len() {
		w.Text(delimiter)
		name(j)
	}
	column := 0
	for from, e := range w.Edges(m) {
		first, end := m.Edges(from)
		if e == first {
			w.Text("\n")
			name(from)
			column = 0
		}
		w.Text(strings.Repeat(delimiter+"0", m.Target(e)-column)).Text(delimiter).Entry(m, from, e)
		if column = m.Target(e) + 1; e == end-1 {
			w.Text(strings.Repeat(delimiter+"0", m.Len()-column))
		}
	}
	w.Text("\n")
}

// escapeName prefixes an apostrophe to a name that a spreadsheet could parse as a formula, a number or a date.
// A name that a cell would not preserve follows the apostrophe as a Go string literal.
func escapeName(name string) string {
	quoted := strconv.Quote(name)
	switch {
	case name == "" || name != strings.TrimSpace(name) || name[0] == '"' || strings.ContainsFunc(name, isUnprintable):
		return "'" + quoted
	case strings.IndexFunc(name, unicode.IsLetter) != 0:
		return "'" + name
	}
	return name
}

func isUnprintable(r rune) bool { return !strconv.IsPrint(r) || r == unicode.ReplacementChar }

func unescapeName(cell string) string {
	name, escaped := strings.CutPrefix(cell, "'")
	if unquoted, rest, ok := cutQuoted(name); escaped && ok && rest == "" {
		return unquoted
	}
	return name
}
