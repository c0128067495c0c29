package ledger

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The chart has a row for each term. From the left: its name, its bar in a waterfall of the cumulative error, its decimal,
// and its absolute value on a logarithmic scale, which shows the terms that are too small to be visible as bars.
const (
	chartWidth      = 960
	margin          = 20
	barsLeft        = 250
	barsRight       = 560
	decimalsRight   = 690 // their right edge
	magnitudesLeft  = 725
	magnitudesRight = 925
	rowHeight       = 40
	barHeight       = 20

	textColor      = "#1f2328"
	secondaryColor = "#656d76"
	gridColor      = "#e1e4e8"
	positiveColor  = "#d55e00" // distinguishable from negativeColor with color blindness
	negativeColor  = "#0072b2"
	neutralColor   = "#57606a"
)

// A magnitude is a decimal as a sign and a logarithm, since it may be outside the range of a float64.
type magnitude struct{ sign, log float64 }

// endpoints returns the figure's minimum and maximum, or nil if it has no value.
func (f *figure) endpoints() []magnitude {
	switch {
	case f == nil:
		return nil
	case f.Lower != nil:
		if endpoints := append(f.Lower.endpoints(), f.Upper.endpoints()...); len(endpoints) == 4 {
			return endpoints[1:3]
		}
		return nil
	case f.Decimal == "":
		return nil
	}
	mantissaText, exponentText, _ := strings.Cut(f.Decimal, "e")
	mantissa, _ := strconv.ParseFloat(mantissaText, 64)
	exponent, _ := strconv.ParseFloat(exponentText, 64) // 0 if there is none
	m := magnitude{math.Copysign(1, mantissa), math.Log10(math.Abs(mantissa)) + exponent}
	return []magnitude{m, m}
}

func (m magnitude) isZero() bool { return math.IsInf(m.log, -1) }

// inUnits returns the number in units of 10^unit.
func (m magnitude) inUnits(unit float64) float64 { return m.sign * math.Pow(10, m.log-unit) }

// A chartRow is a term, the total, or an unsigned figure.
type chartRow struct {
	name, label string
	figure      *figure
	from, to    []magnitude // the ends of its bar
	signed      bool
	total       bool
}

type chart struct {
	strings.Builder
	rows        []chartRow
	top, bottom float64
}

func (c *chart) printf(format string, args ...any) { fmt.Fprintf(&c.Builder, format+"\n", args...) }

func (c *chart) drawText(x, y float64, style, text string) {
	if text != "" {
		c.printf(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, style, html.EscapeString(text))
	}
}

func (c *chart) drawLine(x1, y1, x2, y2 float64, color string) {
	c.printf(`<line x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f" stroke="%s"/>`, x1, y1, x2, y2, color)
}

// drawBox draws a bar centered at height y, at least 2 pixels wide.
func (c *chart) drawBox(x1, x2, y float64, style string) {
	width := max(math.Abs(x2-x1), 2)
	c.printf(`<rect x="%.1f" y="%.1f" width="%.1f" height="%d" %s/>`, (x1+x2-width)/2, y-barHeight/2, width, barHeight, style)
}

func (c *chart) rowCenter(row int) float64 { return c.top + (float64(row)+0.5)*rowHeight }

const (
	smallStyle    = `font-size="11" fill="` + secondaryColor + `"`
	centeredStyle = smallStyle + ` text-anchor="middle"`
)

func (r *report) renderSVG() string {
	c := &chart{rows: r.buildChartRows(), top: 90}
	c.bottom = c.top + float64(len(c.rows))*rowHeight
	lines := r.summarize()
	if r.Run != nil {
		lines = append(lines, fmt.Sprintf("tau: %s. ESS: %s.", r.Run.Tau.text(false), r.Run.ESS.text(false)))
	}
	if r.missing != "" {
		lines = append(lines, "No budget: "+r.missing+" unquantified.")
	}
	height, title := c.bottom+44+16*float64(len(lines)), cmp.Or(sanitizeLine(r.Title), "Error ledger")

	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" viewBox="0 0 %[1]d %.0[2]f" role="img" `+
		`font-family="Helvetica, Arial, sans-serif" font-size="13" fill="%s">`, chartWidth, height, textColor)
	c.printf(`<title>%s</title>`, html.EscapeString(title))
	c.printf(`<defs><pattern id="ledger-unknown" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">`+
		`<rect width="2" height="7" fill="%s" opacity="0.35"/></pattern></defs>`, neutralColor)
	c.printf(`<rect width="100%%" height="100%%" fill="#ffffff"/>`)
	c.drawText(margin, 32, `font-size="17" font-weight="bold"`, truncateText(title, 90))
	c.drawText(margin, 52, `fill="`+secondaryColor+`"`, truncateText(formatNonempty("f(x) = %s", r.Functional), 130))
	c.drawText((barsLeft+barsRight)/2, c.top-10, centeredStyle, r.describeAxis())
	c.drawText((magnitudesLeft+magnitudesRight)/2, c.top-10, centeredStyle, "size, on a logarithmic scale")
	c.drawBars()
	c.drawMagnitudes()
	c.drawNames(r.largest)
	for i, line := range lines {
		c.drawText(margin, c.bottom+46+16*float64(i), smallStyle, line)
	}
	c.printf(`</svg>`)
	return c.String()
}

