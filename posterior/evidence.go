package posterior

import (
	"context"
	"maps"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/gaussian"
)

// Normalizer returns the prior mean of exp(-r' NoiseCov^-1 r / 2), where r = y - Forward u - Offset.
// Under a flat prior it is the integral over u. With singular noise there is none, and enclosing the result is ErrUndefined.
func (p *Posterior) Normalizer() exactmc.Real {
	l := p.distribution().Likelihood()
	if l.HasSingularNoise {
		return deferError(exactmc.Real{}, errs.Undefined("the noise covariance is singular, so there is no normalizer"))
	}
	deferred := exactmc.Real(p.distribution().EncloseLogNormalizer()).Exp()
	return buildGaussianIntegral(sqrt(l.DetRatio), l.FlatDimension, l.SquaredMahalanobis).Mul(deferred)
}

// Evidence returns the marginal likelihood of the observations: the normalizer over sqrt(det(2 pi NoiseCov)).
// Under a flat prior it depends on the units of the parameters, so compare it only between models that share them.
//
// With singular noise it is the density of the observations. If the prior and some exact observations determine another, there
// is no density, and enclosing the result is ErrUndefined.
func (p *Posterior) Evidence() exactmc.Real {
	l := p.distribution().Likelihood()
	if l.HasNoDensity {
		return deferError(exactmc.Real{}, errNoDensity)
	}
	scale := exactmc.Real(p.distribution().EncloseLogEvidence()).Exp()
	for _, factor := range factorDetRatio(l) {
		scale = scale.Mul(deferError(deferError(factor.base.Pow(factor.exponent)).Sqrt()))
	}
	return buildGaussianIntegral(scale, l.FlatDimension-l.ObservationCount, l.SquaredMahalanobis)
}

// LogEvidence returns the logarithm of the evidence. It can be enclosed even where the evidence underflows.
func (p *Posterior) LogEvidence() exactmc.Real {
	l := p.distribution().Likelihood()
	if l.HasNoDensity {
		return deferError(exactmc.Real{}, errNoDensity)
	}
	logPiPower := realFromInt(l.FlatDimension - l.ObservationCount).Mul(deferError(twoPi().Log()))
	var logDet exactmc.Real
	for _, factor := range factorDetRatio(l) {
		logDet = logDet.Add(deferError(factor.base.Log()).Mul(exactmc.FromRat(big.NewRat(factor.exponent, 1))))
	}
	return halve(logDet.Add(logPiPower).Sub(exactmc.FromRat(l.SquaredMahalanobis))).Add(exactmc.Real(p.distribution().EncloseLogEvidence()))
}

var errNoDensity = errs.Undefined("the observations have a singular covariance, so they have no density and no evidence")

// buildGaussianIntegral returns scale sqrt(2 pi)^exponent exp(-squaredMahalanobis/2).
func buildGaussianIntegral(scale exactmc.Real, exponent int, squaredMahalanobis *big.Rat) exactmc.Real {
	piPower := deferError(deferError(twoPi().Sqrt()).Pow(int64(exponent)))
	return scale.Mul(piPower).Mul(exactmc.FromRat(quoInt(squaredMahalanobis, -2)).Exp())
}

// maxExpandedBits is the total bit length of the factors up to which the evidence multiplies them into one fraction.
const maxExpandedBits = 1 << 14

// A power is base^exponent.
type power struct {
	base     exactmc.Real
	exponent int64
}

// factorDetRatio returns l.DetRatio / l.NoiseDet as a product of powers. Repeated factors of a large product stay symbolic.
// The result does not depend on the order of the factors, so sequential updates and one batch give the same closed form.
func factorDetRatio(l gaussian.Likelihood) []power {
	counts, totalBits := make(map[string]int64), 0
	var distinct []*big.Rat
	var keys []string
	for list := l.NoiseDet; list != nil; list = list.Previous {
		for _, q := range list.Factors {
			key := q.Num().Text(16) + "/" + q.Denom().Text(16)
			counts[key]++
			if counts[key] == 1 {
				distinct, keys = append(distinct, q), append(keys, key)
			}
			totalBits = min(totalBits+q.Num().BitLen()+q.Denom().BitLen(), maxExpandedBits+1)
		}
	}
	byCount := make(map[int64][]*big.Rat)
	for i, q := range distinct {
		byCount[counts[keys[i]]] = append(byCount[counts[keys[i]]], q)
	}
	powers := []power{{exactmc.FromRat(l.DetRatio), 1}}
	for _, count := range slices.Sorted(maps.Keys(byCount)) {
		if totalBits <= maxExpandedBits {
			powers[0].base = deferError(powers[0].base.Quo(multiplyFactors(slices.Repeat(byCount[count], int(count)))))
		} else {
			powers = append(powers, power{multiplyFactors(byCount[count]), -count})
		}
	}
	return powers
}

// multiplyFactors returns the product, or a number that reports the limit that the product exceeds.
func multiplyFactors(factors []*big.Rat) exactmc.Real {
	product, err := rational.Product(context.Background(), factors)
	if err != nil {
		return deferError(exactmc.Real{}, err)
	}
	return exactmc.FromRat(product)
}
