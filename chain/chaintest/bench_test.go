package chaintest_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/chain/chaintest"
)

func runForEachRing(b *testing.B, sizes []int, run func(b *testing.B, m ring)) {
	for _, sites := range sizes {
		m := newRing(sites)
		b.Run(fmt.Sprintf("states=%d", len(m.weight)), func(b *testing.B) {
			b.ReportAllocs()
			run(b, m)
		})
	}
}

func BenchmarkExtract(b *testing.B) {
	runForEachRing(b, []int{5, 9, 13}, func(b *testing.B, m ring) {
		for b.Loop() {
			_, err := chaintest.Extract(m.states(), m.metropolis())
			require.NoError(b, err)
		}
	})
}

func BenchmarkPreserves(b *testing.B) {
	runForEachRing(b, []int{5, 9, 13}, func(b *testing.B, m ring) {
		for b.Loop() {
			require.NoError(b, chaintest.Preserves(m.states(), makeRats(m.weight...), m.metropolis()))
		}
	})
}

func BenchmarkPreservesSweep(b *testing.B) {
	runForEachRing(b, []int{4, 7}, func(b *testing.B, m ring) {
		for b.Loop() {
			require.NoError(b, chaintest.Preserves(m.states(), makeRats(m.weight...), markov(m.sweep)))
		}
	})
}

func BenchmarkPreservesLongLine(b *testing.B) {
	weights := make([]float64, 100_000)
	for i := range weights {
		weights[i] = float64(1 + i%7)
	}
	for b.Loop() {
		require.NoError(b, chaintest.Preserves(makeRange(len(weights)), makeRats(weights...), newLineWalk(weights, 0, 1)))
	}
}

func BenchmarkWholeRuns(b *testing.B) {
	for _, name := range []string{"Runs", "Averages", "Normal"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, checks[name]())
			}
		})
	}
}

// An operation of the next three is a million draws, so a millisecond is a nanosecond a draw.

func BenchmarkSamplerAlone(b *testing.B) {
	runForEachRing(b, []int{5, 9, 13}, func(b *testing.B, m ring) {
		step := m.metropolis()(0, rand.New(rand.NewChaCha8([32]byte{})))
		for b.Loop() {
			for range 1_000_000 {
				step()
			}
		}
	})
}

func BenchmarkFollows(b *testing.B) {
	runForEachRing(b, []int{5, 9, 13}, func(b *testing.B, m ring) {
		k := m.kernel()
		for b.Loop() {
			require.NoError(b, chaintest.Follows(m.states(), k, m.metropolis()))
		}
	})
}

func BenchmarkTargets(b *testing.B) {
	runForEachRing(b, []int{5, 9, 13}, func(b *testing.B, m ring) {
		for b.Loop() {
			require.NoError(b, chaintest.Targets(m.states(), makeRats(m.weight...), m.metropolis()))
		}
	})
}

// The loop has one way to fail, and takes it nine times in ten.
func BenchmarkPreservesRetryLoop(b *testing.B) {
	for b.Loop() {
		require.NoError(b, chaintest.Preserves(makeRange(6), makeRats(hill...), markov(func(x int, r random) int {
			for r.Float64() >= 0.1 {
				continue
			}
			return hillWalk(x, r)
		})))
	}
}
