package posterior

import (
	"context"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/gaussian"
	"github.com/exactmc/exactmc/internal/testutil"
)

var (
	q   = exactmc.Q
	vec = exactmc.Vec
	mat = exactmc.Mat
)

type rows = [][]*big.Rat

func drawMatrix(t *rapid.T, r, c int) rows {
	return rapid.SliceOfN(testutil.Values(c), r, r).Draw(t, "matrix")
}

// drawCov draws a covariance that is often singular, unless it has to be definite.
func drawCov(t *rapid.T, n int, definite bool) rows {
	root := drawMatrix(t, n, rapid.IntRange(1, n+1).Draw(t, "rank"))
	cov := testutil.Mul(root, testutil.Transpose(root))
	if definite {
		cov = testutil.AddScaled(cov, q("1/3"), testutil.Identity(n))
	}
	return cov
}

func drawSensor(t *rapid.T, n int) (Sensor, []*big.Rat) {
	k := rapid.IntRange(1, 7).Draw(t, "observations")
	s := Sensor{Forward: drawMatrix(t, k, n), Offset: testutil.Values(k).Draw(t, "offset"), NoiseCov: drawCov(t, k, true)}
	if rapid.Bool().Draw(t, "independent") {
		for i, row := range s.NoiseCov {
			for j := range i {
				row[j], s.NoiseCov[j][i] = q("0"), q("0")
			}
		}
	}
	return s, testutil.Values(k).Draw(t, "y")
}

func drawModel(t *rapid.T, n int, definite bool) (Linear, []*big.Rat) {
	s, y := drawSensor(t, n)
	return Linear{
		PriorMean: testutil.Values(n).Draw(t, "mean"), PriorCov: drawCov(t, n, definite),
		Forward: s.Forward, Offset: s.Offset, NoiseCov: s.NoiseCov,
	}, y
}

func subVectors(a, b []*big.Rat) []*big.Rat { return testutil.AddScaled(rows{a}, q("-1"), rows{b})[0] }
func addVectors(a, b []*big.Rat) []*big.Rat { return testutil.AddScaled(rows{a}, q("1"), rows{b})[0] }

func applyCongruence(a, c rows) rows { return testutil.Mul(testutil.Mul(a, c), testutil.Transpose(a)) }

func requireMoments(t require.TestingT, mean []*big.Rat, cov rows, p *Posterior) {
	require.Equal(t, testutil.Strings(mean...), testutil.Strings(p.Mean()...))
	require.Equal(t, testutil.Strings(slices.Concat(cov...)...), testutil.Strings(slices.Concat(p.Cov()...)...))
}

func expandFactors(l *gaussian.FactorList) *big.Rat {
	product := big.NewRat(1, 1)
	for ; l != nil; l = l.Previous {
		for _, factor := range l.Factors {
			product.Mul(product, factor)
		}
	}
	return product
}

func requireLikelihood(t require.TestingT, squaredMahalanobis, detRatio, noiseDet *big.Rat, p *Posterior) {
	f := p.distribution().Likelihood()
	require.Equal(t, testutil.Strings(squaredMahalanobis, detRatio, noiseDet),
		testutil.Strings(f.SquaredMahalanobis, f.DetRatio, expandFactors(f.NoiseDet)))
}

func TestCondition_MatchesKalmanFormulas(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		m, y := drawModel(t, rapid.IntRange(1, 5).Draw(t, "n"), false)
		expected := addVectors(testutil.MulVec(m.Forward, m.PriorMean), m.Offset)
		s := testutil.AddScaled(applyCongruence(m.Forward, m.PriorCov), q("1"), m.NoiseCov)
		requireMoments(t, expected, s, testutil.Must(m.Predictive()))

		inverse, det := testutil.Inverse(s)
		_, noiseDet := testutil.Inverse(m.NoiseCov)
		cross, r := testutil.Mul(m.PriorCov, testutil.Transpose(m.Forward)), subVectors(y, expected)
		p := testutil.Must(m.Condition(y))
		requireMoments(t, addVectors(m.PriorMean, testutil.MulVec(cross, testutil.MulVec(inverse, r))),
			testutil.AddScaled(m.PriorCov, q("-1"), applyCongruence(cross, inverse)), p)
		requireLikelihood(t, testutil.Dot(r, testutil.MulVec(inverse, r)), quo(noiseDet, det), noiseDet, p)
	})
}

