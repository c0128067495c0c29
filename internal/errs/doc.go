// Package errs defines the library's sentinel errors, below every package that returns them.
// A message names the parameter, its value and the constraint.
package errs
