// Package gaussian conditions multivariate normal distributions in exact rational arithmetic.
//
// The prior is N(m, C), the observations are y = A u + offset + N(0, G), the residual is r = y - offset - A m, and
// S = A C A' + G is the innovation covariance. A cost model chooses the covariance form (Kalman, 1960), the information form,
// or the saddle-point system of generalized least squares. A posterior covariance has entries of large bit length, so later
// solves use it as the Schur complement of a bordered matrix of the inputs.
//
// An expensive update, and every step after it, is deferred (deferred.go). Its moments and evidence are enclosed by a verified
// Cholesky factorization and an associative scan (enclosure.go, scan.go), and its rationals are computed on request.
// Singular noise is reduced to a basis of the observations (singular.go). float.go rounds a distribution for samplers.
package gaussian
