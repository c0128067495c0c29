package chaintest_test

import (
	"math"
	"math/rand/v2"
	"slices"
)

type (
	vectorDraw = func(*rand.Rand) []float64
	vectorStep = func([]float64, *rand.Rand) []float64
)

// A plantedBug is a sampler that is correct if bug is 0, and faulty if bug is 1.
type plantedBug struct {
	name string
	draw vectorDraw
	step func(x []float64, r *rand.Rand, bug float64) []float64
}

func (p plantedBug) bindStep(bug float64) vectorStep {
	return func(x []float64, r *rand.Rand) []float64 { return p.step(x, r, bug) }
}

func getCoordinates(x []float64) []float64 { return x }

func newNormalDraw(dimension int) vectorDraw {
	return func(r *rand.Rand) []float64 {
		x := make([]float64, dimension)
		for i := range x {
			x[i] = r.NormFloat64()
		}
		return x
	}
}

func newCorrelatedDraw(rho float64) vectorDraw {
	return func(r *rand.Rand) []float64 {
		x := r.NormFloat64()
		return []float64{x, rho*x + math.Sqrt(1-rho*rho)*r.NormFloat64()}
	}
}

func computeNormalEnergy(x []float64) (energy float64) {
	for _, v := range x {
		energy += v * v / 2
	}
	return energy
}

func acceptProposal(x, y []float64, logRatio float64, r *rand.Rand) []float64 {
	if -r.ExpFloat64() < logRatio {
		return y
	}
	return x
}

func proposeNormal(x []float64, factor, sigma float64, r *rand.Rand) []float64 {
	y := make([]float64, len(x))
	for i := range y {
		y[i] = factor*x[i] + sigma*r.NormFloat64()
	}
	return y
}

// stepMALA has the drift factor 1 - h, and assumes densityVariance in the Hastings factor.
func stepMALA(x []float64, h, densityVariance float64, r *rand.Rand) []float64 {
	y := proposeNormal(x, 1-h, math.Sqrt(2*h), r)
	logRatio := computeNormalEnergy(x) - computeNormalEnergy(y)
	for i := range x {
		forward, backward := y[i]-(1-h)*x[i], x[i]-(1-h)*y[i]
		logRatio += (forward*forward - backward*backward) / (2 * densityVariance)
	}
	return acceptProposal(x, y, logRatio, r)
}

func stepHMC(x []float64, h, lastKick, energySign float64, r *rand.Rand) []float64 {
	y, p := slices.Clone(x), newNormalDraw(len(x))(r)
	before := computeNormalEnergy(x) + computeNormalEnergy(p)
	for i := range y {
		p[i] -= h / 2 * y[i]
		for _, kick := range []float64{h, h, lastKick} {
			y[i] += h * p[i]
			p[i] -= kick * y[i]
		}
	}
	return acceptProposal(x, y, energySign*(before-computeNormalEnergy(y)-computeNormalEnergy(p)), r)
}

// stepSlice shrinks an interval of the given width, of which the fraction offset lies left of x[0].
func stepSlice(x []float64, logHeight, width, offset float64, r *rand.Rand) []float64 {
	level, lo := x[0]*x[0]/2+logHeight, x[0]-width*offset
	for hi := lo + width; ; {
		switch y := lo + (hi-lo)*r.Float64(); {
		case y*y/2 <= level:
			return []float64{y}
		case y < x[0]:
			lo = y
		default:
			hi = y
		}
	}
}

// stepStretch is Goodman and Weare's stretch move on four walkers in two dimensions.
func stepStretch(x []float64, exponent float64, drawStretch func(u float64) float64, r *rand.Rand) []float64 {
	for k := range 4 {
		walker, other, z := x[2*k:2*k+2], x[2*((k+1+r.IntN(3))%4):], drawStretch(r.Float64())
		y := []float64{other[0] + z*(walker[0]-other[0]), other[1] + z*(walker[1]-other[1])}
		copy(walker, acceptProposal(walker, y, exponent*math.Log(z)+computeNormalEnergy(walker)-computeNormalEnergy(y), r))
	}
	return x
}

func stepGibbs(x []float64, rho, sigmaFactor, staleWeight float64, r *rand.Rand) []float64 {
	stale, sigma := x[0], sigmaFactor*math.Sqrt(1-rho*rho)
	x[0] = rho*x[1] + sigma*r.NormFloat64()
	x[1] = rho*(staleWeight*stale+(1-staleWeight)*x[0]) + sigma*r.NormFloat64()
	return x
}

