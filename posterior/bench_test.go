package posterior

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/exactmc/exactmc/internal/testutil"
)

// A generator builds seeded models whose entries are integers, small fractions, or float64 values.
type generator struct {
	*rand.Rand
	entries string
}

func newGenerator(entries string) generator { return generator{rand.New(rand.NewPCG(1, 2)), entries} }

func (gen generator) drawEntry() *big.Rat {
	switch gen.entries {
	case "integers":
		return big.NewRat(gen.Int64N(19)-9, 1)
	case "fractions":
		return big.NewRat(gen.Int64N(19)-9, gen.Int64N(4)+1)
	}
	return big.NewRat(gen.Int64N(1<<53)-1<<52, 1<<52)
}

func (gen generator) drawMatrix(r, c int) rows {
	m := testutil.Zeros(r, c)
	for _, row := range m {
		for j := range row {
			row[j] = gen.drawEntry()
		}
	}
	return m
}

// drawCov returns a dense positive definite matrix whose entries have the usual bit length.
func (gen generator) drawCov(n int) rows {
	m := gen.drawMatrix(n, n)
	for i, row := range m {
		for j := range i {
			row[j] = m[j][i]
		}
		row[i].Add(row[i], ratFromInt(50+2*n))
	}
	return m
}

func (gen generator) model(parameterCount, observationCount int) (Linear, []*big.Rat) {
	return Linear{
		PriorMean: gen.drawMatrix(1, parameterCount)[0], PriorCov: gen.drawCov(parameterCount),
		Forward: gen.drawMatrix(observationCount, parameterCount), NoiseCov: gen.drawCov(observationCount),
	}, gen.drawMatrix(1, observationCount)[0]
}

func benchmarkCondition(b *testing.B, name string, model func() (Linear, []*big.Rat)) {
	b.Run(name, func(b *testing.B) {
		m, y := model()
		for b.Loop() {
			testutil.Must(m.Condition(y)).Cov()
		}
	})
}

func BenchmarkCondition(b *testing.B) {
	for _, entries := range []string{"integers", "fractions", "floats"} {
		for _, n := range []int{1, 10, 100} {
			benchmarkCondition(b, fmt.Sprint(entries, "/", n), func() (Linear, []*big.Rat) { return newGenerator(entries).model(n, n) })
		}
	}
}

func BenchmarkShapes(b *testing.B) {
	gen := newGenerator("fractions")
	benchmarkCondition(b, "wide", func() (Linear, []*big.Rat) { return gen.model(300, 10) })
	benchmarkCondition(b, "tall", func() (Linear, []*big.Rat) {
		m, _ := gen.model(10, 0)
		m.Forward, m.NoiseCov = gen.drawMatrix(10_000, 10), nil
		for range m.Forward {
			m.NoiseVar = append(m.NoiseVar, big.NewRat(gen.Int64N(9)+1, 10))
		}
		return m, gen.drawMatrix(1, 10_000)[0]
	})
	benchmarkCondition(b, "unequal", func() (Linear, []*big.Rat) { return newGenerator("floats").drawHeteroscedasticModel(10, 1000) })
	benchmarkCondition(b, "flat", func() (Linear, []*big.Rat) {
		m, y := gen.model(50, 100)
		m.Flat, m.PriorMean, m.PriorCov = true, nil, nil
		return m, y
	})
	benchmarkCondition(b, "singular", func() (Linear, []*big.Rat) {
		m, y := gen.model(100, 100)
		root := gen.drawMatrix(100, 50)
		m.PriorCov = testutil.Mul(root, testutil.Transpose(root))
		return m, y
	})
	benchmarkCondition(b, "hilbert", func() (Linear, []*big.Rat) {
		m, y := gen.model(100, 1)
		for i, row := range m.PriorCov {
			for j := range row {
				row[j] = big.NewRat(1, int64(i+j+1))
			}
		}
		return m, y
	})
}

func BenchmarkPosterior(b *testing.B) {
	for _, n := range []int{10, 50, 100} {
		gen := newGenerator("fractions")
		m, y := gen.model(n, n)
		more, z := gen.model(n, n)
		p, other := testutil.Must(m.Condition(y)), testutil.Must(more.Condition(z))
		one, all := Sensor{Forward: more.Forward[:1], NoiseVar: vec("1")}, Sensor{Forward: more.Forward, NoiseCov: more.NoiseCov}
		predicted, projected := testutil.Must(p.Predict(all)), testutil.Must(other.Project(m.Forward))
		for _, c := range []struct {
			name string
			call func()
		}{
			{"UpdateOne", func() { testutil.Must(p.Update(one, z[:1])) }},
			{"UpdateAll", func() { testutil.Must(p.Update(all, z)) }},
			{"Predict", func() { testutil.Must(p.Predict(all)) }},
			{"LogEvidence", func() { roundReal(p.LogEvidence()) }},
			{"Evidence", func() { roundReal(p.Evidence()) }},
			{"KL", func() { roundReal(testutil.Must(p.KL(other))) }},
			{"Hellinger", func() { roundReal(testutil.Must(p.Hellinger(other))) }},
			{"ProjectedUpdate", func() { testutil.Must(predicted.Update(all, z)) }},
			{"ProjectedKL", func() { roundReal(testutil.Must(predicted.KL(projected))) }},
			{"ProjectedHellinger", func() { roundReal(testutil.Must(predicted.Hellinger(projected))) }},
		} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				for b.Loop() {
					c.call()
				}
			})
		}
	}
}

func BenchmarkDiscretize(b *testing.B) {
	for _, cells := range []int{50, 10_000} {
		for _, rule := range []Rule{CellMass, NodeDensity} {
			b.Run(fmt.Sprint("rule", rule, "/", cells), func(b *testing.B) {
				for b.Loop() {
					testutil.Must(Grid{Lo: q("-8"), Hi: q("8"), Cells: cells, Rule: rule, Bits: 53}.Discretize(parseNormal("1/3", "2"))).Weights()
				}
			})
		}
	}
}
