// Package sample draws exactly distributed random choices from a stream of 64-bit words, by inverse transform sampling.
//
// A draw reads the words as the binary digits of a uniform number U in [0, 1), and returns the first outcome whose
// cumulative probability exceeds U. It reads one word, and more only while the outcome is undetermined. So a draw depends
// only on the distribution and the words, on every platform. Seeded sample paths rely on this rule, which must not change.
package sample
