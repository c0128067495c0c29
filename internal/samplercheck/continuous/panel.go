package continuous

import (
	"context"
	"fmt"
	"math"

	"github.com/exactmc/exactmc/internal/samplercheck/eprocess"
	"github.com/exactmc/exactmc/internal/task"
)

// A batch holds the columns of rowCount replicates, before and after their steps.
type batch struct {
	start, end []column
	rowCount   int
}

// A finding is a rejected test.
type finding struct {
	margin  float64 // the evidence above the test's threshold
	message string
}

func (f *finding) keepStronger(other finding) {
	if other.message != "" && (f.message == "" || other.margin > f.margin) {
		*f = other
	}
}

// The moments are test functions of one score, with values in an interval of length 1.
const (
	locationMoment = iota
	scaleMoment
	tailMoment
	momentCount
)

// tailRange clips the squared score in tailMoment.
const tailRange = 12

var momentDescriptions = [momentCount]struct {
	name, increase, decrease, function string
	scale                              float64
}{
	{"location", "up", "down", "its normal score, clipped at 2,", 4},
	{"spread", "wider", "narrower", "its squared normal score, clipped at 4,", 4},
	{"spread", "wider", "narrower", "its squared normal score, clipped at 12,", tailRange},
}

// The directions of a replicate's move between cells.
const (
	movedDown = iota
	stayed
	movedUp
	directionCount
)

// marginalTests holds the sums of one column.
type marginalTests struct {
	moments        [momentCount]eprocess.Bernstein
	serial         serialTests
	from, to       [directionCount][cellCount]int64
	squaredJumpSum float64 // in normal scores
	jumpCount      int64
}

func addDifference(b *eprocess.Bernstein, difference float64) {
	b.Sum += difference
	b.Squares += difference * difference
}

func (t *marginalTests) addRows(start, end *column, rowCount int) {
	location, scale, tail, jumps := t.moments[locationMoment], t.moments[scaleMoment], t.moments[tailMoment], t.squaredJumpSum
	for row, before := range start.scores[:rowCount] {
		after := end.scores[row]
		addDifference(&location, (end.linear[row]-start.linear[row])/2)
		addDifference(&scale, end.quadratic[row]-start.quadratic[row])
		addDifference(&tail, (clip(after*after, tailRange)-clip(before*before, tailRange))*(1.0/tailRange))
		jumps += (after - before) * (after - before)
		t.jumpCount += int64(convertBool(after != before))
		from, to := start.cells[row]%cellCount, end.cells[row]%cellCount
		direction := convertBool(to >= from) + convertBool(to > from)
		t.from[direction][from]++
		t.to[direction][to]++
	}
	t.moments, t.squaredJumpSum = [momentCount]eprocess.Bernstein{location, scale, tail}, jumps
	t.serial.addRows(start, end, rowCount)
}

// An intervalCount has the replicates that entered and that left the interval (lo, hi].
type intervalCount struct{ lo, hi, entered, left float64 }

func (c intervalCount) sum() eprocess.Bernstein {
	return eprocess.Bernstein{Sum: c.entered - c.left, Squares: c.entered + c.left}
}

// visitIntervals visits each cell, and each union of the cells up to one.
func (t *marginalTests) visitIntervals(table *scoreTable, visit func(intervalCount)) {
	var upCrossings, downCrossings int64
	lo := math.Inf(-1)
	for cell, hi := range table.upper {
		entered, left := t.to[movedUp][cell]+t.to[movedDown][cell], t.from[movedUp][cell]+t.from[movedDown][cell]
		visit(intervalCount{lo, hi, float64(entered), float64(left)})
		upCrossings += t.from[movedUp][cell] - t.to[movedUp][cell]
		downCrossings += t.to[movedDown][cell] - t.from[movedDown][cell]
		visit(intervalCount{math.Inf(-1), hi, float64(downCrossings), float64(upCrossings)})
		lo = hi
	}
}

// A panel holds the tests of all replicates with one run length. Its share of Alpha is divided equally among three
// families (moments, intervals and pairs), and equally within each. Of a column's 2 cellCount intervals, one is the whole
// line and one repeats the first cell, so its two serial tests take their shares.
type panel struct {
	features                           *featureMap
	marginals                          []marginalTests
	pairs                              *pairTests
	replicateCount                     float64
	momentThreshold, intervalThreshold float64
}

const familyCount = 3

func newPanel(features *featureMap, alpha float64, panelCount int) *panel {
	columnCount := len(features.tables)
	threshold := eprocess.ComputeThreshold(alpha, familyCount*panelCount)
	return &panel{
		features: features, marginals: make([]marginalTests, columnCount), pairs: newPairTests(features, threshold),
		momentThreshold:   threshold + math.Log(float64(momentCount*columnCount)),
		intervalThreshold: threshold + math.Log(float64(2*cellCount*columnCount)),
	}
}

