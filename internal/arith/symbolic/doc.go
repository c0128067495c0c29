// Package symbolic represents real numbers as closed forms that can be enclosed to any precision.
//
// A form is a sum of terms, a term is a rational times powers of atoms, and an atom is pi, a positive rational,
// or a function of another form. Arithmetic only collects like terms and like factors, so it is cheap and preserves
// the printed structure. Equality proofs use a second, reduced form, which is computed on demand. Every rewrite is
// an identity: a hash or an approximation may select one, but never justifies it.
//
// Algorithms: adaptive-precision ball evaluation (enclose.go); correct rounding with exact tie detection (round.go);
// term rewriting (reduce.go) over a coprime base found by factor refinement (coprime_base.go); the mean value
// form for negligible terms in function arguments (mean_value.go); the gamma function's recurrence (gamma.go); finite sums
// for rational beta tails, and continued fractions for rational quantiles (incomplete.go); and Sheppard's formula (bivariate.go).
//
// # Adding a function
//
// A function without rewrite rules, of any number of arguments, needs only a constructor: return its rational special
// cases directly, and otherwise call [Defined] with a [Definition] of the arguments and an eval that calls package special.
// Equal calls then cancel. A unary function with identities, such as Phi, is an atom kind, and needs:
//
//  1. a kind between exponential and phiInv (form.go), which estimateCost counts as a function;
//  2. a builder that applies its special values (functions.go), and a constructor that validates the domain (value.go);
//  3. a case in evaluator.computeEnclosure, and a format in both notations (notation.go);
//  4. a case in rewriter.rewriteFactor, whose default treats an atom as equal to its argument;
//  5. optionally, its derivative in evaluator.applyMeanValueForm.
package symbolic
