package tailbound

import "math"

// maxConvolutionCost is the maximum cost of computeSumDistribution, in multiplications.
const maxConvolutionCost = 1 << 29

// solveByConvolution returns the exact interval, up to rounding, by dynamic programming over pairs of state and sum. No term is negative,
// so it resolves tails that are too small for a Fourier series, or too close to tail. It returns [0, 1] if the cost exceeds
// budget.
func (c *chernoff) solveByConvolution(tail, budget float64) (interval, error) {
	sums := math.Round(1/c.spacing) + 1
	cost := float64(c.N) * float64(c.Thin) * float64(c.Kernel.EdgeCount()+2*c.Kernel.Len()) * sums / 2
	if cost > min(maxConvolutionCost, budget) || sums*float64(c.Kernel.Len()) > 1<<22 {
		return interval{0, 1}, nil
	}
	distribution, err := c.computeSumDistribution(int(sums))
	if err != nil {
		return interval{0, 1}, err
	}
	rounding := c.propagator.accumulatedRounding() + sums*0x1p-52 + roundingMargin
	maxMass := tail*math.Exp(-rounding) - underflowBound
	lo, hi := 0, len(distribution)-1
	for mass := distribution[lo]; mass <= maxMass && lo < hi; mass += distribution[lo] {
		lo++
	}
	for mass := distribution[hi]; mass <= maxMass && hi > lo; mass += distribution[hi] {
		hi--
	}
	return interval{(float64(lo) - 0.5) * c.spacing, (float64(hi) + 0.5) * c.spacing}, nil
}

// computeSumDistribution bounds the probability of each lattice point from above, up to relative rounding and a total of underflowBound.
func (c *chernoff) computeSumDistribution(sums int) ([]float64, error) {
	if err := c.applyBurnIn(); err != nil {
		return nil, err
	}
	maxIncrement := (sums - 1) / int(c.N) // the maximum increment of the sum per sample
	mass, next := make([]float64, c.Kernel.Len()*sums), make([]float64, c.Kernel.Len()*sums)
	increment := func(state int) int { return int(math.Round(c.values[state] * float64(maxIncrement))) }
	used, roundCount := 1, c.N
	if c.SampleAtBurnIn {
		used, roundCount = 1+maxIncrement, c.N-1
	}
	for i, x := range c.propagator.afterBurnIn.x {
		index := i * sums
		if c.SampleAtBurnIn {
			index += increment(i)
		}
		mass[index] = x * math.Exp2(c.propagator.afterBurnIn.log2)
	}
	for step := int64(1); step <= roundCount*c.Thin; step++ {
		isSampled := step%c.Thin == 0
		for i := range c.Kernel.Len() {
			clear(next[i*sums:][:min(sums, used+maxIncrement)])
		}
		for i := range c.Kernel.Len() {
			first, end := c.Kernel.Edges(i)
			if err := c.consumeBudget(float64(used * (end - first))); err != nil {
				return nil, err
			}
			for e := first; e < end; e++ {
				to, probability := c.Kernel.Target(e), c.floatKernel.Values[e]
				out := next[to*sums:]
				if isSampled {
					out = out[increment(to):]
				}
				for s, x := range mass[i*sums:][:used] {
					if x > 0x1p-600 { // smaller entries would become slow subnormals
						out[s] += x * probability
					}
				}
			}
		}
		mass, next = next, mass
		if isSampled {
			used += maxIncrement
		}
	}
	for i, x := range mass[sums:] {
		mass[i%sums] += x
	}
	return mass[:sums], nil
}
