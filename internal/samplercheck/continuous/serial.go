package continuous

import (
	"fmt"
	"math"

	"github.com/exactmc/exactmc/internal/samplercheck/eprocess"
)

// serialTests exposes a step that ignores its argument and continues a chain of its own, whose marginals are those of the target.
//
// It weights each difference of a column by the column's value at the end of the previous replicate. That weight is in [-1, 1]
// and is known before the replicate, so the product has conditional mean 0 under the null hypothesis.
type serialTests struct {
	linear, quadratic                 eprocess.Bernstein
	previousLinear, previousQuadratic float64
}

func (t *serialTests) addRows(start, end *column, rowCount int) {
	s := *t
	for row, linear := range end.linear[:rowCount] {
		addDifference(&s.linear, s.previousLinear*(linear-start.linear[row])/2)
		addDifference(&s.quadratic, s.previousQuadratic*(end.quadratic[row]-start.quadratic[row]))
		s.previousLinear, s.previousQuadratic = linear, end.quadratic[row]
	}
	*t = s
}

func (t *serialTests) testEvidence(name string, replicateCount, threshold float64) (strongest finding) {
	for _, sum := range []eprocess.Bernstein{t.linear, t.quadratic} {
		if margin := computeMargin(sum, replicateCount, threshold); margin >= 0 {
			strongest.keepStronger(finding{margin, fmt.Sprintf("%s depends on its value at the end of the previous replicate (z = %.1f), "+
				"as when a sampler ignores its start and continues from a state of its own", name, math.Sqrt(sum.SquaredZScore()))})
		}
	}
	return strongest
}
