package symbolic

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/special"
	"github.com/exactmc/exactmc/internal/limit"
)

// Tail returns the probability under f below r > 0, or above r if upper. Both tails are written with the one that excludes the
// center A or A/B, so they sum to exactly 1, and a difference of two far tails has no cancellation against 1.
func Tail(f special.Family, r *big.Rat, upper bool) Value {
	left, right := mulInt(r.Num(), f.A.Denom()), mulInt(r.Denom(), f.A.Num())
	if f.B != nil {
		left, right = mulInt(left, f.B.Num()), mulInt(right, f.B.Denom())
	}
	order := left.Cmp(right)
	isAboveCenter := order > 0 || order == 0 && f.B != nil && f.A.Cmp(f.B) > 0
	var tail Value
	switch {
	case f.B == nil:
		tail = defineGammaTail(f, r, isAboveCenter)
	case isAboveCenter:
		tail = defineBetaTail(special.Family{A: f.B, B: f.A}, new(big.Rat).Inv(r))
	default:
		tail = defineBetaTail(f, r)
	}
	if isAboveCenter == upper {
		return tail
	}
	return FromRat(ratOne).Sub(tail)
}

func defineGammaTail(f special.Family, r *big.Rat, upper bool) Value {
	if rational.IsOne(f.A) {
		tail := FromRat(r).Neg().Exp()
		if upper {
			return tail
		}
		if r.Num().BitLen()+64 > r.Denom().BitLen() { // otherwise the series avoids the cancellation
			return FromRat(ratOne).Sub(tail)
		}
	}
	name := "GammaP"
	if upper {
		name = "GammaQ"
	}
	return call{name, []*big.Rat{f.A, r}}.define(func(ctx context.Context, prec uint) (ball.Ball, error) {
		return f.Tail(ctx, r, upper, prec)
	}, nil)
}

func convertOdds(r *big.Rat) *big.Rat {
	return rational.FromCoprime(new(big.Int).Set(r.Num()), new(big.Int).Add(r.Num(), r.Denom()))
}

// maxEagerTailBits is the predicted bit length up to which a rational tail is computed without being requested.
const maxEagerTailBits = 512

func defineBetaTail(f special.Family, r *big.Rat) Value {
	x := convertOdds(r)
	if q, _ := computeRationalBetaTail(context.Background(), f, x, maxEagerTailBits); q != nil { // fails only by cancellation
		return FromRat(q)
	}
	return call{"BetaI", []*big.Rat{f.A, f.B, x}}.define(
		func(ctx context.Context, prec uint) (ball.Ball, error) { return f.Tail(ctx, r, false, prec) },
		func(ctx context.Context) (*big.Rat, error) {
			return computeRationalBetaTail(ctx, f, x, limit.RationalBits/4)
		})
}

// computeRationalBetaTail returns I_x(A, B) if it is rational by symmetry, by the arcsine formula or by a finite sum within
// maxBits, and otherwise nil.
func computeRationalBetaTail(ctx context.Context, f special.Family, x *big.Rat, maxBits float64) (*big.Rat, error) {
	if rational.Equal(f.A, f.B) {
		switch isArcsine := f.A.Cmp(big.NewRat(1, 2)) == 0; {
		case x.Cmp(big.NewRat(1, 2)) == 0:
			return x, nil
		case isArcsine && x.Cmp(big.NewRat(1, 4)) == 0:
			return big.NewRat(1, 3), nil
		case isArcsine && x.Cmp(big.NewRat(3, 4)) == 0:
			return big.NewRat(2, 3), nil
		}
	}
	q, err := sumFiniteBetaTail(ctx, f.A, f.B, x, maxBits)
	if q != nil || err != nil || !f.A.IsInt() {
		return q, err
	}
	if q, err = sumFiniteBetaTail(ctx, f.B, f.A, computeComplement(x), maxBits); q != nil {
		q = computeComplement(q)
	}
	return q, err
}

func computeComplement(x *big.Rat) *big.Rat {
	return rational.FromCoprime(new(big.Int).Sub(x.Denom(), x.Num()), new(big.Int).Set(x.Denom()))
}

// sumFiniteBetaTail returns I_x(a, b) = x^a times the sum over k < b of (a)_k (1-x)^k / k!, if b is an integer and x^a is rational.
func sumFiniteBetaTail(ctx context.Context, a, b, x *big.Rat, maxBits float64) (*big.Rat, error) {
	if !b.IsInt() {
		return nil, nil
	}
	count, xBits := ball.Approx(b.Num(), 0), float64(x.Denom().BitLen())
	if count*(xBits+float64(a.Num().BitLen()+a.Denom().BitLen()+b.Num().BitLen()))+xBits*rational.ApproximateRatio(a.Num(),
		a.Denom()) > maxBits {
		return nil, nil
	}
	numRoot, denRoot := findExactRoot(x.Num(), a.Denom()), findExactRoot(x.Denom(), a.Denom())
	if numRoot == nil || denRoot == nil {
		return nil, nil
	}
	num, den, complement := big.NewInt(1), big.NewInt(1), new(big.Int).Sub(x.Denom(), x.Num())
	for k := b.Num().Int64() - 1; k > 0; k-- {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rising := new(big.Int).Add(a.Num(), mulInt(a.Denom(), big.NewInt(k-1)))
		den.Mul(den, mulInt(mulInt(a.Denom(), x.Denom()), big.NewInt(k)))
		num.Add(num.Mul(num, mulInt(rising, complement)), den)
	}
	return rational.Reduce(ctx, num.Mul(num, new(big.Int).Exp(numRoot, a.Num(), nil)), den.Mul(den, new(big.Int).Exp(denRoot, a.Num(), nil)))
}

