package chaintest_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
)

// A verdictCase sampler has the verdicts that Preserves and Targets should reach.
type verdictCase struct {
	name               string
	sampler            sampler
	preserves, targets error
}

var (
	fault     = chaintest.ErrFault
	undecided = exactmc.ErrUndecided
)

func listRingCases(m ring) []verdictCase {
	w := m.weight
	accepts := func(rule func(ratio, u float64) bool) sampler {
		return m.flipper(func(ratio float64, r random) bool { return rule(ratio, r.Float64()) })
	}
	return []verdictCase{
		{"Metropolis", m.metropolis(), nil, nil},
		{"short circuit", m.flipper(func(ratio float64, r random) bool { return ratio >= 1 || r.Float64() < ratio }), nil, nil},
		{"logarithms", accepts(func(ratio, u float64) bool { return math.Log(u) < math.Log(ratio) }), nil, nil},
		{"exponential variate", accepts(func(ratio, u float64) bool { return -math.Log(1-u) >= -math.Log(ratio) }), nil, nil},
		{"two intervals", accepts(func(ratio, u float64) bool { return u < ratio/2 || u > 1-ratio/2 }), nil, nil},
		{"middle interval", accepts(func(ratio, u float64) bool { return math.Abs(2*u-0.9) < 0.8*min(1, ratio) }), nil, nil},
		{"Barker", accepts(func(ratio, u float64) bool { return u < ratio/(1+ratio) }), nil, nil},
		{"delayed acceptance", m.flipper(func(ratio float64, r random) bool {
			return r.Float64() < math.Pow(ratio, 0.3) && r.Float64() < math.Pow(ratio, 0.7)
		}), nil, nil},
		{"uniform before the site", markov(func(x int, r random) int {
			u := r.Float64()
			return m.heatBath(x, r.IntN(m.sites), u)
		}), nil, nil},
		{"one uniform for site and spin", markov(func(x int, r random) int {
			i, u := math.Modf(r.Float64() * float64(m.sites))
			return m.heatBath(x, int(i), u)
		}), nil, nil},
		{"sweep", markov(m.sweep), nil, nil},
		{"correct cache", func(x int, r random) func() int {
			cached := w[x]
			return func() int {
				if y := x ^ 1<<r.IntN(m.sites); r.Float64() < w[y]/cached {
					x, cached = y, w[y]
				}
				return x
			}
		}, nil, nil},
		{"fixed scan", m.fixedScan, undecided, nil},

		{"inverted ratio", accepts(func(ratio, u float64) bool { return u < 1/ratio }), fault, fault},
		{"reversed comparison", accepts(func(ratio, u float64) bool { return u > ratio }), fault, fault},
		{"logarithm on one side", accepts(func(ratio, u float64) bool { return math.Log(u) < ratio }), fault, fault},
		{"temperature 20% off", accepts(func(ratio, u float64) bool { return u < math.Pow(ratio, 1.2) }), fault, fault},
		{"ratio off by 1e-7", accepts(func(ratio, u float64) bool { return u < ratio*(1+1e-7) }), fault, nil},
		{"float32 ratio", accepts(func(ratio, u float64) bool { return u < float64(float32(ratio)) }), fault, nil},
		{"narrow window", accepts(func(ratio, u float64) bool { return u < ratio || u > 0.97 && u < 0.971 }), fault, nil},
		{"one uniform for a sweep", markov(func(x int, r random) int {
			u := r.Float64()
			for i := range m.sites {
				x = m.heatBath(x, i, u)
			}
			return x
		}), fault, fault},
		{"simultaneous sweep", markov(func(x int, r random) (y int) {
			for i := range m.sites {
				y |= m.heatBath(x, i, r.Float64()) & (1 << i)
			}
			return y
		}), fault, fault},
		{"rejections dropped", markov(func(x int, r random) int {
			for {
				if y := x ^ 1<<r.IntN(m.sites); r.Float64() < w[y]/w[x] {
					return y
				}
			}
		}), fault, fault},
		{"cache never updated", func(x int, r random) func() int {
			cached := w[x]
			return func() int {
				if y := x ^ 1<<r.IntN(m.sites); r.Float64() < w[y]/cached {
					x = y
				}
				return x
			}
		}, fault, fault},
		{"cache stale by 1e-7", func(x int, r random) func() int {
			cached := w[x]
			return func() int {
				if y := x ^ 1<<r.IntN(m.sites); r.Float64() < w[y]/cached {
					x, cached = y, w[y]*(1+1e-7)
				}
				return x
			}
		}, fault, nil},
		{"greedy after 20 steps", func(x int, r random) func() int {
			steps := 0
			return func() int {
				y := x ^ 1<<r.IntN(m.sites)
				if steps++; w[y] > w[x] || steps <= 20 && r.Float64() < w[y]/w[x] {
					x = y
				}
				return x
			}
		}, undecided, fault},
		{"a site never moves", markov(func(x int, r random) int {
			return m.heatBath(x, r.IntN(m.sites-1), r.Float64())
		}), fault, undecided},
		{"never moves", markov(func(x int, _ random) int { return x }), fault, undecided},
	}
}

