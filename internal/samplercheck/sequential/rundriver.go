package sequential

import (
	"math/rand/v2"

	"github.com/exactmc/exactmc/internal/samplercheck"
)

// A RunDriver makes independent runs for the engines of other packages.
type RunDriver struct {
	*replicator
	Random *rand.Rand
}

// DriveRuns calls check with a new RunDriver, which makes at least defaultRunCount runs unless Draws is set.
func DriveRuns(config *samplercheck.Config, run Run, defaultRunCount int64, check func(*RunDriver) error) error {
	r, err := newReplicator(config, run)
	if err != nil {
		return err
	}
	r.raiseDefaultRunCount(computeMinimumSampleCount(r.Alpha / 2))
	r.raiseDefaultRunCount(defaultRunCount)
	return r.runRecovering(describeRunCall, func() error { return check(&RunDriver{r, r.random}) })
}

// Replicate calls observe once for each run.
func (r *RunDriver) Replicate(observe func() error) error {
	return r.makeRuns(observe, func() error { return nil })
}

// CheckRunCount returns ErrUndecided if fewer than minimum runs were made.
func (r *RunDriver) CheckRunCount(minimum int64) error { return r.checkRunCount(minimum) }