func TestCondition_FlatPriorIsLeastSquares(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		s, y := drawSensor(t, rapid.IntRange(1, 4).Draw(t, "n"))
		p, err := Linear{Flat: true, Forward: s.Forward, Offset: s.Offset, NoiseCov: s.NoiseCov}.Condition(y)
		precision, noiseDet := testutil.Inverse(s.NoiseCov)
		back := testutil.Transpose(s.Forward)
		cov, det := testutil.Inverse(applyCongruence(back, precision))
		if cov == nil {
			require.ErrorIs(t, err, exactmc.ErrUndefined)
			return
		}
		require.NoError(t, err)
		mean := testutil.MulVec(cov, testutil.MulVec(back, testutil.MulVec(precision, subVectors(y, s.Offset))))
		r := subVectors(subVectors(y, s.Offset), testutil.MulVec(s.Forward, mean))
		requireMoments(t, mean, cov, p)
		requireLikelihood(t, testutil.Dot(r, testutil.MulVec(precision, r)), inv(det), noiseDet, p)
	})
}

func TestUpdate_EqualsOneBatch(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 4).Draw(t, "n")
		m, y := drawModel(t, n, false)
		if rapid.Bool().Draw(t, "flat") {
			m.Flat, m.PriorMean, m.PriorCov = true, nil, nil
		}
		p, err := m.Condition(y)
		if m.Flat && err != nil {
			return
		}
		for range 2 {
			s, more := drawSensor(t, n)
			p = testutil.Must(p.Update(s, more))
			noise := testutil.Zeros(len(y)+len(more), len(y)+len(more))
			for i, row := range m.NoiseCov {
				copy(noise[i], row)
			}
			for i, row := range s.NoiseCov {
				copy(noise[len(y)+i][len(y):], row)
			}
			m.Forward, m.Offset, m.NoiseCov = slices.Concat(m.Forward, s.Forward), slices.Concat(m.Offset, s.Offset), noise
			y = slices.Concat(y, more)
			batch := testutil.Must(m.Condition(y))
			f, actual := batch.distribution().Likelihood(), p.distribution().Likelihood()
			requireMoments(t, batch.Mean(), batch.Cov(), p)
			requireLikelihood(t, f.SquaredMahalanobis, f.DetRatio, expandFactors(f.NoiseDet), p)
			require.Equal(t, [2]int{f.ObservationCount, f.FlatDimension}, [2]int{actual.ObservationCount, actual.FlatDimension})
		}
	})
}

func TestProject_MatchesPredictAndUpdate(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 4).Draw(t, "n")
		m, y := drawModel(t, n, false)
		p := testutil.Must(m.Condition(y))
		s, more := drawSensor(t, n)
		mean, cov := testutil.MulVec(s.Forward, p.Mean()), applyCongruence(s.Forward, p.Cov())
		projected := testutil.Must(p.Project(s.Forward))
		requireMoments(t, mean, cov, projected)
		requireMoments(t, addVectors(mean, s.Offset), testutil.AddScaled(cov, q("1"), s.NoiseCov), testutil.Must(p.Predict(s)))

		// Observing the projection equals projecting after the observation.
		direct := Sensor{Forward: testutil.Identity(len(more)), Offset: s.Offset, NoiseCov: s.NoiseCov}
		expected := testutil.Must(testutil.Must(p.Update(s, more)).Project(s.Forward))
		requireMoments(t, expected.Mean(), expected.Cov(), testutil.Must(projected.Update(direct, more)))
	})
}

func newValidModel() Linear {
	return Linear{PriorMean: vec("0 0"), PriorCov: mat("2 1; 1 2"), Forward: mat("1 0; 1 1"), NoiseCov: mat("1 0; 0 3")}
}

func TestCondition_NoiseVarEqualsDiagonalNoiseCov(t *testing.T) {
	m := newValidModel()
	expected := testutil.Must(m.Condition(vec("1 2")))
	m.NoiseCov, m.NoiseVar = nil, vec("1 3")
	requireMoments(t, expected.Mean(), expected.Cov(), testutil.Must(m.Condition(vec("1 2"))))
}

func TestCondition_NoObservations(t *testing.T) {
	m := Linear{PriorMean: vec("1 2"), PriorCov: mat("1 1; 1 1")}
	requireMoments(t, m.PriorMean, m.PriorCov, testutil.Must(m.Condition(nil)))
}