func listHillCases() []verdictCase {
	n, exactWeights := len(hill), makeRats(hill...)
	other := func(x int, r random) int {
		for {
			if y := r.IntN(n); y != x {
				return y
			}
		}
	}
	inverseCDF := func(total float64) sampler {
		return markov(func(_ int, r random) int {
			u, i := r.Float64(), 0
			for sum := hill[0] / total; u >= sum; sum += hill[i] / total {
				i++
			}
			return i
		})
	}
	drifting := func(hastings float64) sampler {
		return markov(func(x int, r random) int {
			if r.Float64() < 0.7 {
				return acceptMove(x, x+1, 1/hastings, r)
			}
			return acceptMove(x, x-1, hastings, r)
		})
	}
	return []verdictCase{
		{"walk", markov(hillWalk), nil, nil},
		{"Hastings factor", drifting(0.7 / 0.3), nil, nil},
		{"inverse CDF", inverseCDF(22), nil, nil},
		{"inverse CDF that falls off by an ulp", inverseCDF(math.Nextafter(22, 23)), nil, nil},
		{"proposal by retry", markov(func(x int, r random) int { return acceptMove(x, other(x, r), 1, r) }), nil, nil},
		{"exact pick", markov(func(_ int, r random) int { return chaintest.Pick(r, exactWeights) }), nil, nil},
		{"exact coin", markov(func(x int, r random) int {
			if y := r.IntN(n); chaintest.Coin(r, big.NewRat(int64(hill[y]), int64(hill[x]+hill[y]))) {
				return y
			}
			return x
		}), nil, nil},
		{"not reversible", markov(func(x int, r random) int {
			if r.Float64() < 1/hill[x] {
				return (x + 1) % n
			}
			return x
		}), nil, nil},
		{"rejection sampling", markov(func(_ int, r random) int {
			for {
				if y := r.IntN(n); r.Float64() < hill[y]/7 {
					return y
				}
			}
		}), undecided, nil},
		{"slice sampling", markov(func(x int, r random) int {
			if y := r.IntN(n); r.Float64()*hill[x] < hill[y] {
				return y
			}
			return x
		}), nil, nil},
		{"two uniforms compared", markov(func(x int, r random) int {
			if y := r.IntN(n); math.Log(1-r.Float64())/hill[y] > math.Log(1-r.Float64())/hill[x] {
				return y
			}
			return x
		}), exactmc.ErrTooLarge, nil},

		{"no Hastings factor", drifting(1), fault, fault},
		{"inverse CDF past its end", inverseCDF(22.01), fault, fault},
		{"reflected at the ends", markov(func(x int, r random) int {
			y := x + 2*r.IntN(2) - 1
			if y < 0 || y == n {
				y = 2*x - y
			}
			return acceptMove(x, y, 1, r)
		}), fault, fault},
		{"biased modulus", markov(func(x int, r random) int { return acceptMove(x, r.IntN(16)%n, 1, r) }), fault, fault},
		{"last state never proposed", markov(func(x int, r random) int { return acceptMove(x, r.IntN(n-1), 1, r) }), fault, fault},
		{"returns the proposal", markov(func(_ int, r random) int { return r.IntN(n) }), fault, fault},
		{"integer division", markov(func(x int, r random) int {
			if y := r.IntN(n); r.Float64() < float64(int(hill[y])/int(hill[x])) {
				return y
			}
			return x
		}), fault, fault},
		{"walks off the end", markov(func(x int, r random) int {
			return hillWalk(x, r) + r.IntN(500)/499
		}), exactmc.ErrInvalid, exactmc.ErrInvalid},
	}
}

func TestPreserves_InjectedFaults(t *testing.T) {
	testutil.SkipUnderRace(t)
	m := newRing(4)
	for _, family := range []struct {
		weights  []float64
		samplers []verdictCase
	}{{m.weight, listRingCases(m)}, {hill, listHillCases()}} {
		states, weights := makeRange(len(family.weights)), makeRats(family.weights...)
		for _, p := range family.samplers {
			t.Run(p.name, func(t *testing.T) {
				err := chaintest.Preserves(states, weights, p.sampler, chaintest.Draws(600_000))
				t.Log(err)
				require.ErrorIs(t, err, p.preserves, "Preserves")
				err = chaintest.Targets(states, weights, p.sampler, chaintest.Draws(200_000))
				t.Log(err)
				require.ErrorIs(t, err, p.targets, "Targets")
			})
		}
	}
}

func TestFollows_DistinguishesKernels(t *testing.T) {
	testutil.SkipUnderRace(t)
	m := newRing(4)
	same := map[string]bool{
		"Metropolis": true, "short circuit": true, "logarithms": true, "exponential variate": true, "two intervals": true,
		"delayed acceptance": true, "correct cache": true,
		// These differ by less than the draws can show.
		"ratio off by 1e-7": true, "float32 ratio": true, "narrow window": true, "cache stale by 1e-7": true,
	}
	for _, p := range listRingCases(m) {
		err := chaintest.Follows(m.states(), m.kernel(), p.sampler, chaintest.Draws(100_000))
		t.Log(p.name, err)
		if same[p.name] {
			require.NoError(t, err, p.name)
		} else {
			require.ErrorIs(t, err, fault, p.name)
		}
	}
}
