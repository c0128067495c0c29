package ball

import (
	"math/big"
	"math/bits"
)

const boundBits = 30

// A bound is man*2^exp, where man is 0 or has exactly boundBits bits. Its arithmetic rounds up.
type bound struct {
	man uint64
	exp int64
}

func newBound(man uint64, exp int64) bound {
	if man == 0 {
		return bound{}
	}
	extra := bits.Len64(man) - boundBits
	if extra <= 0 {
		return bound{man << -extra, exp + int64(extra)}
	}
	man = (man-1)>>extra + 1
	if man == 1<<boundBits {
		man >>= 1
		extra++
	}
	return bound{man, exp + int64(extra)}
}

// extractLeadingBits returns the leading min(n, bit length) bits of |x|, for n <= 64, and the number of discarded bits.
func extractLeadingBits(x *big.Int, n int) (man uint64, discardedBits int64) {
	discardCount, words := max(int(bitLen(x))-n, 0), x.Bits()
	for i := discardCount / bits.UintSize; i < len(words); i++ {
		if offset := i*bits.UintSize - discardCount; offset < 0 {
			man |= uint64(words[i]) >> -offset
		} else {
			man |= uint64(words[i]) << offset
		}
	}
	return man, int64(discardCount)
}

// boundAbove returns an upper bound on |x|*2^exp.
func boundAbove(x *big.Int, exp int64) bound {
	man, discardedBits := extractLeadingBits(x, boundBits)
	if discardedBits > 0 {
		man++
	}
	return newBound(man, exp+discardedBits)
}

// boundBelow returns a lower bound on |x|*2^exp.
func boundBelow(x *big.Int, exp int64) bound {
	man, discardedBits := extractLeadingBits(x, boundBits)
	return newBound(man, exp+discardedBits)
}

func (a bound) isZero() bool { return a.man == 0 }

// exponent returns the minimum e with a < 2^e.
func (a bound) exponent() int64 {
	if a.isZero() {
		return -2 * MaxExp
	}
	return a.exp + boundBits
}

func (a bound) less(b bound) bool {
	if a.isZero() || b.isZero() || a.exp == b.exp {
		return a.man < b.man
	}
	return a.exp < b.exp
}

func (a bound) add(b bound) bound {
	if a.less(b) {
		a, b = b, a
	}
	if b.isZero() {
		return a
	}
	return newBound(a.man+b.ceilScaled(a.exp), a.exp)
}

// ceilScaled returns ceil(a/2^exp), for a nonzero a with a.exp <= exp.
func (a bound) ceilScaled(exp int64) uint64 { return (a.man-1)>>min(exp-a.exp, 63) + 1 }

func (a bound) mul(b bound) bound { return newBound(a.man*b.man, a.exp+b.exp) }

// quo divides by a nonzero b.
func (a bound) quo(b bound) bound {
	return newBound((a.man<<32+b.man-1)/b.man, a.exp-b.exp-32)
}

// subDown returns a number between 0 and a-b, for b < a.
func (a bound) subDown(b bound) bound {
	if b.isZero() {
		return a
	}
	return newBound(a.man-b.ceilScaled(a.exp), a.exp)
}

// ceilTo sets z to ceil(a/2^exp).
func (a bound) ceilTo(z *big.Int, exp int64) {
	switch {
	case a.isZero():
		z.SetInt64(0)
	case a.exp <= exp:
		z.SetUint64(a.ceilScaled(exp))
	default:
		z.Lsh(z.SetUint64(a.man), uint(a.exp-exp))
	}
}
