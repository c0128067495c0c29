// Package testutil has what the tests of several packages share: generators of random kernels, and big.Rat reference
// implementations of matrix arithmetic (Gauss-Jordan elimination). Only tests import it.
package testutil
