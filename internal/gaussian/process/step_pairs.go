package process

// Mehler's series for the many pairs of samples in sumRows, in fixed-point arithmetic that allocates nothing. Errors are tracked as
// powers of 2. A pair that this cannot bring within the tolerance is left to encloseCovariance.

import (
	"math"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/ball"
)

// A fixedVector approximates numbers of magnitude at most 2^log2Scale. Entry i is number i times 2^(prec - log2Scale), to within
// 2^(prec + log2Error). It is unusable if log2Error >= 0.
type fixedVector struct {
	entries              []big.Int
	log2Scale, log2Error int64
}

func newFixedVector(values []ball.Ball, log2Scale int64, prec uint) fixedVector {
	v := fixedVector{make([]big.Int, len(values)), log2Scale, 1 - int64(prec)}
	for i, x := range values {
		if x.Magnitude() > log2Scale+2 || max(log2Scale, -log2Scale) > ball.MaxExp {
			v.log2Error = 0
			break
		}
		mid, exp := x.Parts()
		ball.Fixed(&v.entries[i], mid, exp+int64(prec)-log2Scale)
		v.log2Error = max(v.log2Error, x.Rad().Magnitude()-log2Scale+1)
	}
	return v
}

// A pairSample is a sample of positive variance, with s its standard deviation.
type pairSample struct {
	*stepMarginal
	inverse, column fixedVector // 1/s, and Cov(X, Y)/s if the sample is the earlier one of some pair
	series          fixedVector // the Hermite coefficients, scaled by a bound on the standard deviation of g(Y)
}

// A pairSummer sums covariances of g at pairs of samples, each to within 2^log2Tolerance.
type pairSummer struct {
	*stepRun
	log2Tolerance   int64
	rows            []fixedVector // u_k
	rho, x, y, term big.Int       // scratch
}

func (p *pairSummer) convertEntries(v value, factor ball.Ball) fixedVector {
	rows, cols := v.Shape()
	values, log2Scale := make([]ball.Ball, rows*cols), -ball.MaxExp
	for i := range values {
		values[i] = p.mul(v.EntryBall(i/cols, i%cols), factor)
		log2Scale = max(log2Scale, values[i].Magnitude())
	}
	return newFixedVector(values, log2Scale, p.prec)
}

// newSample returns sample i, or nil if it is constant.
func (p *pairSummer) newSample(i int, marginal *stepMarginal, isRow bool) *pairSample {
	if marginal.thresholds == nil {
		return nil
	}
	s := &pairSample{stepMarginal: marginal}
	s.inverse = newFixedVector([]ball.Ball{s.inverseDeviation}, s.inverseDeviation.Magnitude(), p.prec)
	s.series = newFixedVector(nil, (s.variance.Magnitude()+1)>>1, p.prec)
	if isRow {
		s.column = p.convertEntries(p.projected.computeCovColumn(i), s.inverseDeviation)
	}
	return s
}

// maxTerms is the number of terms at which computing a sample's coefficients costs about as much as the bivariate CDFs that they
// replace (BenchmarkStepStatistic_ComputeVariance).
func (p *pairSummer) maxTerms() int { return 2 * p.maxMehlerTerms() }

func (p *pairSummer) extendSeries(s *pairSample, count int) {
	if count > len(s.series.entries) {
		count = min(count+count/4+4, p.maxTerms()) // neighboring pairs need similar counts
		s.series = newFixedVector(p.getCoefficients(s.stepMarginal, count), s.series.log2Scale, p.prec)
		s.coefficients = nil
	}
}