// benchmarkBugs are the rows of BenchmarkCheckInvariance_Power.
var benchmarkBugs = []plantedBug{
	{"walk, log ratio 20% small", newNormalDraw(3), func(x []float64, r *rand.Rand, bug float64) []float64 {
		y := proposeNormal(x, 1, 1.3, r)
		return acceptProposal(x, y, (1-0.2*bug)*(computeNormalEnergy(x)-computeNormalEnergy(y)), r)
	}},
	{"walk, proposal off center", newNormalDraw(2), func(x []float64, r *rand.Rand, bug float64) []float64 {
		y := []float64{x[0] + 2*(r.Float64()-0.5+0.03*bug), x[1] + 2*(r.Float64()-0.5)}
		return acceptProposal(x, y, computeNormalEnergy(x)-computeNormalEnergy(y), r)
	}},
	{"walk, no Jacobian", func(r *rand.Rand) []float64 { return []float64{r.ExpFloat64() + r.ExpFloat64()} },
		func(x []float64, r *rand.Rand, bug float64) []float64 {
			y := x[0] * math.Exp(0.5*r.NormFloat64())
			return acceptProposal(x, []float64{y}, x[0]-y+(2-bug)*math.Log(y/x[0]), r)
		}},
	{"MALA, no Hastings factor", newNormalDraw(3), func(x []float64, r *rand.Rand, bug float64) []float64 {
		return stepMALA(x, 0.2, 0.4/(1-bug), r)
	}},
	{"MALA, proposal density 25% wide", newNormalDraw(3), func(x []float64, r *rand.Rand, bug float64) []float64 {
		return stepMALA(x, 0.4, 0.8+0.2*bug, r)
	}},
	{"HMC, full last kick", newNormalDraw(3), func(x []float64, r *rand.Rand, bug float64) []float64 {
		return stepHMC(x, 0.3, 0.15+0.15*bug, 1, r)
	}},
	{"HMC, energy sign reversed", newNormalDraw(3), func(x []float64, r *rand.Rand, bug float64) []float64 {
		return stepHMC(x, 0.5, 0.25, 1-2*bug, r)
	}},
	{"slice, interval centered", newNormalDraw(1), func(x []float64, r *rand.Rand, bug float64) []float64 {
		return stepSlice(x, r.ExpFloat64(), 3, (1-bug)*r.Float64()+bug/2, r)
	}},
	{"slice, uniform log height", newNormalDraw(1), func(x []float64, r *rand.Rand, bug float64) []float64 {
		return stepSlice(x, (1-bug)*r.ExpFloat64()+bug*r.Float64(), 4, r.Float64(), r)
	}},
	{"Gibbs, variance as deviation", newCorrelatedDraw(0.5), func(x []float64, r *rand.Rand, bug float64) []float64 {
		return stepGibbs(x, 0.5, math.Pow(0.75, bug/2), 0, r)
	}},
	{"Gibbs, stale state", newCorrelatedDraw(0.6), func(x []float64, r *rand.Rand, bug float64) []float64 {
		return stepGibbs(x, 0.6, 1, bug, r)
	}},
	{"Gibbs, shared noise", newNormalDraw(2), func(_ []float64, r *rand.Rand, bug float64) []float64 {
		z := r.NormFloat64()
		return []float64{z, bug*z + (1-bug)*r.NormFloat64()}
	}},
	{"ensemble, exponent d", newNormalDraw(8), func(x []float64, r *rand.Rand, bug float64) []float64 {
		return stepStretch(x, 1+bug, func(u float64) float64 { return (u + 1) * (u + 1) / 2 }, r)
	}},
	{"ensemble, uniform stretch", newNormalDraw(8), func(x []float64, r *rand.Rand, bug float64) []float64 {
		return stepStretch(x, 1, func(u float64) float64 { return (1-bug)*(u+1)*(u+1)/2 + bug*(0.5+1.5*u) }, r)
	}},
}

// newRedrawBug returns a sampler that replaces the state with an independent draw, which corrupt changes if the bug is on.
func newRedrawBug(name string, draw vectorDraw, corrupt func(x []float64, r *rand.Rand)) plantedBug {
	return plantedBug{name, draw, func(_ []float64, r *rand.Rand, bug float64) []float64 {
		x := draw(r)
		if bug == 1 {
			corrupt(x, r)
		}
		return x
	}}
}

// otherBugs have unusual targets, or faults that one family of tests must find.
var otherBugs = []plantedBug{
	newRedrawBug("tail clipped at 3 sigma", newNormalDraw(2), func(x []float64, _ *rand.Rand) { x[1] = min(x[1], 3) }),
	newRedrawBug("rounded to a grid", newNormalDraw(1), func(x []float64, _ *rand.Rand) { x[0] = math.Round(2*x[0]) / 2 }),
	newRedrawBug("distant pair of 60", newNormalDraw(60), func(x []float64, _ *rand.Rand) { x[41] = 0.96*x[41] + 0.28*x[17] }),
	newRedrawBug("all of 100 spreads 1% large", newNormalDraw(100), func(x []float64, _ *rand.Rand) {
		for i := range x {
			x[i] *= 1.01
		}
	}),
	newRedrawBug("funnel without its dependence", func(r *rand.Rand) []float64 {
		v := 3 * r.NormFloat64()
		return []float64{v, math.Exp(v/2) * r.NormFloat64()}
	}, func(x []float64, r *rand.Rand) { x[0] = 3 * r.NormFloat64() }),
	newRedrawBug("spike and slab", func(r *rand.Rand) []float64 {
		indicator := float64(r.IntN(2))
		return []float64{indicator, indicator * r.NormFloat64(), 7}
	}, func(x []float64, r *rand.Rand) { x[1] += 1e-3 * r.NormFloat64() }),
	newRedrawBug("values over 200 orders of magnitude", func(r *rand.Rand) []float64 { return []float64{math.Pow(r.Float64(), 50)} },
		func(x []float64, _ *rand.Rand) { x[0] = max(x[0], 1e-60) }),
	newRedrawBug("Cauchy at scale 1e290", func(r *rand.Rand) []float64 {
		return []float64{1e290 * math.Tan(math.Pi*r.Float64()), 1e9 + 1e-3*r.NormFloat64()}
	}, func(x []float64, _ *rand.Rand) { x[0] *= 1.2 }),
	{"narrow direction at correlation 0.999", newCorrelatedDraw(0.999), func(x []float64, r *rand.Rand, bug float64) []float64 {
		return stepGibbs(x, 0.999, 1+0.1*bug, 0, r)
	}},
	{"constraint with other rounding errors", func(r *rand.Rand) []float64 {
		u := r.Float64()
		return []float64{u, 1 - u, 0.3}
	}, func(_ []float64, r *rand.Rand, bug float64) []float64 {
		u, tenth := r.Float64(), 0.1
		return []float64{u * 3 * tenth / 0.3, (1 - u) * (1 + 1e-3*bug), 3 * tenth}
	}},
}
