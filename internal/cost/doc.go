// Package cost estimates the time of math/big's primitives, for the cost models that choose between algorithms.
//
// Estimates are nanoseconds on one core of a reference processor. They are the same on every machine, so they may
// also decide a result's form or an error. BenchmarkMulAddNanos calibrates them.
//
// The model is schoolbook multiplication for short operands and Karatsuba's algorithm above a threshold, as in
// math/big (Karatsuba and Ofman, 1962).
package cost
