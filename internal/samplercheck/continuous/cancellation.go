package continuous

// Tolerances for atoms at or near 0, where cancellation leaves an error that is large relative to the value.
//
// A draw and a step round such an atom differently, so ranking its values would reject a correct sampler. An atom of a discrete
// feature takes its tolerance from the feature's other values. A feature that is 0 but for rounding, such as a constrained sum,
// has no scale of its own, and takes it from the other features.

import (
	"math"
	"math/bits"
	"slices"
	"sort"
)

const (
	// The tolerance is cancellationFraction of the largest feature, and at most maxCancellationError, so that one huge feature
	// cannot hide the moves of a discrete one.
	cancellationFraction, maxCancellationError = 0x1p-40, 0x1p-24
	// A difference of nearly equal numbers is a small multiple of their ulp, so it has at most maxCancellationBits significant bits.
	maxCancellationBits = 24
)

// chooseTolerances returns, for each feature of the pilot, the absolute difference below which two values are one atom.
func chooseTolerances(pilot [][]float64) []float64 {
	magnitudes, largest := make([]float64, len(pilot)), 0.0
	for i, values := range pilot {
		for _, x := range values {
			magnitudes[i] = max(magnitudes[i], math.Abs(x))
		}
		largest = max(largest, magnitudes[i])
	}
	tolerance, tolerances := min(cancellationFraction*largest, maxCancellationError), make([]float64, len(pilot))
	for i, values := range pilot {
		isSmallMultipleOfUlp := magnitudes[i] >= 0x1p-24*tolerance && magnitudes[i] <= tolerance/2 && hasShortMantissas(values)
		if magnitudes[i] == 0 || isSmallMultipleOfUlp {
			tolerances[i] = tolerance
		}
	}
	return tolerances
}

// hasShortMantissas reports whether 99% of the values have at most maxCancellationBits significant bits, and some are 0.
func hasShortMantissas(values []float64) bool {
	longCount, zeroCount := 0, 0
	for _, x := range values {
		longCount += convertBool(bits.TrailingZeros64(math.Float64bits(x)) < 53-maxCancellationBits)
		zeroCount += convertBool(x == 0)
	}
	return zeroCount > 0 && longCount <= len(values)/100
}

// findTypicalMagnitude returns the larger of the median magnitudes of the negative and of the positive values.
func findTypicalMagnitude(sorted []float64) (magnitude float64) {
	negativeCount, firstPositive := sort.SearchFloat64s(sorted, 0), sort.SearchFloat64s(sorted, math.SmallestNonzeroFloat64)
	if negativeCount > 0 {
		magnitude = -sorted[negativeCount/2]
	}
	if firstPositive < len(sorted) {
		magnitude = max(magnitude, sorted[(firstPositive+len(sorted))/2])
	}
	return magnitude
}

// widenAtomTolerance returns the rounding error of typicalMagnitude, if that exceeds tolerance and value is an atom of the sample.
// A neighbor too near to come from that rounding shows a feature that spans many orders of magnitude, whose tolerance is kept.
func widenAtomTolerance(sorted []float64, value, tolerance, typicalMagnitude float64) float64 {
	widened := relativeTolerance * typicalMagnitude
	first := sort.SearchFloat64s(sorted, value)
	if isAtom := first+1 < len(sorted) && sorted[first+1] == value; !isAtom || widened <= tolerance {
		return tolerance
	}
	minError := 0x1p-16 * widened
	neighbors := sorted[sort.SearchFloat64s(sorted, value-minError):sort.SearchFloat64s(sorted, value+minError)]
	if slices.ContainsFunc(neighbors, func(x float64) bool { return math.Abs(x-value) > tolerance }) {
		return tolerance
	}
	return widened
}
