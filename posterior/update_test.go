package posterior

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
)

// drawHistory draws a positive definite posterior from a random sequence of updates, projections and predictions.
func drawHistory(t *rapid.T, n int) *Posterior {
	m, y := drawModel(t, rapid.IntRange(1, 5).Draw(t, "parameters"), true)
	p := testutil.Must(m.Condition(y))
	m.Flat, m.PriorMean, m.PriorCov = true, nil, nil
	if flat, err := m.Condition(y); err == nil && rapid.Bool().Draw(t, "flat") {
		p = flat
	}
	predict := func(k int) {
		s := Sensor{Forward: drawMatrix(t, k, p.Len()), Offset: testutil.Values(k).Draw(t, "offset"), NoiseCov: drawCov(t, k, true)}
		p = testutil.Must(p.Predict(s))
	}
	for range rapid.IntRange(0, 4).Draw(t, "steps") {
		switch k := rapid.IntRange(1, 5).Draw(t, "k"); rapid.SampledFrom([]string{"update", "project", "predict"}).Draw(t, "step") {
		case "update":
			p = testutil.Must(p.Update(drawSensor(t, p.Len())))
		case "predict":
			predict(k)
		default:
			if next := testutil.Must(p.Project(drawMatrix(t, k, p.Len()))); isDefinite(next) {
				p = next
			}
		}
	}
	switch {
	case p.Len() > n:
		p = testutil.Must(p.Project(testutil.Identity(p.Len())[:n]))
	case p.Len() < n:
		predict(n)
	}
	return p
}

func isDefinite(p *Posterior) bool {
	_, det := testutil.Inverse(p.Cov())
	return det.Sign() > 0
}

// dropHistory returns the same distribution with no history.
func dropHistory(p *Posterior) *Posterior { return newMultivariateNormal(p.Mean(), p.Cov()) }

func requireDistances(t require.TestingT, a, b *Posterior) {
	n, difference := a.Len(), subVectors(a.Mean(), b.Mean())
	_, aDet := testutil.Inverse(a.Cov())
	precision, bDet := testutil.Inverse(b.Cov())
	distance := testutil.Dot(difference, testutil.MulVec(precision, difference))
	for i, row := range testutil.Mul(precision, a.Cov()) {
		distance.Add(distance, row[i])
	}
	requireEqual(t, buildKL(distance, n, quo(bDet, aDet)), testutil.Must(a.KL(b)))

	inverse, det := testutil.Inverse(testutil.AddScaled(a.Cov(), q("1/2"), testutil.AddScaled(b.Cov(), q("-1"), a.Cov())))
	expected := buildHellinger(testutil.Dot(difference, testutil.MulVec(inverse, difference)), quo(mul(aDet, bDet), mul(det, det)))
	requireEqual(t, expected, testutil.Must(a.Hellinger(b)))
}

func TestKL_MatchesReferenceInverse(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 5).Draw(t, "n")
		requireDistances(t, drawHistory(t, n), drawHistory(t, n))
	})
}

// Distances do not change under a map that is one to one, though it makes both covariances singular.
func TestKL_InvariantUnderEmbedding(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 3).Draw(t, "n")
		a, b := drawHistory(t, n), drawHistory(t, n)
		into := slices.Concat(drawMatrix(t, 2, n), testutil.Identity(n))
		c, d := testutil.Must(a.Project(into)), testutil.Must(b.Project(into))
		if rapid.Bool().Draw(t, "drop history") {
			d = dropHistory(d)
		}
		requireEqual(t, testutil.Must(a.KL(b)), testutil.Must(c.KL(d)))
		requireEqual(t, testutil.Must(b.Hellinger(a)), testutil.Must(d.Hellinger(c)))

		off := d.Mean()
		off[0].Add(off[0], q("1"))
		require.ErrorIs(t, extractError(c.KL(newMultivariateNormal(off, d.Cov()))), exactmc.ErrInfinite)
	})
}

// At this dimension the cost model restarts from the prior.
func TestUpdate_ReplayedFromPrior(t *testing.T) {
	const n = 14
	gen := newGenerator("fractions")
	m, y := gen.model(n, 6)
	more, z := gen.model(n, n)
	p := testutil.Must(m.Condition(y))
	s := Sensor{Forward: more.Forward, NoiseCov: more.NoiseCov, Offset: z}

	updated, direct := testutil.Must(p.Update(s, more.PriorMean)), testutil.Must(dropHistory(p).Update(s, more.PriorMean))
	requireMoments(t, direct.Mean(), direct.Cov(), updated)
	requireEqual(t, direct.LogEvidence().Add(p.LogEvidence()), updated.LogEvidence())

	flat := testutil.Must(Linear{Flat: true, Forward: more.Forward, NoiseCov: more.NoiseCov}.Condition(z))
	requireDistances(t, updated, p)
	requireDistances(t, flat, updated)

	predicted := testutil.Must(p.Predict(s))
	direct = testutil.Must(dropHistory(predicted).Update(s, z))
	requireMoments(t, direct.Mean(), direct.Cov(), testutil.Must(predicted.Update(s, z)))
	requireDistances(t, predicted, testutil.Must(updated.Project(more.Forward)))
}

func TestWithContext_CanceledAtEveryPoll(t *testing.T) {
	gen := newGenerator("integers")
	m, y := gen.model(6, 6)
	p, s := testutil.Must(m.Condition(y)), Sensor{Forward: m.Forward, NoiseCov: m.NoiseCov}
	other := testutil.Must(p.Update(Sensor{Forward: m.Forward[:2], NoiseVar: vec("1 2")}, y[:2]))
	large, z := gen.model(16, 16)
	predicted := testutil.Must(testutil.Must(large.Condition(z)).Predict(Sensor{Forward: large.Forward, NoiseCov: large.NoiseCov}))
	for name, call := range map[string]func(context.Context) error{
		"Update": func(ctx context.Context) error { return extractError(p.WithContext(ctx).Update(s, y)) },
		"Update of a prediction": func(ctx context.Context) error {
			return extractError(predicted.WithContext(ctx).Update(Sensor{Forward: large.Forward, NoiseCov: large.NoiseCov}, z))
		},
		"KL of predictions":        func(ctx context.Context) error { return extractError(predicted.WithContext(ctx).KL(predicted)) },
		"Hellinger of predictions": func(ctx context.Context) error { return extractError(predicted.WithContext(ctx).Hellinger(predicted)) },
		"Predict":                  func(ctx context.Context) error { return extractError(p.WithContext(ctx).Predict(s)) },
		"Project":                  func(ctx context.Context) error { return extractError(p.WithContext(ctx).Project(m.Forward[:2])) },
		"KL":                       func(ctx context.Context) error { return extractError(p.WithContext(ctx).KL(other)) },
		"Hellinger":                func(ctx context.Context) error { return extractError(p.WithContext(ctx).Hellinger(other)) },
	} {
		for pollCount := 0; ; pollCount += 1 + pollCount/16 {
			err := call(countdownContext{t.Context(), make(chan struct{}, pollCount)})
			if err == nil {
				require.Greater(t, pollCount, 2, name)
				break
			}
			require.ErrorIs(t, err, context.Canceled, name)
		}
	}
}
