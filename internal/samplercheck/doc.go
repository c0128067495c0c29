// Package samplercheck holds what every check of a sampler shares: its options, its step counter, the fault error,
// the mapping from the caller's states to indices, and the comparison and copying of states by their contents.
//
// The engines of package chaintest are its subpackages:
//
//   - enumerate: exact checks on finite state spaces, by choice-tree enumeration.
//   - sequential: hypothesis tests from draws on finite state spaces, and of the averages of whole runs.
//   - continuous: tests of invariance and of linear-Gaussian kernels on any state space, by paired differences.
//   - eprocess: the e-values of the last two.
package samplercheck
