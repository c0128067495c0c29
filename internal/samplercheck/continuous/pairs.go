package continuous

import (
	"fmt"
	"math"
	"slices"

	"github.com/exactmc/exactmc/internal/samplercheck/eprocess"
)

const (
	// A batch tests minOffsetsPerBatch pairs for each feature, or more while the total is below minPairsPerBatch.
	minOffsetsPerBatch = 5
	minPairsPerBatch   = 256
	// maxPairCount bounds the memory. It covers all pairs of 1,024 features.
	maxPairCount = 1 << 19
)

// The products of a pair are those of its linear and quadratic columns, scaled to an interval of length at most 1.
const productCount = 4

var productDescriptions = [productCount]struct {
	format string
	scale  float64 // from the test function to normal scores
}{
	{"the correlation of %s and %s", 8},
	{"the correlation of %s with the magnitude of %s", 12},
	{"the correlation of %[2]s with the magnitude of %[1]s", 12},
	{"the correlation of the magnitudes of %s and %s", 16},
}

// pairTests tests the dependence of feature i and feature i + 1 + offset, cyclically.
//
// To keep the cost linear in the feature count, a batch tests a feature with the next one, with a few others in rotation,
// and with the partner that has the highest z-score so far. That choice depends only on earlier batches, so each sum is
// still a martingale under the null hypothesis.
type pairTests struct {
	names           []string
	rows            []pairRow
	offsetsPerBatch int
	threshold       float64
}

type pairRow struct {
	pairs                  []pairSums // by offset
	nextOffset, bestOffset int
}

type pairSums struct {
	products       [productCount]eprocess.Bernstein
	replicateCount float64
}

func newPairTests(features *featureMap, familyThreshold float64) *pairTests {
	n := features.featureCount
	t := &pairTests{names: features.names, rows: make([]pairRow, n), offsetsPerBatch: max(minOffsetsPerBatch, minPairsPerBatch/n)}
	pairCount := 0
	for i := range t.rows {
		// If n is even, the first half of the features own the pairs of opposite ones.
		t.rows[i].pairs = make([]pairSums, min((n-convertBool(i >= n/2))/2, maxPairCount/n))
		pairCount += len(t.rows[i].pairs)
	}
	t.threshold = familyThreshold + math.Log(float64(productCount*max(1, pairCount)))
	return t
}

// selectOffsets returns the distinct offsets that the next batch tests.
func (r *pairRow) selectOffsets(count int) []int {
	if len(r.pairs) == 0 {
		return nil
	}
	offsets := []int{0, r.bestOffset}
	for range min(count, len(r.pairs)) {
		offsets = append(offsets, r.nextOffset)
		r.nextOffset = (r.nextOffset + 1) % len(r.pairs)
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

// addRows adds a batch to the selected pairs of feature i. Calls for distinct features may run concurrently.
func (t *pairTests) addRows(i int, b *batch, replicateCount float64) (strongest finding) {
	row := &t.rows[i]
	bestScore := 0.0
	for _, offset := range row.selectOffsets(t.offsetsPerBatch) {
		pair := &row.pairs[offset]
		pair.addRows(b, i, t.findPartner(i, offset))
		for product, sum := range pair.products {
			if score := sum.SquaredZScore(); score > bestScore {
				bestScore, row.bestOffset = score, offset
			}
			if margin := computeMargin(sum, replicateCount, t.threshold); margin >= 0 {
				strongest.keepStronger(finding{margin, t.describeProduct(i, offset, product)})
			}
		}
	}
	return strongest
}

func (t *pairTests) findPartner(i, offset int) int { return (i + 1 + offset) % len(t.rows) }

func (t *pairTests) describeProduct(i, offset, product int) string {
	d, pair := productDescriptions[product], &t.rows[i].pairs[offset]
	sum := pair.products[product]
	return fmt.Sprintf("%s drifts %s: the mean product of their clipped normal scores changes by %+.2g (z = %.1f)",
		fmt.Sprintf(d.format, t.names[i], t.names[t.findPartner(i, offset)]), selectBySign(sum.Sum, "up", "down"),
		d.scale*sum.Sum/pair.replicateCount, math.Sqrt(sum.SquaredZScore()))
}

func (s *pairSums) addRows(b *batch, i, j int) {
	n := b.rowCount
	startI, startJ, endI, endJ := &b.start[i], &b.start[j], &b.end[i], &b.end[j]
	// With linear in [-1, 1] and quadratic in [-1/4, 3/4], the products lie in intervals of length 2, 3/2, 3/2 and 3/4.
	addProducts(&s.products[0], 1.0/2, startI.linear[:n], startJ.linear, endI.linear, endJ.linear)
	addProducts(&s.products[1], 2.0/3, startI.linear[:n], startJ.quadratic, endI.linear, endJ.quadratic)
	addProducts(&s.products[2], 2.0/3, startI.quadratic[:n], startJ.linear, endI.quadratic, endJ.linear)
	addProducts(&s.products[3], 1, startI.quadratic[:n], startJ.quadratic, endI.quadratic, endJ.quadratic)
	s.replicateCount += float64(n)
}

func addProducts(b *eprocess.Bernstein, scale float64, startX, startY, endX, endY []float64) {
	startY, endX, endY = startY[:len(startX)], endX[:len(startX)], endY[:len(startX)]
	var sum, squares float64
	for row, x := range startX {
		difference := endX[row]*endY[row] - x*startY[row]
		sum += difference
		squares += difference * difference
	}
	b.Sum += scale * sum
	b.Squares += scale * scale * squares
}
