package markov

import (
	"cmp"
	"math/big"
	"math/bits"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/limb"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/task"
)

// isTree reports whether an irreducible chain is a walk on a tree, as a birth-death chain is.
func (c *Chain) isTree() bool {
	n, edgeCount := c.Kernel.Len(), 0
	for i := 0; i < n && edgeCount < n; i++ {
		for _, j := range c.Kernel.Graph().Successors(i) {
			if _, hasReverse := c.Kernel.Find(int(j), i); !hasReverse {
				return false
			}
			if int(j) > i {
				edgeCount++
			}
		}
	}
	return edgeCount == n-1
}

// A treeWalk computes passage times without a linear solve. The mean time to cross an edge from the component with
// stationary mass p is p / flow, where flow = pi(i) K(i,j) is equal in both directions.
// The root is state 0, and every other state indexes the edge to its parent.
type treeWalk struct {
	*Chain
	pi                rational.Vector
	order, parent     []int32   // order is breadth first
	subtreeMass, flow []big.Int // numerators over pi.Den
}

func (c *Chain) newTreeWalk() (*treeWalk, error) {
	pi, err := c.Stationary()
	if err != nil {
		return nil, err
	}
	n := c.Kernel.Len()
	t := &treeWalk{c, pi, make([]int32, 1, n), make([]int32, n), make([]big.Int, n), make([]big.Int, n)}
	for next := 0; next < len(t.order); next++ {
		i := t.order[next]
		for _, j := range c.Kernel.Graph().Successors(int(i)) {
			if j != i && j != t.parent[i] {
				t.order, t.parent[j] = append(t.order, j), i
			}
		}
	}
	var scratch, rate big.Int
	for _, i := range slices.Backward(t.order[1:]) {
		if err := c.Ctx.Err(); err != nil {
			return nil, err
		}
		parent := t.parent[i]
		t.subtreeMass[i].Add(&t.subtreeMass[i], &pi.Num[i])
		t.subtreeMass[parent].Add(&t.subtreeMass[parent], &t.subtreeMass[i])
		// exact.SolveDetailedBalance makes pi's numerators multiples of the row denominators.
		rate.Quo(&pi.Num[i], c.Kernel.Dens().At(int(i), &scratch))
		e, _ := c.Kernel.Find(int(i), int(parent))
		t.flow[i].Mul(&rate, c.Kernel.Nums().At(e, &scratch))
	}
	return t, nil
}

// computeKemenyTermsByEdge returns each edge's term of Kemeny's constant. A stationary initial state and target require a
// crossing from the component of mass p with probability p (1-p), and the opposite crossing with the same probability.
func (c *Chain) computeKemenyTermsByEdge() (rational.MixedVector, error) {
	t, err := c.newTreeWalk()
	if err != nil {
		return rational.MixedVector{}, err
	}
	terms := rational.MixedZeros(c.Kernel.Len())
	return terms, t.forEachEdge(func(i int, rootMass *big.Int) error {
		return t.setReduced(terms, i, rootMass.Mul(rootMass, &t.subtreeMass[i]), new(big.Int).Mul(t.pi.Den, &t.flow[i]))
	})
}

// forEachEdge calls visit in parallel. rootMass is the mass of the component that contains the root; visit may modify it.
func (t *treeWalk) forEachEdge(visit func(i int, rootMass *big.Int) error) error {
	const overheadNanos, nanosPerBit, maxBits = 300, 20, 1 << 20
	chunkSize := task.ChunkSize(overheadNanos + nanosPerBit*min(t.pi.Den.BitLen(), maxBits))
	return task.TryParallelFor(t.Ctx, len(t.order)-1, chunkSize, func(index int) error {
		i := t.order[index+1]
		return visit(int(i), new(big.Int).Sub(t.pi.Den, &t.subtreeMass[i]))
	})
}

func (t *treeWalk) setReduced(x rational.MixedVector, i int, num, den *big.Int) error {
	q, err := rational.Reduce(t.Ctx, num, den)
	if err == nil {
		x.Num[i], x.Den[i] = *q.Num(), q.Denom()
	}
	return err
}

// buildTreeMatrix returns the matrix whose column j is toColumn of the mean passage times from each state to j.
func (c *Chain) buildTreeMatrix(toColumn func(t *treeWalk, j int, times rational.Vector) (rational.Vector, error)) ([][]*big.Rat, error) {
	t, err := c.newTreeWalk()
	if err != nil {
		return nil, err
	}
	n := c.Kernel.Len()
	checkMemory := func(bitLen int) error { return c.checkMatrixMemory(2 * float64(bitLen)) }
	crossings := rational.MixedZeros(2 * n)
	err = t.forEachEdge(func(i int, rootMass *big.Int) error {
		return cmp.Or(t.setReduced(crossings, i, &t.subtreeMass[i], &t.flow[i]),
			t.setReduced(crossings, n+i, rootMass, &t.flow[i]), checkMemory(crossings.Den[i].BitLen()))
	})
	if err != nil {
		return nil, err
	}
	common, err := crossings.Vector(c.Ctx)
	bitLen := common.MaxBitLen()
	if err := cmp.Or(err, checkMemory(bitLen)); err != nil {
		return nil, err
	}
	toParent, fromParent := common.Num[:n], common.Num[n:]
	return c.buildMatrix(func(j int) (rational.Vector, error) {
		times := limb.NewInts(n, bitLen/bits.UintSize+3)
		for i := int32(j); i != 0; i = t.parent[i] {
			times[t.parent[i]].Add(&times[i], &fromParent[i])
		}
		for _, i := range t.order[1:] {
			if int(i) != j && times[i].Sign() == 0 { // i is not an ancestor of j
				times[i].Add(&times[t.parent[i]], &toParent[i])
			}
		}
		return toColumn(t, j, rational.Vector{Num: times, Den: common.Den})
	})
}

// computeFundamentalColumn overwrites times, the mean passage times to j, with Z(i,j) = pi(j) (1 + pi(times) - times(i)).
func (t *treeWalk) computeFundamentalColumn(j int, times rational.Vector) (rational.Vector, error) {
	mean, err := t.pi.Dot(t.Ctx, times)
	if err != nil {
		return times, err
	}
	// The two coefficients have a large common divisor, which is cheaper to remove here than from each entry.
	term := new(big.Int).Add(&mean.Num[0], mean.Den)
	coefficients := rational.Vector{Num: make([]big.Int, 2), Den: new(big.Int).Mul(mean.Den, t.pi.Den)}
	coefficients.Num[0].Mul(term, &t.pi.Num[j])
	coefficients.Num[1].Mul(t.pi.Den, &t.pi.Num[j])
	if coefficients, err = coefficients.Reduce(t.Ctx); err != nil {
		return times, err
	}
	for i := range times.Num {
		times.Num[i].Sub(&coefficients.Num[0], term.Mul(&times.Num[i], &coefficients.Num[1]))
	}
	return rational.Vector{Num: times.Num, Den: coefficients.Den}, nil
}
