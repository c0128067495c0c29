package sparse

import (
	"context"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/graph"
	"github.com/exactmc/exactmc/internal/task"
)

// columnFlows holds the flows mu(i) K(i,j), with a separate denominator for each column j.
// The bit length of one denominator for all columns could be larger by a factor of the dimension.
type columnFlows struct {
	m            *CSR
	transpose    graph.Graph
	originalEdge []int32
	rates        rational.MixedVector // mu(i) over row i's denominator, reduced
}

func newColumnFlows(ctx context.Context, m *CSR, mu []big.Int) (*columnFlows, error) {
	f := &columnFlows{m: m, rates: rational.MixedVector{Num: make([]big.Int, len(mu)), Den: make([]*big.Int, len(mu))}}
	f.transpose, f.originalEdge = m.Graph().Reverse()
	rowNanos := m.RowCost() + min(rational.Vector{Num: mu}.MaxBitLen(), maxFlowCostBits)
	return f, task.TryParallelFor(ctx, len(mu), task.ChunkSize(rowNanos), func(i int) error {
		var gcd big.Int
		den := new(big.Int)
		den.Set(m.Dens().At(i, den))
		if err := rational.GCD(ctx, &gcd, gcd.Rem(&mu[i], den), den); err != nil {
			return err
		}
		f.rates.Num[i].Quo(&mu[i], &gcd)
		f.rates.Den[i] = den.Quo(den, &gcd)
		return nil
	})
}

// maxFlowCostBits caps the bit length in a chunk-size estimate, so that the estimate fits a 32-bit int.
const maxFlowCostBits = 1 << 20

// computeFlow sets z to the flow into column j from its k-th predecessor, over the denominator of that column's rates.
func (f *columnFlows) computeFlow(z *big.Int, rates rational.Vector, j, k int, scratch *big.Int) *big.Int {
	return z.Mul(&rates.Num[k], f.m.Nums().At(int(f.originalEdge[f.transpose.Start[j]+k]), scratch))
}

// VecMulMixed returns the vector-matrix product mu m, with a separate denominator for each column.
func (m *CSR) VecMulMixed(ctx context.Context, mu rational.Vector) (rational.MixedVector, error) {
	f, err := newColumnFlows(ctx, m, mu.Num)
	if err != nil {
		return rational.MixedVector{}, err
	}
	const blockSize = 64 // consecutive columns, which in a dense matrix share their predecessors
	product := rational.MixedZeros(m.Len())
	return product, task.TryParallelFor(ctx, (m.Len()+blockSize-1)/blockSize, 1, func(block int) (err error) {
		var rates rational.Vector
		var den *big.Int
		var term, scratch big.Int
		first := block * blockSize
		for j := first; j < min(first+blockSize, m.Len()) && ctx.Err() == nil; j++ {
			if predecessors := f.transpose.Successors(j); j == first || !slices.Equal(predecessors, f.transpose.Successors(j-1)) {
				if rates, err = f.rates.Gather(ctx, predecessors); err != nil {
					return err
				}
				den = new(big.Int).Mul(rates.Den, mu.Den)
			}
			for k := range rates.Num {
				product.Num[j].Add(&product.Num[j], f.computeFlow(&term, rates, j, k, &scratch))
			}
			product.Den[j] = den
		}
		return ctx.Err()
	})
}

// ReverseFlows returns the stochastic matrix whose entry (i,j) is proportional to weights[j] m(j,i) within row i.
func (m *CSR) ReverseFlows(ctx context.Context, weights []big.Int) (*CSR, error) {
	f, err := newColumnFlows(ctx, m, weights)
	if err != nil {
		return nil, err
	}
	fillRow := func(i int, row *Row) error {
		predecessors := f.transpose.Successors(i)
		rates, err := f.rates.Gather(ctx, predecessors)
		for k := range rates.Num {
			f.computeFlow(row.Weight(int(predecessors[k])), rates, i, k, &row.Scratch[0])
		}
		return err
	}
	const nanosPerBit = 10
	rowNanos := m.RowCost() + nanosPerBit*min(rational.Vector{Num: weights}.MaxBitLen(), maxFlowCostBits)
	return Rows{Stage: "reversing", Len: m.Len(), Names: m.Names(), Cost: rowNanos, Fill: fillRow}.Build(ctx)
}
