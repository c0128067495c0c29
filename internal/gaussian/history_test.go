package gaussian

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/task"
	"github.com/exactmc/exactmc/internal/testutil"
)

// A generator builds seeded models of small fractions.
type generator struct {
	*rand.Rand
	al *Algebra
}

func newGenerator(t *testing.T, seed uint64) generator {
	return generator{rand.New(rand.NewPCG(seed, 2)), &Algebra{Ctx: t.Context()}}
}

func (g generator) drawMatrix(rowCount, columnCount int) [][]*big.Rat {
	m := testutil.Zeros(rowCount, columnCount)
	for _, row := range m {
		for j := range row {
			row[j] = big.NewRat(g.Int64N(19)-9, g.Int64N(4)+1)
		}
	}
	return m
}

// drawCov returns a matrix of rank at most rank, plus ridge times the identity.
func (g generator) drawCov(n, rank int, ridge int64) [][]*big.Rat {
	root := g.drawMatrix(n, rank)
	return testutil.AddScaled(testutil.Mul(root, testutil.Transpose(root)), big.NewRat(ridge, 1), testutil.Identity(n))
}

func (g generator) drawSensor(k, n int, correlated bool) (s Sensor, y []*big.Rat) {
	s = Sensor{Forward: g.drawMatrix(k, n), Offset: g.drawMatrix(1, k)[0]}
	if correlated {
		s.NoiseCov = g.drawCov(k, k, 1)
	}
	for i := 0; i < k && !correlated; i++ {
		s.NoiseVar = append(s.NoiseVar, big.NewRat(g.Int64N(9)+1, 4))
	}
	return s, g.drawMatrix(1, k)[0]
}

func (g generator) drawPrior(cov [][]*big.Rat) State {
	return NewState(testutil.Must(rational.NewVector(g.drawMatrix(1, len(cov))[0])), testutil.Must(rational.NewMatrix(cov, len(cov))))
}

// drawDistribution applies random updates, projections and predictions to a prior, and ends in dimension n.
func (g generator) drawDistribution(n int, definite bool) *Distribution {
	dimension, ridge := 1+g.IntN(5), int64(0)
	if definite {
		ridge = 1
	}
	s, y := g.drawSensor(1+g.IntN(7), dimension, g.IntN(2) == 0)
	d, err := Condition(&Algebra{Ctx: g.al.Ctx}, task.Scope{}, NewFlatState(dimension), s, y)
	if err != nil || g.IntN(2) == 0 {
		d = testutil.Must(Condition(g.al, task.Scope{}, g.drawPrior(g.drawCov(dimension, 1+g.IntN(dimension), ridge)), s, y))
	}
	for range g.IntN(5) {
		s, y := g.drawSensor(1+g.IntN(5), d.Len(), g.IntN(2) == 0)
		switch g.IntN(3) {
		case 0:
			d = testutil.Must(d.Update(s, y))
		case 1:
			d = testutil.Must(d.Predict(s))
		default:
			if next := testutil.Must(d.Project(s.Forward)); !definite || g.al.isDefinite(next) {
				d = next
			}
		}
	}
	if d.Len() > n {
		d = testutil.Must(d.Project(testutil.Identity(d.Len())[:n]))
	} else if d.Len() < n {
		s, _ := g.drawSensor(n, d.Len(), true)
		d = testutil.Must(d.Predict(s))
	}
	return d
}

func (al *Algebra) isDefinite(d *Distribution) bool {
	return len(al.FindBasis(d.node.computeExact(al).Cov)) == d.Len()
}

func (al *Algebra) toRows(m matrix) [][]*big.Rat { return testutil.Must(m.RatRows(al.Ctx)) }

// The cost model never selects the bordered form for small models, so this test builds it directly.
func TestBuildBordered_RepresentsSameDistribution(t *testing.T) {
	testutil.Check(t, func(rt *rapid.T) {
		g := newGenerator(t, rapid.Uint64().Draw(rt, "seed"))
		n, al := 1+g.IntN(4), g.al
		drawBordered := func() (State, bordered) {
			d := g.drawDistribution(n, true)
			if d.node.computeExact(g.al).history.last == nil {
				return d.node.computeExact(g.al).State, newUnbordered(d.node.computeExact(g.al).State)
			}
			e := d.node.computeExact(g.al)
			return e.State, e.history.buildBordered(al, !e.history.inputs.correlated && g.IntN(2) == 0)
		}
		a, aBordered := drawBordered()
		b, bBordered := drawBordered()
		difference := aBordered.sub(al, bBordered)
		inverse, expectedDet := testutil.Inverse(testutil.AddScaled(al.toRows(a.Cov), big.NewRat(1, 1), al.toRows(b.Cov)))
		x, actualDet := difference.solve(al, difference.top, difference.center)
		precision, _ := difference.solveCov(al, rational.Identity(n))
		require.NoError(rt, al.Err)
		require.NoError(rt, exactmc.EqualRat(expectedDet, actualDet))
		meanDifference := testutil.AddScaled(al.toRows(a.Mean), big.NewRat(-1, 1), al.toRows(b.Mean))
		require.NoError(rt, exactmc.EqualMat(testutil.Mul(inverse, meanDifference), al.toRows(x)))
		require.NoError(rt, exactmc.EqualMat(inverse, al.toRows(precision)))
	})
}

