// Package posterior gives exact Bayesian posteriors, and expectations under them with proved bounds.
//
// [Linear] conditions a linear-Gaussian model in any dimension, and [Posterior.Float64] rounds the result for a sampler.
// [Normal], [Truncated] and [Discrete] are univariate
// distributions, which give the expectation of a [Functional]. A [Grid] discretizes a normal distribution for a kernel.
// [Phi] and every result derived from it have relative accuracy in both tails.
//
// Every value is immutable and safe to share between goroutines.
// No argument is retained or modified, and no result aliases the package's own state.
package posterior