func TestCondition_InvalidModel(t *testing.T) {
	var noContext context.Context
	for message, mutate := range map[string]func(*Linear){
		"PriorMean is empty":                                       func(m *Linear) { m.PriorMean = nil },
		"entry 1 of PriorMean is nil":                              func(m *Linear) { m.PriorMean[1] = nil },
		"PriorCov has 0 rows; expected 2":                          func(m *Linear) { m.PriorCov = nil },
		"row 1 of PriorCov has 1 entries":                          func(m *Linear) { m.PriorCov = mat("1 0; 1") },
		"PriorCov is not symmetric: [0][1] is 1/2 and [1][0] is 0": func(m *Linear) { m.PriorCov = mat("1 1/2; 0 1") },
		"PriorCov[1][1] is a negative variance: -1":                func(m *Linear) { m.PriorCov = mat("1 0; 0 -1") },
		"PriorCov is not positive semidefinite at row 1":           func(m *Linear) { m.PriorCov = mat("1 2; 2 1") },
		"a combination of rows 0, 1 has a negative variance":       func(m *Linear) { m.PriorCov = mat("0 1e-99; 1e-99 1") },
		"entry 0 of row 1 of Forward is nil":                       func(m *Linear) { m.Forward[1][0] = nil },
		"row 0 of Forward has 3 entries":                           func(m *Linear) { m.Forward = mat("1 0 0; 0 1 0") },
		"Offset has 1 entries":                                     func(m *Linear) { m.Offset = vec("1") },
		"NoiseCov is not positive semidefinite":                    func(m *Linear) { m.NoiseCov = mat("1 2; 2 1") },
		"both NoiseCov and NoiseVar":                               func(m *Linear) { m.NoiseVar = vec("1 1") },
		"NoiseVar[1] = -1":                                         func(m *Linear) { m.NoiseCov, m.NoiseVar = nil, vec("1 -1") },
		"y has 2 entries":                                          func(m *Linear) { m.Forward, m.NoiseCov = mat("1 1"), mat("1") },
		"Flat = true":                                              func(m *Linear) { m.Flat = true },
		"Forward is empty":                                         func(m *Linear) { *m = Linear{Flat: true} },
		"the context is nil":                                       func(m *Linear) { *m = m.WithContext(noContext) },
	} {
		m := newValidModel()
		mutate(&m)
		_, err := m.Condition(vec("1 2"))
		require.ErrorIs(t, err, exactmc.ErrInvalid, message)
		require.ErrorContains(t, err, message)
	}
}

func TestCondition_DimensionLimit(t *testing.T) {
	ones := slices.Repeat(vec("1"), 10_000)
	_, err := Linear{Flat: true, Forward: rows{ones}, NoiseVar: vec("1")}.Condition(vec("1"))
	require.ErrorIs(t, err, exactmc.ErrTooLarge)

	tall := Linear{PriorMean: vec("0"), PriorCov: mat("1"), Forward: slices.Repeat(mat("1"), len(ones)), NoiseVar: ones}
	_, err = tall.Predictive()
	require.ErrorIs(t, err, exactmc.ErrTooLarge)
	requireMoments(t, vec("10000/10001"), mat("1/10001"), testutil.Must(tall.Condition(ones)))
}

// A countdownContext is a context that is cancelled after a fixed number of calls to Err.
type countdownContext struct {
	context.Context
	pollCount chan struct{}
}

func (s countdownContext) Err() error {
	select {
	case s.pollCount <- struct{}{}:
		return nil
	default:
		return context.Canceled
	}
}

func TestCondition_CanceledAtEveryPoll(t *testing.T) {
	correlated := newValidModel()
	correlated.NoiseCov = mat("2 1; 1 2")
	for _, m := range []Linear{newValidModel(), correlated, {Flat: true, Forward: correlated.Forward, NoiseCov: correlated.NoiseCov}} {
		expected := testutil.Must(m.Condition(vec("1 2")))
		for pollCount := 0; ; pollCount++ {
			p, err := m.WithContext(countdownContext{t.Context(), make(chan struct{}, pollCount)}).Condition(vec("1 2"))
			if err == nil {
				require.Greater(t, pollCount, 2)
				requireMoments(t, expected.Mean(), expected.Cov(), p)
				break
			}
			require.ErrorIs(t, err, context.Canceled)
		}
	}
}

func TestCondition_NoAliasing(t *testing.T) {
	m := Linear{PriorMean: vec("1"), PriorCov: mat("2")}
	p := testutil.Must(m.Condition(nil))
	for _, x := range []*big.Rat{m.PriorMean[0], m.PriorCov[0][0], p.Mean()[0], p.Cov()[0][0]} {
		x.SetInt64(9)
	}
	requireMoments(t, vec("1"), mat("2"), p)
	requireMoments(t, vec("1"), mat("2"), testutil.Must(p.Project(mat("1"))))
}
