package stationary

import (
	"context"
	"math"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// A Distance encloses a total variation distance.
type Distance struct {
	Lower, Upper float64
	// State is the state whose stationary probability most exceeds its target, and Probability estimates the former.
	State       int
	Probability float64
}

// An edge is a positive off-diagonal entry of a kernel.
type edge struct {
	from, to int32
	rate     scaled
}

// A generator holds the off-diagonal entries of an irreducible kernel, which determine its stationary distribution.
type generator struct {
	stateCount int
	edges      []edge // sorted by from
}

// BoundDistance encloses the distance from target to the stationary distribution of k restricted to class,
// which must be strongly connected. A transition that leaves class counts as a self-loop.
// It refines the enclosure until threshold is outside it, or limit.StationaryWork is exhausted.
func BoundDistance(ctx context.Context, k *sparse.CSR, class []int32, target rational.Vector, threshold float64) (Distance, error) {
	g := newGenerator(k, class)
	iterate := make([]scaled, len(class))
	for i, state := range class {
		iterate[i] = roundInt(&target.Num[state])
	}
	distance := measureDistance(iterate, g.certify(iterate), class, target)
	// Elimination is efficient on small or narrow graphs at any mixing time, and iteration on large ones that mix quickly.
	for budget := 16 * len(g.edges); distance.Lower <= threshold && distance.Upper > threshold; budget *= 4 {
		budget = min(budget, limit.StationaryWork)
		solution, err := g.eliminate(ctx, budget)
		if err != nil {
			return distance, err
		}
		if solution != nil {
			return measureDistance(solution, g.certify(solution), class, target), ctx.Err()
		}
		if err := g.relax(ctx, iterate, 1+budget/len(g.edges)); err != nil {
			return distance, err
		}
		distance = measureDistance(iterate, g.certify(iterate), class, target)
		if budget == limit.StationaryWork {
			break
		}
	}
	return distance, ctx.Err()
}

func newGenerator(k *sparse.CSR, class []int32) generator {
	indexPlusOne := make([]int32, k.Len())
	for i, state := range class {
		indexPlusOne[state] = int32(i + 1)
	}
	g := generator{stateCount: len(class)}
	for i, state := range class {
		for e, end := k.Edges(int(state)); e < end; e++ {
			j := indexPlusOne[k.Target(e)] - 1
			if j < 0 || int(j) == i {
				continue
			}
			rate := newScaled(k.ProbFloat64(int(state), e), 0)
			if rate.float64() < 0x1p-1000 {
				exact := k.Prob(int(state), e)
				rate = roundInt(exact.Num()).quo(roundInt(exact.Denom()))
			}
			g.edges = append(g.edges, edge{int32(i), j, rate})
		}
	}
	return g
}

// measureDistance applies the triangle inequality to a candidate within radius of the stationary distribution.
func measureDistance(candidate []scaled, radius float64, class []int32, target rational.Vector) Distance {
	probabilities := make([]float64, target.Len())
	for i, probability := range normalize(candidate) {
		probabilities[class[i]] = probability
	}
	var distance Distance
	estimate, maxExcess := 0.0, math.Inf(-1)
	for state, probability := range probabilities {
		excess := probability - rational.ApproximateRatio(&target.Num[state], target.Den)
		estimate += math.Abs(excess) / 2
		if excess > maxExcess {
			maxExcess, distance.State, distance.Probability = excess, state, probability
		}
	}
	radius += float64(target.Len()+4) * 0x1p-51 // the roundings of normalize and of the sum
	distance.Lower, distance.Upper = max(0, estimate-radius), min(1, estimate+radius)
	return distance
}
