// Package certified is linear algebra with proved error bounds.
//
// Algorithms: sparse left-looking LDL^T factorization with a blocked dense trailing submatrix, whose inertia counts
// eigenvalues by Sylvester's law of inertia and Weyl's inequality (Parlett, The Symmetric Eigenvalue Problem), in fixed point or
// in float64 with a backward error bound.
//
// An AbsorbingSystem and NewStationary enclose the solutions of a Markov chain's linear systems, relatively in every entry.
// An iteration or a subtraction-free LU in float64 proposes a solution, iterative refinement with exact residuals adds digits,
// and the M-matrix certificate of certificate.go proves them.
// Rare absorption and metastability are deflated by regeneration (deflation.go).
// A chain that is too stiff for float64 is eliminated in multiple precision, with an a priori bound (O'Cinneide 1993).
//
// A dense verified Cholesky factorization at any precision (cholesky.go) serves matrices of balls (ballmatrix.go).
package certified
