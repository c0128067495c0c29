package gaussian

import (
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/task"
)

// A noisePrecision is G^-1 for independent noise, in segments of observations that each have a small common denominator.
// Over a single denominator, k distinct variances would need O(k^2) memory.
type noisePrecision struct {
	segments        []precisionSegment
	denominatorBits int // of that single denominator
}

type precisionSegment struct {
	firstIndex int
	precisions vector
}

// maxSegmentGrowthBits is the number of bits by which a segment's denominator may exceed that of its first precision.
const maxSegmentGrowthBits = 1 << 10

func (s sensor) invertNoise(al *Algebra) (p noisePrecision) {
	var denominators []*big.Int
	for first := 0; first < s.len() && al.Record(al.Ctx.Err()); {
		var inverses []*big.Rat
		den, maxBits := big.NewInt(1), s.variances[first].Num().BitLen()+maxSegmentGrowthBits
		for _, q := range s.variances[first:] {
			if !al.Record(rational.LCM(al.Ctx, den, q.Num())) || den.BitLen() > maxBits {
				break
			}
			inverses = append(inverses, new(big.Rat).Inv(q))
		}
		precisions, err := rational.NewVector(inverses)
		if !al.Record(err) {
			break
		}
		p.segments = append(p.segments, precisionSegment{first, precisions})
		denominators = append(denominators, precisions.Den)
		first += len(inverses)
	}
	p.denominatorBits = rational.ReduceTree(denominators, big.NewInt(1), func(x, y *big.Int) *big.Int {
		multiple := new(big.Int).Set(x)
		if al.Record(al.Ctx.Err()) {
			al.Record(rational.LCM(al.Ctx, multiple, y))
		}
		return multiple
	}).BitLen()
	return p
}

// evaluateForm returns the bilinear form a' G^-1 b, as a balanced sum over the segments.
func (p noisePrecision) evaluateForm(al *Algebra, a, b matrix) matrix {
	switch n := len(p.segments); {
	case al.Err != nil || n == 0:
		return rational.ZeroMatrix(a.Cols, b.Cols)
	case n > 1:
		left, right := noisePrecision{segments: p.segments[:n/2]}, noisePrecision{segments: p.segments[n/2:]}
		return al.Add(left.evaluateForm(al, a, b), right.evaluateForm(al, a, b))
	}
	const productBaseNanos, bitsPerNano = 50, 32
	first, precisions := p.segments[0].firstIndex, p.segments[0].precisions
	k := precisions.Len()
	weighted := rational.ZeroMatrix(a.Cols, k)
	weighted.Den.Mul(a.Den, precisions.Den)
	al.Record(task.ParallelFor(al.Ctx, k, task.ChunkSize(a.Cols*(productBaseNanos+precisions.MaxBitLen()/bitsPerNano)), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			for j := range a.Cols {
				weighted.Entry(j, i).Mul(a.Entry(first+i, j), &precisions.Num[i])
			}
		}
	}))
	return al.Mul(weighted, sliceRows(b, first, first+k))
}
