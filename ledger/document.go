package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exactmc/exactmc/internal/arith/symbolic"
)

// A document is the layout of a report that the Text, Markdown and LaTeX formats share.
type document struct {
	title      string
	functional string
	tables     []table
	notes      []string
}

// A table is a header row followed by data rows of the same length.
type table [][]cell

// A cell holds text, or a closed form, which has LaTeX too.
type cell struct {
	text, latex string
	label       bool // the text may be the user's, so it is never formatted as a number
}

// maxClosedFormWidth is the maximum length of a closed form in a table.
const maxClosedFormWidth = 72

func newTextRow(texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i].text = sanitizeLine(text)
	}
	return row
}

// closedFormCell returns the closed form if it fits in a table and the decimal is inexact.
func (f *figure) closedFormCell() cell {
	if f == nil || !f.rounded || len(f.ClosedForm) > maxClosedFormWidth {
		return cell{}
	}
	return cell{text: f.ClosedForm, latex: f.latex}
}

func (r *report) buildDocument() document {
	s := document{title: sanitizeLine(r.Title), functional: r.Functional}
	stages := table{newTextRow("stage", "law", "value", "term", "TV bound")}
	figures := table{newTextRow("figure", "decimal", "closed form")}
	addFigure := func(name string, f *figure, signed, always bool) {
		if always || f.closedFormCell().text != "" {
			figures = append(figures, append(newTextRow(name, f.text(signed)), f.closedFormCell()))
		}
		s.addReasonNote(name, f)
	}
	for i, row := range r.Stages {
		stages = append(stages, newTextRow(row.Stage, row.Label, row.Value.text(false), row.Term.text(true), row.TVBound.text(false)))
		stages[i+1][1].label = true
		if i == 0 || row.Term.Decimal != "0" {
			addFigure(row.Stage+" value", row.Value, false, false)
		}
		addFigure(row.Stage+" term", row.Term, true, false)
		addFigure(row.Stage+" TV bound", row.TVBound, false, false)
	}
	addFigure("total error", r.Total, true, true)
	addFigure("budget", r.Budget, false, true)
	if r.Run != nil {
		addFigure("RMSE", r.Run.RMSE, false, true)
		addFigure("tau", r.Run.Tau, false, true)
		addFigure("ESS", r.Run.ESS, false, true)
	}
	s.tables = []table{stages.dropEmptyColumns(), figures.dropEmptyColumns()}
	s.notes = append(r.summarize(), s.notes...)
	return s
}

// addReasonNote adds a note with the reason why f is missing, unless an earlier note contains it.
func (s *document) addReasonNote(name string, f *figure) {
	switch {
	case f == nil:
	case f.Lower != nil:
		s.addReasonNote(name, f.Lower)
		s.addReasonNote(name, f.Upper)
	case f.Reason != "" && !strings.Contains(strings.Join(s.notes, ""), sanitizeLine(f.Reason)):
		s.notes = append(s.notes, sanitizeLine(fmt.Sprintf("No %s: %s.", name, f.Reason)))
	}
}

// summarize returns sentences on the dominant term, the run and the invariant distribution.
func (r *report) summarize() (sentences []string) {
	switch {
	case len(r.largest) > 1:
		sentences = append(sentences, r.describeTie())
	case r.dominantBounded:
		sentences = append(sentences, "The "+r.Dominant+" term is only bounded, and could be the largest.")
	case r.Dominant != "" && r.missing != "":
		sentences = append(sentences, "The "+r.Dominant+" term is the largest of those quantified.")
	case r.Dominant != "":
		sentences = append(sentences, "The "+r.Dominant+" term dominates.")
	}
	if run := r.Run; run != nil {
		uniqueness := "The kernel has one invariant law."
		if run.ClosedClasses > 1 {
			uniqueness = fmt.Sprintf("The kernel has %d closed classes, so its invariant law is the limit from the start.", run.ClosedClasses)
		}
		space := fmt.Sprintf("on %d states", run.States)
		if run.Dimension > 0 {
			space = fmt.Sprintf("on a Gaussian chain of dimension %d", run.Dimension)
		}
		sentences = append(sentences,
			fmt.Sprintf("The run has N = %d, burn-in %d and thinning %d, %s.", run.N, run.BurnIn, run.Thin, space), uniqueness)
		if run.SampleAtBurnIn {
			sentences = append(sentences, fmt.Sprintf("The first sample is the state at step %d.", run.BurnIn))
		}
	}
	return sentences
}

