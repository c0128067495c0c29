package posterior

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
)

// newMeanModel returns a flat-prior model of one parameter whose float64 noise variances take distinctCount values.
func newMeanModel(observationCount, distinctCount int) (m Linear, y []*big.Rat) {
	m = Linear{Flat: true, Forward: slices.Repeat(rows{{ratFromInt(1)}}, observationCount)}
	for i := range observationCount {
		m.NoiseVar = append(m.NoiseVar, new(big.Rat).SetFloat64(0.3+math.Sqrt(float64(i%distinctCount))/100))
		y = append(y, ratFromInt(i%8))
	}
	return m, y
}

func TestLogEvidence_ManyObservations(t *testing.T) {
	for _, distinctCount := range []int{1, 7, 500} {
		m, y := newMeanModel(500, distinctCount)
		var precision, weightedSum, weightedSquares, logDet float64
		for i := range y {
			variance, _ := m.NoiseVar[i].Float64()
			value, _ := y[i].Float64()
			precision += 1 / variance
			weightedSum += value / variance
			weightedSquares += value * value / variance
			logDet += math.Log(2 * math.Pi * variance)
		}
		expected := (math.Log(2*math.Pi/precision) - logDet - weightedSquares + weightedSum*weightedSum/precision) / 2

		batch := testutil.Must(m.Condition(y))
		require.InEpsilon(t, expected, testutil.Must(batch.LogEvidence().Float64()), 1e-11)
		require.InEpsilon(t, expected, testutil.Must(testutil.Must(batch.Evidence().Log()).Float64()), 1e-11)

		first := testutil.Must(Linear{Flat: true, Forward: m.Forward[:100], NoiseVar: m.NoiseVar[:100]}.Condition(y[:100]))
		updated := testutil.Must(first.Update(Sensor{Forward: m.Forward[100:], NoiseVar: m.NoiseVar[100:]}, y[100:]))
		require.Zero(t, testutil.Must(batch.Evidence().Cmp(updated.Evidence())))
		require.Zero(t, testutil.Must(batch.LogEvidence().Cmp(updated.LogEvidence())))
	}
}

func TestWithContext_NilOrCanceled(t *testing.T) {
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	distribution := testutil.Must(NewDiscrete([]*big.Rat{ratFromInt(1)}, []*big.Rat{ratFromInt(1)}))
	for expected, ctx := range map[error]context.Context{exactmc.ErrInvalid: nil, context.Canceled: canceled} {
		_, _, err := Scalar{Forward: ratFromInt(1), NoiseVar: ratFromInt(1)}.WithContext(ctx).Condition(ratFromInt(1))
		require.ErrorIs(t, err, expected)
		_, err = distribution.WithContext(ctx).Expect(Polynomial(ratFromInt(1)))
		require.ErrorIs(t, err, expected)
		_, err = distribution.WithContext(ctx).TV(distribution)
		require.ErrorIs(t, err, expected)
	}
}

func BenchmarkCondition_ManyObservations(b *testing.B) {
	for _, counts := range [][2]int{{200_000, 1}, {5_000, 5_000}, {20_000, 20_000}} {
		m, y := newMeanModel(counts[0], counts[1])
		name := fmt.Sprintf("observations=%d/variances=%d/", counts[0], counts[1])
		var p *Posterior
		b.Run(name+"Condition", func(b *testing.B) {
			for b.Loop() {
				p = testutil.Must(m.Condition(y))
			}
		})
		for method, evaluate := range map[string]func(*Posterior) exactmc.Real{
			"Normalizer": (*Posterior).Normalizer, "Evidence": (*Posterior).Evidence, "LogEvidence": (*Posterior).LogEvidence,
		} {
			b.Run(name+method, func(b *testing.B) {
				if p == nil {
					p = testutil.Must(m.Condition(y))
				}
				for b.Loop() {
					testutil.Must(evaluate(p).Text('g', 15))
				}
			})
		}
	}
}
