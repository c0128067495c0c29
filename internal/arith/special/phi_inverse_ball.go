package special

import (
	"context"
	"math"

	"github.com/exactmc/exactmc/internal/arith/ball"
)

// InvertPhiOfBall encloses the z with Phi(z) = p, for 0 < p <= 1/2, with an absolute error of about 2^-prec. Unlike for [PhiInv],
// p may be inexact, and too small to write as a fraction.
//
// Newton's method on the concave function log Phi increases to the root from -sqrt(-2 log p). For z <= 1/4 the derivative
// exceeds 1/2, so a point z <= 1/8 with residual e <= 1/16 is within 2e of the root.
func InvertPhiOfBall(ctx context.Context, p ball.Ball, prec uint) ball.Ball {
	workPrec := prec + 72 // |log p| < 2^62
	target := Log(ctx, p, workPrec)
	if !target.IsFinite() {
		return ball.Unbounded()
	}
	z := ball.FromFloat64(-math.Sqrt(-2 * target.Approx()))
	for range maxNewtonSteps {
		logPhi := LogPhi(ctx, z, workPrec)
		residual := target.Sub(logPhi, workPrec)
		if !residual.IsFinite() {
			break
		}
		if (residual.Accuracy() < 2 || residual.Magnitude() < -int64(prec)) && residual.Magnitude() <= -4 && z.Approx() < 0.1 {
			return z.AddError(residual.Scale(1))
		}
		z = z.Add(residual.Mul(Phi(ctx, z, workPrec), workPrec).Quo(Density(ctx, z, workPrec), workPrec), workPrec).Mid()
	}
	return ball.Unbounded()
}
