// Package gaussian analyzes linear-Gaussian chains, X' = A X + b + N(0, Q): autoregressions, and unadjusted Langevin, Crank-Nicolson,
// unadjusted HMC and block Gibbs on a normal target.
//
// Runs, bias, tau and MSE are defined as in package chain, about the chain's own stationary distribution. That exists if the spectral
// radius of A is below 1, which is decided exactly. Otherwise every query that needs it is ErrUndefined.
//
// Every value is immutable and safe to share between goroutines. No argument is retained or modified.
package gaussian