// addBatch adds replicates, and returns the strongest finding. A finding on the caller's own features takes precedence over
// one on a derived feature, because it is easier to interpret.
func (p *panel) addBatch(ctx context.Context, b *batch) (finding, error) {
	if err := p.features.computeColumns(ctx, b); err != nil {
		return finding{}, err
	}
	p.replicateCount += float64(b.rowCount)
	findings := make([]finding, len(p.marginals))
	err := task.ParallelFor(ctx, len(p.marginals), task.ChunkSize(30*b.rowCount), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			p.marginals[i].addRows(&b.start[i], &b.end[i], b.rowCount)
			findings[i] = p.testColumn(i)
			if i < p.features.featureCount {
				findings[i].keepStronger(p.pairs.addRows(i, b, p.replicateCount))
			}
		}
	})
	strongest := findStrongest(findings[:p.features.featureCount])
	if derived := findStrongest(findings[p.features.featureCount:]); strongest.message == "" && derived.message != "" {
		derived.message += "\nThe largest drift of one feature or pair, not significant alone: " + p.describeLargestDrift()
		return derived, err
	}
	return strongest, err
}

func findStrongest(findings []finding) (strongest finding) {
	for _, f := range findings {
		strongest.keepStronger(f)
	}
	return strongest
}

// computeMargin returns the evidence of sum above threshold, or a negative number.
func computeMargin(sum eprocess.Bernstein, count, threshold float64) float64 {
	if sum.SquaredZScore()/2 < threshold {
		return -1
	}
	return sum.Evidence(count) - threshold
}

func selectBySign(x float64, positive, negative string) string {
	if x > 0 {
		return positive
	}
	return negative
}

func (p *panel) describeMoment(i, moment int) string {
	d, sum := momentDescriptions[moment], p.marginals[i].moments[moment]
	return fmt.Sprintf("the %s of %s drifts %s: the mean of %s changes by %+.2g (z = %.1f)", d.name, p.features.names[i],
		selectBySign(sum.Sum, d.increase, d.decrease), d.function, d.scale*sum.Sum/p.replicateCount, math.Sqrt(sum.SquaredZScore()))
}

// describeLargestDrift describes the moment or pair of the caller's features that has the highest z-score.
func (p *panel) describeLargestDrift() string {
	var largest finding
	for i := range p.features.featureCount {
		for moment, sum := range p.marginals[i].moments {
			if score := sum.SquaredZScore(); score >= largest.margin {
				largest = finding{score, p.describeMoment(i, moment)}
			}
		}
		for offset, pair := range p.pairs.rows[i].pairs {
			for product, sum := range pair.products {
				if score := sum.SquaredZScore(); score > largest.margin {
					largest = finding{score, p.pairs.describeProduct(i, offset, product)}
				}
			}
		}
	}
	return largest.message
}

func (p *panel) testColumn(i int) (strongest finding) {
	name := p.features.names[i]
	for moment, sum := range p.marginals[i].moments {
		if margin := computeMargin(sum, p.replicateCount, p.momentThreshold); margin >= 0 {
			strongest.keepStronger(finding{margin, p.describeMoment(i, moment)})
		}
	}
	p.marginals[i].visitIntervals(p.features.tables[i], func(c intervalCount) {
		if c.sum().SquaredZScore() < p.intervalThreshold { // the squared z-score bounds the sign test's evidence
			return
		}
		if margin := eprocess.ComputeSignEvidence(c.entered, c.left) - p.intervalThreshold; margin >= 0 {
			strongest.keepStronger(finding{margin, fmt.Sprintf(
				"the probability that %s is in (%.6g, %.6g] drifts %s, by %+.2g: %.0f replicates entered that interval, and %.0f left it",
				name, c.lo, c.hi, selectBySign(c.entered-c.left, "up", "down"), (c.entered-c.left)/p.replicateCount, c.entered, c.left)})
		}
	})
	if strongest.message == "" {
		return p.marginals[i].serial.testEvidence(name, p.replicateCount, p.intervalThreshold)
	}
	return strongest
}

// boundDrift bounds the change in the probability of every tested interval of the caller's features, except with
// probability alpha.
func (p *panel) boundDrift(alpha float64) (bound float64) {
	level := eprocess.ComputeThreshold(alpha, 2*cellCount*p.features.featureCount)
	for i := range p.features.featureCount {
		p.marginals[i].visitIntervals(p.features.tables[i], func(c intervalCount) {
			bound = max(bound, c.sum().BoundMean(p.replicateCount, level))
		})
	}
	return bound
}

// countAtypicalStarts returns the number of replicates in which feature i started outside its most frequent cell.
func (p *panel) countAtypicalStarts(i int) int64 {
	var largest int64
	from := &p.marginals[i].from
	for cell := range cellCount {
		largest = max(largest, from[movedDown][cell]+from[stayed][cell]+from[movedUp][cell])
	}
	return int64(p.replicateCount) - largest
}
