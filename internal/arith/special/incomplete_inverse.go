package special

import (
	"context"
	"math"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/errs"
)

const maxNewtonSteps = 400

// Quantile encloses the r with probability p below it, for 0 < p < 1. The result overflows only if r > 2^(ball.MaxExp/2).
//
// The density of log r is log-concave, so both log tails are concave in log r and Newton's method converges from any start.
// The last step encloses the root. Let d = (p - CDF(r)) / kernel(r), and let L >= 1 bound the derivative of the log kernel in log r
// within 1/4 of log r. If L |d| <= 1/8, then the root has log r + D with |D| <= 2|d|, the mean value theorem gives
// |D - d| <= 3 L d^2, and so the root is r (1 + d) within 8 L d^2 r.
func (f Family) Quantile(ctx context.Context, p *big.Rat, prec uint) (ball.Ball, error) {
	w := acquireWorkspace(ctx)
	defer w.release()
	lowerMass := newFraction(p)
	upperMass := fraction{subInts(p.Denom(), p.Num()), p.Denom()}
	r, isEnclosure := w.encloseSmallQuantile(f, lowerMass, prec)
	if isEnclosure {
		return r, ctx.Err()
	}
	shapeSum := newFraction(f.A).enclose(64)
	if f.B != nil {
		inverse, isEnclosure := w.encloseSmallQuantile(Family{f.B, f.A}, upperMass, prec)
		if isEnclosure && inverse.Magnitude() < 64-ball.MaxExp {
			return ball.Overflow(), ctx.Err()
		}
		if isEnclosure {
			return one.Quo(inverse, prec), ctx.Err()
		}
		if r.IsZero() && !inverse.IsZero() {
			r = one.Quo(inverse, 64)
		}
		shapeSum = shapeSum.Add(newFraction(f.B).enclose(64), 64)
	}
	if r.IsZero() {
		if r = newFraction(f.A).enclose(64); f.B != nil {
			r = r.Quo(newFraction(f.B).enclose(64), 64)
		}
	}
	mass, upper := lowerMass, lowerMass.num.Cmp(upperMass.num) > 0
	if upper {
		mass = upperMass
	}

	guard, pointBits, trustRadius := uint(16), uint(24), 1.0
	previous := r
	for range maxNewtonSteps {
		slopeBound := shapeSum.Add(one, 64)
		if f.B == nil {
			slopeBound = slopeBound.Add(r.Scale(1), 64)
		}
		slopeBits := uint(slopeBound.Magnitude())
		targetBits := min(2*pointBits, prec)
		workPrec := targetBits + slopeBits + guard
		r = r.Round(pointBits + slopeBits).Mid()
		tail, kernel, err := w.encloseFamilyTail(f, convertToFraction(r), upper, workPrec)
		if err != nil {
			return ball.Unbounded(), err
		}
		target := mass.enclose(workPrec)
		residual := target.Sub(tail, workPrec)
		step := residual.Quo(kernel, workPrec)
		if !step.IsFinite() { // the last step overshot to where the kernel underflows
			r, trustRadius = r.Mul(previous, workPrec).Sqrt(workPrec), 1
			continue
		}
		previous = r
		if upper {
			step = step.Neg()
		}
		stepBits := -step.Magnitude()
		// Far from the root, a step on the tail itself would change it by only a factor e.
		if stepBits < int64(slopeBits)/2+4 || residual.Magnitude() > tail.Magnitude()-3 {
			logStep := w.log(target.Quo(tail, workPrec), 64).Mul(tail.Quo(kernel, 64), 64).Approx()
			if upper {
				logStep = -logStep
			}
			if math.Abs(logStep) > trustRadius {
				logStep = math.Copysign(trustRadius, logStep)
				trustRadius *= 2
			}
			r = r.Mul(w.exp(ball.FromFloat64(logStep), workPrec), workPrec)
			if step.ErrorBall().Magnitude() > -8 && tail.Quo(kernel, 32).Magnitude() > int64(workPrec)-16 {
				guard *= 2
			}
			continue
		}
		next := r.Mul(one.Add(step, workPrec), workPrec)
		root := next.AddError(r.Mul(step, 32).Mul(step, 32).Scale(int64(slopeBits) + 3))
		if stepBits >= int64(slopeBits)+3 && root.Accuracy() >= int64(prec) {
			return root, nil
		}
		guard += uint(max(0, step.ErrorBall().Magnitude()+int64(targetBits)+6)) // the step loses log2(tail/kernel) bits
		r, pointBits = next, max(pointBits, uint(min(2*stepBits, int64(prec/2+8))))
	}
	return ball.Unbounded(), errs.Undecided("the quantile search did not converge within %d Newton steps", maxNewtonSteps)
}

func convertToFraction(x ball.Ball) fraction {
	mid, exp := x.Parts()
	return fraction{new(big.Int).Lsh(mid, uint(max(exp, 0))), new(big.Int).Lsh(intOne, uint(max(-exp, 0)))}
}

// encloseSmallQuantile solves r0^a / (a N) = p, where N is the normalizer. With c = 1 for gamma and a + b for beta, the density is
// within a factor e^(-c r) of r^(a-1) / N, so by Jensen's inequality r0 <= r <= r0 e^(c r). If c r0 <= 1/4, then at 2 r0 the CDF
// exceeds p, so r <= r0 (1 + 4 c r0). It returns that enclosure if it is accurate, otherwise r0 as an estimate if c r0 is small,
// and otherwise 0.
func (w *workspace) encloseSmallQuantile(f Family, p fraction, prec uint) (r ball.Ball, isEnclosure bool) {
	a, b, c := newFraction(f.A), fraction{}, one
	if f.B != nil {
		a, b = shareDenominator(a, newFraction(f.B))
		c = ball.FromFrac(addInts(a.num, b.num), a.den, 32)
	}
	solve := func(prec uint) ball.Ball {
		workPrec := prec + uint(max(0, -a.magnitude())) + countBits(p.den.BitLen()) + 16
		power := w.newNormalizer(a, b, workPrec)
		power.mulPower(fraction{mulInts(p.num, a.num), mulInts(p.den, a.den)}, fraction{intOne, intOne})
		return w.exp(power.encloseLog().Quo(a.enclose(workPrec+64), workPrec+64), prec)
	}
	r = solve(32)
	switch magnitude := r.Mul(c, 32).Magnitude(); {
	case magnitude < -int64(prec)-2:
		r = solve(prec + 4)
		return r.AddRelativeError(r.Mul(c, 32), 4), true
	case magnitude < 0:
		return r, false
	}
	return ball.Ball{}, false
}
