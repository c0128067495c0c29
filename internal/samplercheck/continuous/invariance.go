package continuous

import (
	"fmt"
	"math/rand/v2"

	"github.com/exactmc/exactmc/internal/samplercheck"
	"github.com/exactmc/exactmc/internal/samplercheck/sequential"
)

const (
	// defaultSteps is the default of Draws.
	defaultSteps = 600_000
	// Single steps have the most power per step. After every longRunPeriod batches of them, as many steps as one batch has go
	// to runs of longRunLength steps, which expose a fault in a part of the state that no feature shows, such as a cache.
	longRunPeriod, longRunLength = 4, 8
)

// A Problem is a sampler and its target.
type Problem[S any] struct {
	Draw        func(*rand.Rand) S
	Step        func(S, *rand.Rand) (S, error)
	GetFeatures func(S) []float64
	// Describe returns the layout of the features of the first draw, which has featureCount of them.
	Describe func(first S, featureCount int) (Layout, error)
}

// A hypothesis has the run lengths that test it, and the texts that report on it.
type hypothesis struct {
	runLengths []int
	claims     []string // one for each run length
	quantity   string
}

// CheckInvariance is the engine of chaintest.CheckInvariance.
func CheckInvariance[S any](config *samplercheck.Config, problem Problem[S]) error {
	const claim = "the target is not invariant: "
	return checkProblem(config, problem, hypothesis{
		runLengths: []int{1, longRunLength},
		claims:     []string{claim + "1 step after a draw from it", fmt.Sprintf("%s%d steps after a draw from it", claim, longRunLength)},
		quantity:   "the probability that a feature is below a tested quantile, one step after a draw from the target,",
	})
}

type checker[S any] struct {
	Problem[S]
	driver *sequential.Driver
	tester *tester
}

func checkProblem[S any](config *samplercheck.Config, problem Problem[S], h hypothesis) error {
	return sequential.Drive(config, defaultSteps, func(driver *sequential.Driver) error {
		c := &checker[S]{Problem: problem, driver: driver}
		if err := c.fitTester(len(h.runLengths)); err != nil {
			return err
		}
		for round := 1; driver.Steps < driver.Limit; round++ {
			panelIndex := convertBool(len(h.runLengths) > 1 && round%(longRunPeriod+1) == 0 && driver.Limit-driver.Steps >= longRunLength)
			runLength := h.runLengths[panelIndex]
			for range min(int64(c.tester.chooseBatchRowCount()), driver.Limit-driver.Steps) / int64(runLength) {
				if err := c.addReplicate(runLength); err != nil {
					return err
				}
			}
			if err := c.tester.testBatch(panelIndex, h.claims[panelIndex]); err != nil {
				return err
			}
		}
		return c.tester.finish(driver.Steps, h.quantity, "raise Draws")
	})
}

func (c *checker[S]) drawState() (state S, features []float64, err error) {
	c.driver.Call = "in a draw of the target"
	state = c.Draw(c.driver.Random)
	c.driver.Call = "in getFeatures"
	features = c.GetFeatures(state)
	return state, features, c.driver.FinishCall()
}

func (c *checker[S]) fitTester(panelCount int) error {
	first, features, err := c.drawState()
	if err != nil {
		return err
	}
	if err := checkFeatureCount(len(features)); err != nil {
		return err
	}
	layout, err := c.Describe(first, len(features))
	if err != nil {
		return err
	}
	// A small Draws suggests that draws are expensive, so it also limits the pilot.
	rowCount := int(min(int64(choosePilotRowCount(len(features))), max(minPilotRows, c.driver.Limit/4)))
	c.tester, err = newTester(c.driver.Config, layout, panelCount, rowCount, func() ([]float64, error) {
		_, features, err := c.drawState()
		return features, err
	})
	return err
}

func (c *checker[S]) addReplicate(runLength int) error {
	state, features, err := c.drawState()
	if err != nil {
		return err
	}
	if err := c.tester.addStart(features); err != nil {
		return err
	}
	c.driver.Call = "in a step"
	for range runLength {
		var stepErr error
		state, stepErr = c.Step(state, c.driver.Random)
		if err := c.driver.FinishStep(); err != nil {
			return err
		}
		if stepErr != nil {
			return stepErr
		}
	}
	c.driver.Call = "in getFeatures, after a step"
	return c.tester.addEnd(c.GetFeatures(state))
}
