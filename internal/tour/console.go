package main

import (
	"fmt"
	"io"
	"math/big"
	"strings"
	"time"

	"github.com/exactmc/exactmc"
)

// A console prints results, below a line of progress that it keeps out of their way.
type console struct {
	results, progress io.Writer
	err               error // the first failure to write a result

	quietUntil time.Time
	shown      int // the width of the line of progress
}

// pause is the time before progress first shows, and between its updates.
var pause = 200 * time.Millisecond

func newConsole(results, progress io.Writer) *console {
	return &console{results: results, progress: progress, quietUntil: time.Now().Add(pause)}
}

// printLine prints a result, and ends the line.
func (c *console) printLine(format string, args ...any) {
	c.clearProgress()
	if c.err == nil {
		_, c.err = fmt.Fprintf(c.results, format+"\n", args...)
	}
}

func (c *console) showProgress(p exactmc.Progress) {
	if time.Now().Before(c.quietUntil) {
		return
	}
	text := fmt.Sprintf("%s: %d", p.Stage, p.Done)
	if p.Total > 0 {
		text += fmt.Sprintf(" of at most %d", p.Total)
	}
	_, _ = fmt.Fprintf(c.progress, "\r%-*s", c.shown, text)
	c.shown, c.quietUntil = max(c.shown, len(text)), time.Now().Add(pause)
}

func (c *console) clearProgress() {
	if c.shown > 0 {
		_, _ = fmt.Fprintf(c.progress, "\r%s\r", strings.Repeat(" ", c.shown))
		c.shown = 0
	}
}

// formatFraction writes q exactly if that is short, and in decimals.
func formatFraction(q *big.Rat) string {
	x := exactmc.FromRat(q)
	switch {
	case q.Num().BitLen()+q.Denom().BitLen() > 200:
		return fmt.Sprintf("%.12g (a fraction with a %d-bit denominator)", x, q.Denom().BitLen())
	case q.IsInt():
		return q.RatString()
	}
	return fmt.Sprintf("%v = %.12g", q, x)
}

func formatElapsed(start time.Time) string { return fmt.Sprintf("%.3g s", time.Since(start).Seconds()) }
