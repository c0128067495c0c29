// Package piecewise holds step functions and polynomials with rational coefficients, and evaluates them by binary search and
// Horner's method.
package piecewise
