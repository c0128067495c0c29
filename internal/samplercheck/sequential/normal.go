package sequential

import (
	"math"
	"math/rand/v2"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/samplercheck"
	"github.com/exactmc/exactmc/internal/samplercheck/eprocess"
)

// The real line is divided into cells of 1/cellsPerSigma standard deviations, out to maxSigmas on each side, and two tails.
const (
	cellsPerSigma   = 8
	maxSigmas       = 6
	normalCellCount = 2*maxSigmas*cellsPerSigma + 2
)

// CheckNormal tests that sample draws from N(mean, sigma^2). It is the engine of chaintest.Normal.
func CheckNormal(config *samplercheck.Config, mean, sigma float64, sample func(*rand.Rand) float64) error {
	c := &normalChecker{sequentialTest: newSequentialTest(config), sample: sample, mean: mean, sigma: sigma}
	// The parameters, the draw and the standard score z are each rounded, which moves a cell's edge by at most
	// 2^-51 (|mean|/sigma + |z|). The density at an edge is below 12 times the cell's probability.
	relativeError := 2*12*0x1p-51*(math.Abs(mean)/sigma+maxSigmas) + 0x1p-40
	if relativeError*float64(c.Limit) > 16 {
		return errs.Undecided("float64 has too little resolution for %d draws with mean %v and standard deviation %v: "+
			"center them, or lower Draws", c.Limit, mean, sigma)
	}
	c.table = eprocess.NewMultinomial(eprocess.NewOrderedDistribution(computeNormalProbabilities()), relativeError)
	return c.runRecovering(func() string { return "in a draw" }, c.check)
}

// computeCellEdge returns the standard score at which cell begins.
func computeCellEdge(cell int) float64 {
	switch cell {
	case 0:
		return math.Inf(-1)
	case normalCellCount:
		return math.Inf(1)
	}
	return float64(cell-1)/cellsPerSigma - maxSigmas
}

// computeNormalProbabilities takes differences of the nearer tail, which lose under four bits.
func computeNormalProbabilities() []float64 {
	p := make([]float64, normalCellCount)
	for i := range normalCellCount / 2 {
		p[i] = (math.Erfc(-computeCellEdge(i+1)/math.Sqrt2) - math.Erfc(-computeCellEdge(i)/math.Sqrt2)) / 2
		p[normalCellCount-1-i] = p[i]
	}
	return p
}

type normalChecker struct {
	*sequentialTest
	sample       func(*rand.Rand) float64
	mean, sigma  float64
	table        *eprocess.Multinomial
	sum, squares float64 // of the standard scores, for the fault's message
}

func (c *normalChecker) check() error {
	test := c.testEvidence
	for c.remainingSteps() > 0 {
		x := c.sample(c.random)
		if math.IsNaN(x) || math.IsInf(x, 0) {
			c.Steps++
			return samplercheck.NewFault("a draw is %v", x)
		}
		z := (x - c.mean) / c.sigma
		c.sum, c.squares = c.sum+z, c.squares+z*z
		c.table.Rows[0].Add(int(min(normalCellCount-1, max(0, math.Floor(z*cellsPerSigma)+maxSigmas*cellsPerSigma+1))))
		if err := c.finishStep(test); err != nil {
			return err
		}
	}
	if err := c.checkSampleCount(c.Steps, "draw"); err != nil {
		return err
	}
	c.writeSummary("the probability of a cell an eighth of a standard deviation wide",
		c.table.Rows[0].BoundError(eprocess.ComputeLevel(c.Alpha, normalCellCount))+c.table.RelativeError)
	return nil
}

func (c *normalChecker) testEvidence() error {
	f, err := c.table.Evaluate(c.Context)
	if err != nil || f.Evidence < eprocess.ComputeThreshold(c.Alpha, 1) {
		return err
	}
	n := float64(c.Steps)
	z := c.sum / n
	return samplercheck.NewFault("the draws are not normal with mean %.6g and standard deviation %.6g: theirs are %.6g and %.6g.\n"+
		"A draw between %.6g and %.6g was %s",
		c.mean, c.sigma, c.mean+z*c.sigma, c.sigma*math.Sqrt(max(0, c.squares/n-z*z)),
		c.mean+computeCellEdge(f.Cell)*c.sigma, c.mean+computeCellEdge(f.Cell+1)*c.sigma, c.table.FormatCounts(f))
}
