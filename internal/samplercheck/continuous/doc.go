// Package continuous tests samplers on any state space, by e-processes on paired differences.
//
// A replicate is an exact draw X_0 of the target and the state X_t after t steps. If the step preserves the target, then
// g(X_t) - g(X_0) has mean 0 for every bounded g that was chosen before the replicate. A pilot sample of exact draws fixes
// the test functions g: normal scores of the features (scores.go), their regression residuals and sums (derived.go), and
// functions of one score or two (panel.go, pairs.go, serial.go). Every test has a fixed share of Alpha, so Ville's inequality
// and the union bound limit the false-positive probability.
//
// The code under test runs on the caller's goroutine. Only the statistics are parallel, and each sum is accumulated in
// replicate order by one goroutine, so the result does not depend on the number of cores.
//
// transitions.go and runs.go reduce linear-Gaussian transitions to such pairs, and files.go reads them from CSV files.
package continuous
