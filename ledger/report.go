package ledger

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/exactmc/exactmc/internal/errs"
)

// A Format is an output format of a ledger.
type Format int

// The formats. Each one escapes the user's title and labels.
const (
	Text     Format = iota // aligned columns, for a terminal
	Markdown               // tables in GitHub's dialect
	LaTeX                  // tabular environments, to go inside a document that loads amsmath
	JSON                   // for programs, with a format version
	SVG                    // a waterfall chart, beside the absolute terms on a logarithmic scale
)

// Write writes the ledger to w. Decimals have 6 digits, or 17 in JSON. Bounds and the budget are rounded outward, so that
// they remain valid, and other numbers to nearest. A quantity that has no value, such as the tau of a periodic chain, is
// written with the reason.
func (l *Ledger) Write(w io.Writer, format Format) error {
	if w == nil {
		return errs.Invalid("Ledger.Write: w is nil")
	}
	text, err := l.render(format)
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

// String returns the ledger in the Text format, or the error message.
func (l *Ledger) String() string {
	text, err := l.render(Text)
	if err != nil {
		return "ledger: " + err.Error()
	}
	return strings.TrimSuffix(text, "\n")
}

// MarshalJSON returns the ledger in the JSON format.
func (l *Ledger) MarshalJSON() ([]byte, error) {
	text, err := l.render(JSON)
	return []byte(text), err
}

func (l *Ledger) render(format Format) (string, error) {
	if format < Text || format > SVG {
		return "", errs.Invalid("Ledger.Write: format = %d; must be in Text..SVG", format)
	}
	r, err := l.buildReport(format)
	switch {
	case err != nil:
		return "", err
	case format == Markdown:
		return r.buildDocument().renderMarkdown(), nil
	case format == LaTeX:
		return r.buildDocument().renderLaTeX(), nil
	case format == SVG:
		return r.renderSVG(), nil
	case format == JSON:
		text, err := json.MarshalIndent(r, "", "  ")
		return string(text) + "\n", err
	}
	return r.buildDocument().renderText(), nil
}

// A report is the rounded content of every rendering, so that no format can fail or differ from another. Its exported fields
// are version 1 of the JSON format.
type report struct {
	Format     string  `json:"format"`
	Version    int     `json:"version"`
	Title      string  `json:"title,omitempty"`
	Functional string  `json:"functional,omitempty"`
	Stages     []row   `json:"stages"`
	Total      *figure `json:"total"`
	Budget     *figure `json:"budget"`
	Dominant   string  `json:"dominant,omitempty"`
	Run        *run    `json:"run,omitempty"`

	missing         string   // the result of Ledger.describeUnquantified
	largest         []string // the dominant stage, and those that tie with it
	dominantBounded bool     // one of their terms may be smaller than it was counted
	provedEqual     bool     // their terms are proved equal in absolute value
}

type row struct {
	Stage   string  `json:"stage"`
	Label   string  `json:"label,omitempty"`
	Value   *figure `json:"value"`
	Term    *figure `json:"term,omitempty"`
	TVBound *figure `json:"tvBound,omitempty"`

	offset *figure // the value minus the first known value, for the chart
}

type run struct {
	States         int     `json:"states"`
	Dimension      int     `json:"dimension,omitempty"` // of a Gaussian kernel, whose States is 0
	ClosedClasses  int     `json:"closedClasses"`
	InvariantLaw   string  `json:"invariantLaw"`
	BurnIn         int64   `json:"burnIn,string"` // as strings, because many readers round integers above 2^53
	N              int64   `json:"n,string"`
	Thin           int64   `json:"thin,string"`
	SampleAtBurnIn bool    `json:"sampleAtBurnIn,omitempty"`
	RMSE           *figure `json:"rmse"`
	Tau            *figure `json:"tau"`
	ESS            *figure `json:"ess"`
}

// A figure is a number, an interval, or the reason why there is neither.
type figure struct {
	Decimal    string  `json:"decimal,omitempty"`
	ClosedForm string  `json:"closedForm,omitempty"`
	Lower      *figure `json:"lower,omitempty"`
	Upper      *figure `json:"upper,omitempty"`
	Missing    string  `json:"missing,omitempty"` // the kind of error
	Reason     string  `json:"reason,omitempty"`

	latex   string
	rounded bool // Decimal is inexact
}

// maxClosedFormLength is the maximum length of a closed form in a report.
const maxClosedFormLength = 1 << 12

func (l *Ledger) buildReport(format Format) (*report, error) {
	ctx, err := l.start()
	if err != nil {
		return nil, err
	}
	round := &rounder{ctx: ctx, digits: 6}
	if format == JSON {
		round.digits = 17
	}
	r := &report{Format: "exactmc-ledger", Version: 1, Title: l.title, Functional: l.functional, missing: l.describeUnquantified()}
	var origin estimate
	for _, e := range l.entries {
		if origin.kind == unknown && e.value.kind != unknown {
			origin = newExact(e.value.lo)
		}
		next := row{Stage: e.stage.String(), Label: e.label, Value: round.roundEstimate(e.value, "unknown")}
		if format == SVG {
			next.offset = round.roundOffset(e.value.sub(origin))
		}
		if e.stage != Target {
			next.Term = round.roundEstimate(e.term, "unquantified")
		}
		if e.tvBound.kind != unknown {
			next.TVBound = round.roundTVBound(e.tvBound)
		}
		r.Stages = append(r.Stages, next)
	}
	r.Total = round.roundEstimate(l.total(), "unquantified")
	if budget, err := l.Budget(); err == nil {
		r.Budget = round.roundReal(budget, roundUp)
	} else {
		r.Budget = round.describeError(err)
	}
	if stages, provedEqual, err := l.findLargestTerms(); err == nil {
		r.Dominant, r.provedEqual = stages[0].String(), provedEqual
		for _, stage := range stages {
			r.largest = append(r.largest, stage.String())
			r.dominantBounded = r.dominantBounded || l.at(stage).term.kind == bounded
		}
	}
	if s := l.sampler; s != nil {
		r.Run = new(s.describeRun())
		r.Run.InvariantLaw, r.Run.Tau, r.Run.ESS = "limit", round.roundResult(l.EncloseTau()), round.roundResult(l.EncloseESS())
		if r.Run.ClosedClasses == 1 {
			r.Run.InvariantLaw = "stationary"
		}
		if rmse, err := l.rmse(); err == nil {
			r.Run.RMSE = round.roundEstimate(rmse, "")
		} else {
			r.Run.RMSE = round.describeError(err)
		}
	}
	return r, cmp.Or(ctx.Err(), round.err)
}

// text formats the figure for a table cell. If signed is set, a positive number has a plus sign.
func (f *figure) text(signed bool) string {
	switch {
	case f == nil:
		return ""
	case f.Lower != nil:
		return fmt.Sprintf("%s to %s", f.Lower.text(signed), f.Upper.text(signed))
	case f.Missing != "":
		return f.Missing
	case signed && f.Decimal != "0" && f.Decimal[0] != '-':
		return "+" + f.Decimal
	}
	return f.Decimal
}
