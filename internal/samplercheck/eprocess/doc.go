// Package eprocess computes e-values for sequential tests: Bernoulli, Bennett, empirical Bernstein, sign and
// Dirichlet-multinomial mixtures.
//
// An e-process starts at 1, is never negative, and does not grow in expectation under the null hypothesis. So is a
// weighted average of any number of them, however they depend on one another. By Ville's inequality the average ever
// reaches 1/alpha with probability at most alpha, so a test may evaluate it at any times and stop at the first rejection.
// One term is a lower bound on the average, so only the best betting parameter of the best e-process is evaluated.
//
// "Evidence" is a lower bound on the logarithm of such a term, weight included. It is computed in float64,
// and a bound on the roundoff is subtracted.
//
// Reference: Ramdas, Grünwald, Vovk and Shafer, "Game-theoretic statistics and safe anytime-valid inference", 2023.
package eprocess
