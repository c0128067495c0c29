package process

import "sync/atomic"

// A quadratic is the functional x' form x + linear' x, up to a constant. form is symmetric, and unset if the degree is 1.
//
// About the stationary N(m, S) it is y'My + l'y, with M = form and l = linear + 2Mm. Let B be the transition matrix of one stride,
// M_k = B'^k M B^k and l_k = B'^k l. If sample s has the mean m + d_s and the covariance V_s, Isserlis' theorem gives its covariance
// with sample s+k as
//
//	2 tr(M_k V_s M V_s) + (2 M d_s + l)' V_s (2 M_k d_s + l_k),   with d_s = B^s d and V_s = S + B^s D B'^s.
//
// Each sum over k or s is an infinite series minus its tail, apart from one convolution.
type quadratic struct {
	form, linear matrix
	formSeries   atomic.Pointer[formSeries]
}

// A formSeries is the sum of M_k over k >= 0, which tau, the bias and the variance share.
type formSeries struct {
	prec   uint
	stride int64
	sum    value
}

func (q *quadratic) sumForms(b *operator, m value, stride int64) value {
	if cached := q.formSeries.Load(); cached != nil && cached.prec == b.Prec() && cached.stride == stride {
		return cached.sum.Detach()
	}
	sum := b.sumConjugates(m, true)
	if b.Err() == nil {
		q.formSeries.Store(&formSeries{b.Prec(), stride, sum.Detach()})
	}
	return sum
}

func (q *quadratic) hasForm() bool { return q.form.Rows > 0 }

// center returns M, which is unset if the degree is 1, and l.
func (q *quadratic) center(s solution) (m, l value) {
	if l = s.From(q.linear); !q.hasForm() {
		return m, l
	}
	m = s.From(q.form)
	return m, s.Add(l, s.MulInt64(s.mul(m, s.mean), 2))
}

func (q *quadratic) computeAutocovariance(s solution, lag uint64) value {
	m, l := q.center(s)
	cross := s.applyPower(lag, s.cov)
	return s.Add(s.Dot(l, s.mul(cross, l)), s.MulInt64(s.Dot(s.mul(m, cross), s.mul(cross, m)), 2))
}

func (q *quadratic) sumAutocovariances(s solution, stride int64) value {
	m, l := q.center(s)
	b := s.decimate(stride)
	sum := s.Dot(s.mul(s.cov, l), s.Sub(s.MulInt64(b.sumPowers(l, true), 2), l))
	if q.hasForm() {
		sum = s.Add(sum, s.MulInt64(s.Dot(s.mul(s.cov, m, s.cov), s.Sub(s.MulInt64(q.sumForms(b, m, stride), 2), m)), 2))
	}
	return sum
}

func (q *quadratic) sumBias(s solution, run Run) value {
	m, l := q.center(s)
	b := s.decimate(run.Stride)
	last, d := b.truncatePower(uint64(run.Count)), s.applyPower(run.First, s.Sub(s.From(run.Start.Mean), s.mean))
	sum := s.Dot(b.sumPowers(l, true), s.Sub(d, s.mul(last, d)))
	if q.hasForm() {
		_, covDeviation := s.computeDeviation(run)
		r := s.Add(covDeviation, s.mul(d, s.Transpose(d)))
		sum = s.Add(sum, s.Dot(q.sumForms(b, m, run.Stride), s.Sub(r, s.conjugate(last, r))))
	}
	return sum
}

func (q *quadratic) sumCovariances(s solution, run Run) value {
	m, l := q.center(s)
	b, times := s.decimate(run.Stride), s.MulInt64
	last, covL := b.truncatePower(uint64(run.Count)), s.mul(s.cov, l)
	lastTransposed := s.Transpose(last)
	d, covDeviation := s.computeDeviation(run)
	sumFinite := func(x value) value { return b.sumPowers(s.Sub(x, s.mul(last, x)), false) } // of B^s x over s < N

	gInfinite := b.sumPowers(l, true)
	gradient, gTwoSided := s.Sub(gInfinite, s.mul(lastTransposed, gInfinite)), s.Sub(times(gInfinite, 2), l)
	asymptoticVariance, tail := s.Dot(covL, gTwoSided), s.Dot(gInfinite, b.applyPower(1, sumFinite(covL)))
	if !q.hasForm() {
		return s.add(times(asymptoticVariance, run.Count), times(tail, -2), s.Dot(gradient, s.mul(covDeviation, gradient)))
	}

	// The terms without S are the variance, under N(d, D), of the sum of the conditional means.
	formInfinite := q.sumForms(b, m, run.Stride)
	formFinite, formTwoSided := s.Sub(formInfinite, s.conjugate(lastTransposed, formInfinite)), s.Sub(times(formInfinite, 2), m)
	gradient = s.Add(gradient, times(s.mul(formFinite, d), 2))
	product := s.mul(formFinite, covDeviation)
	sum := s.Add(s.Dot(gradient, s.mul(covDeviation, gradient)), times(s.Dot(product, s.Transpose(product)), 2))

	// The terms with one S, summed over all lags k.
	covM, r, dSum := s.mul(s.cov, m), s.Add(covDeviation, s.mul(d, s.Transpose(d))), sumFinite(d)
	rSum := b.sumConjugates(s.Sub(r, s.conjugate(last, r)), false)
	sum = s.add(sum, times(s.Dot(s.mul(formTwoSided, covM), rSum), 4),
		times(s.Add(s.Dot(s.mul(covM, dSum), gTwoSided), s.Dot(dSum, s.mul(formTwoSided, covL))), 2))

	// The terms with two, and the lags that reach past the last sample.
	covMCov := s.mul(covM, s.cov)
	asymptoticVariance = s.Add(asymptoticVariance, times(s.Dot(covMCov, formTwoSided), 2))
	shifted := s.conjugate(b.getSquare(0), s.Sub(covMCov, s.conjugate(last, covMCov)))
	convolution := b.applyPower(1, convolve(b, covM, b, run.Count))
	lastD := s.mul(last, d)
	tail = s.add(tail, times(s.Dot(formInfinite, b.sumConjugates(shifted, false)), 2),
		times(s.Dot(formInfinite, s.mul(convolution, s.mul(r, lastTransposed))), 4),
		times(s.Dot(gInfinite, s.mul(convolution, d)), 2),
		times(s.Dot(s.mul(formInfinite, lastD), b.applyPower(1, sumFinite(covL))), 2))
	return s.add(sum, times(asymptoticVariance, run.Count), times(tail, -2))
}
