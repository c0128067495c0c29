package special

import (
	"math"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/limb"
)

// Laplace's continued fraction gives x times Mills' ratio as 1/V(1), where V(k) = 1 + k/(z V(k+1)) and z = x^2.
//
// Let g(k) be the fixed point of step k. Since g(k)/sqrt(k) decreases, the step maps [g(k), g(k+1)] into [g(k-1), g(k)], so
// V(k) lies in that interval, and the initial value g(n+1) has an error under 1/(2n) in the logarithm. Step k multiplies an
// error e in the logarithm by at most 1, and by at most exp(e) c(k) with c(k) = 1 - 1/g(k). The product of all factors
// exp(e) is under 2. The weights are therefore the products of the c(k), and since V(1) >= 1 a relative error bounds the
// absolute error.

// planContinuedFraction schedules the continued fraction, and returns g(n+1).
func (s *schedule) planContinuedFraction(z float64, target uint) (start float64, ok bool) {
	s.reset(target)
	rate := max(4/z*margin, 0x1p-900)
	for k := 1; k < maxTerms; k++ {
		u := rate * float64(k)
		twiceG := 1 + math.Sqrt(1+u)
		s.weight *= u / (twiceG * twiceG) * margin
		if s.weight < 1 && !s.normalizeWeight(k) {
			return (1 + math.Sqrt(1+u+rate)) / 2, twiceG < 1<<8
		}
	}
	return 0, false
}

// fractionScale converts the initial value, which is below 2^8, to an integer with error at most 2^-(wordBits-10).
const fractionScale = 1 << (wordBits - 10)

// sumContinuedFraction evaluates the continued fraction at z = a/b to within about 2^-prec, for z >= 4. Truncation changes
// log V(k) by under 2 V(k) ulps of the last retained word.
func (w *workspace) sumContinuedFraction(a, b *big.Int, z float64, prec uint) (sum seriesSum, ok bool) {
	target := prec + 6 + countBits(int(prec))
	start, ok := w.planContinuedFraction(z, target)
	if !ok || float64(w.stepCount())*float64(w.stepCount())*start > wordBase/16 {
		return sum, false // rounding errors could raise the product of the exp(e) above 2
	}
	n, wordCount := w.stepCount(), 1
	sum.radius, sum.target = 8*uint64(n)*uint64(start+1)+2, target
	if limb.BitLen(a.Bits()) <= wordBits-2 && limb.BitLen(b.Bits())+int64(countBits(n)) <= wordBits-2 {
		f := w.newWordFraction(big.Word(start*fractionScale), fractionScale)
		for k, p, q := n, big.Word(b.Uint64()), big.Word(a.Uint64()); k > 0; k-- {
			wordCount = w.countWords(k-1, wordCount)
			f.n, f.d = f.d, f.n
			f.applyStep(big.Word(k)*p, q, false, wordCount)
			if w.pollCanceled(wordCount) {
				return seriesSum{}, true
			}
		}
		sum.den, sum.num = f.sliceWords()
		return sum, true
	}
	index, trailingZeros := &w.factor, b.TrailingZeroBits()
	odd := new(big.Int).Rsh(b, trailingZeros)
	num, den, t := new(big.Int).SetUint64(uint64(start*fractionScale)), big.NewInt(fractionScale), &w.term
	for k := n; k > 0; k-- {
		wordCount = w.countWords(k-1, wordCount)
		t.Lsh(t.Mul(den, index.Mul(index.SetInt64(int64(k)), odd)), trailingZeros)
		den.Mul(num, a)
		discardCount := uint(max(0, den.BitLen()-wordCount*wordBits-1))
		num.Rsh(num.Add(den, t), discardCount)
		den.Rsh(den, discardCount)
		if w.pollCanceled(wordCount * len(a.Bits())) {
			return seriesSum{}, true
		}
	}
	sum.den, sum.num = num.Bits(), den.Bits()
	return sum, true
}
