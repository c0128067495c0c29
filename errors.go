package exactmc

import "github.com/exactmc/exactmc/internal/errs"

// Every error from this module matches one of these under errors.Is, unless it comes from
// a context, a file system or a writer, or is a checker's verdict. Its text names the cause.
var (
	// ErrInvalid means that the input is malformed or outside the domain, such as a row that does not sum to 1.
	ErrInvalid = errs.ErrInvalid
	// ErrNotUnique means that the result is not unique, such as the stationary distribution of two closed classes.
	ErrNotUnique = errs.ErrNotUnique
	// ErrUndefined means that the result is undefined, such as the autocorrelation of a constant.
	ErrUndefined = errs.ErrUndefined
	// ErrInfinite means that the result is infinite, such as the mean time to a set with hitting probability below 1.
	ErrInfinite = errs.ErrInfinite
	// ErrTooLarge means that the input or the result exceeds a documented limit.
	ErrTooLarge = errs.ErrTooLarge
	// ErrUndecided means that the computation budget was exhausted before a question, such as an equality, was decided.
	ErrUndecided = errs.ErrUndecided
)
