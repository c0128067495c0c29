package cost

import "math"

const (
	callNanos        = 22  // the overhead of one Mul and one Add
	wordAddNanos     = 1   // for each word of the longer operand
	wordProductNanos = 0.6 // for each pair of words
	// karatsubaWords is the length of the shorter operand above which math/big uses Karatsuba's algorithm.
	karatsubaWords = 40
	// karatsubaExponent is log2(3) - 1.
	karatsubaExponent = 0.585
)

// MulAddNanos estimates the time to multiply integers of the given bit lengths and add the product to a sum.
func MulAddNanos[T int | float64](xBits, yBits T) float64 {
	shorterWords, longerWords := math.Floor(float64(min(xBits, yBits))/64)+1, math.Floor(float64(max(xBits, yBits))/64)+1
	if shorterWords > karatsubaWords {
		shorterWords = karatsubaWords * math.Pow(shorterWords/karatsubaWords, karatsubaExponent)
	}
	return callNanos + longerWords*(wordAddNanos+wordProductNanos*shorterWords)
}
