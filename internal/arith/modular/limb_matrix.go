package modular

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/limb"
	"github.com/exactmc/exactmc/internal/task"
)

// A LimbMatrix is a matrix of big integers, stored so that its residues are products of powers of 2^52 with panels.
//
// Each segment of 32 entries has a panel: a row of sign bits, and then as many rows of limbs as its largest entry needs. A
// negative entry x has its d limbs complemented, which makes 2^(52 d) - 1 + x, so the sign's weight is 1 - 2^(52 d).
type LimbMatrix struct {
	rows, cols, depth int
	start             []int
	data              []uint64
}

// NewLimbMatrix converts entries, which are in row-major order.
func NewLimbMatrix(ctx context.Context, entries []big.Int, rows, cols int) (*LimbMatrix, error) {
	l := &LimbMatrix{rows: rows, cols: cols, start: make([]int, countPanels(cols)*rows+1)}
	segment := func(s int) []big.Int {
		q, i := s/rows, s%rows
		return entries[i*cols+q*panelWidth : i*cols+min((q+1)*panelWidth, cols)]
	}
	count := len(l.start) - 1
	for s := range count {
		bitLen, part := 0, segment(s)
		for j := range part {
			bitLen = max(bitLen, part[j].BitLen())
		}
		l.depth = max(l.depth, limb.Count(bitLen))
		l.start[s+1] = l.start[s] + (limb.Count(bitLen)+1)*panelWidth
	}
	l.data = make([]uint64, l.start[count])
	return l, task.ParallelFor(ctx, count, task.ChunkSize(3*panelWidth*(l.depth+1)), func(lo, hi int) {
		limbs := make([]uint64, l.depth)
		for s := lo; s < hi; s++ {
			panel, part := l.data[l.start[s]:l.start[s+1]], segment(s)
			for j := range part {
				var complement uint64
				if part[j].Sign() < 0 {
					panel[j], complement = 1, limb.Mask
				}
				entryLimbs := limbs[:len(panel)/panelWidth-1]
				limb.Split(entryLimbs, &part[j], 0)
				for k, x := range entryLimbs {
					panel[(k+1)*panelWidth+j] = x ^ complement
				}
			}
		}
	})
}

// Mod returns the matrix modulo each prime. Several primes at once share each pass over memory.
func (l *LimbMatrix) Mod(ctx context.Context, primes []Prime) ([]*Matrix, error) {
	out := make([]*Matrix, len(primes))
	powers := make([][]uint64, len(primes)) // the sign's weight, then 1, 2^52, ...
	for k, p := range primes {
		out[k], powers[k] = NewMatrix(l.rows, l.cols), make([]uint64, l.depth+2)
		powers[k][1] = 1
		for d := range l.depth {
			powers[k][d+2] = p.Mul(powers[k][d+1], p.gap()<<(limb.Bits-primeBits))
		}
	}
	var s limb.Sums
	for index := range len(l.start) - 1 {
		if index%64 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		panel := l.data[l.start[index]:l.start[index+1]]
		terms, columns := len(panel)/panelWidth, l.cols-index/l.rows*panelWidth
		for k, p := range primes {
			powers[k][0] = p.Add(1, p.Neg(powers[k][terms]))
			p.addProduct((*[panelWidth]uint64)(out[k].data[index*panelWidth:]), &s, powers[k][:terms], panel, columns)
		}
	}
	return out, nil
}
