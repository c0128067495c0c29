package recurrence

import (
	"cmp"
	"context"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/matpow"
)

var (
	errOscillates = errs.Undefined("the terms oscillate without converging to 0, so the series has no sum")
	errDiverges   = errs.Infinite("the terms do not converge to 0, so the series diverges to infinity")
)

// CheckSummable returns an error unless the terms of c converge to 0.
func (c Closed) CheckSummable() error {
	if len(c) == 0 {
		return nil
	}
	magnitude := func(p Pole) *big.Rat { return new(big.Rat).Abs(p.Ratio) }
	dominant := slices.MaxFunc(c, func(p, q Pole) int {
		return cmp.Or(magnitude(p).Cmp(magnitude(q)), len(p.Weights)-len(q.Weights), q.Ratio.Sign()-p.Ratio.Sign())
	})
	// Summation raises the degree in j at the ratio 1, but not at -1.
	dominatesPartialSums := func(p Pole) bool { return rational.IsOne(p.Ratio) && len(p.Weights) == len(dominant.Weights) }
	switch {
	case dominant.Ratio.Num().CmpAbs(dominant.Ratio.Denom()) < 0:
		return nil
	case dominant.Ratio.Sign() > 0 || rational.IsOne(magnitude(dominant)) && slices.ContainsFunc(c, dominatesPartialSums):
		return errDiverges
	}
	return errOscillates
}

// SumTail returns the infinite sum of the terms from index first.
// s must come from a kernel, so that its roots of modulus 1 are simple roots of unity.
func (s Sequence) SumTail(ctx context.Context, first uint64) (x symbolic.Value, err error) {
	if _, count := s.charPoly.removeRoot(s.scale); count > 0 {
		return x, errDiverges
	}
	if isPeriodic, err := s.hasRootOfUnity(ctx); isPeriodic || err != nil {
		return x, cmp.Or(err, errOscillates)
	}
	// Each partial sum is the infinite sum, which is the component with the root 1, minus the tail.
	sums, err := s.partialSums(ctx, 0)
	if err != nil {
		return x, err
	}
	_, negatedTail, err := sums.splitTrend(ctx)
	if err != nil {
		return x, err
	}
	x, err = negatedTail.Sum(ctx, matpow.At(first))
	return x.Neg(), err
}

// hasRootOfUnity reports whether some root is a root of unity other than 1, by trial division by cyclotomic polynomials.
// The k-th has degree phi(k), which exceeds k/6 for every k that limit.RecurrenceOrder allows.
func (s Sequence) hasRootOfUnity(ctx context.Context) (bool, error) {
	weights, _, err := s.Recurrence(ctx)
	if err != nil {
		return false, err
	}
	v, err := rational.NewVectorContext(ctx, weights)
	if err != nil {
		return false, err
	}
	charPoly, cyclotomic := append(polynomial(v.Num), *new(big.Int).Neg(v.Den)), map[int]polynomial{}
	for k, phi := range listTotients(6 * s.Order()) {
		if k == 0 || phi > s.Order() {
			continue
		}
		if err := ctx.Err(); err != nil {
			return false, err
		}
		factor := make(polynomial, k+1)
		factor[0].SetInt64(-1)
		factor[k].SetInt64(1)
		for d, divisor := range cyclotomic {
			if k%d == 0 {
				factor, _ = factor.divide(divisor)
			}
		}
		cyclotomic[k] = factor
		if _, exact := charPoly.divide(factor); exact && k > 1 {
			return true, nil
		}
	}
	return false, nil
}

// listTotients returns Euler's totient function from 0 to n.
func listTotients(n int) []int {
	phi := make([]int, n+1)
	for k := 1; k <= n; k++ {
		phi[k] += k
		for multiple := 2 * k; multiple <= n; multiple += k {
			phi[multiple] -= phi[k]
		}
	}
	return phi
}
