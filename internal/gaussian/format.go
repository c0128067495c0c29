package gaussian

import (
	"context"
	"fmt"
	"math/big"
	"strings"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/task"
)

const (
	maxFormattedDimension = 6
	formattedDigitCount   = 6
)

// Format returns the text of posterior.Posterior.String.
func (d *Distribution) Format() string {
	formatList := func(separator string, formatItem func(i int) string) string {
		var items []string
		for i := range min(d.Len(), maxFormattedDimension) {
			items = append(items, formatItem(i))
		}
		if d.Len() > maxFormattedDimension {
			items = append(items, "...")
		}
		return strings.Join(items, separator)
	}
	d = d.WithScope(task.Scope{})
	formatMean := func(i int) string { return formatExact(d.EncloseMean(i)) }
	formatCov := func(i, j int) string { return formatExact(d.EncloseCov(i, j)) }
	if d.IsDeferred() {
		formatMean = func(i int) string {
			return d.node.formatEnclosed(i, i, func(_ *ballAlgebra, e enclosure) (ball.Ball, int64) { return e.mean[i][0], 4 })
		}
		formatCov = func(i, j int) string {
			return d.node.formatEnclosed(i, j, func(al *ballAlgebra, e enclosure) (ball.Ball, int64) { return e.cov.encloseEntry(al, i, j), 2 })
		}
	}
	cov := formatList("; ", func(i int) string { return formatList(" ", func(j int) string { return formatCov(i, j) }) })
	text := fmt.Sprintf("N([%s], [%s])", formatList(" ", formatMean), cov)
	if d.Len() > maxFormattedDimension {
		text += fmt.Sprintf(" in %d dimensions", d.Len())
	}
	return text
}

func formatExact(x symbolic.Value, err error) string {
	const maxLength = 20
	if q, ok := x.Rat(); ok && err == nil && q.Num().BitLen()+q.Denom().BitLen() < 4*maxLength && len(q.RatString()) <= maxLength {
		return q.RatString()
	}
	return formatRounded(x, err)
}

func formatRounded(x symbolic.Value, err error) string {
	text, textErr := x.Text('g', formattedDigitCount, false)
	if err != nil || textErr != nil {
		return "?"
	}
	return "~" + text
}

// formatEnclosed formats the entry that read returns, whose scale is the given root of the product of variances i and j.
// Its work is bounded: it never proves that an entry is 0.
func (n *node) formatEnclosed(i, j int, read func(*ballAlgebra, enclosure) (entry ball.Ball, root int64)) string {
	for prec := uint(floatAccuracyBits); prec <= maxDeferredPrec; prec *= 2 {
		al := newBallAlgebra(context.Background(), prec)
		e := n.encloseFromRoot(al)
		if al.Err != nil {
			continue
		}
		x, root := read(al, e)
		scale := e.cov.encloseEntry(al, i, i).Mul(e.cov.encloseEntry(al, j, j), al.Prec)
		switch {
		case al.Err != nil:
		case x.IsZero() || scale.Accuracy() > 0 && x.Magnitude() < scale.Magnitude()/root-floatAccuracyBits:
			return "~0"
		case x.Accuracy() >= floatAccuracyBits:
			mid, exponent := x.Parts()
			return formatRounded(symbolic.FromRat(new(big.Rat).SetInt(mid)).Mul(symbolic.Power(big.NewRat(2, 1), big.NewInt(exponent))), nil)
		}
	}
	return "?"
}