func TestReplay_ReproducesState(t *testing.T) {
	testutil.Check(t, func(rt *rapid.T) {
		g := newGenerator(t, rapid.Uint64().Draw(rt, "seed"))
		d := g.drawDistribution(1+g.IntN(4), false)
		if d.node.computeExact(g.al).history.last == nil {
			return
		}
		summarize := func(st State) [][]*big.Rat {
			l, noiseDet := st.likelihood, big.NewRat(1, 1)
			for list := l.NoiseDet; list != nil; list = list.Previous {
				noiseDet.Mul(noiseDet, testutil.Must(rational.Product(t.Context(), list.Factors)))
			}
			counts := []*big.Rat{big.NewRat(int64(l.ObservationCount), 1), big.NewRat(int64(l.FlatDimension), 1)}
			return append(g.al.toRows(rational.ConcatColumns(st.Cov, st.Mean)), append(counts, l.SquaredMahalanobis, l.DetRatio, noiseDet))
		}
		e := d.node.computeExact(g.al)
		require.NoError(rt, exactmc.EqualMat(summarize(e.State), summarize(e.history.replay(g.al))))
	})
}

func TestPredict_KalmanFilterHistoryIsBounded(t *testing.T) {
	g := newGenerator(t, 1)
	d := testutil.Must(NewDistribution(g.al, task.Scope{}, g.drawPrior(testutil.Identity(2))))
	for range 30 {
		d = testutil.Must(d.Predict(Sensor{Forward: exactmc.Mat("1 1; 0 1"), NoiseVar: exactmc.Vec("1 1")}))
		d = testutil.Must(d.Update(Sensor{Forward: exactmc.Mat("1 0"), NoiseVar: exactmc.Vec("1")}, exactmc.Vec("1")))
		require.LessOrEqual(t, d.node.computeExact(g.al).history.prior.Mean.Rows, 10)
	}
}

// Package posterior tests the results at these dimensions.
func TestEstimateCost_PrefersReplayAtDimension14(t *testing.T) {
	g := newGenerator(t, 1)
	s, y := g.drawSensor(6, 14, true)
	d := testutil.Must(Condition(g.al, task.Scope{}, g.drawPrior(g.drawCov(14, 14, 1)), s, y))
	s, _ = g.drawSensor(14, 14, true)
	inputs := s.validate(g.al, 14).costInputs()
	replayCost, _ := d.node.computeExact(g.al).history.prior.estimateCost(d.node.computeExact(g.al).history.inputs.merge(inputs))
	updateCost, _ := d.node.computeExact(g.al).estimateCost(inputs)
	require.Less(t, replayCost, updateCost)
}

func TestInvertNoise_DistinctFloatVariances(t *testing.T) {
	g := newGenerator(t, 1)
	s, y := g.drawSensor(400, 3, false)
	for _, variance := range s.NoiseVar {
		variance.SetFloat64(0.5 + g.Float64())
	}
	validated := s.validate(g.al, 3)
	require.True(t, validated.shouldUseGaussJordan(validated.invertNoise(g.al)))

	const k = 70
	validated = Sensor{Forward: s.Forward[:k], NoiseVar: s.NoiseVar[:k]}.validate(g.al, 3)
	expected := testutil.Zeros(3, 1)
	for i, row := range s.Forward[:k] {
		for j, x := range row {
			term := new(big.Rat).Mul(x, y[i])
			expected[j][0].Add(expected[j][0], term.Quo(term, s.NoiseVar[i]))
		}
	}
	precision := validated.invertNoise(g.al)
	require.Greater(t, len(precision.segments), 2)
	actual := precision.evaluateForm(g.al, validated.forward, newCheckedColumn(g.al, "y", y[:k], k))
	require.NoError(t, exactmc.EqualMat(expected, g.al.toRows(actual)))
}
