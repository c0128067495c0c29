package ledger

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// drawBars draws the waterfall. Each bar spans two values, so an unknown value does not displace the later bars.
func (c *chart) drawBars() {
	var all []magnitude
	bottom := c.top
	for _, row := range c.rows {
		if row.signed {
			all, bottom = slices.Concat(all, row.from, row.to), bottom+rowHeight
		}
	}
	x := c.drawLinearAxis(all, bottom)
	for i, row := range c.rows {
		y := c.rowCenter(i)
		switch {
		case !row.signed:
			continue
		case row.from == nil || row.to == nil:
			c.drawBox(barsLeft, barsRight, y, `fill="url(#ledger-unknown)"`)
		case row.figure.Lower != nil:
			c.drawBox(min(x(row.from[0]), x(row.to[0])), max(x(row.from[1]), x(row.to[1])), y,
				fmt.Sprintf(`fill="%s" fill-opacity="0.25" stroke="%[1]s" stroke-dasharray="3 2"`, row.color()))
		default:
			c.drawBox(x(row.from[0]), x(row.to[0]), y, `fill="`+row.color()+`"`)
		}
		if !row.total {
			for _, end := range slices.Compact(slices.Clone(row.to)) {
				c.drawLine(x(end), y+barHeight/2, x(end), y+rowHeight-barHeight/2, secondaryColor)
			}
		}
	}
}

// drawLinearAxis draws an axis that contains 0 and values, with ticks at 1, 2 or 5 times a power of ten. It returns the map
// from a value to its x coordinate.
func (c *chart) drawLinearAxis(values []magnitude, bottom float64) func(magnitude) float64 {
	unit := math.Inf(-1)
	for _, m := range values {
		unit = max(unit, math.Floor(m.log)-1)
	}
	lo, hi := 0.0, 0.0 // in units of 10^unit, so that the larger absolute value is in [10, 100]
	if math.IsInf(unit, -1) {
		unit, lo, hi = -1, -10, 10
	}
	for _, m := range values {
		lo, hi = min(lo, m.inUnits(unit)), max(hi, m.inUnits(unit))
	}
	step := roundStep((hi - lo) / 5)
	const tolerance = 1e-6 // prevents rounding error from adding a tick
	first, last := math.Floor(lo/step+tolerance), math.Ceil(hi/step-tolerance)
	toX := func(v float64) float64 { return barsLeft + (v/step-first)/(last-first)*(barsRight-barsLeft) }
	for k := first; k <= last; k++ {
		color := gridColor
		if k == 0 {
			color = secondaryColor
		}
		c.drawLine(toX(k*step), c.top, toX(k*step), bottom, color)
		c.drawText(toX(k*step), bottom+14, centeredStyle, formatTick(k*step, unit))
	}
	return func(m magnitude) float64 { return toX(m.inUnits(unit)) }
}

// roundStep returns the minimum of 1, 2, 5, 10, 20, ... that is at least x.
func roundStep(x float64) float64 {
	for decade := 1.0; ; decade *= 10 {
		for _, step := range []float64{decade, 2 * decade, 5 * decade} {
			if step >= x*(1-1e-9) {
				return step
			}
		}
	}
}

// formatTick formats the integer n times 10^exponent.
func formatTick(n, exponent float64) string {
	if n == 0 {
		return "0"
	}
	shift := math.Floor(math.Log10(math.Abs(n)) + 1e-9)
	text := fmt.Sprintf("%.3ge%.0f", n/math.Pow(10, shift), exponent+shift)
	if math.Abs(exponent+shift) <= 3 {
		text = fmt.Sprintf("%.5g", n*math.Pow(10, exponent))
	}
	return strings.ReplaceAll(text, "-", "\u2212")
}

// logMagnitude returns log10 of the figure's maximum absolute value, if that exists and is nonzero.
func (f *figure) logMagnitude() (log float64, ok bool) {
	endpoints := f.endpoints()
	if endpoints == nil || endpoints[0].isZero() && endpoints[1].isZero() {
		return 0, false
	}
	return max(endpoints[0].log, endpoints[1].log), true
}

// maxDecades is the maximum range of the logarithmic axis. A smaller magnitude is drawn as an arrow at its left end.
const maxDecades = 15

// drawMagnitudes draws a marker for each absolute value, which is hollow for an upper bound.
func (c *chart) drawMagnitudes() {
	var logs []float64
	for _, row := range c.rows {
		if log, ok := row.figure.logMagnitude(); ok {
			logs = append(logs, log)
		}
	}
	lo, hi := 0.0, 0.0
	if logs != nil {
		hi = slices.Max(logs)
		lo = slices.Min(slices.DeleteFunc(logs, func(log float64) bool { return log < hi-maxDecades }))
	}
	step := roundStep((hi - lo + 1) / 4)
	first, last := math.Ceil(lo/step-1e-9)-1, math.Ceil(hi/step-1e-9)
	ticks := max(last-first, 1)
	toX := func(log float64) float64 {
		return magnitudesLeft + (log/step-first)/ticks*(magnitudesRight-magnitudesLeft)
	}
	for k := range int(ticks) + 1 {
		log := (first + float64(k)) * step
		c.drawLine(toX(log), c.top, toX(log), c.bottom, gridColor)
		c.drawText(toX(log), c.bottom+14, centeredStyle, formatTick(1, log))
	}
	for i, row := range c.rows {
		y := c.rowCenter(i)
		log, ok := row.figure.logMagnitude()
		switch {
		case row.figure.endpoints() == nil:
			c.drawBox(magnitudesLeft, magnitudesRight, y, `fill="url(#ledger-unknown)"`)
		case !ok:
			c.drawText(magnitudesLeft+6, y+4, smallStyle, "exactly 0")
		case toX(log) < magnitudesLeft:
			c.printf(`<path d="M%d %.1f l9 -5 v10 z" fill="%s"/>`, magnitudesLeft-9, y, row.color())
		default:
			fill := row.color()
			if row.figure.Lower != nil {
				fill = "#ffffff"
			}
			c.drawLine(magnitudesLeft, y, toX(log), y, row.color())
			c.printf(`<circle cx="%.1f" cy="%.1f" r="4.5" fill="%s" stroke="%s"/>`, toX(log), y, fill, row.color())
		}
	}
}