// correlate sets p.rho to 2^prec times the correlation u_lag Cov(X_i, Y_i)/(s_i s_j), and returns the log2 of a bound on the error of
// that correlation, or 0. A product of three scaled numbers whose errors are below e <= 1 has an error below 7e.
func (p *pairSummer) correlate(earlier, later *pairSample, lag int) int64 {
	for len(p.rows) <= lag {
		p.rows = append(p.rows, p.convertEntries(p.projected.getRow(len(p.rows)), one))
	}
	row, prec := &p.rows[lag], int64(p.prec)
	log2Scale := row.log2Scale + earlier.column.log2Scale + later.inverse.log2Scale
	factorError := max(row.log2Error, earlier.column.log2Error, later.inverse.log2Error)
	log2Error := max(log2Scale+factorError+3+countBits64(int64(len(row.entries))), -prec) + 1
	if factorError >= 0 || log2Error >= 0 {
		return 0
	}
	p.x.SetInt64(0)
	for k := range row.entries {
		p.x.Add(&p.x, p.term.Mul(&row.entries[k], &earlier.column.entries[k]))
	}
	ball.Fixed(&p.rho, p.term.Mul(&p.x, &later.inverse.entries[0]), log2Scale-2*prec)
	return log2Error
}

// addCovariance adds the covariance of two samples to sum, in units of 2^(log2Tolerance-2), and reports whether it could.
//
// In scaled units the products x_n y_n have magnitudes that sum to at most 1. With e the largest error of a factor, the terms up to
// count have errors of at most 3e each from the coefficients, e each from rounding, and count e in all from rho. That and the
// remainder |rho|^(count+1) are each at most a quarter of the tolerance, and so is the last shift.
func (p *pairSummer) addCovariance(sum *big.Int, earlier, later *pairSample, lag int) bool {
	log2Scale, rhoError := earlier.series.log2Scale+later.series.log2Scale, p.correlate(earlier, later, lag)
	requiredBits := log2Scale - p.log2Tolerance + 2
	// The float64 operations here have relative errors far below the margins of 2^-20.
	magnitude := math.Abs(ball.Approx(&p.rho, -int64(p.prec))) + math.Ldexp(1, int(max(rhoError, -1000)))
	bitsPerTerm := -math.Log2(magnitude * (1 + 0x1p-20))
	termCount := float64(requiredBits) / bitsPerTerm * (1 + 0x1p-20)
	if !(bitsPerTerm > 0 && termCount <= float64(p.maxTerms())) {
		return false
	}
	count := int(termCount)
	p.extendSeries(earlier, count)
	p.extendSeries(later, count)
	if max(rhoError, earlier.series.log2Error, later.series.log2Error)+3+countBits64(int64(count)) > -requiredBits {
		return false
	}
	p.x.SetInt64(0)
	for n := count - 1; n >= 0; n-- {
		p.y.Add(p.y.Mul(&p.x, &p.rho), p.term.Mul(&earlier.series.entries[n], &later.series.entries[n]))
		p.x.Rsh(&p.y, p.prec)
	}
	sum.Add(sum, ball.Fixed(&p.x, p.y.Mul(&p.x, &p.rho), requiredBits-2*int64(p.prec)))
	return true
}

// sumColumn returns the sum of the covariances of sample j with the samples first, first+1, ... in earlier.
func (p *pairSummer) sumColumn(earlier []*pairSample, first int, later *pairSample, j int) (sum ball.Ball) {
	if later == nil {
		return sum
	}
	var fixedSum big.Int
	errorCount, log2Error := int64(0), -ball.MaxExp
	for i := first + len(earlier) - 1; i >= first && (i%64 != 0 || p.ctx.Err() == nil); i-- {
		s := earlier[i-first]
		if s == nil {
			continue
		}
		// The product of the standard deviations bounds the covariance.
		log2Scale := s.series.log2Scale + later.series.log2Scale
		if log2Scale <= p.log2Tolerance || p.addCovariance(&fixedSum, s, later, j-i) {
			errorCount, log2Error = errorCount+1, max(log2Error, min(log2Scale, p.log2Tolerance))
			continue
		}
		covariance := p.projected.EncloseAutocovariance(j-i).Add(p.projected.EncloseCovDeviation(i, j), 2*p.prec)
		sum = p.add(sum, p.encloseCovariance(s.stepMarginal, later.stepMarginal, covariance, p.log2Tolerance))
	}
	return p.add(sum, ball.New(&fixedSum, nil, p.log2Tolerance-2)).AddError(ball.FromInt64(errorCount).Scale(log2Error))
}
