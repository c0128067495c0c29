package sparse

import (
	"cmp"
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/limit"
)

// CommonDen returns the least common multiple of the denominators of the rows that include selects; nil selects all rows.
// include is called once per row, in order, with the multiple of the earlier rows, which it must not modify.
func (m *CSR) CommonDen(ctx context.Context, include func(i int, den *big.Int) bool) (*big.Int, error) {
	var scratch big.Int
	den := big.NewInt(1)
	for i := range m.Len() {
		if include != nil && !include(i, den) {
			continue
		}
		if err := cmp.Or(ctx.Err(), rational.LCM(ctx, den, m.den.At(i, &scratch))); err != nil {
			return nil, err
		}
	}
	return den, nil
}

// computeStepDen is CommonDen for the rows that include selects, or ErrTooLarge if a vector over it would exceed a limit.
func (m *CSR) computeStepDen(ctx context.Context, include func(i int) bool) (*big.Int, error) {
	checkSize := func(den *big.Int) error {
		return limit.CheckResult("a step of the kernel", float64(m.Len()), float64(den.BitLen()))
	}
	den, err := m.CommonDen(ctx, func(i int, den *big.Int) bool { return include(i) && checkSize(den) == nil })
	if err != nil {
		return nil, err
	}
	return den, checkSize(den)
}

// AddVecMul adds y N to dst, where N is the matrix of m's numerators and y[i] is 0 wherever x[i] is.
// For any other i, scale(z, i) sets z to y[i]: x[i] over row i's denominator, in the caller's units.
func (m *CSR) AddVecMul(ctx context.Context, dst, x []big.Int, scale func(z *big.Int, i int)) error {
	var mass, term, scratch big.Int
	for i := range x {
		if x[i].Sign() == 0 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		scale(&mass, i)
		for e, end := m.Edges(i); e < end; e++ {
			z := &dst[m.Target(e)]
			z.Add(z, term.Mul(m.num.At(e, &scratch), &mass))
		}
	}
	return nil
}

// VecMul returns the vector-matrix product mu m.
func (m *CSR) VecMul(ctx context.Context, mu rational.Vector) (rational.Vector, error) {
	den, err := m.computeStepDen(ctx, func(i int) bool { return mu.Num[i].Sign() != 0 })
	if err != nil {
		return rational.Vector{}, err
	}
	out := rational.Zeros(m.Len())
	out.Den.Mul(den, mu.Den)
	var cofactor, scratch big.Int
	return out, m.AddVecMul(ctx, out.Num, mu.Num, func(z *big.Int, i int) { z.Mul(&mu.Num[i], cofactor.Quo(den, m.den.At(i, &scratch))) })
}
