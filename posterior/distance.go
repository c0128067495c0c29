package posterior

import (
	"errors"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/gaussian"
)

// TV returns the total variation distance between p and q: the maximum difference in the probability of an event.
func TV(p, q Normal) exactmc.Real {
	if p.Variance().Cmp(q.Variance()) > 0 {
		p, q = q, p
	}
	vp, vq, d := p.Variance(), q.Variance(), sub(q.Mean(), p.Mean())
	d.Abs(d)
	varianceGap := sub(vq, vp)
	if varianceGap.Sign() == 0 {
		half := exactmc.FromRat(quoInt(d, 2)).Mul(sqrt(inv(vp)))
		return computeStandardMass(half.Neg(), half)
	}
	// The density of smaller variance is the larger between the two roots of x^2/vp - (x-d)^2/vq = log(vq/vp). Standardized
	// for one distribution they are (-d sigma ± sigma' root) / varianceGap, where sigma' belongs to the other.
	root := deferError(exactmc.FromRat(mul(d, d)).Add(exactmc.FromRat(varianceGap).Mul(log(quo(vq, vp)))).Sqrt())
	computeMassBetweenRoots := func(own, other *big.Rat) exactmc.Real {
		center, radius := exactmc.FromRat(quo(d, varianceGap)).Mul(sqrt(own)).Neg(), exactmc.FromRat(inv(varianceGap)).Mul(sqrt(other)).Mul(root)
		return computeStandardMass(center.Sub(radius), center.Add(radius))
	}
	return computeMassBetweenRoots(vp, vq).Sub(computeMassBetweenRoots(vq, vp))
}

// KL returns the Kullback-Leibler divergence of p from q: the expectation of log(p/q) under p.
func KL(p, q Normal) exactmc.Real {
	d := sub(p.Mean(), q.Mean())
	return buildKL(quo(add(p.Variance(), mul(d, d)), q.Variance()), 1, quo(q.Variance(), p.Variance()))
}

// buildKL returns KL(p, q) in n dimensions from the terms that gaussian.ComputeKLTerms defines.
func buildKL(distance *big.Rat, n int, detRatio *big.Rat) exactmc.Real {
	return halve(exactmc.FromRat(sub(distance, ratFromInt(n))).Add(log(detRatio)))
}

// Hellinger returns the Hellinger distance H between p and q, in [0, 1]: H^2 = 1 - integral of sqrt(p q).
func Hellinger(p, q Normal) exactmc.Real {
	d, meanVariance := sub(p.Mean(), q.Mean()), quoInt(add(p.Variance(), q.Variance()), 2)
	return buildHellinger(quo(mul(d, d), meanVariance), quo(mul(p.Variance(), q.Variance()), mul(meanVariance, meanVariance)))
}

// buildHellinger returns the distance in any dimension from the terms that gaussian.ComputeHellingerTerms defines.
func buildHellinger(distance, detRatio *big.Rat) exactmc.Real {
	affinity := deferError(sqrt(detRatio).Sqrt()).Mul(exactmc.FromRat(quoInt(distance, -8)).Exp())
	return deferError(realFromInt(1).Sub(affinity).Sqrt())
}

// KL returns the Kullback-Leibler divergence of p from q: the expectation of log(p/q) under p.
// It is ErrInfinite if singular covariances give them different supports.
func (p *Posterior) KL(q *Posterior) (exactmc.Real, error) {
	terms, err := gaussian.ComputeKLTerms(p.distribution(), q.distribution())
	if err != nil {
		return exactmc.Real{}, err
	}
	return buildKL(terms.SquaredMahalanobis, terms.Dimension, terms.DetRatio), nil
}

// Hellinger returns the distance between p and q that [Hellinger] defines.
// It is 1 if singular covariances give them different supports.
func (p *Posterior) Hellinger(q *Posterior) (exactmc.Real, error) {
	terms, err := gaussian.ComputeHellingerTerms(p.distribution(), q.distribution())
	switch {
	case errors.Is(err, gaussian.ErrDifferentSupports):
		return realFromInt(1), nil
	case err != nil:
		return exactmc.Real{}, err
	}
	return buildHellinger(terms.SquaredMahalanobis, terms.DetRatio), nil
}
