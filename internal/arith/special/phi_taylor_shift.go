package special

import (
	"context"
	"math"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/ball"
)

// shouldUseTaylorShift reports whether Phi(-x), for a multi-word x, is cheaper from a nearby single-word point. That holds
// between the ranges of the central and asymptotic series. The thresholds are fitted to BenchmarkPhi.
func shouldUseTaylorShift(square float64, prec uint) bool {
	const minPrec, minSquare, bitsPerSquare, maxSquare = 1500, 300, 10, 1 << 26
	return prec > minPrec && float64(prec/bitsPerSquare+minSquare) < square && square < maxSquare && !isAsymptoticAccurate(square, prec)
}

// encloseTailShifted encloses Phi(-x) for 1 < x < 2^13. The tail at a nearby 30-bit point c needs only single-word
// multipliers, and the Taylor series of the density at c converges much faster than an expansion at 0 or infinity.
func encloseTailShifted(ctx context.Context, x ball.Ball, prec uint) ball.Ball {
	workPrec, fractionBits := prec+8, min(21, 30-x.Magnitude())
	center := x.Fixed(new(big.Int), fractionBits)
	c, q := ball.New(center, nil, -fractionBits), new(big.Rat).SetFrac(center, big.NewInt(-1<<fractionBits))
	tail := PhiOfRoot(ctx, q, nil, workPrec)
	gaussian := ExpRat(ctx, q.Mul(q, q).Mul(q, big.NewRat(-1, 2)), workPrec)
	integral := integrateDensity(ctx, c, c.Sub(x, workPrec), workPrec).Mul(gaussian, workPrec)
	return tail.Add(mulInvSqrt2Pi(ctx, integral, workPrec), prec)
}

// integrateDensity encloses the integral of exp(c v - v^2/2) from 0 to h, for c >= 0 and |h| (c+1) <= 1/4.
//
// The integrand is the sum of a(k) v^k, where (k+1) a(k+1) = c a(k) - a(k-1). By induction |a(k)| is at most the product
// of c/j + 1/sqrt(j) over j <= k. The bounds on the terms therefore at least halve at each step, and those from n on sum to
// under twice the first. The first n terms give D(0) in Clenshaw's recurrence
//
//	(k+1)(k+2) D(k) = (k+2)(h^(k+1) + c D(k+1)) - (k+1) D(k+2).
//
// Given the powers of h up to m, and with D divided by the last power of h^m, only one step in m has multi-word products.
func integrateDensity(ctx context.Context, c, h ball.Ball, prec uint) ball.Ball {
	if h.IsZero() {
		return h
	}
	termMagnitudes := []int64{0} // |a(k) h^k| <= 2^termMagnitudes[k]
	for j, approx, bound, exp := 1.0, c.Approx(), 1.0, int64(0); exp > -int64(prec); j++ {
		var shift int
		bound, shift = math.Frexp(bound * (approx/j + 1/math.Sqrt(j)) * margin)
		exp += int64(shift) + h.Magnitude()
		termMagnitudes = append(termMagnitudes, exp)
	}
	n := len(termMagnitudes) - 1
	precAt := func(k int) uint { return uint(int64(prec)+termMagnitudes[k]) + countBits(n) + 8 }

	m := max(1, min(n-1, int(math.Sqrt(float64(n)*0.7)), maxPowerWords*wordBits/int(prec)))
	powers := []ball.Ball{one, h}
	for j := 2; j <= m && ctx.Err() == nil; j++ {
		powers = append(powers, powers[j/2].Mul(powers[j-j/2], precAt(j)))
	}
	var d, later ball.Ball
	for k := n - 1; k >= 0; k-- {
		if ctx.Err() != nil {
			return ball.Unbounded()
		}
		workPrec, k1, k2 := precAt(k), ball.FromInt64(int64(k+1)), ball.FromInt64(int64(k+2))
		if (k+1)%m == 0 {
			power := powers[m].Round(workPrec)
			d, later = d.Mul(power, workPrec), later.Mul(power, workPrec)
		}
		next := powers[k%m].Round(workPrec).Add(c.Mul(d, workPrec), workPrec).Mul(k2, workPrec).Sub(later.Mul(k1, workPrec), workPrec)
		d, later = next.Quo(k1.Mul(k2, 64), workPrec), d
	}
	return d.AddError(ball.NewCenteredAtZero(termMagnitudes[n]+1)).Mul(h, prec)
}
