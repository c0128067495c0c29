package chaintest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/samplercheck"
	"github.com/exactmc/exactmc/internal/samplercheck/sequential"
)

// A MultiChainFixture is a set of independent chains, for diagnostics such as R-hat. Each is a distorted path of Series.
type MultiChainFixture struct {
	Name   string
	Series Fixture
	Chains []Distortion // at least 2
}

// A Distortion maps draw t of a path of n draws, counted from 0, from x to Offset + Scale*x + Drift*t/n.
type Distortion struct {
	Offset float64
	Scale  float64 // 0 means 1
	Drift  float64
}

func (d Distortion) scale() float64 {
	if d.Scale == 0 {
		return 1
	}
	return d.Scale
}

// MultiChainFixtures returns sets of four chains. Each series is AR(1) with variance 1. They never change.
//
//	name         converged  chains                                      detected by
//	independent  yes        tau = 1
//	correlated   yes        tau = 3, as in all that follow
//	shifted      no         one chain's mean is higher by 1             any R-hat
//	two-modes    no         two chains have the mean -3, and two have 3  any R-hat
//	drifting     no         the mean of every chain rises by 2          split R-hat
//	scaled       no         one chain is 3 times as wide                folded R-hat
func MultiChainFixtures() []MultiChainFixture {
	newAR1 := func(coefficient, noiseVariance string) Fixture {
		return Fixture{Name: "ar1", Autoregression: &Autoregression{exactmc.Vec(coefficient), exactmc.Q(noiseVariance), nil}}
	}
	return []MultiChainFixture{
		{"independent", newAR1("0", "1"), make([]Distortion, 4)},
		{"correlated", newAR1("1/2", "3/4"), make([]Distortion, 4)},
		{"shifted", newAR1("1/2", "3/4"), []Distortion{{}, {}, {}, {Offset: 1}}},
		{"two-modes", newAR1("1/2", "3/4"), []Distortion{{Offset: -3}, {Offset: -3}, {Offset: 3}, {Offset: 3}}},
		{"drifting", newAR1("1/2", "3/4"), slices.Repeat([]Distortion{{Drift: 2}}, 4)},
		{"scaled", newAR1("1/2", "3/4"), []Distortion{{}, {}, {}, {Scale: 3}}},
	}
}

// IsConverged reports whether the chains have one distortion and no drift, so that all draws have one distribution.
func (f MultiChainFixture) IsConverged() bool {
	return !slices.ContainsFunc(f.Chains, func(d Distortion) bool {
		return d.Drift != 0 || d.Offset != f.Chains[0].Offset || d.scale() != f.Chains[0].scale()
	})
}

// DrawChains returns one path of n draws for each chain. It uses [Seed] and [WithContext].
func (f MultiChainFixture) DrawChains(n int, opts ...Option) ([][]float64, error) {
	s, err := f.newPathGenerator(n, opts)
	if err != nil {
		return nil, err
	}
	draws, err := s.drawPath()
	if err != nil {
		return nil, err
	}
	return slices.Collect(slices.Chunk(draws, n)), nil
}

// newPathGenerator returns a generator whose path is the concatenation of the chains.
func (f MultiChainFixture) newPathGenerator(n int, opts []Option) (*pathGenerator, error) {
	if len(f.Chains) < 2 {
		return nil, errs.Invalid("len(MultiChainFixture.Chains) = %d; must be >= 2", len(f.Chains))
	}
	for i, d := range f.Chains {
		if !(math.Abs(d.Offset)+math.Abs(d.Scale)+math.Abs(d.Drift) <= 0x1p500) {
			return nil, errs.Invalid("MultiChainFixture.Chains[%d] = %+v; its magnitude must be <= 2^500", i, d)
		}
	}
	if err := checkDraws(n, len(f.Chains)); err != nil {
		return nil, err
	}
	s, err := f.Series.newPathGenerator(n, opts)
	if err != nil {
		return nil, err
	}
	fillChain := s.fillPath
	s.name, s.chainCount = f.Name, len(f.Chains)
	s.fillPath = func(draws []float64) error {
		for i, d := range f.Chains {
			path := draws[i*n:][:n]
			if err := fillChain(path); err != nil {
				return err
			}
			for t, x := range path {
				path[t] = d.Offset + float64(d.scale()*x) + d.Drift*float64(t)/float64(n)
			}
		}
		return nil
	}
	return s, nil
}

