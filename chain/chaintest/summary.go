package chaintest

import "fmt"

// A Summary reports the error magnitude that a passed check excludes. Request one with [Summarize].
type Summary struct {
	// Steps is the number of sampler steps, or independent draws, that the check took.
	Steps int64
	// Quantity names what was checked, such as "the probability of a transition".
	Quantity string
	// MaxError bounds the largest absolute error of that quantity. After a check from draws, it holds with probability at
	// least 1 - Alpha.
	MaxError float64
	// Resolution is the largest spacing of the points at which an enumeration probed a Float64. A narrower range of values
	// whose outcome differs from that of both its neighbors may have been missed. It is 0 if the sampler never called
	// Float64.
	Resolution float64
	// Unexplored is the maximum probability, from one state, that an enumeration did not explore.
	Unexplored float64
}

// String formats the summary as a sentence, for a test's log.
func (s Summary) String() string {
	if s.Quantity == "" {
		return "nothing is ruled out"
	}
	text := fmt.Sprintf("after %d steps, %s is off by at most %.2g", s.Steps, s.Quantity, s.MaxError)
	if s.Resolution > 0 {
		text += fmt.Sprintf(", unless by a branch narrower than %.2g", s.Resolution)
	}
	return text
}
