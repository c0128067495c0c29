package spectral

import (
	"context"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/bigint"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/linalg/exact"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// A polynomial has integer coefficients, the constant term first.
type polynomial []*big.Int

// evaluate returns q(x/2^scale) 2^(scale degree).
func (q polynomial) evaluate(x *big.Int, scale int) *big.Int {
	var sum, term big.Int
	for k, c := range slices.Backward(q) {
		sum.Mul(&sum, x).Add(&sum, term.Lsh(c, uint(scale*(len(q)-1-k))))
	}
	return &sum
}

const (
	// significanceBits is how much smaller than a random relation a polynomial must be for a proof to be attempted.
	significanceBits = 24
	// maxQuadraticBits limits the precision of the search for a quadratic, whose time is cubic in it.
	maxQuadraticBits = 1 << 10
)

// findClosedForm derives from the bracket a candidate polynomial q of degree 1 or 2 for the eigenvalue 1 - gap, and tries to
// prove it.
//
// Suppose that the bracket contains a root, and that at most count eigenvalues of S are above 0 and not above the bracket.
// The roots of an irreducible q are eigenvalues of equal multiplicity. So if the null space of q(K) has count dimensions for
// each root, all those eigenvalues equal the root in the bracket, and the gap is one of them.
func (s *search) findClosedForm(ctx context.Context) (gap symbolic.Value, ok bool, err error) {
	one := new(big.Int).Lsh(big.NewInt(1), uint(s.scale))
	low, high := new(big.Int).Sub(one, s.hi), new(big.Int).Sub(one, s.lo)
	known := s.scale - s.width().BitLen()
	for degree := 1; degree <= 2; degree++ {
		findRelation, bits := findLinearRelation, known
		if degree == 2 {
			findRelation, bits = findQuadraticRelation, min(known, maxQuadraticBits)
		}
		q, err := findRelation(ctx, new(big.Int).Rsh(low, uint(s.scale-bits)), bits)
		if err != nil {
			return gap, false, err
		}
		if q == nil || (degree+1)*max(q[0].BitLen(), q[1].BitLen(), q[degree].BitLen())+significanceBits > bits {
			continue
		}
		below, above := q.evaluate(low, s.scale).Sign(), q.evaluate(high, s.scale).Sign()
		if below == above {
			continue
		}
		root, irreducible, err := q.findRoot(above > below)
		if !irreducible || err != nil {
			return gap, false, err
		}
		ok, err := s.proveMultiplicity(ctx, q)
		return symbolic.FromRat(big.NewRat(1, 1)).Sub(root), ok, err
	}
	return gap, false, nil
}

// proveMultiplicity reports whether it proved that the null space of q(K) has, for each root, as many dimensions as S has
// eigenvalues above 0 and not above the bracket.
func (s *search) proveMultiplicity(ctx context.Context, q polynomial) (bool, error) {
	degree := len(q) - 1
	if s.eigenspace == nil {
		if err := s.factors.Factorize(ctx, new(big.Int).Add(s.hi, s.factors.ErrorBound)); err != nil {
			return false, err
		}
		return s.hasNullity(ctx, q, degree*(s.factors.NegativeCount-1))
	}
	if degree == 1 {
		if ok, err := s.hasRationalBasis(ctx, q); ok || err != nil {
			return ok, err
		}
	}
	return s.hasNullity(ctx, q, degree*len(s.eigenspace.vectors))
}

// findRoot returns the real root at which q is increasing if isIncreasing, and otherwise decreasing.
func (q polynomial) findRoot(isIncreasing bool) (x symbolic.Value, irreducible bool, err error) {
	if len(q) == 2 {
		return symbolic.FromRat(new(big.Rat).SetFrac(q[0], q[1])).Neg(), true, nil
	}
	discriminant, twiceLeading := new(big.Int).Mul(q[0], q[2]), new(big.Int).Lsh(q[2], 1)
	discriminant.Sub(new(big.Int).Mul(q[1], q[1]), discriminant.Lsh(discriminant, 2))
	if _, square := bigint.Sqrt(discriminant); square {
		return x, false, nil
	}
	slope, err := symbolic.FromRat(new(big.Rat).SetInt(discriminant)).Sqrt()
	if !isIncreasing {
		slope = slope.Neg()
	}
	numerator := slope.Sub(symbolic.FromRat(new(big.Rat).SetInt(q[1])))
	return numerator.Mul(symbolic.FromRat(new(big.Rat).SetFrac(big.NewInt(1), twiceLeading))), true, err
}

// hasNullity reports whether it proved that the null space of q(K) has at least the given dimension.
func (p *problem) hasNullity(ctx context.Context, q polynomial, dimension int) (bool, error) {
	const baseNanos, nanosPerProduct, nanosPerBasisEntry, nanosPerSquareTerm = 5e8, 200, 200, 20
	n := p.m.Len()
	budget := baseNanos + float64(nanosPerProduct*p.productCount) - nanosPerBasisEntry*float64(n)*float64(dimension)
	for i := 0; i < n && len(q) == 3; i++ {
		degree := float64(len(p.m.Graph().Successors(i)))
		budget -= nanosPerSquareTerm * degree * degree
	}
	if budget < 0 {
		return false, nil
	}
	powers := []*sparse.CSR{p.m}
	if len(q) == 3 {
		square, err := sparse.Multiply(ctx, exact.Mul, p.m, p.m)
		if err != nil {
			return false, err
		}
		powers = append(powers, square)
	}
	rows := make([][]exact.SparseEntry, n)
	var scale, scratch big.Int
	for r, i := range p.Order {
		den := big.NewInt(1)
		for _, m := range powers {
			den.Mul(den, m.Dens().At(int(i), &scratch))
		}
		for k, m := range powers {
			scale.Mul(q[k+1], scale.Quo(den, m.Dens().At(int(i), &scratch)))
			for e, end := m.Edges(int(i)); e < end; e++ {
				value := new(big.Int).Mul(&scale, m.Nums().At(e, &scratch))
				rows[r] = append(rows[r], exact.SparseEntry{Index: p.Rank[m.Target(e)], Value: value})
			}
		}
		rows[r] = append(rows[r], exact.SparseEntry{Index: int32(r), Value: den.Mul(den, q[0])})
		if err := ctx.Err(); err != nil {
			return false, err
		}
	}
	return exact.ProveNullity(ctx, rows, dimension, budget)
}

// findLinearRelation returns a polynomial of degree 1 with small coefficients that is nearly 0 at x/2^bits.
func findLinearRelation(ctx context.Context, x *big.Int, bits int) (polynomial, error) {
	constant, slope, err := bigint.ReconstructBalanced(ctx, x, new(big.Int).Lsh(big.NewInt(1), uint(bits)))
	if err != nil {
		return nil, err
	}
	constant.Sub(constant, new(big.Int).Mul(slope, x))
	return polynomial{constant.Rsh(constant, uint(bits)), slope}, nil
}

// A latticeVector holds a quadratic's coefficients, and then its scaled value.
type latticeVector struct {
	coordinates [4]big.Int
	squaredNorm *big.Int
}

func (p *latticeVector) dot(q *latticeVector) *big.Int {
	return dot(p.coordinates[:], q.coordinates[:])
}

// subtractMultiple subtracts round(num/den) q from p, for den > 0.
func (p *latticeVector) subtractMultiple(q *latticeVector, num, den *big.Int) {
	var multiplier, term big.Int
	multiplier.Div(multiplier.Add(num, term.Rsh(den, 1)), den)
	for i := range p.coordinates {
		p.coordinates[i].Sub(&p.coordinates[i], term.Mul(&multiplier, &q.coordinates[i]))
	}
	p.squaredNorm = p.dot(p)
}

// findQuadraticRelation is findLinearRelation for degree 2, and may return nil. It is greedy lattice reduction: the two
// shortest vectors are reduced against each other, and then the third against their span.
func findQuadraticRelation(ctx context.Context, x *big.Int, bits int) (polynomial, error) {
	basis := []*latticeVector{{}, {}, {}}
	value := new(big.Int).Lsh(big.NewInt(1), uint(bits))
	for k, p := range basis {
		p.coordinates[k].SetInt64(1)
		p.coordinates[3].Set(value)
		p.squaredNorm = p.dot(p)
		value.Mul(value, x).Rsh(value, uint(bits))
	}
	for ctx.Err() == nil {
		slices.SortFunc(basis, func(p, q *latticeVector) int { return p.squaredNorm.Cmp(q.squaredNorm) })
		a, b, c := basis[0], basis[1], basis[2]
		b.subtractMultiple(a, a.dot(b), a.squaredNorm)
		if b.squaredNorm.Cmp(a.squaredNorm) < 0 {
			continue
		}
		var num, den, term big.Int
		ab := a.dot(b)
		num.Sub(num.Mul(a.squaredNorm, b.dot(c)), term.Mul(ab, a.dot(c)))
		den.Sub(den.Mul(a.squaredNorm, b.squaredNorm), term.Mul(ab, ab))
		c.subtractMultiple(b, &num, &den)
		c.subtractMultiple(a, a.dot(c), a.squaredNorm)
		if c.squaredNorm.Cmp(b.squaredNorm) < 0 {
			continue
		}
		if a.coordinates[2].Sign() == 0 {
			return nil, nil
		}
		return polynomial{&a.coordinates[0], &a.coordinates[1], &a.coordinates[2]}, nil
	}
	return nil, ctx.Err()
}
