// Package ledger decomposes the error of an MCMC estimate into six signed terms, one for each stage between
// the target distribution and the observed average. The sampler is a finite kernel or a linear-Gaussian one.
//
// A term with an unknown endpoint is unquantified, never zero, and then there is no budget.
// A ledger can be written as text, Markdown, LaTeX, JSON or an SVG chart.
//
// A Ledger is immutable and safe to share between goroutines.
// No argument is retained or modified, and no result aliases the package's own state.
package ledger
