package chaintest_test

import (
	"math"
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
)

// A model is a target with samplers of it, written as their users write them.
type model struct {
	weights  []float64
	samplers []verdictCase
}

// newWolffModel flips a cluster on a ring of four spins with no field.
func newWolffModel() model {
	const sites, beta = 4, 0.4
	weights := make([]float64, 1<<sites)
	for x := range weights {
		weights[x] = math.Exp(-2 * beta * float64(bits.OnesCount(uint(x^(x>>1|x&1<<(sites-1))))))
	}
	grow := func(bond float64, testOnce bool) sampler {
		return markov(func(x int, r random) int {
			seed := r.IntN(sites)
			cluster, tested := 1<<seed, 0
			for stack := []int{seed}; len(stack) > 0; stack = stack[1:] {
				for _, j := range []int{(stack[0] + 1) % sites, (stack[0] + sites - 1) % sites} {
					if (cluster|tested)>>j&1 == 1 || x>>j&1 != x>>seed&1 {
						continue
					}
					if r.Float64() < bond {
						cluster, stack = cluster|1<<j, append(stack, j)
					} else if testOnce {
						tested |= 1 << j
					}
				}
			}
			return x ^ cluster
		})
	}
	return model{weights, []verdictCase{
		{"Wolff", grow(1-math.Exp(-2*beta), false), nil, nil},
		{"Wolff without the factor 2", grow(1-math.Exp(-beta), false), fault, fault},
		{"Wolff that tests each site once", grow(1-math.Exp(-2*beta), true), fault, fault},
	}}
}

// newTemperingModel has a cold and a hot replica of three states.
func newTemperingModel() model {
	energy, beta := []float64{0, 2, 0.5}, [2]float64{1, 0.3}
	weights := make([]float64, 9)
	for x := range weights {
		weights[x] = math.Exp(-beta[0]*energy[x/3] - beta[1]*energy[x%3])
	}
	swapping := func(sign float64, swapCaches bool) sampler {
		return func(start int, r random) func() int {
			x := [2]int{start / 3, start % 3}
			e := [2]float64{energy[x[0]], energy[x[1]]}
			return func() int {
				i, y := r.IntN(2), r.IntN(3)
				if math.Log(r.Float64()) < beta[i]*(e[i]-energy[y]) {
					x[i], e[i] = y, energy[y]
				}
				if r.Float64() < math.Exp(sign*(beta[0]-beta[1])*(e[0]-e[1])) {
					if x[0], x[1] = x[1], x[0]; swapCaches {
						e[0], e[1] = e[1], e[0]
					}
				}
				return 3*x[0] + x[1]
			}
		}
	}
	return model{weights, []verdictCase{
		{"tempering", swapping(1, true), nil, nil},
		{"tempering with the wrong sign", swapping(-1, true), fault, fault},
		{"tempering that does not swap the energies", swapping(1, false), fault, fault},
	}}
}

// newShuffleModel are of three cards.
func newShuffleModel() model {
	decks := [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}}
	shuffle := func(fresh bool, partner func(i int, r random) int) sampler {
		return markov(func(x int, r random) int {
			deck := decks[x]
			if fresh {
				deck = decks[0]
			}
			for i := 2; i > 0; i-- {
				j := partner(i, r)
				deck[i], deck[j] = deck[j], deck[i]
			}
			return slices.Index(decks, deck)
		})
	}
	return model{[]float64{1, 1, 1, 1, 1, 1}, []verdictCase{
		{"Fisher-Yates", shuffle(true, func(i int, r random) int { return r.IntN(i + 1) }), nil, nil},
		{"Fisher-Yates from floats", shuffle(true, func(i int, r random) int { return int(r.Float64() * float64(i+1)) }), nil, nil},
		{"any partner", shuffle(true, func(_ int, r random) int { return r.IntN(3) }), fault, fault},
		{"Sattolo preserves parity", shuffle(false, func(i int, r random) int { return r.IntN(i) }), fault, undecided},
	}}
}

func newHillModel() model {
	inSlice := func(y int, level float64) bool { return y >= 0 && y < len(hill) && hill[y] > level }
	shrinking := func(randomizeBracket bool) sampler {
		return markov(func(x int, r random) int {
			level, lo := r.Float64()*hill[x], x-1
			if randomizeBracket {
				lo = x - r.IntN(4)
			}
			for hi := lo + 3; ; {
				switch y := lo + r.IntN(hi-lo+1); {
				case inSlice(y, level):
					return y
				case y < x:
					lo = y + 1
				default:
					hi = y - 1
				}
			}
		})
	}
	// Only a Float64 of exactly 0 is not above a probability of 0.
	rejecting := func(probability func(x, y int) float64) sampler {
		return markov(func(x int, r random) int {
			y := r.IntN(len(hill))
			if r.Float64() > probability(x, y) {
				return x
			}
			return y
		})
	}
	return model{hill, []verdictCase{
		{"slice with shrinking", shrinking(true), nil, nil},
		{"slice with a fixed bracket", shrinking(false), fault, fault},
		{"rejects above the ratio", rejecting(func(x, y int) float64 { return hill[y] / hill[x] }), nil, nil},
		{"rejects above 0", rejecting(func(_, _ int) float64 { return 0 }), undecided, undecided},
		{"crosses the middle on 0 alone", rejecting(func(x, y int) float64 {
			if x/3 != y/3 {
				return 0
			}
			return hill[y] / hill[x]
		}), undecided, undecided},
	}}
}

// Where one Float64 gives both an index and a coin, a rare outcome is a narrow window with the same state on both sides.
func newAliasModel() model {
	acceptance := []float64{1, 0.5, 1e-7, 0.25, 3e-10, 0.75, 1e-6}
	weights := slices.Clone(acceptance)
	for _, p := range acceptance {
		weights[0] += 1 - p
	}
	return model{weights, []verdictCase{{"alias table", markov(func(_ int, r random) int {
		if i, u := math.Modf(r.Float64() * float64(len(acceptance))); u < acceptance[int(i)] {
			return int(i)
		}
		return 0
	}), nil, nil}}}
}

func newColdRingModel() model {
	m := newRing(3)
	for x := range m.weight {
		m.weight[x] = math.Pow(m.weight[x], 14)
	}
	return model{m.weight, []verdictCase{{"one uniform for site and spin, when cold", markov(func(x int, r random) int {
		i, u := math.Modf(r.Float64() * float64(m.sites))
		return m.heatBath(x, int(i), u)
	}), nil, undecided}}}
}

// Metropolis crosses this barrier on a Float64 of 0 alone, from either side, so its stationary distribution is not the target.
func newBarrierModel() model {
	weights := []float64{1, 1e-30, 2}
	return model{weights, []verdictCase{{"a high barrier", newLineWalk(weights, 0, 1), undecided, undecided}}}
}

func TestPreserves_TextbookSamplers(t *testing.T) {
	testutil.SkipUnderRace(t)
	for _, m := range []model{
		newWolffModel(), newTemperingModel(), newShuffleModel(), newHillModel(), newAliasModel(), newColdRingModel(), newBarrierModel(),
	} {
		states, weights := makeRange(len(m.weights)), makeRats(m.weights...)
		for _, p := range m.samplers {
			t.Run(p.name, func(t *testing.T) {
				require.ErrorIs(t, chaintest.Preserves(states, weights, p.sampler, chaintest.Draws(1_500_000)), p.preserves, "Preserves")
				require.ErrorIs(t, chaintest.Targets(states, weights, p.sampler, chaintest.Draws(100_000)), p.targets, "Targets")
			})
		}
	}
}