// describeTie is the sentence for several largest terms.
func (r *report) describeTie() string {
	sentence := "T" + strings.TrimPrefix(formatTermSubject(r.largest), "t") + " the largest"
	if r.missing != "" {
		sentence += " of those quantified"
	}
	if r.dominantBounded {
		sentence += " when a bounded term counts at its largest"
	}
	if r.provedEqual {
		return sentence + ", and are equal in size."
	}
	return sentence + ", and are too close to order."
}

func (t table) dropEmptyColumns() table {
	out := make(table, len(t))
	for j := range t[0] {
		if slices.ContainsFunc(t[1:], func(row []cell) bool { return row[j].text != "" }) {
			for i, row := range t {
				out[i] = append(out[i], row[j])
			}
		}
	}
	return out
}

// formatRows formats each cell, and joins the cells of each row with separator.
func (t table) formatRows(write func(column int, c cell) string, separator string) []string {
	lines := make([]string, len(t))
	for i, row := range t {
		texts := make([]string, len(row))
		for j, c := range row {
			texts[j] = write(j, c)
		}
		lines[i] = strings.Join(texts, separator)
	}
	return lines
}

// joinParagraphs joins the nonempty texts with blank lines.
func joinParagraphs(texts ...string) string {
	var nonempty []string
	for _, text := range texts {
		if text = strings.Trim(text, "\n"); text != "" {
			nonempty = append(nonempty, text)
		}
	}
	return strings.Join(nonempty, "\n\n") + "\n"
}

// formatNonempty formats text with a one-verb format, or returns "" if text is empty.
func formatNonempty(format, text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf(format, text)
}

func (s document) renderText() string {
	parts := []string{s.title + formatNonempty("\nf(x) = %s", s.functional)}
	for _, t := range s.tables {
		widths := make([]int, len(t[0]))
		for _, row := range t {
			for j, c := range row {
				widths[j] = max(widths[j], measureWidth(c.text))
			}
		}
		lines := t.formatRows(func(j int, c cell) string { return c.text + strings.Repeat(" ", widths[j]-measureWidth(c.text)) }, "  ")
		for i := range lines {
			lines[i] = strings.TrimRight(lines[i], " ")
		}
		parts = append(parts, strings.Join(lines, "\n"))
	}
	return joinParagraphs(append(parts, strings.Join(s.notes, "\n"))...)
}

func (s document) renderMarkdown() string {
	parts := []string{formatNonempty("### %s", escapeMarkdown(s.title)), formatNonempty("`f(x) = %s`", s.functional)}
	for _, t := range s.tables {
		lines := t.formatRows(func(_ int, c cell) string {
			if c.latex != "" {
				return "`" + c.text + "`"
			}
			return escapeMarkdown(c.text)
		}, " | ")
		parts = append(parts, fmt.Sprintf("| %s |\n%s|\n| %s |", lines[0], strings.Repeat("|---", len(t[0])), strings.Join(lines[1:], " |\n| ")))
	}
	return joinParagraphs(append(parts, escapeMarkdown(strings.Join(s.notes, "\n")))...)
}

func (s document) renderLaTeX() string {
	parts := []string{
		formatNonempty(`\noindent\textbf{%s}`, symbolic.LaTeXText(s.title)),
		formatNonempty(`\noindent f(x) = %s`, symbolic.LaTeXText(s.functional)),
	}
	for _, t := range s.tables {
		lines := t.formatRows(func(_ int, c cell) string {
			switch {
			case c.latex != "":
				return "$" + c.latex + "$"
			case c.label:
				return symbolic.LaTeXText(c.text)
			}
			return symbolic.FormatLaTeXNumber(c.text)
		}, " & ")
		const rule, end = "\\hline\n", " \\\\\n"
		parts = append(parts, `\medskip\noindent{\small\renewcommand{\arraystretch}{1.4}\begin{tabular}{`+strings.Repeat("l", len(t[0]))+"}\n"+
			rule+lines[0]+end+rule+strings.Join(lines[1:], end)+end+rule+`\end{tabular}}`)
	}
	return joinParagraphs(append(parts, formatNonempty(`\medskip\noindent %s`, symbolic.LaTeXText(strings.Join(s.notes, "\n"))))...)
}
