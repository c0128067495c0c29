package limit

import "github.com/exactmc/exactmc/internal/errs"

const (
	// States is the maximum number of states that a kernel may have.
	States = 1 << 25
	// Transitions is the maximum number of nonzero entries that a kernel may have.
	Transitions = 1 << 27
	// DenseDimension is the maximum number of rows or columns of a dense matrix.
	DenseDimension = 1 << 13
	// Degree is the maximum degree of a polynomial functional.
	Degree = 1 << 8
	// ThinnedKernelBits is the maximum number of bits in a power of a kernel that a ledger takes, for the tau of a thinned run.
	ThinnedKernelBits = 1 << 24
	// Spins is the maximum number of spins in an Ising model, which has a state for each way to set them.
	Spins = 20
	// Cards is the maximum number of cards in a riffle shuffle.
	Cards = 1 << 9
	// PathLength is the maximum number of steps in a simulated path.
	PathLength = 1 << 27
	// Fill is the maximum number of entries that factoring may add to one sparse system.
	Fill = 1 << 25
	// SpeculativeFill is the lower limit on fill-in, beyond the system's own entries, where the bound on its solution is past ResultBits.
	SpeculativeFill = 1 << 22
	// SpeculativeWords is the maximum number of 64-bit words spent on searching for a small solution of such a system.
	SpeculativeWords = 1 << 26
	// SystemDigits is the bound on the states of a linear system times the 50-bit digits of its largest entry, if it has several.
	SystemDigits = 1 << 25
	// LiteralLength is the maximum number of characters in a written number.
	LiteralLength = 1 << 20
	// LiteralExponent is the largest decimal exponent, in magnitude, of a written number.
	LiteralExponent = 100_000
	// FileBytes is the maximum size in bytes of a file that is read.
	FileBytes int64 = 1 << 34
	// TableBytes is the maximum size in bytes of a table or JSON file that is read: those are held in memory.
	TableBytes = 1 << 30
	// LineBytes is the maximum size in bytes of a line of a file.
	LineBytes = 1 << 26
	// Rewards is the maximum number of rewards that a model may have: one for each state in each structure.
	Rewards = 1 << 26
	// UnlistedStates is how many more states a .tra file may declare than its lines could mention.
	UnlistedStates = 1 << 16
	// Precision is the maximum number of bits that bounds may be asked for.
	Precision = 1 << 22
	// Digits is the maximum number of decimal digits that a number may be written to.
	Digits = 1_000_000
	// Cancellation is the maximum number of extra bits spent on separating a number from 0. Fewer are spent on one that has
	// no closed form, or over 250 function values.
	Cancellation = 1 << 14
	// LongCancellation is the maximum number of bits spent beyond those, on a number that is made from fractions of large bit length:
	// up to three times that length, and fewer with over three function values.
	LongCancellation = 3 << 17
	// ProofSteps is the maximum number of rewriting steps, of about a microsecond each, spent on proving two numbers equal.
	ProofSteps = 1 << 21
	// Nesting is the maximum nesting depth of functions in a number.
	Nesting = 20_000
	// PrintedTerms is the maximum number of terms of a closed form that are written out.
	PrintedTerms = 1 << 12
	// RationalBits is the bit length up to which a symbolic rational, such as a power, is multiplied out.
	RationalBits = 1 << 21
	// NumberBits is the maximum number of bits in one exact number.
	NumberBits = 1 << 26
	// ResultBits is the maximum memory in all the exact numbers of one result, their overhead included: 2 GiB.
	ResultBits int64 = 1 << 34
)

// The overheads are those of a 64-bit processor on every machine, so that the same calls are rejected everywhere.
const (
	// IntOverheadBits is the memory that each integer is charged against ResultBits, besides its digits.
	IntOverheadBits = 320
	// RatOverheadBits is the memory that each `*big.Rat` is charged against ResultBits, besides its digits.
	RatOverheadBits = 768
)

// CheckResult rejects a result that is predicted to hold count integers of bitsEach bits.
// The prediction is a float so that it cannot overflow.
func CheckResult(what string, count, bitsEach float64) error {
	return checkValues(what, count, bitsEach, IntOverheadBits)
}

// CheckRats is CheckResult for *big.Rat values, where bitsEach counts the numerator and the denominator.
func CheckRats(what string, count, bitsEach float64) error {
	return checkValues(what, count, bitsEach, RatOverheadBits)
}

func checkValues(what string, count, bitsEach, overheadBits float64) error {
	if bitsEach > NumberBits {
		return errs.TooLarge("%s needs numbers of about %.3g bits, and the limit NumberBits is %d", what, bitsEach, NumberBits)
	}
	return CheckTotal(what, count*(bitsEach+overheadBits))
}

// CheckTotal rejects a result whose size has been summed by the caller, which includes any overhead of its storage.
func CheckTotal(what string, totalBits float64) error {
	if totalBits > float64(ResultBits) {
		return errs.TooLarge("%s needs about %.3g bits of memory in all, and the limit ResultBits is %d", what, totalBits, ResultBits)
	}
	return nil
}