func applyToChains(diagnostic func([][]float64) float64, n int) func([]float64) float64 {
	return func(draws []float64) float64 { return diagnostic(slices.Collect(slices.Chunk(draws, n))) }
}

// CheckRHat tests a convergence diagnostic on independent sets of chains of n draws each. The null hypothesis is that its median
// is at most threshold, such as 1.01, on each converged fixture, and above threshold on each other one. NaN counts as above.
//
// It is ErrFault if the values refute that, which has probability at most [Alpha] otherwise. It is ErrUndecided if the bounds on
// a median contain threshold. It takes as many sets of chains as [Estimates] takes paths.
func CheckRHat(fixtures []MultiChainFixture, n int, threshold float64, rHat func(chains [][]float64) float64, opts ...Option) error {
	if rHat == nil || len(fixtures) == 0 {
		return errs.Invalid("CheckRHat: rHat is nil or len(fixtures) = 0; both are required")
	}
	if err := checkOpenInterval("CheckRHat: threshold", threshold, 1, math.Inf(1)); err != nil {
		return err
	}
	var failures []string
	var undecided error
	for _, f := range fixtures {
		s, err := f.newPathGenerator(n, opts)
		var q sequential.Quantiles
		if err == nil {
			q, err = s.boundMedian(applyToChains(rHat, n), len(fixtures))
		}
		if err != nil {
			return fmt.Errorf("fixture %.80q: %w", f.Name, err)
		}
		isAbove, isBelow := !(q.Low <= threshold), q.High <= threshold
		description := fmt.Sprintf("the median R-hat on %.80q is in [%.5g, %.5g]", f.Name, q.Low, q.High)
		switch {
		case isAbove && f.IsConverged():
			failures = append(failures, description+", but its chains have converged")
		case isBelow && !f.IsConverged():
			failures = append(failures, description+", but its chains have not converged")
		case !isAbove && !isBelow:
			undecided = errs.Undecided("%s, which contains threshold = %v: raise Draws or n", description, threshold)
		}
	}
	if failures != nil {
		return samplercheck.NewFault("with threshold %v and chains of %d draws,\n%s", threshold, n, strings.Join(failures, "\n"))
	}
	return undecided
}

// minInflation is the factor by which an estimate of tau must exceed that of one chain, if the chains have different means.
const minInflation = 2

// CheckMultiChainTau is [Estimates] for an estimator that takes several chains of n draws each. For an estimator of ESS, return the
// total number of draws divided by it.
//
// On a converged fixture the reference is the tau of its series. If the chains have different offsets, the true tau is infinite,
// and the median estimate must be at least twice that of the series. On any other fixture the verdict is [NoTruth].
func CheckMultiChainTau(fixtures []MultiChainFixture, n int, tau func(chains [][]float64) float64, opts ...Option) (Scores, error) {
	if tau == nil || len(fixtures) == 0 {
		return nil, errs.Invalid("CheckMultiChainTau: tau is nil or len(fixtures) = 0; both are required")
	}
	var scores Scores
	for _, f := range fixtures {
		s, err := f.newPathGenerator(n, opts)
		var score Score
		if err == nil {
			score, err = s.scoreEstimator(applyToChains(tau, n), len(fixtures))
		}
		if err != nil {
			return nil, fmt.Errorf("fixture %.80q: %w", f.Name, err)
		}
		if !f.IsConverged() {
			minimum := minInflation * score.Tau
			score.Tau, score.FiniteTau, score.Verdict = math.NaN(), math.NaN(), NoTruth
			if !math.IsNaN(minimum) && slices.ContainsFunc(f.Chains, func(d Distortion) bool { return d.Offset != f.Chains[0].Offset }) {
				score.Tau, score.Verdict = math.Inf(1), Inconclusive
				if score.High < minimum {
					score.Verdict = TooLow
				} else if score.Low >= minimum {
					score.Verdict = Passed
				}
			}
		}
		scores = append(scores, score)
	}
	return scores, scores.checkVerdicts(n)
}