// findExactRoot returns the integer whose power degree is n >= 1, or nil. It uses Newton's method from above.
func findExactRoot(n, degree *big.Int) *big.Int {
	if n.BitLen() == 1 || degree.BitLen() == 1 {
		return n
	}
	if degree.Cmp(big.NewInt(int64(n.BitLen()))) > 0 {
		return nil
	}
	lower := new(big.Int).Sub(degree, big.NewInt(1))
	for root := new(big.Int).Lsh(big.NewInt(1), uint(int64(n.BitLen())/degree.Int64()+1)); ; {
		next := new(big.Int).Quo(n, new(big.Int).Exp(root, lower, nil))
		next.Quo(next.Add(next, mulInt(root, lower)), degree)
		if next.Cmp(root) >= 0 {
			if next.Exp(root, degree, nil).Cmp(n) != 0 {
				return nil
			}
			return root
		}
		root = next
	}
}

// Quantile returns the r with probability p below it under f, for 0 < p < 1. With asProportion it returns r/(1+r), the quantile of
// the beta distribution.
func Quantile(f special.Family, p *big.Rat, asProportion bool) Value {
	eval := func(ctx context.Context, prec uint) (ball.Ball, error) {
		r, err := f.Quantile(ctx, p, prec)
		if asProportion && r.Overflowed() {
			return ball.FromInt64(1).AddError(ball.NewCenteredAtZero(-ball.MaxExp / 2)), err
		}
		if asProportion {
			r = r.Quo(r.Add(ball.FromInt64(1), prec), prec)
		}
		return r, err
	}
	if f.B == nil {
		if rational.IsOne(f.A) {
			logarithm, _ := FromRat(computeComplement(p)).Log() // 1 - p is positive
			return logarithm.Neg()
		}
		return call{"GammaPInv", []*big.Rat{f.A, p}}.define(eval, nil)
	}
	name := "BetaPrimeInv"
	if asProportion {
		name = "BetaIInv"
	}
	return call{name, []*big.Rat{f.A, f.B, p}}.define(eval, func(ctx context.Context) (*big.Rat, error) {
		r, err := findRationalQuantile(ctx, f, p)
		if r != nil && asProportion {
			r = convertOdds(r)
		}
		return r, err
	})
}

// findRationalQuantile tests the simplest fraction in an enclosure of the quantile of a beta prime distribution, and returns it if
// its tail is exactly p.
func findRationalQuantile(ctx context.Context, f special.Family, p *big.Rat) (*big.Rat, error) {
	if !f.A.IsInt() && !f.B.IsInt() && !rational.Equal(f.A, f.B) {
		return nil, nil
	}
	prec := uint(min(ratBits(p)*2+128, limit.Cancellation/4))
	enclosure, err := f.Quantile(ctx, p, prec)
	if magnitude := enclosure.Magnitude(); err != nil || max(magnitude, -magnitude) > int64(prec) {
		return nil, err
	}
	loFloat, hiFloat := enclosure.Floats(prec)
	lo, _ := loFloat.Rat(nil)
	hi, _ := hiFloat.Rat(nil)
	r := findSimplestFraction(lo, hi)
	if r.Num().BitLen()+r.Denom().BitLen() > int(prec)-32 {
		return nil, nil
	}
	tail, err := computeRationalBetaTail(ctx, f, convertOdds(r), limit.RationalBits/4)
	if tail == nil || !rational.Equal(tail, p) {
		return nil, err
	}
	return r, nil
}

// findSimplestFraction returns the fraction of least denominator in [lo, hi], for 0 < lo <= hi, by continued fractions.
func findSimplestFraction(lo, hi *big.Rat) *big.Rat {
	if lo.IsInt() {
		return lo
	}
	floor := new(big.Rat).SetInt(new(big.Int).Quo(lo.Num(), lo.Denom()))
	if ceiling := new(big.Rat).Add(floor, ratOne); ceiling.Cmp(hi) <= 0 {
		return ceiling
	}
	invertRemainder := func(x *big.Rat) *big.Rat {
		return rational.FromCoprime(new(big.Int).Set(x.Denom()), new(big.Int).Sub(x.Num(), mulInt(floor.Num(), x.Denom())))
	}
	rest := findSimplestFraction(invertRemainder(hi), invertRemainder(lo))
	return rational.FromCoprime(new(big.Int).Add(mulInt(floor.Num(), rest.Num()), rest.Denom()), new(big.Int).Set(rest.Num()))
}
