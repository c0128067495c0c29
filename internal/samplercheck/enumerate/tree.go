package enumerate

import (
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// A node is a sampler's behavior after a trace: a request with its branches, or an outcome. The outcome unfinished marks a
// node at the depth limit.
type node struct {
	request
	outcome  int
	branches []branch
}

// A branch covers the values from first to last. Only a Float64 has more than one value in a branch.
type branch struct {
	first, last uint64
	node
}

func (n *node) isLeaf() bool { return n.kind == noRequest }

// setProbability sets num/den to the probability of n's branch b.
func (n *node) setProbability(b *branch, num, den *big.Int) {
	switch n.kind {
	case intRequest:
		num.SetInt64(1)
		den.SetInt64(int64(n.n))
	case floatRequest:
		num.SetUint64(b.last - b.first + 1)
		den.SetUint64(float64Count)
	default:
		num.Set(&n.distribution.Num[b.first])
		den.Set(n.distribution.Den)
	}
}

// approximateProbability is setProbability in float64, for deciding how far to explore.
func (n *node) approximateProbability(b *branch) float64 {
	switch n.kind {
	case intRequest:
		return 1 / float64(n.n)
	case floatRequest:
		return float64(b.last-b.first+1) / float64(float64Count)
	}
	return rational.ApproximateRatio(&n.distribution.Num[b.first], n.distribution.Den)
}

// visitLeaves calls visit with each leaf's trace, approximate probability and outcome.
func (n *node) visitLeaves(path trace, mass float64, visit func(path trace, mass float64, outcome int)) {
	if n.isLeaf() {
		visit(path, mass, n.outcome)
		return
	}
	path = append(path, choice{request: n.request})
	for i := range n.branches {
		b := &n.branches[i]
		path[len(path)-1].value = b.chooseRepresentative()
		b.visitLeaves(path, mass*n.approximateProbability(b), visit)
	}
}

// addToRow adds to row the exact probability of each leaf that is a state. num/den is the probability of n.
func (n *node) addToRow(row *sparse.Row, num, den *big.Int) {
	if n.isLeaf() {
		if n.outcome >= 0 {
			row.AddFraction(n.outcome, num, den)
		}
		return
	}
	var p, q big.Int
	for i := range n.branches {
		b := &n.branches[i]
		n.setProbability(b, &p, &q)
		b.addToRow(row, p.Mul(&p, num), q.Mul(&q, den))
	}
}

// samplePath extends path to a random leaf, and returns its outcome. It takes each Float64 from float. If that is nil, it
// selects a range uniformly, at one of its endpoints, which detects the smallest change of a threshold.
func (n *node) samplePath(path trace, r *rand.Rand, float func(*node) uint64) (trace, int) {
	for !n.isLeaf() {
		k, value := 0, uint64(0)
		if n.kind == floatRequest && float != nil {
			value = float(n)
			k = n.findBranch(value)
		} else {
			end := r.IntN(2 * len(n.branches))
			k = end / 2
			value = n.branches[k].selectEndpoint(end%2 == 1)
		}
		path, n = append(path, choice{n.request, value}), &n.branches[k].node
	}
	return path, n.outcome
}

func (n *node) findBranch(value uint64) int {
	return sort.Search(len(n.branches), func(k int) bool { return n.branches[k].last >= value })
}

// followGuide extends path to a leaf, with the values of guide wherever the requests are equal, and returns the outcome.
func (n *node) followGuide(path, guide trace) (trace, int) {
	for !n.isLeaf() {
		value := n.branches[0].first
		if index := len(path); index < len(guide) && guide[index].equal(n.request) {
			value = guide[index].value
		}
		path, n = append(path, choice{n.request, value}), &n.branches[n.findBranch(value)].node
	}
	return path, n.outcome
}

func (n *node) hasFloat() bool {
	return n.kind == floatRequest || slices.ContainsFunc(n.branches, func(b branch) bool { return b.hasFloat() })
}

// chooseRepresentative returns a value from the middle half of b that prints in few digits.
func (b *branch) chooseRepresentative() uint64 {
	quarter := (b.last - b.first) / 4
	lo, hi := b.first+quarter, b.last-quarter
	dropped := max(0, bits.Len64(lo^hi)-1)
	return hi >> dropped << dropped
}

func (b *branch) selectEndpoint(high bool) uint64 {
	if high {
		return b.last
	}
	return b.first
}
