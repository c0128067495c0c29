package eprocess

import "math"

// BoundRoundoff bounds the error in a sum of the given number of terms whose absolute values add up to magnitude. Each
// addition errs by at most 2^-53 of magnitude. Each term may have a relative error of 2^-42: a thousand times the error of a
// few operations and one call of math.Log, Log1p, Expm1 or Lgamma, as the tests verify.
func BoundRoundoff(magnitude, terms float64) float64 { return magnitude * (0x1p-42 + terms*0x1p-52) }

// MinProbability replaces any smaller positive probability. Raising a probability only lowers the evidence.
const MinProbability = 0x1p-900

// Each mixture has the betting parameters 2^(j/2), up to 32, in both directions, with equal weights.
const parameterCount = 64

var logParameterCount = math.Log(2 * parameterCount)

// roundBettingParameter returns the betting parameter nearest to best, or the smallest if rounding has made best negative.
func roundBettingParameter(best float64) float64 {
	return math.Exp2(min(10, max(11-parameterCount, math.Round(2*math.Log2(max(0, best))))) / 2)
}

// ComputeExcessEvidence returns the evidence that count is too high, where each trial adds a value X in [0, 1] of mean at
// most p. By convexity E exp(s X) <= 1 + p (e^s - 1), which is the e-value's normalizer.
func ComputeExcessEvidence(count, trials, p float64) float64 {
	if count <= trials*p {
		return math.Inf(-1)
	}
	s := roundBettingParameter(math.Log(count/(trials-count)) - math.Log(p/(1-p)))
	exponent, logNormalizer := s*count, trials*math.Log1p(p*math.Expm1(s))
	return exponent - logNormalizer - BoundRoundoff(exponent+logNormalizer, 2) - logParameterCount
}

// computeCountEvidence is the two-sided evidence against a count whose mean in each trial is p.
func computeCountEvidence(count, trials, p float64) float64 {
	return max(ComputeExcessEvidence(count, trials, p), ComputeExcessEvidence(trials-count, trials, 1-p+0x1p-50))
}

// A Bennett is the e-process of a sum of terms in [-1, 1] whose conditional mean is 0 under the null hypothesis.
type Bennett struct {
	Sum, Variance float64
	Trials        float64
	Terms         float64 // the float additions in Sum and Variance
}

// AddEvent adds one trial of an event of probability p, multiplied by factor, with |factor| <= 1.
func (d *Bennett) AddEvent(happened bool, p, factor float64) {
	if happened {
		d.Sum += factor * (1 - p)
	} else {
		d.Sum -= factor * p
	}
	d.Variance += factor * factor * p * (1 - p)
	d.Trials++
	d.Terms++
}

// Evidence is two-sided, by Bennett's inequality: if X <= 1 has mean at most 0 and second moment at most v, then E exp(s X)
// <= exp(v (e^s - 1 - s)).
func (d *Bennett) Evidence() float64 {
	roundoff := BoundRoundoff(d.Trials, d.Terms)
	sum, variance := math.Abs(d.Sum)-roundoff, d.Variance+roundoff
	if sum <= 0 {
		return math.Inf(-1)
	}
	s := roundBettingParameter(math.Log1p(sum / variance))
	exponent, logNormalizer := s*(sum+variance), variance*math.Expm1(s)
	return exponent - logNormalizer - BoundRoundoff(exponent+logNormalizer, 2) - logParameterCount
}

// ZScore returns Sum in standard deviations, for messages.
func (d *Bennett) ZScore() float64 { return d.Sum / math.Sqrt(d.Variance) }

// concentrations parameterize the Dirichlet mixtures. A low one detects large errors, and a high one small errors.
var concentrations = [...]float64{4, 1 << 6, 1 << 10, 1 << 14, 1 << 18}

// A dirichletMixture is the logarithm of a Dirichlet-multinomial likelihood ratio.
type dirichletMixture struct{ sum, magnitude, terms float64 }

// addRow adds counts from the distribution p. The e-value is their probability under a distribution drawn from Dirichlet(c
// p), over that under p: the product over cells of Gamma(c p + k) / (Gamma(c p) p^k), times Gamma(c) / Gamma(c + n). Each
// draw changes one row, so the product over rows is an e-value as well.
func (l *dirichletMixture) addRow(c float64, p []float64, counts []int64, total int64) {
	if total < 2 {
		return
	}
	l.addLogRisingFactorial(-1, c, total)
	product := 1.0 // of the cells with small counts, which share a logarithm
	for i, k := range counts {
		switch {
		case k == 0:
		case k <= 16 && p[i] > 0x1p-50:
			for j, step := 0.0, 1/p[i]; j < float64(k); j++ {
				product *= c + j*step
			}
			if product > 0x1p150 {
				l.addTerm(math.Log(product), 1)
				product = 1
			}
		default:
			l.addLogRisingFactorial(1, c*p[i], k)
			l.addTerm(-float64(k)*math.Log(p[i]), float64(k))
		}
	}
	l.addTerm(math.Log(product), 1)
}

// addLogRisingFactorial adds sign times the logarithm of x (x+1) ... (x+k-1).
func (l *dirichletMixture) addLogRisingFactorial(sign, x float64, k int64) {
	top, _ := math.Lgamma(x + float64(k))
	bottom, _ := math.Lgamma(x)
	l.addTerm(sign*top, 1)
	l.addTerm(-sign*bottom, 1)
}

// addTerm adds a term whose error is relative to |term| + floor: a logarithm near 0 has no relative accuracy.
func (l *dirichletMixture) addTerm(term, floor float64) {
	l.sum += term
	l.magnitude += math.Abs(term) + floor
	l.terms++
}

func (l *dirichletMixture) evidence() float64 {
	return l.sum - BoundRoundoff(l.magnitude, l.terms) - math.Log(float64(len(concentrations)))
}

// ComputeThreshold returns the evidence at which one of testCount tests that share alpha equally rejects. The last term
// covers the rounding of this sum, and of the weights.
func ComputeThreshold(alpha float64, testCount int) float64 {
	return math.Log(float64(testCount)) - math.Log(alpha) + 1e-9
}

// boundFrequencyError bounds the distance from a frequency a, in n trials, to the true probability q, except with
// probability 2 e^-level. Chernoff's bound gives n KL(a, q) <= level, and KL(a, q) >= (a - q)^2 / (2 max(a, q)).
func boundFrequencyError(a, n, level float64) float64 {
	r := level / n
	return (r + math.Sqrt(r*(r+2*a))) * (1 + 1e-9)
}
