// Package sequential tests samplers from draws, with a false-positive probability of at most Config.Alpha.
//
// Each test embeds a sequentialTest, which owns the seeded generator, the step limit, the evaluation schedule and panic
// recovery, and feeds the e-processes of package eprocess. Union-find tracks the connectivity of the observed
// transitions, and order statistics bound an estimator's median.
//
// A test that finds no fault passes only if it had the statistical power to find one. The conditions in power.go and
// connectivity.go turn a pass into ErrUndecided and never into ErrFault, so they consume no part of Alpha.
package sequential
