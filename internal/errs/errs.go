package errs

import (
	"errors"
	"fmt"
)

// The kinds of error. The root package exports and documents them.
var (
	ErrInvalid   = errors.New("invalid input")
	ErrNotUnique = errors.New("not unique")
	ErrUndefined = errors.New("undefined")
	ErrInfinite  = errors.New("infinite")
	ErrTooLarge  = errors.New("too large")
	ErrUndecided = errors.New("undecided")
)

// Invalid returns an ErrInvalid with the given cause.
func Invalid(format string, args ...any) error { return wrap(ErrInvalid, format, args...) }

// NotUnique returns an ErrNotUnique with the given cause.
func NotUnique(format string, args ...any) error { return wrap(ErrNotUnique, format, args...) }

// Undefined returns an ErrUndefined with the given cause.
func Undefined(format string, args ...any) error { return wrap(ErrUndefined, format, args...) }

// Infinite returns an ErrInfinite with the given cause.
func Infinite(format string, args ...any) error { return wrap(ErrInfinite, format, args...) }

// TooLarge returns an ErrTooLarge with the given cause.
func TooLarge(format string, args ...any) error { return wrap(ErrTooLarge, format, args...) }

// Undecided returns an ErrUndecided with the given cause.
func Undecided(format string, args ...any) error { return wrap(ErrUndecided, format, args...) }

func wrap(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
}
