package eprocess

import (
	"context"
	"fmt"
	"math"
)

// ScoreCount is the number of scores, each in [0, 1], of a cell. A test of a score's mean accumulates many small errors of
// the same sign, which tests of single cells miss.
const ScoreCount = 4

// A Distribution is a categorical null hypothesis, with the moments of its scores.
type Distribution struct {
	Probabilities  []float64 // 0 only where the cell is impossible
	scores         [][ScoreCount]float32
	mean, variance [ScoreCount]float64
}

// NewDistribution retains probabilities, and calls score once for each cell.
func NewDistribution(probabilities []float64, score func(cell int) [ScoreCount]float32) *Distribution {
	d := &Distribution{Probabilities: probabilities, scores: make([][ScoreCount]float32, len(probabilities))}
	for i, p := range probabilities {
		d.scores[i] = score(i)
		for f, x := range d.scores[i] {
			d.mean[f] += p * float64(x)
		}
	}
	for i, p := range probabilities {
		for f, x := range d.scores[i] {
			d.variance[f] += p * (float64(x) - d.mean[f]) * (float64(x) - d.mean[f])
		}
	}
	return d
}

// NewOrderedDistribution scores a cell by its surprisal, its index and its probability.
func NewOrderedDistribution(probabilities []float64) *Distribution {
	n := float64(len(probabilities))
	return NewDistribution(probabilities, func(cell int) [ScoreCount]float32 {
		position := (float64(cell) + 0.5) / n
		p := probabilities[cell]
		return [ScoreCount]float32{ScaleSurprisal(p), float32(position), float32(4 * position * (1 - position)), float32(min(1, p))}
	})
}

// CountSupport returns the number of cells with positive probability.
func (d *Distribution) CountSupport() (cellCount int) {
	for _, p := range d.Probabilities {
		if p > 0 {
			cellCount++
		}
	}
	return cellCount
}

// ScaleSurprisal returns -ln(p)/32, clamped to [0, 1].
func ScaleSurprisal(p float64) float32 { return float32(min(1, max(0, -math.Log(p)/32))) }

// A Histogram counts draws whose null hypothesis is its Distribution.
type Histogram struct {
	*Distribution
	Counts []int64
	Total  int64
}

// NewHistogram returns an empty histogram for d.
func NewHistogram(d *Distribution) *Histogram {
	return &Histogram{Distribution: d, Counts: make([]int64, len(d.Probabilities))}
}

// Add counts one draw of cell.
func (t *Histogram) Add(cell int) {
	t.Counts[cell]++
	t.Total++
}

// A Multinomial is the e-process of a set of histograms. Under the null hypothesis, each draw goes to one row, and has that
// row's distribution conditionally on all earlier draws.
type Multinomial struct {
	Rows      []*Histogram
	CellCount int // over all rows, including those not yet added
	// RelativeError is such that no true probability exceeds 1 + RelativeError times the stored one. An e-value for the
	// stored distributions, divided by that factor at each draw, is one for the true distributions.
	RelativeError float64
}

// NewMultinomial returns the e-process of one histogram.
func NewMultinomial(d *Distribution, relativeError float64) *Multinomial {
	return &Multinomial{[]*Histogram{NewHistogram(d)}, len(d.Probabilities), relativeError}
}

// A Result is the evidence against a Multinomial's distributions, and the cell that deviates most from them.
type Result struct {
	Evidence  float64
	Row, Cell int
	isDiffuse bool // whether the evidence comes from many cells together
}

// Evaluate mixes, with equal weights, the e-values of single cells, of the scores and of the Dirichlet alternatives.
func (t *Multinomial) Evaluate(ctx context.Context) (Result, error) {
	var (
		result         = Result{Evidence: math.Inf(-1)}
		scoreProcesses [ScoreCount]Bennett
		mixtures       [len(concentrations)]dirichletMixture
		draws          float64
	)
	for r, row := range t.Rows {
		if err := ctx.Err(); err != nil {
			return result, err
		}
		n := float64(row.Total)
		draws += n
		for i, p := range row.Probabilities {
			k := float64(row.Counts[i])
			// The chi-squared statistic bounds the log e-value, and avoids the logarithms for most cells.
			if residual := k - n*p; residual*residual > max(0, result.Evidence+logParameterCount)*n*p*(1-p) {
				if e := computeCountEvidence(k, n, p); e > result.Evidence {
					result = Result{Evidence: e, Row: r, Cell: i}
				}
			}
			for f := 0; f < ScoreCount && k > 0; f++ {
				scoreProcesses[f].Sum += k * (float64(row.scores[i][f]) - row.mean[f])
			}
		}
		for f := range scoreProcesses {
			scoreProcesses[f].Variance += n * row.variance[f]
			scoreProcesses[f].Trials += n
			scoreProcesses[f].Terms += 2 * float64(len(row.Probabilities))
		}
		for c := range mixtures {
			mixtures[c].addRow(concentrations[c], row.Probabilities, row.Counts, row.Total)
		}
	}
	diffuse := math.Inf(-1)
	for f := range scoreProcesses {
		diffuse = max(diffuse, scoreProcesses[f].Evidence()-math.Log(ScoreCount))
	}
	for c := range mixtures {
		diffuse = max(diffuse, mixtures[c].evidence())
	}
	result.isDiffuse = result.Evidence < 8 && diffuse > result.Evidence
	result.Evidence = max(result.Evidence-math.Log(float64(t.CellCount)), diffuse) - math.Log(3) - draws*t.RelativeError
	return result, nil
}

// FormatCounts describes the observed and expected counts of f's cell.
func (t *Multinomial) FormatCounts(f Result) string {
	row := t.Rows[f.Row]
	k, n, p := row.Counts[f.Cell], float64(row.Total), row.Probabilities[f.Cell]
	text := fmt.Sprintf("seen %d times in %d (%.4g), expected %.1f (%.4g)", k, row.Total, float64(k)/n, n*p, p)
	if f.isDiffuse {
		text += "; that is the worst case of a fault spread over many"
	}
	return text
}

// BoundError bounds the distance from each probability to the true one, except with probability 2 e^-level each.
func (t *Histogram) BoundError(level float64) float64 {
	if t.Total == 0 {
		return 1
	}
	n := float64(t.Total)
	worst := boundFrequencyError(0, n, level)
	for i, p := range t.Probabilities {
		a := float64(t.Counts[i]) / n
		worst = max(worst, math.Abs(a-p)+boundFrequencyError(a, n, level))
	}
	return min(1, worst)
}

// ComputeLevel returns the level at which the given number of two-sided bounds all hold, except with probability alpha.
func ComputeLevel(alpha, bounds float64) float64 { return math.Log(2*bounds) - math.Log(alpha) }
