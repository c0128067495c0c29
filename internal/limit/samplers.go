package limit

const (
	// SamplerBranches is the maximum number of branches, over all states, in the choice trees of a sampler.
	SamplerBranches = 1 << 22
	// SamplerEstimatedSteps is the maximum estimated step count at which an enumeration is attempted, unless Draws is set.
	SamplerEstimatedSteps = 1 << 26
	// StationaryWork is the maximum number of float operations in one attempt of Preserves to approximate a stationary distribution.
	StationaryWork = 1 << 27
	// SamplerDepth is the maximum number of consecutive choices to which a retry loop is explored.
	SamplerDepth = 1 << 9
	// SamplerChoices is the maximum number of choices that a replayed step may request before it counts as non-terminating.
	SamplerChoices = 1 << 20
	// SamplerWords is the maximum number of 64-bit random words that a step may request in a check from draws.
	SamplerWords = 1 << 26
	// DefaultStepsPerState is the step limit per state of Targets and Follows, where that exceeds 10^6 in total and Draws is not set.
	DefaultStepsPerState = 64
	// DefaultRunSteps is the maximum number of steps that Runs and Averages take to reach their minimum run count, unless Draws is set.
	DefaultRunSteps int64 = 1 << 32
	// RunSteps is the maximum number of steps in one run of a sampler under test.
	RunSteps int64 = 1 << 40
	// FixtureDraws is the maximum number of draws in the paths of a fixture that are in memory at once.
	FixtureDraws = 1 << 27
	// TailWork is the maximum number of float multiplications, or equivalent operations, for the bounds on a run's average.
	TailWork int64 = 1 << 36
)
