package sparse

import (
	"math/big"
	"slices"
	"strconv"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/graph"
)

// A CSR is an immutable matrix. Its positive entries are its edges, indexed by row and then by column.
type CSR struct {
	graph graph.Graph
	num   rational.CompactInts // by edge
	den   rational.CompactInts // by row
	names []string             // nil, or one per state
}

// Check returns ErrInvalid for a nil or zero CSR.
func (m *CSR) Check() error {
	if m.Len() == 0 {
		return errs.Invalid("the kernel is nil or has no states")
	}
	return nil
}

// CheckState returns ErrInvalid unless i is a state. label names i in the message.
func (m *CSR) CheckState(label string, i int) error {
	if i < 0 || i >= m.Len() {
		return errs.Invalid("%s is %d, and the states are 0 to %d", label, i, m.Len()-1)
	}
	return nil
}

// Len is the number of states, and 0 for a nil CSR.
func (m *CSR) Len() int {
	if m == nil {
		return 0
	}
	return m.den.Len()
}

// Graph has an edge for each positive entry. It is for reading only.
func (m *CSR) Graph() graph.Graph { return m.graph }

// Edges returns the range of edges that leave state i.
func (m *CSR) Edges(i int) (lo, hi int) { return m.graph.Start[i], m.graph.Start[i+1] }

// Target is the state that edge e enters.
func (m *CSR) Target(e int) int { return int(m.graph.To[e]) }

// Find returns the edge from i to j, if there is one.
func (m *CSR) Find(i, j int) (e int, ok bool) {
	k, ok := slices.BinarySearch(m.graph.Successors(i), int32(j))
	return m.graph.Start[i] + k, ok
}

// Nums has the numerator of each edge, for reading only.
func (m *CSR) Nums() *rational.CompactInts { return &m.num }

// Dens has the denominator of each row, for reading only.
func (m *CSR) Dens() *rational.CompactInts { return &m.den }

// Prob returns the probability of edge e, which leaves state i.
func (m *CSR) Prob(i, e int) *big.Rat {
	var num, den big.Int
	return rational.Vector{Num: []big.Int{*m.num.At(e, &num)}, Den: m.den.At(i, &den)}.At(0)
}

// ProbFloat64 is the probability of edge e, which leaves state i, to within three roundings. It may underflow.
func (m *CSR) ProbFloat64(i, e int) float64 {
	if den, ok := m.den.Word(i); ok {
		num, _ := m.num.Word(e)
		return float64(num) / float64(den)
	}
	var num, den big.Int
	return rational.ApproximateRatio(m.num.At(e, &num), m.den.At(i, &den))
}

// At returns the entry in row i and column j.
func (m *CSR) At(i, j int) *big.Rat {
	if e, ok := m.Find(i, j); ok {
		return m.Prob(i, e)
	}
	return new(big.Rat)
}

// HasEqualEntries reports whether two matrices are equal, whatever their names.
func (m *CSR) HasEqualEntries(other *CSR) bool {
	if m == other {
		return true
	}
	if !slices.Equal(m.graph.Start, other.graph.Start) || !slices.Equal(m.graph.To, other.graph.To) {
		return false
	}
	var x, y big.Int
	for e := range m.graph.To { // each row's denominator is the sum of its numerators
		if m.num.At(e, &x).Cmp(other.num.At(e, &y)) != 0 {
			return false
		}
	}
	return true
}

// Names returns the states' names for reading only, or nil if they have none.
func (m *CSR) Names() []string { return m.names }

// WithNames returns m with the given names, which are nil or one per state. It retains the slice.
func (m *CSR) WithNames(names []string) *CSR {
	named := *m
	named.names = names
	return &named
}

// DescribeState names state i in a message: state 3, or state 3 ("rain").
func (m *CSR) DescribeState(i int) string { return describeState(m.names, i) }

func describeState(names []string, i int) string {
	if names == nil {
		return "state " + strconv.Itoa(i)
	}
	return "state " + strconv.Itoa(i) + " (" + strconv.Quote(names[i]) + ")"
}

// EdgeCount is the number of stored entries.
func (m *CSR) EdgeCount() int { return len(m.graph.To) }

// newIndexLookup returns a function from a state below n to 1 + its index in states, or 0. Building it takes time linear
// in len(states), so that the submatrices of many small classes do not take quadratic time.
func newIndexLookup(states []int32, n int) func(state int) int32 {
	const minSparseRatio = 256
	if len(states) < n/minSparseRatio {
		indices := make(map[int]int32, len(states))
		for k, i := range states {
			indices[int(i)] = int32(k + 1)
		}
		return func(state int) int32 { return indices[state] }
	}
	indices := make([]int32, n)
	for k, i := range states {
		indices[i] = int32(k + 1)
	}
	return func(state int) int32 { return indices[state] }
}

// Submatrix returns the rows and columns of m for the given states, in their order, and whether that drops an entry
// from one of those rows. Each row retains its denominator. Find requires states in increasing order.
func (m *CSR) Submatrix(states []int32) (sub *CSR, isSubstochastic bool) {
	findIndex, edgeCount := newIndexLookup(states, m.Len()), 0
	for _, i := range states {
		edgeCount += len(m.graph.Successors(int(i)))
	}
	sub = newCSR(len(states), edgeCount, nil)
	var scratch big.Int
	for k, i := range states {
		sub.den.Set(k, m.den.At(int(i), &scratch))
		for e, end := m.Edges(int(i)); e < end; e++ {
			if to := findIndex(m.Target(e)); to != 0 {
				sub.num.Set(sub.EdgeCount(), m.num.At(e, &scratch))
				sub.graph.To = append(sub.graph.To, to-1)
			}
		}
		sub.graph.Start = append(sub.graph.Start, sub.EdgeCount())
	}
	sub.num.Truncate(sub.EdgeCount())
	return sub, sub.EdgeCount() < edgeCount
}
