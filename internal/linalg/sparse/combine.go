package sparse

import (
	"cmp"
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/limit"
)

// Mixture describes the convex combination of matrices with coefficients proportional to the numerators of weights.
func Mixture(weights rational.Vector, matrices []*CSR) Rows {
	cost := 0
	for _, m := range matrices {
		cost = min(cost+m.RowCost(), 1<<28)
	}
	fill := func(i int, row *Row) error {
		den := row.Scratch[0].SetInt64(1)
		for _, m := range matrices {
			if err := row.ExtendLCM(den, m.den.At(i, &row.Scratch[1]), len(matrices)); err != nil {
				return err
			}
		}
		for k, m := range matrices {
			if err := row.addRowMultiple(&weights.Num[k], den, m, i); err != nil {
				return err
			}
		}
		return nil
	}
	return Rows{Stage: "mixing", Len: matrices[0].Len(), Cost: cost, Fill: fill}
}

// KroneckerProduct returns the Kronecker product of one or more factors, without names.
func KroneckerProduct(ctx context.Context, factors []*CSR) (product *CSR, err error) {
	states, transitions, meanBits := 1.0, 1.0, 0.0
	for _, k := range factors {
		states *= float64(k.Len())
		transitions *= float64(k.EdgeCount())
		meanBits += computeMeanBits(k)
	}
	totalBits := transitions * EntryBits(meanBits)
	if err := cmp.Or(CheckSize(states, transitions), limit.CheckTotal("the product kernel", totalBits)); err != nil {
		return nil, err
	}
	product = factors[0].WithNames(nil)
	for _, b := range factors[1:] {
		a := product
		fill := func(i int, row *Row) error {
			for e, end := a.Edges(i / b.Len()); e < end; e++ {
				p := a.Nums().At(e, &row.Scratch[0])
				for f, end := b.Edges(i % b.Len()); f < end; f++ {
					row.Weight(a.Target(e)*b.Len()+b.Target(f)).Mul(p, b.Nums().At(f, &row.Scratch[1]))
				}
			}
			return nil
		}
		cost := min(a.RowCost(), 1<<18) * min(b.RowCost()/100, 1<<10)
		// Rows in lowest terms have a product in lowest terms, so no prime can cancel.
		rows := Rows{Stage: "pairing states", Len: a.Len() * b.Len(), Cost: cost, Fill: fill, Primes: big.NewInt(1)}
		if product, err = rows.Build(ctx); err != nil {
			return nil, err
		}
	}
	return product, nil
}

// computeMeanBits returns the mean of floor(log2) of m's numerators. These add up to a lower bound for a Kronecker product's.
func computeMeanBits(m *CSR) float64 {
	total := 0.0
	for e := range m.Nums().Len() {
		total += float64(m.Nums().BitLen(e) - 1)
	}
	return total / float64(m.Nums().Len())
}
