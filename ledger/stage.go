package ledger

import "fmt"

// A Stage identifies a value of the functional, and its term: that value minus the previous one.
type Stage int

// The stages, in order, with the value that each ends at.
const (
	Target         Stage = iota - 1 // under the intended target; no term leads to it
	Model                           // under the chosen model's posterior
	Solver                          // with the numerical forward solver
	Discretization                  // after discretization
	Kernel                          // under the invariant distribution of the kernel as implemented
	BurnIn                          // the expected average of the run
	MonteCarlo                      // the average that was observed
)

var stageNames = [...]string{"target", "model", "solver", "discretization", "kernel", "burn-in", "Monte Carlo"}

// String returns the stage's name, such as "burn-in".
func (s Stage) String() string {
	if s < Target || s > MonteCarlo {
		return fmt.Sprintf("Stage(%d)", int(s))
	}
	return stageNames[s-Target]
}
