package limit

const (
	// ListedEntries is the maximum number of entries, over all states, in a listing of tuples, permutations or set partitions.
	ListedEntries = 1 << 26
	// LogWeightBits is the maximum base-2 logarithm of the ratio of two positive weights that are given as log weights.
	LogWeightBits = 1 << 20
	// LogWeightTotalBits is the maximum of that logarithm times the number of log weights.
	LogWeightTotalBits = 1 << 33
)
