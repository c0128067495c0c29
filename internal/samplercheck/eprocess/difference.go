package eprocess

import "math"

// The e-processes of this file are products of 1 + s D over differences D in [-1, 1] whose conditional mean is 0 under the
// null hypothesis. They assume nothing about the variance. Their betting parameters s are these, in both directions.
var differenceParameters = [...]float64{
	0.97, 0.85, 0.7, 0.55, 0.42, 0.31, 0.22, 0.16, 0.11, 0.08, 0.056, 0.04, 0.028, 0.02, 0.014, 0.01,
	0.007, 0.005, 0.0035, 0.0025, 0.0016, 0.001, 0.0006, 0.0003,
}

var logDifferenceParameterCount = math.Log(float64(2 * len(differenceParameters)))

// A Bernstein is the empirical Bernstein e-process of differences in [-1, 1]. For D >= -1 and 0 <= s < 1,
// log(1 + s D) >= s D - psi(s) D^2 with psi(s) = -log(1 - s) - s, because (x - log(1 + x)) / x^2 decreases in x >= -s.
// So two sums suffice.
type Bernstein struct{ Sum, Squares float64 }

func computePsi(s float64) float64 { return -math.Log1p(-s) - s }

// SquaredZScore returns Sum^2 / Squares, or 0 if every difference was 0. Half of it bounds the evidence from above.
func (b Bernstein) SquaredZScore() float64 { return b.Sum * b.Sum / (b.Squares + MinProbability) }

// Evidence is two-sided. There were at most count differences.
func (b Bernstein) Evidence(count float64) float64 {
	roundoff := BoundRoundoff(count, count)
	evidence := math.Inf(-1)
	for _, s := range differenceParameters {
		evidence = max(evidence, s*(math.Abs(b.Sum)-roundoff)-computePsi(s)*(b.Squares+roundoff))
	}
	return evidence - 4*BoundRoundoff(count, 2) - logDifferenceParameterCount
}

// BoundMean bounds the absolute mean of count independent, identically distributed differences, except with probability
// e^-level. It needs no null hypothesis: E exp(s D - psi(s) D^2) <= 1 + s mean <= exp(s mean), and Markov's inequality applies.
func (b Bernstein) BoundMean(count, level float64) float64 {
	roundoff := BoundRoundoff(count, count)
	bound := 1.0
	for _, s := range differenceParameters {
		radius := (level + logDifferenceParameterCount + computePsi(s)*(b.Squares+roundoff)) / s
		bound = min(bound, (math.Abs(b.Sum)+roundoff+radius)/count*(1+1e-9))
	}
	return bound
}

// ComputeSignEvidence is the two-sided evidence from differences of which upCount were 1, downCount were -1, and the rest 0.
func ComputeSignEvidence(upCount, downCount float64) float64 {
	evidence := math.Inf(-1)
	for _, s := range differenceParameters {
		evidence = max(evidence, max(upCount, downCount)*math.Log1p(s)+min(upCount, downCount)*math.Log1p(-s))
	}
	return evidence - BoundRoundoff(4*(upCount+downCount), 2) - logDifferenceParameterCount
}
