// Package enumerate recovers a sampler's transition matrix by replaying it over its choice tree, and checks that matrix
// against a target distribution.
//
// It uses depth-first replay with iterative deepening, grid search and bisection for the ranges of a Float64, randomized
// validation of the trees, and Knuth's estimator of tree size ("Estimating the efficiency of backtrack programs", 1975).
// Invariance is checked in exact arithmetic, and irreducibility by strongly connected components.
package enumerate
