// Package recurrence represents sequences that satisfy a linear recurrence with rational coefficients, such as mu K^j g.
//
// It finds the minimal recurrence by multimodular Berlekamp-Massey on Krylov sequences (Wiedemann, "Solving sparse linear
// equations over finite fields", 1986), and the closed form by Hensel lifting and partial fractions if the roots are rational.
// It evaluates terms and sums at large indices by exponentiation modulo the characteristic polynomial (Fiduccia, "An efficient
// formula for linear recurrences", 1985).
package recurrence
