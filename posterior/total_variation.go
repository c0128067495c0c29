package posterior

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/piecewise"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/task"
)

// BoundTV returns a proved upper bound on the total variation distance between p and q.
//
// It is the distance itself for two normal distributions, equal distributions and disjoint supports. Otherwise it exceeds the distance
// by at most 2^-99, plus the probability of the gaps between adjacent float64 values at the ends of the common support and at up
// to ten crossings and turning points of the density ratio. The bound is computed when it is first enclosed.
func BoundTV(p, q Continuous) (exactmc.Real, error) {
	for _, d := range []Continuous{p, q} {
		if v := reflect.ValueOf(d); d == nil || v.Kind() == reflect.Pointer && v.IsNil() {
			return exactmc.Real{}, errs.Invalid("BoundTV: a distribution is nil")
		}
	}
	pSupport, qSupport := p.describeSupport(), q.describeSupport()
	support, overlaps := pSupport.Intersect(qSupport)
	if !overlaps {
		return realFromInt(1), nil
	}
	pNum, pDen := p.computeScore()
	qNum, qDen := q.computeScore()
	slope := subtractProducts(pNum, qDen, qNum, pDen) // has the sign of the derivative of log(p/q)
	if len(slope) == 0 && equalEndpoints(pSupport.Lo, qSupport.Lo) && equalEndpoints(pSupport.Hi, qSupport.Hi) {
		return exactmc.Real{}, nil
	}
	if len(pDen) == 1 && len(qDen) == 1 && pSupport == (piecewise.Interval{}) && qSupport == pSupport { // linear scores on the line
		return TV(Normal{mean: pNum[0], variance: pDen[0]}, Normal{mean: qNum[0], variance: qDen[0]}), nil
	}
	var memo task.Memo[exactmc.Real]
	return exactmc.Real(symbolic.Opaque(fmt.Sprintf("BoundTV(%v, %v)", p, q), func(ctx context.Context, prec uint) (ball.Ball, error) {
		bound, err := memo.Get(ctx, func() (exactmc.Real, error) { return boundByOverlap(ctx, p, q, support, slope) })
		if err != nil {
			return ball.Unbounded(), err
		}
		return symbolic.Value(bound).Enclosure(ctx, prec)
	})), nil
}

func equalEndpoints(a, b *big.Rat) bool { return a == b || a != nil && b != nil && a.Cmp(b) == 0 }

// boundByOverlap uses TV = 1 - integral of min(p, q). It finds intervals on which log(p/q) + epsilon has one sign, where the
// integral is at least e^-epsilon times the mass of q if that sign is positive, and otherwise is the mass of p. epsilon keeps the
// sign decidable where the densities cross exactly at a float64 value.
func boundByOverlap(ctx context.Context, p, q Continuous, support piecewise.Interval, slope polynomial) (exactmc.Real, error) {
	epsilon := exactmc.FromRat(new(big.Rat).SetFloat64(0x1p-100))
	domain := floatInterval{lo: -math.MaxFloat64, hi: math.MaxFloat64}
	if support.Lo != nil {
		nearest, _ := support.Lo.Float64()
		domain.lo = math.Nextafter(nearest, math.Inf(1))
	}
	if support.Hi != nil {
		nearest, _ := support.Hi.Float64()
		domain.hi = math.Nextafter(nearest, math.Inf(-1))
	}
	if domain.lo >= domain.hi {
		return realFromInt(1), nil
	}
	var err error
	pieces := splitAtSignChanges(slope.findSignIntervals(domain), func(x *big.Rat) bool {
		var sign int
		if err == nil {
			sign, err = p.computeLogDensity(x).Sub(q.computeLogDensity(x)).Add(epsilon).WithContext(ctx).Cmp(exactmc.Real{})
		}
		return sign > 0
	})
	bound := realFromInt(1).Add(epsilon).Add(epsilon)
	for _, piece := range pieces {
		smaller := p
		if piece.isPositive {
			smaller = q
		}
		bound = bound.Sub(computeMass(smaller, piecewise.Interval{Lo: new(big.Rat).SetFloat64(piece.lo), Hi: new(big.Rat).SetFloat64(piece.hi)}))
	}
	if err != nil {
		return bound, err
	}
	_, hi, err := bound.WithContext(ctx).Enclose(64)
	if err != nil || hi.Cmp(big.NewFloat(1)) > 0 {
		return realFromInt(1), err
	}
	rounded, _ := hi.Rat(nil)
	return exactmc.FromRat(rounded), nil
}

// A floatInterval is a closed interval on which a function is positive, or else nowhere positive.
type floatInterval struct {
	lo, hi     float64
	isPositive bool
}

// splitAtSignChanges takes intervals on which a function is monotone, and returns intervals on which it has one sign. They omit
// only a gap between two adjacent float64 values in each. It bisects the ordered float64 values, in at most 64 steps.
func splitAtSignChanges(pieces []floatInterval, isPositive func(x *big.Rat) bool) (result []floatInterval) {
	testSign := func(x float64) bool { return isPositive(new(big.Rat).SetFloat64(x)) }
	for _, piece := range pieces {
		first := testSign(piece.lo)
		if first == testSign(piece.hi) {
			result = append(result, floatInterval{piece.lo, piece.hi, first})
			continue
		}
		lo, hi := rankFloat(piece.lo), rankFloat(piece.hi)
		for lo+1 < hi {
			if mid := lo&hi + (lo^hi)>>1; testSign(unrankFloat(mid)) == first {
				lo = mid
			} else {
				hi = mid
			}
		}
		result = append(result, floatInterval{piece.lo, unrankFloat(lo), first}, floatInterval{unrankFloat(hi), piece.hi, !first})
	}
	return result
}

func rankFloat(x float64) int64 {
	if x < 0 {
		return -rankFloat(-x)
	}
	return int64(math.Float64bits(math.Abs(x)))
}

func unrankFloat(rank int64) float64 {
	return math.Copysign(math.Float64frombits(uint64(max(rank, -rank))), float64(rank))
}

// A polynomial lists its coefficients, constant term first.
type polynomial []*big.Rat

// newSquaredDistance returns (x - center)^2.
func newSquaredDistance(center *big.Rat) polynomial {
	return polynomial{mul(center, center), mul(center, ratFromInt(-2)), ratFromInt(1)}
}

// subtractProducts returns a b - c d, without trailing zeros.
func subtractProducts(a, b, c, d polynomial) polynomial {
	result := slices.Repeat(polynomial{new(big.Rat)}, max(len(a)+len(b), len(c)+len(d)))
	accumulate := func(left, right polynomial, combine func(x, y *big.Rat) *big.Rat) {
		for i, x := range left {
			for j, y := range right {
				result[i+j] = combine(result[i+j], mul(x, y))
			}
		}
	}
	accumulate(a, b, add)
	accumulate(c, d, sub)
	for len(result) > 0 && result[len(result)-1].Sign() == 0 {
		result = result[:len(result)-1]
	}
	return result
}

// findSignIntervals returns intervals of domain on which p has one sign, by recursion on its derivative.
func (p polynomial) findSignIntervals(domain floatInterval) []floatInterval {
	if len(p) <= 1 {
		return []floatInterval{domain}
	}
	var derivative polynomial
	for k, c := range p[1:] {
		derivative = append(derivative, mul(c, ratFromInt(k+1)))
	}
	return splitAtSignChanges(derivative.findSignIntervals(domain), func(x *big.Rat) bool {
		return sumMoments(p, func(*big.Rat) *big.Rat { return x }).Sign() > 0
	})
}
