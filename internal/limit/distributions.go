package limit

const (
	// SeriesTerms is the maximum number of series terms in an incomplete gamma or beta function. Near the mean, it allows shape
	// parameters up to about 10^13 at 64 bits.
	SeriesTerms = 1 << 26
)
