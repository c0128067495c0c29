package spectral

// Rational reconstruction of the eigenvectors of a rational gap from the refined eigenspace. Where their entries are small, it
// proves the closed form without the modular elimination of hasNullity.

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
)

// hasRationalBasis reports whether it proved that the null space of q(K), for a linear q, has the dimension of the eigenspace.
// The proof is an exact product with vectors that are diagonal on the pivot indices, and therefore independent.
func (s *search) hasRationalBasis(ctx context.Context, q polynomial) (bool, error) {
	basis, pivots, err := s.eigenspace.computeEchelonBasis(ctx)
	if basis == nil || err != nil {
		return false, err
	}
	for j, x := range basis {
		f, err := s.reconstructEigenvector(ctx, x, pivots[j])
		if f == nil || err != nil {
			return false, err
		}
		for k, pivot := range pivots {
			if (f[pivot].Sign() != 0) != (k == j) {
				return false, nil
			}
		}
		if ok, err := s.isNullVector(ctx, q, f); !ok || err != nil {
			return false, err
		}
	}
	return true, nil
}

// computeEchelonBasis returns vectors with nearly the span of e, of which vector j is nearly 0 at each pivot but pivots[j]. It is
// Gauss-Jordan elimination with partial pivoting, and returns nil at a zero pivot.
func (e *eigenspace) computeEchelonBasis(ctx context.Context) (basis [][]big.Int, pivots []int, err error) {
	basis, pivots = e.scaleVectors(0), make([]int, len(e.vectors))
	var multiplier, term big.Int
	for j, x := range basis {
		for i := range x {
			if x[i].CmpAbs(&x[pivots[j]]) > 0 {
				pivots[j] = i
			}
		}
		for k, y := range basis {
			if err := ctx.Err(); err != nil || x[pivots[j]].Sign() == 0 {
				return nil, nil, err
			}
			if k == j {
				continue
			}
			multiplier.Quo(term.Lsh(&y[pivots[j]], uint(e.scale)), &x[pivots[j]])
			for i := range y {
				y[i].Sub(&y[i], term.Rsh(term.Mul(&multiplier, &x[i]), uint(e.scale)))
			}
		}
	}
	return basis, pivots, nil
}

// reconstructEigenvector returns small integers nearly proportional to x/sqrt(pi), which is an eigenvector of K if x is one of S.
// It returns nil if their ratios to entry pivot have no small common denominator.
func (s *search) reconstructEigenvector(ctx context.Context, x []big.Int, pivot int) ([]big.Int, error) {
	bits, null := 2*s.scale/3, s.factors.null // a third of the bits is left for the error of x
	relations, den := make([]polynomial, len(x)), big.NewInt(1)
	var ratio, divisor big.Int
	for i := range x {
		if divisor.Mul(&null[i], &x[pivot]).Sign() == 0 {
			return nil, nil
		}
		ratio.Mul(&x[i], &null[pivot]).Lsh(&ratio, uint(bits)).Quo(&ratio, &divisor)
		q, err := findLinearRelation(ctx, &ratio, bits)
		if err != nil || q[1].Sign() == 0 {
			return nil, err
		}
		if err := rational.LCM(ctx, den, divisor.Abs(q[1])); err != nil || den.BitLen() > bits {
			return nil, err
		}
		relations[i] = q
	}
	f := make([]big.Int, len(x))
	for i, q := range relations {
		f[i].Quo(den, q[1]).Mul(&f[i], q[0])
	}
	return f, nil
}

// isNullVector reports whether q(K) f is exactly 0, for a linear q and an f that is indexed by column.
func (p *problem) isNullVector(ctx context.Context, q polynomial, f []big.Int) (bool, error) {
	var sum, term, scratch big.Int
	for r, i := range p.Order {
		sum.SetInt64(0)
		for e, end := p.m.Edges(int(i)); e < end; e++ {
			sum.Add(&sum, term.Mul(p.m.Nums().At(e, &scratch), &f[p.Rank[p.m.Target(e)]]))
		}
		term.Mul(p.m.Dens().At(int(i), &scratch), &f[r]).Mul(&term, q[0])
		sum.Mul(&sum, q[1]).Add(&sum, &term)
		if err := ctx.Err(); err != nil || sum.Sign() != 0 {
			return false, err
		}
	}
	return true, nil
}
