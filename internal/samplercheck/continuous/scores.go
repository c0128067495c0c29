package continuous

import (
	"math"
	"slices"
	"sort"
)

const (
	// cellCount is the number of cells between the pilot's quantiles, whose normal scores are knotSpacing apart.
	cellCount   = 32
	knotSpacing = 0.25
	maxScore    = 4
	// relativeTolerance is the relative difference below which two values are one atom: 64 ulps of rounding error.
	relativeTolerance = 0x1p-46
)

// A scoreTable maps a feature to its approximate normal score, by linear interpolation between quantiles of the pilot sample.
// An atom has a cell of its own, with a constant score. The two outer cells have the scores -maxScore and maxScore.
type scoreTable struct {
	upper         [cellCount]float64 // cell i is (upper[i-1], upper[i]]; unused cells have +Inf
	lines         [cellCount]struct{ origin, score, slope float64 }
	median, scale float64 // scale is half the distance between the 16% and 84% quantiles
}

func newScoreTable(pilot []float64, absoluteTolerance float64) *scoreTable {
	sorted := slices.Sorted(slices.Values(pilot))
	n := len(sorted)
	findQuantile := func(knot int) float64 {
		z := float64(knot-cellCount/2+1) * knotSpacing
		return sorted[min(n-1, int(float64(n)*math.Erfc(-z/math.Sqrt2)/2))]
	}
	table := &scoreTable{median: sorted[n/2], scale: sorted[n*84/100]/2 - sorted[n*16/100]/2}
	if table.scale <= absoluteTolerance {
		table.scale = 0
	}
	var edges, scores []float64
	typicalMagnitude := findTypicalMagnitude(sorted)
	for knot := 0; knot < cellCount-1; {
		value := findQuantile(knot)
		tolerance := widenAtomTolerance(sorted, value, absoluteTolerance+relativeTolerance*math.Abs(value), typicalMagnitude)
		lo, hi := value-tolerance, value+tolerance
		first := knot
		for knot < cellCount-1 && findQuantile(knot) <= hi {
			knot++
		}
		rankSum := sort.SearchFloat64s(sorted, lo) + sort.Search(n, func(i int) bool { return sorted[i] > hi })
		score := math.Sqrt2 * math.Erfinv(float64(rankSum)/float64(n)-1)
		if lo = math.Nextafter(lo, math.Inf(-1)); knot-first > 1 && (len(edges) == 0 || lo > edges[len(edges)-1]) {
			edges, scores = append(edges, lo), append(scores, score)
		}
		edges, scores = append(edges, hi), append(scores, score)
	}
	for cell := range table.upper {
		table.upper[cell], table.lines[cell].score = math.Inf(1), maxScore
	}
	copy(table.upper[:], edges)
	table.lines[0].score = -maxScore
	for cell := 1; cell < len(edges); cell++ {
		line := &table.lines[cell]
		line.score = scores[cell-1]
		width := edges[cell] - edges[cell-1]
		if slope := (scores[cell] - scores[cell-1]) / width; isFinite(width) && isFinite(slope) {
			line.origin, line.slope = edges[cell-1], slope
		}
	}
	return table
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func convertBool(b bool) int {
	if b {
		return 1
	}
	return 0
}

// clip limits x to [-bound, bound]. It is faster than min and max, which handle NaN and signed zeros.
func clip(x, bound float64) float64 {
	if math.Abs(x) > bound {
		return math.Copysign(bound, x)
	}
	return x
}

// A column holds one feature of a batch of states.
type column struct {
	values, scores []float64
	linear         []float64 // the score clipped at 2 and scaled to [-1, 1]
	quadratic      []float64 // linear^2 - quadraticMean
	cells          []uint8
}

// quadraticMean is about the mean of linear^2. Centering reduces the variance of products.
const quadraticMean = 0.25

func newColumn(capacity int) column {
	allocate := func() []float64 { return make([]float64, capacity) }
	return column{values: allocate(), scores: allocate(), linear: allocate(), quadratic: allocate(), cells: make([]uint8, capacity)}
}

// computeScores fills the first rowCount rows of c from its values.
func (t *scoreTable) computeScores(c *column, rowCount int) {
	scores, linear, quadratic, cells := c.scores[:rowCount], c.linear[:rowCount], c.quadratic[:rowCount], c.cells[:rowCount]
	for row, x := range c.values[:rowCount] {
		// The binary search is unrolled and branch-free, because its comparisons are unpredictable.
		cell := 16 * convertBool(x > t.upper[15])
		cell += 8 * convertBool(x > t.upper[cell+7])
		cell += 4 * convertBool(x > t.upper[cell+3])
		cell += 2 * convertBool(x > t.upper[cell+1])
		cell += convertBool(x > t.upper[cell])
		line := &t.lines[cell]
		score := clip(line.score+line.slope*(x-line.origin), maxScore)
		clipped := clip(score/2, 1)
		scores[row], linear[row], quadratic[row], cells[row] = score, clipped, clipped*clipped-quadraticMean, uint8(cell)
	}
}