func (r *report) describeAxis() string {
	for _, row := range r.Stages {
		switch {
		case row.Value.Lower != nil:
			return "change from the lower bound on the " + row.Stage + " value"
		case row.Value.Decimal != "":
			return "change from the " + row.Stage + " value, " + row.Value.Decimal
		}
	}
	return ""
}

func (r *report) buildChartRows() (rows []chartRow) {
	for i, current := range r.Stages[1:] {
		rows = append(rows, chartRow{
			name: current.Stage, label: sanitizeLine(current.Label), figure: current.Term,
			from: r.Stages[i].offset.endpoints(), to: current.offset.endpoints(), signed: true,
		})
	}
	rows = append(rows, chartRow{
		name: "total error", figure: r.Total, from: rows[0].from, to: rows[len(rows)-1].to, signed: true, total: true,
	})
	if r.Budget.endpoints() != nil {
		rows = append(rows, chartRow{name: "budget", label: "sum of the terms' sizes", figure: r.Budget, total: true})
	}
	if r.Run != nil && r.Run.RMSE.endpoints() != nil {
		rows = append(rows, chartRow{name: "RMSE", label: "over all runs", figure: r.Run.RMSE, total: true})
	}
	return rows
}

func (row chartRow) color() string {
	endpoints := row.figure.endpoints()
	switch {
	case row.total || endpoints == nil || endpoints[0].sign != endpoints[1].sign || endpoints[0].isZero() && endpoints[1].isZero():
		return neutralColor
	case endpoints[0].sign > 0:
		return positiveColor
	}
	return negativeColor
}

func (c *chart) drawNames(largest []string) {
	for i, row := range c.rows {
		y, weight := c.rowCenter(i), `font-weight="normal"`
		if slices.Contains(largest, row.name) {
			weight = `font-weight="bold"`
		}
		if row.total && !c.rows[i-1].total {
			c.drawLine(margin, y-rowHeight/2, chartWidth-margin, y-rowHeight/2, secondaryColor)
		}
		if row.label == "" {
			c.drawText(margin, y+4, weight, row.name)
		} else {
			c.drawText(margin, y-2, weight, row.name)
			c.drawText(margin, y+12, smallStyle, truncateText(row.label, 36))
		}
		minusSigns := strings.NewReplacer("-", "\u2212")
		if f := row.figure; f.Lower != nil {
			c.drawText(decimalsRight, y-3, weight+` text-anchor="end"`, minusSigns.Replace(f.Lower.text(row.signed)))
			c.drawText(decimalsRight, y+12, weight+` text-anchor="end"`, "to "+minusSigns.Replace(f.Upper.text(row.signed)))
		} else {
			c.drawText(decimalsRight, y+4, weight+` text-anchor="end"`, minusSigns.Replace(f.text(row.signed)))
		}
	}
}

// truncateText truncates s to maxWidth lowercase letter widths, and appends an ellipsis.
func truncateText(s string, maxWidth float64) string {
	used, cutIndex := 0.0, 0
	for i, r := range s {
		if used <= maxWidth-1 {
			cutIndex = i
		}
		switch {
		case strings.ContainsRune("MWmw@%", r):
			used += 1.7
		case unicode.IsUpper(r):
			used += 1.3
		default:
			used += float64(measureWidth(string(r)))
		}
		if used > maxWidth {
			return s[:cutIndex] + "\u2026"
		}
	}
	return s
}
