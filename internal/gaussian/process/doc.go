// Package process analyzes the linear-Gaussian chain X' = A X + b + N(0, Q).
//
// Algorithms, by file:
//   - chain.go: stability, by a contracting power or else by Lyapunov's theorem.
//   - operator.go: the Stein equation by Smith's doubling (Smith, 1968) in ball arithmetic, and by the characteristic polynomial exactly.
//   - divergence.go: KL and Hellinger at step t, by Cholesky factorization of the deviation from stationarity.
//   - closed_form.go, hermite.go: polynomials on rational eigenvalues, by exponential polynomials and Mehler's formula.
//   - quadratic.go: degree 2, by Isserlis' theorem and matrix series.
//   - lifted.go: higher degrees, by the transition operator on monomials.
//   - truncated.go, projected.go: any degree, by a truncated sum over pairs of samples.
//   - search.go: minimum burn-in and sample size, by bisection with second-difference bounds.
//   - step_marginal.go, step_pairs.go: covariances of step functions, by Mehler's series in ball and in fixed-point arithmetic, or by
//     the bivariate normal CDF.
//   - step_run.go, step_variance.go: their sums over lags and samples, with geometric tail bounds.
//   - step_expansion.go: the transient of an autoregression, by the Hermite expansion of the initial density.
//   - step_search.go: their minimum burn-in and sample size, by tables and a scan.
package process
