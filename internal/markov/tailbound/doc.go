// Package tailbound computes proved tail bounds for the average of a Markov chain run.
//
// The values are scaled to [0, 1]. The Chernoff bound from the exponentially tilted kernel gives a first interval, which is
// close to the exact one for a small alpha and a nearly normal distribution. Otherwise imaginary tilts give the characteristic
// function, and Fourier inversion refines the interval until it is at most 30% wider than the exact one. If that fails and the
// run is short enough, dynamic programming computes the distribution of the sum.
//
// The arithmetic is float64 with bounded rounding error. Where that is insufficient, it is ball arithmetic for real tilts and
// 128-bit fixed point for imaginary tilts. The bounds allow an error of 8 ulps in each function of math and math/cmplx that they
// call. The tests require 2 ulps, against ball arithmetic.
package tailbound
