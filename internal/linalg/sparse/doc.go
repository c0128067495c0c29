// Package sparse stores a stochastic matrix in compressed sparse row (CSR) form, each row as integers over its least denominator.
// kernel.Kernel is defined as CSR, so sibling packages convert: (*sparse.CSR)(k).
//
// Builder assembles coordinate entries by counting sort, and Rows computes rows in parallel with a sparse accumulator.
// Products use Gustavson's algorithm, and powers binary exponentiation with a p-adic prediction of entry growth.
//
// Reference: F. G. Gustavson, Two fast algorithms for sparse matrices, ACM TOMS 4(3), 1978.
package sparse
