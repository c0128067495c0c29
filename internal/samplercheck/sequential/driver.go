package sequential

import (
	"cmp"
	"math/rand/v2"

	"github.com/exactmc/exactmc/internal/samplercheck"
)

// A Driver gives the engines of other packages a seeded generator that aborts calls that do not terminate, and a step counter.
type Driver struct {
	*samplercheck.StepCounter
	Random *rand.Rand
	// Call describes the current call of the code under test, such as "in draw", for the message about a panic.
	Call string
	test *sequentialTest
}

// Drive calls check with a new Driver. It converts a panic to ErrFault, and adds the seed to a fault's message.
func Drive(config *samplercheck.Config, defaultLimit int64, check func(*Driver) error) error {
	test := newSequentialTest(config)
	test.Limit = cmp.Or(config.Draws, defaultLimit)
	driver := &Driver{StepCounter: &test.StepCounter, Random: test.random, test: test}
	return test.runRecovering(func() string { return driver.Call }, func() error { return check(driver) })
}

// FinishCall ends a call of the code under test that is not a step.
func (d *Driver) FinishCall() error {
	d.test.wordCount = 0
	return d.test.stopped
}

// FinishStep ends a step, and counts it.
func (d *Driver) FinishStep() error {
	return cmp.Or(d.FinishCall(), d.CountStep())
}

// ComputeMinimumSampleCount returns the sample count below which a check at significance level alpha is ErrUndecided.
func ComputeMinimumSampleCount(alpha float64) int64 { return computeMinimumSampleCount(alpha) }
