package enumerate

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/graph"
	"github.com/exactmc/exactmc/internal/markov/stationary"
	"github.com/exactmc/exactmc/internal/samplercheck"
)

// quantizationError bounds the absolute error that correct float64 code has in a transition probability: 8 values of a Float64.
const quantizationError = 0x1p-50

// maxDistance is the total variation that a pass allows between the stationary distribution and the target.
func (p *invarianceChecker) maxDistance() float64 {
	return min(1e-3, max(1e-6, 100*p.Tolerance))
}

// checkStationaryDistribution returns an upper bound on the total variation between the target and the stationary
// distribution of a run that starts at the target's mode. One-step invariance to a tolerance does not imply that it
// is small: an error in a rare transition between two modes is amplified by the mixing time.
func (p *invarianceChecker) checkStationaryDistribution() (float64, error) {
	mode := slices.MaxFunc(p.starts, func(i, j int) int { return p.target.Num[i].Cmp(&p.target.Num[j]) })
	g := p.kernel.Graph()
	components, reachable := g.Components(nil), g.MarkReachable([]int32{int32(mode)})
	for _, i := range p.starts {
		if reachable[i] && components.Of[i] != components.Of[mode] {
			return 0, p.explainDistance(1, fmt.Sprintf("the sampler can go from %s to %s, and never returns",
				p.sampler.FormatState(mode), p.sampler.FormatState(i)))
		}
	}
	distance, err := stationary.BoundDistance(p.Context, p.kernel, components.Members(int(components.Of[mode])), p.target, p.maxDistance())
	switch {
	case err != nil || distance.Upper <= p.maxDistance():
		return distance.Upper, err
	case distance.Lower <= p.maxDistance():
		return 0, errs.Undecided("the target is invariant to within Tolerance, but its total variation from the stationary distribution "+
			"is only known to be in [%.2g, %.2g], and must be at most %.2g; use fewer states, or raise Tolerance",
			distance.Lower, distance.Upper, p.maxDistance())
	}
	expected := p.approximateTarget(distance.State)
	digits := countDistinguishingDigits(distance.Probability, expected)
	return 0, p.explainDistance(distance.Lower, fmt.Sprintf(
		"the stationary distribution is at total variation %.2g or more from the target, and must be within %.2g: "+
			"state %s has stationary probability about %.*g, and should have %.*g",
		distance.Lower, p.maxDistance(), p.sampler.FormatState(distance.State), digits, distance.Probability, digits, expected))
}

// explainDistance returns ErrFault with the message finding, or ErrUndecided if rounding or truncation could cause distance.
//
// By the Markov chain tree theorem, relative errors of at most d[i] < 1 in the off-diagonal entries of row i change the
// stationary distribution by at most exp(2 * sum of d[i] / (1 - d[i])) - 1.
func (p *invarianceChecker) explainDistance(distance float64, finding string) error {
	var logRatio float64
	minProbability, minFrom, minTo := math.Inf(1), 0, 0
	for _, i := range p.starts {
		rowMinimum := math.Inf(1)
		for e, end := p.kernel.Edges(i); e < end; e++ {
			j := p.kernel.Target(e)
			if j == i || p.target.Num[j].Sign() == 0 {
				continue
			}
			if p.isReverseUnresolved(i, e) {
				logRatio, minProbability, minFrom, minTo = math.Inf(1), 0, j, i
			}
			rowMinimum = min(rowMinimum, p.kernel.ProbFloat64(i, e))
			if rowMinimum < minProbability {
				minProbability, minFrom, minTo = rowMinimum, i, j
			}
		}
		absoluteError := p.roots[i].unexplored
		if p.hasFloat {
			absoluteError += quantizationError
		}
		if absoluteError > 0 {
			relativeError := min(1, absoluteError/rowMinimum+p.invarianceTolerance)
			logRatio += 2 * relativeError / (1 - relativeError)
		}
	}
	finding += fmt.Sprintf("\nThe least probable transition is %s -> %s, with probability %.2g",
		p.sampler.FormatState(minFrom), p.sampler.FormatState(minTo), minProbability)
	switch {
	case math.Expm1(logRatio) < distance:
		return samplercheck.NewFault("%s", finding)
	case p.unexplored() > negligibleMass:
		return errs.Undecided("%s\nThe unexplored probability, %.2g, could explain this: lower Tolerance", finding, p.unexplored())
	}
	return errs.Undecided("%s\nRounding could explain this, since Float64 has 53 bits: "+
		"test on a target with lower barriers, or draw with Coin and Pick", finding)
}

// isReverseUnresolved reports whether edge e, which leaves state i, has no reverse,
// and detailed balance would give the reverse a probability that a Float64 cannot resolve.
func (p *invarianceChecker) isReverseUnresolved(i, e int) bool {
	j := p.kernel.Target(e)
	if _, hasReverse := p.kernel.Find(j, i); hasReverse || !p.hasFloat || p.target.Num[j].Sign() == 0 {
		return false
	}
	return rational.ApproximateRatio(&p.target.Num[i], &p.target.Num[j])*p.kernel.ProbFloat64(i, e) < quantizationError
}

// addUnresolvedEdges returns the kernel's graph with the reverse edges that isReverseUnresolved reports.
func (p *invarianceChecker) addUnresolvedEdges() graph.Graph {
	added := make([][]int32, p.kernel.Len())
	for _, i := range p.starts {
		for e, end := p.kernel.Edges(i); e < end; e++ {
			if j := p.kernel.Target(e); p.isReverseUnresolved(i, e) {
				added[j] = append(added[j], int32(i))
			}
		}
	}
	original, result := p.kernel.Graph(), graph.Graph{Start: []int{0}}
	for i := range added {
		result.To = append(append(result.To, original.Successors(i)...), added[i]...)
		result.Start = append(result.Start, len(result.To))
	}
	return result
}

// chooseInvarianceTolerance is the default Tolerance of Preserves. A float64 sum of n log-likelihood terms of order 1
// has a rounding error of up to n^2 * 2^-53, and the exact likelihood of n observations has a bit length of order n.
func chooseInvarianceTolerance(denominator *big.Int) float64 {
	bitLength := float64(denominator.BitLen())
	return min(1e-6, max(1e-9, bitLength*bitLength*0x1p-53))
}
