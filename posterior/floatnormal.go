package posterior

import (
	"math/rand/v2"

	"github.com/exactmc/exactmc/internal/gaussian"
)

// A FloatNormal is a [Posterior] in float64, as the target of a sampler under test.
//
// Its moments and its Cholesky factors are rounded from proved enclosures, so ill-conditioning does not affect them. Before
// rounding, an entry (i, j) of the covariance or the precision is within 2^-64 times the geometric mean of entries (i, i) and
// (j, j). A mean is within 2^-64 times the maximum of its magnitude and its standard deviation. LogDensity, Gradient and
// DrawSample use float64 arithmetic, with no error bound, in time quadratic in the dimension.
type FloatNormal gaussian.FloatNormal

// Float64 returns the distribution in float64, and caches it. It is ErrTooLarge if a moment overflows.
func (p *Posterior) Float64() (*FloatNormal, error) {
	f, err := p.distribution().RoundToFloat()
	if err != nil {
		return nil, err
	}
	return (*FloatNormal)(f), nil
}

// DrawSample returns one draw from the result of [Posterior.Float64], or nil if that is an error.
func (p *Posterior) DrawSample(r *rand.Rand) []float64 {
	f, err := p.Float64()
	if err != nil {
		return nil
	}
	return f.DrawSample(r)
}

func (f *FloatNormal) unwrap() *gaussian.FloatNormal { return (*gaussian.FloatNormal)(f) }

// Len returns the dimension.
func (f *FloatNormal) Len() int { return f.unwrap().Len() }

// Mean returns the mean vector.
func (f *FloatNormal) Mean() []float64 { return f.unwrap().Mean() }

// Cov returns the covariance matrix.
func (f *FloatNormal) Cov() [][]float64 { return f.unwrap().Cov() }

// Precision returns the inverse of the covariance. It is ErrUndefined if the covariance is singular.
func (f *FloatNormal) Precision() ([][]float64, error) { return f.unwrap().Precision() }

// LogDensity returns the logarithm of the normalized density at x. It is ErrUndefined if the covariance is singular.
func (f *FloatNormal) LogDensity(x []float64) (float64, error) { return f.unwrap().Evaluate(x, nil) }

// Gradient returns the gradient of [FloatNormal.LogDensity] at x.
func (f *FloatNormal) Gradient(x []float64) ([]float64, error) {
	gradient := make([]float64, f.Len())
	if _, err := f.unwrap().Evaluate(x, gradient); err != nil {
		return nil, err
	}
	return gradient, nil
}

// DrawSample returns one draw. The covariance may be singular: a parameter of variance 0 equals its mean.
func (f *FloatNormal) DrawSample(r *rand.Rand) []float64 { return f.unwrap().DrawSample(r) }
