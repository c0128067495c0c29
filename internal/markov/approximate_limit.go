package markov

import (
	"math/big"
	"math/bits"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/task"
)

// ApproximateLimit returns a nonnegative vector that sums to at most 1, and is within 2^-accuracy of Limit(start) in the L1 norm.
// With one closed class it ignores start.
func (c *Chain) ApproximateLimit(start rational.Vector, accuracy uint) (rational.Vector, error) {
	s, err := c.Structure()
	if err != nil {
		return rational.Vector{}, err
	}
	// The enclosures are relative, so their widths sum to under half of the error, and the truncations to under the other half.
	relativeBits, fractionBits := accuracy+6, accuracy+2+uint(bits.Len(uint(c.Kernel.Len())))
	var encloseEntry func(i int) ball.Ball
	if len(s.Closed) == 1 {
		pi, err := c.CertifyClass(s, 0).Refine(c.Ctx, relativeBits)
		if err != nil {
			return rational.Vector{}, err
		}
		encloseEntry = func(i int) ball.Ball { return pi.At(int(s.Index[i])) }
	} else {
		e, err := c.encloseLimit(s, s.certifiedTransientSystem().SolveLeft(start), relativeBits)
		if err != nil {
			return rational.Vector{}, err
		}
		encloseEntry = e.encloseEntry
	}
	limit := rational.Zeros(c.Kernel.Len())
	limit.Den.Lsh(big.NewInt(1), fractionBits)
	return limit, task.ParallelFor(c.Ctx, limit.Len(), task.ChunkSize(1000), func(first, end int) {
		for i := first; i < end; i++ {
			if s.Recurrent[i] {
				lo, _, exp := encloseEntry(i).Endpoints(relativeBits + 8)
				ball.Fixed(&limit.Num[i], lo, exp+int64(fractionBits))
			}
		}
	})
}
