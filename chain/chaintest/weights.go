package chaintest

import (
	"math"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
)

// ConvertWeights returns the exact binary values of float weights, as a target for [Preserves] or [Targets].
// They must be finite and nonnegative, and one must be positive.
func ConvertWeights(weights []float64) ([]*big.Rat, error) {
	exact := make([]*big.Rat, len(weights))
	for i, w := range weights {
		if !(w >= 0) || math.IsInf(w, 1) {
			return nil, errs.Invalid("weights[%d] = %v; must be finite and >= 0", i, w)
		}
		exact[i] = new(big.Rat).SetFloat64(w)
	}
	if len(weights) == 0 || slices.Max(weights) == 0 {
		return nil, errs.Invalid("none of the %d weights is > 0; if they underflowed, use ConvertLogWeights", len(weights))
	}
	return exact, nil
}

// ConvertLogWeights returns weights proportional to exp(logWeights[i]), as a target for [Preserves] or [Targets]. The largest
// is 1. Each has a relative error below 2^-62, and none underflows. A log weight of -Inf gives the weight 0.
func ConvertLogWeights(logWeights []float64) ([]*big.Rat, error) {
	lowest, highest := math.Inf(1), math.Inf(-1)
	for i, x := range logWeights {
		if !(x < math.Inf(1)) {
			return nil, errs.Invalid("logWeights[%d] = %v; must be finite or -Inf", i, x)
		}
		if !math.IsInf(x, -1) {
			lowest, highest = min(lowest, x), max(highest, x)
		}
	}
	if lowest > highest {
		return nil, errs.Invalid("none of the %d logWeights is finite", len(logWeights))
	}
	// Over their common denominator, all the weights have the bit length of the widest ratio.
	if bits := (highest - lowest) / math.Ln2; bits > limit.LogWeightBits || bits*float64(len(logWeights)) > limit.LogWeightTotalBits {
		return nil, errs.TooLarge("%d logWeights from %v to %v need %.3g bits each; the limits are LogWeightBits = %d and "+
			"LogWeightTotalBits = %d: give an impossible state -Inf",
			len(logWeights), lowest, highest, bits, int64(limit.LogWeightBits), int64(limit.LogWeightTotalBits))
	}
	weights, offset := make([]*big.Rat, len(logWeights)), new(big.Rat).SetFloat64(highest)
	cache := map[float64]*big.Rat{math.Inf(-1): new(big.Rat)}
	for i, x := range logWeights {
		if cache[x] == nil {
			exponent := new(big.Rat).SetFloat64(x)
			lo, _, err := exactmc.FromRat(exponent.Sub(exponent, offset)).Exp().Enclose(64)
			if err != nil {
				return nil, err
			}
			cache[x], _ = new(big.Float).SetPrec(64).Set(lo).Rat(nil)
		}
		weights[i] = new(big.Rat).Set(cache[x])
	}
	return weights, nil
}
