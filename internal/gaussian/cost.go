package gaussian

// costInputs holds what the cost of conditioning on a set of observations depends on.
type costInputs struct {
	observationCount, forwardBits, noiseBits int
	correlated                               bool
}

func (c costInputs) merge(d costInputs) costInputs {
	return costInputs{
		c.observationCount + d.observationCount, max(c.forwardBits, d.forwardBits), max(c.noiseBits, d.noiseBits), c.correlated || d.correlated,
	}
}

func (s sensor) costInputs() costInputs {
	noiseBits := s.cov.MaxBitLen()
	for _, q := range s.variances {
		noiseBits = max(noiseBits, q.Num().BitLen(), q.Denom().BitLen())
	}
	return costInputs{s.len(), s.forward.MaxBitLen(), noiseBits, !s.isIndependent()}
}

// estimateCost returns the word operations of the cheapest form that can condition st, and whether that is the information form.
func (st State) estimateCost(c costInputs) (operations float64, isInformationForm bool) {
	const bitsPerPrime, sumGrowthBits = 50, 8
	n, k, bits := float64(st.Mean.Rows), float64(c.observationCount), float64(st.Cov.MaxBitLen()+2*c.forwardBits+sumGrowthBits)
	estimateSolve := func(dimension, bits float64) float64 {
		primeCount := dimension*bits/bitsPerPrime + 1
		return primeCount * (dimension*dimension*dimension + (dimension+n)*n*(dimension+primeCount))
	}
	covarianceCost, informationCost := estimateSolve(k, bits), estimateSolve(n, bits+float64(c.noiseBits))+k*n*n
	if c.correlated {
		return covarianceCost, false
	}
	return min(covarianceCost, informationCost), st.flat || informationCost <= covarianceCost
}

func (st State) shouldUseInformationForm(c costInputs) bool {
	_, isInformationForm := st.estimateCost(c)
	return isInformationForm
}

// shouldUseGaussJordan reports whether exact.SolveGaussJordan is the faster solver for A' G^-1 A.
//
// Each observation adds a term of rank one, so its variance enters the denominator of any minor at most once. If the variances
// are nearly coprime, the minors have about the bit length of the entries, which is 1/n of Hadamard's bound.
func (s sensor) shouldUseGaussJordan(p noisePrecision) bool {
	const minHadamardBits, minObservationsPerParameter = 50_000, 8
	minorBits, entryBits := 0.0, float64(p.denominatorBits)
	for _, q := range s.variances {
		minorBits += float64(q.Num().BitLen())
	}
	n := s.forward.Cols
	return n > 2 && minorBits < 2*entryBits && float64(n)*entryBits > minHadamardBits && s.len() > minObservationsPerParameter*n
}

// estimateBorderedCost is proportional to the cost of a solve: the dimension cubed, times the bit length of Hadamard's bound.
func estimateBorderedCost(innerDimension, innerBits, cornerDimension, cornerBits int) float64 {
	n := float64(innerDimension + cornerDimension)
	return n * n * n * (float64(innerDimension)*float64(innerBits) + float64(cornerDimension)*float64(cornerBits))
}

func (b bordered) estimateCost() float64 {
	bits := 0
	for _, block := range b.inner {
		bits = max(bits, block.MaxBitLen())
	}
	return estimateBorderedCost(b.right.Rows, bits, b.corner.Rows, b.corner.MaxBitLen())
}
