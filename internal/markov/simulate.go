package markov

import (
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/markov/sample"
	"github.com/exactmc/exactmc/internal/task"
)

// SamplePath returns X_0, ..., X_stepCount, with X_0 drawn from start.
func (c *Chain) SamplePath(start rational.Vector, stepCount int, seed uint64) ([]int, error) {
	const progressInterval = 1 << 16
	stepper, err := c.cache.stepper.Get(c.Ctx, func() (*sample.Stepper, error) { return sample.NewStepper(c.Ctx, c.Kernel) })
	if err != nil {
		return nil, err
	}
	path, source := make([]int, stepCount+1), sample.NewSource(seed)
	path[0] = sample.NewCategorical(start).Draw(source)
	for t := 1; t <= stepCount; t++ {
		path[t] = stepper.Step(path[t-1], source)
		if t%progressInterval == 0 {
			if err := task.ReportProgress(c.Ctx, "simulating", int64(t), int64(stepCount)); err != nil {
				return nil, err
			}
		}
	}
	return path, nil
}
