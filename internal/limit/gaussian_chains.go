package limit

const (
	// GaussianPowerBits is the maximum number of bits in an exact power of a linear-Gaussian kernel's transition matrix.
	GaussianPowerBits = 1 << 29
	// GaussianLags is the maximum number of lags that a truncated sum over a linear-Gaussian chain may visit.
	GaussianLags = 1 << 20
	// GaussianPairs is the maximum number of pairs of samples that such a sum may visit, for a polynomial.
	GaussianPairs = 1 << 26
)
