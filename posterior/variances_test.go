package posterior

import (
	"context"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/testutil"
)

// drawHeteroscedasticModel returns a model whose noise variances are distinct float64 values.
func (gen generator) drawHeteroscedasticModel(parameterCount, observationCount int) (Linear, []*big.Rat) {
	m, _ := gen.model(parameterCount, 0)
	m.Forward, m.NoiseCov = gen.drawMatrix(observationCount, parameterCount), nil
	for range observationCount {
		m.NoiseVar = append(m.NoiseVar, new(big.Rat).SetFloat64(0.5+gen.Float64()))
	}
	return m, gen.drawMatrix(1, observationCount)[0]
}

func TestCondition_DistinctVariancesMatchTwoBatches(t *testing.T) {
	const half = 200
	m, y := newGenerator("integers").drawHeteroscedasticModel(3, 2*half)
	m.PriorCov = mat("1 1 0; 1 1 0; 0 0 2")
	for _, m := range []Linear{m, {Flat: true, Forward: m.Forward, NoiseVar: m.NoiseVar}} {
		actual := testutil.Must(m.Condition(y))
		for pollCount := 0; ; pollCount += 1 + pollCount/2 {
			_, err := m.WithContext(countdownContext{t.Context(), make(chan struct{}, pollCount)}).Condition(y)
			if err == nil {
				break
			}
			require.ErrorIs(t, err, context.Canceled)
		}

		rest := Sensor{Forward: m.Forward[half:], NoiseVar: m.NoiseVar[half:]}
		m.Forward, m.NoiseVar = m.Forward[:half], m.NoiseVar[:half]
		first := testutil.Must(m.Condition(y[:half]))
		expected := testutil.Must(dropHistory(first).Update(rest, y[half:]))
		requireMoments(t, expected.Mean(), expected.Cov(), actual)
		require.InEpsilon(t, roundReal(first.LogEvidence())+roundReal(expected.LogEvidence()), roundReal(actual.LogEvidence()), 1e-14)
	}
}
