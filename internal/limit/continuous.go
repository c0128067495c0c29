package limit

const (
	// Features is the maximum number of features that a check of a continuous sampler tests.
	Features = 1 << 15
)
