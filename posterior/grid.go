package posterior

import (
	"cmp"
	"context"
	"math"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/piecewise"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/task"
)

// A Rule is the quadrature rule that gives a cell of a [Grid] its weight.
type Rule int

const (
	// CellMass gives a cell its probability.
	CellMass Rule = iota + 1
	// NodeDensity gives a cell the density at its midpoint.
	NodeDensity
)

// A Grid partitions [Lo, Hi] into equal cells, each represented by its midpoint. No field has a default, because each one
// changes the result.
type Grid struct {
	Lo, Hi *big.Rat
	Cells  int
	Rule   Rule
	// Bits is the number of significant bits that each weight is rounded to, to nearest.
	// The rounding is relative, so no cell becomes 0. With 53 the weights are like float64 values.
	Bits uint

	scope task.Scope
}

// WithContext returns the same grid with calls that ctx cancels.
func (g Grid) WithContext(ctx context.Context) Grid {
	g.scope = task.NewScope(ctx)
	return g
}

// Discretize returns the distribution on the midpoints whose weights are those of the rule, each rounded once, and then
// divided exactly by their sum. The mass outside the grid is dropped. A ledger attributes the error of the cells, the
// dropped mass and the rounding to its discretization term.
func (g Grid) Discretize(n Normal) (Discrete, error) {
	ctx, err := g.scope.Start()
	if err != nil {
		return Discrete{}, err
	}
	distribution := n.newStandardizer()
	if err := g.check(distribution); err != nil {
		return Discrete{}, err
	}
	halfWidth := quoInt(sub(g.Hi, g.Lo), 2*g.Cells)
	computeNode := func(halfCells int) *big.Rat { return add(g.Lo, mul(halfWidth, ratFromInt(halfCells))) }
	points, weights := make([]*big.Rat, g.Cells), make([]*big.Float, g.Cells)
	cellErrors := make([]error, g.Cells)
	const batchLength = 1 << 10 // cells computeMassBetweenRoots progress reports
	for first := 0; first < g.Cells; first += batchLength {
		if err := task.ReportProgress(ctx, "computing cell weights", int64(first), int64(g.Cells)); err != nil {
			return Discrete{}, err
		}
		err := task.ParallelFor(ctx, min(batchLength, g.Cells-first), 8, func(lo, hi int) {
			for i := first + lo; i < first+hi; i++ {
				points[i] = computeNode(2*i + 1)
				var weight exactmc.Real
				if g.Rule == CellMass {
					weight = distribution.computeMass(piecewise.Interval{Lo: computeNode(2 * i), Hi: computeNode(2*i + 2)})
				} else {
					weight = distribution.computeDensity(points[i])
				}
				weights[i], cellErrors[i] = weight.WithContext(ctx).Float(g.Bits)
			}
		})
		if err = cmp.Or(err, cmp.Or(cellErrors[first:min(first+batchLength, g.Cells)]...)); err != nil {
			return Discrete{}, err
		}
	}
	return Discrete{points: points, probabilities: normalizeFloats(weights, g.Bits)}, nil
}

func (g Grid) check(distribution standardizer) error {
	switch {
	case g.Lo == nil || g.Hi == nil:
		return errs.Invalid("Grid: Lo or Hi is nil")
	case g.Lo.Cmp(g.Hi) >= 0:
		return errs.Invalid("Grid: Lo = %s, Hi = %s; must have Lo < Hi", rational.FormatShort(g.Lo), rational.FormatShort(g.Hi))
	case g.Cells < 1:
		return errs.Invalid("Grid: Cells = %d; must be >= 1", g.Cells)
	case g.Rule != CellMass && g.Rule != NodeDensity:
		return errs.Invalid("Grid: Rule = %d; must be CellMass or NodeDensity", g.Rule)
	case g.Bits == 0:
		return errs.Invalid("Grid: Bits = 0; must be >= 1, such as 53")
	case g.Cells > limit.States:
		return errs.TooLarge("Grid: Cells = %d; the limit States is %d", g.Cells, limit.States)
	case g.Bits > limit.Precision:
		return errs.TooLarge("Grid: Bits = %d; the limit Precision is %d", g.Bits, limit.Precision)
	}
	// Over one denominator, the bit length of a weight is Bits plus log2 of the density's dynamic range on the grid.
	lo, hi := distribution.computeLogKernel(g.Lo), distribution.computeLogKernel(g.Hi)
	if lo.Cmp(hi) > 0 {
		lo, hi = hi, lo
	}
	if g.Lo.Cmp(distribution.mean) < 0 && distribution.mean.Cmp(g.Hi) < 0 {
		hi = ratFromInt(0)
	}
	logRange, _ := sub(hi, lo).Float64()
	weightBits := logRange*math.Log2E + float64(g.Bits)
	return cmp.Or(
		limit.CheckResult("a grid that extends this far into the tail", float64(g.Cells), weightBits),
		limit.CheckTotal("the grid", float64(g.Cells)*(weightBits+limit.IntOverheadBits+limit.RatOverheadBits)))
}

// normalizeFloats returns the distribution proportional to weights, which are positive floats of the given precision.
func normalizeFloats(weights []*big.Float, bits uint) rational.Vector {
	minExponent := math.MaxInt
	for _, w := range weights {
		minExponent = min(minExponent, w.MantExp(nil))
	}
	distribution := rational.Zeros(len(weights))
	for i, w := range weights {
		exp := w.MantExp(w)
		w.SetMantExp(w, exp-minExponent+int(bits)).Int(&distribution.Num[i])
	}
	return distribution.Normalize()
}
