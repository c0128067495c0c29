package chaintest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/samplercheck"
	"github.com/exactmc/exactmc/internal/samplercheck/sequential"
)

// A Verdict is the result of [Estimates] for an estimator on one fixture.
type Verdict string

// The verdicts. NoTruth is for a fixture whose tau is undefined, where any estimate passes. Inconclusive is for a median
// whose bounds are not finite, or extend over 10 times above or below the accepted range.
const (
	Passed       Verdict = "ok"
	TooHigh      Verdict = "too high"
	TooLow       Verdict = "too low"
	NoTruth      Verdict = "no truth"
	Inconclusive Verdict = "inconclusive"
)

// maxMedianRatio is the factor by which the bounds on a median may exceed the accepted range in a pass.
const maxMedianRatio = 10

// A Score summarizes an estimator's results on one fixture.
type Score struct {
	Fixture        string
	Tau, FiniteTau float64 // NaN where undefined
	Median         float64 // of the estimates
	Low, High      float64 // these contain the estimator's true median on every fixture, with probability 1 - Alpha
	P10, P90       float64 // the 10th and 90th percentiles of the estimates
	Verdict        Verdict
}

// Scores has a Score for each fixture.
type Scores []Score

// String formats the scores as a table.
func (scores Scores) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	rows := []string{"fixture\ttau\tfinite tau\tmedian\tits bounds\t10% to 90%\tverdict\n"}
	for _, s := range scores {
		quoted := strconv.Quote(s.Fixture)
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%.3g\t%.3g to %.3g\t%.3g to %.3g\t%s\n",
			quoted[1:len(quoted)-1], formatTau(s.Tau), formatTau(s.FiniteTau), s.Median, s.Low, s.High, s.P10, s.P90, s.Verdict))
	}
	// A strings.Builder cannot fail.
	_, _ = w.Write([]byte(strings.Join(rows, "")))
	_ = w.Flush()
	return text.String()
}

func formatTau(x float64) string {
	if math.IsNaN(x) {
		return "undefined"
	}
	return fmt.Sprintf("%.4g", x)
}

// Estimates tests an estimator of tau on independent paths of n draws from each fixture. For an estimator of ESS, return n
// divided by it. One estimate is too noisy to test, so the null hypothesis is that the estimator's median lies between the
// fixture's tau and its finite tau, to within [Tolerance], which is 20% by default. NaN counts as too high.
//
// It is ErrFault, with the table in its message, if the estimates refute that on some fixture; the scores are returned too.
// It is ErrUndecided if no fixture has a tau, if n is 1, or if a score is [Inconclusive]. An estimator that satisfies the
// hypothesis fails with probability at most [Alpha]. It takes 200 of each fixture's [Fixture.Paths] (more for a very small
// Alpha), or as many as fit in [Draws] for each.
func Estimates(fixtures []Fixture, n int, tau func(path []float64) float64, opts ...Option) (Scores, error) {
	if tau == nil || len(fixtures) == 0 {
		return nil, errs.Invalid("Estimates: tau is nil or len(fixtures) = 0; both are required")
	}
	var scores Scores
	for _, f := range fixtures {
		s, err := f.newPathGenerator(n, opts)
		if err != nil {
			return nil, fmt.Errorf("fixture %.80q: %w", f.Name, err)
		}
		score, err := s.scoreEstimator(tau, len(fixtures))
		if err != nil {
			return nil, fmt.Errorf("fixture %.80q: %w", f.Name, err)
		}
		scores = append(scores, score)
	}
	return scores, scores.checkVerdicts(n)
}

// checkVerdicts returns the result of a check on paths of n draws.
func (scores Scores) checkVerdicts(n int) error {
	var failures []string
	for _, score := range scores {
		if score.Verdict == TooHigh || score.Verdict == TooLow {
			failures = append(failures, fmt.Sprintf("%s on %.80q", score.Verdict, score.Fixture))
		}
	}
	if failures != nil {
		return samplercheck.NewFault("the estimates of tau from %d draws are %s\n%s", n, strings.Join(failures, ", and "), scores)
	}
	if i := slices.IndexFunc(scores, func(s Score) bool { return s.Verdict == Inconclusive }); i >= 0 {
		return errs.Undecided("the median estimate on %.80q is bounded only by [%.3g, %.3g]: raise Draws or n\n%s",
			scores[i].Fixture, scores[i].Low, scores[i].High, scores)
	}
	if n == 1 {
		return errs.Undecided("n is 1, and a path needs at least 2 draws to have an autocorrelation")
	}
	if !slices.ContainsFunc(scores, func(s Score) bool { return s.Verdict == Passed }) {
		return errs.Undecided("tau is undefined on every fixture, so there is no reference value for the estimates")
	}
	return nil
}

func (s *pathGenerator) boundMedian(estimator func([]float64) float64, fixtureCount int) (sequential.Quantiles, error) {
	test, err := sequential.NewMedianTest(s.Config, s.n*s.chainCount, fixtureCount)
	if err != nil {
		return sequential.Quantiles{}, err
	}
	return test.Run(s.drawPath, estimator)
}

func (s *pathGenerator) scoreEstimator(tau func([]float64) float64, fixtureCount int) (Score, error) {
	_, exact, finite, err := s.computeExactTau()
	if err != nil {
		return Score{}, err
	}
	quantiles, err := s.boundMedian(tau, fixtureCount)
	if err != nil {
		return Score{}, err
	}
	score := Score{
		Fixture: s.name, Tau: math.NaN(), FiniteTau: math.NaN(), Verdict: NoTruth,
		Median: quantiles.Median, Low: quantiles.Low, High: quantiles.High, P10: quantiles.P10, P90: quantiles.P90,
	}
	if finite != nil {
		score.FiniteTau = *finite
	}
	if exact == nil {
		return score, nil
	}
	score.Tau, score.Verdict = *exact, Passed
	tolerance := cmp.Or(s.Tolerance, 0.2)
	lower, upper := min(score.Tau, score.FiniteTau)*(1-tolerance), max(score.Tau, score.FiniteTau)*(1+tolerance)
	switch {
	case !(score.Low <= upper):
		score.Verdict = TooHigh
	case score.High < lower:
		score.Verdict = TooLow
	case !(score.High <= upper*maxMedianRatio) || score.Low < lower/maxMedianRatio:
		score.Verdict = Inconclusive
	}
	return score, nil
}
