package exact

import (
	"context"
	"math/big"
	"math/bits"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/bigint"
	"github.com/exactmc/exactmc/internal/arith/modular"
)

// A nullitySolver computes null vectors of an integer matrix modulo primes, reconstructs them as fractions, and verifies
// them by an exact product, on which alone the proof depends.
type nullitySolver struct {
	ctx           context.Context
	rows, columns [][]SparseEntry
	budget        float64 // remaining, in estimated nanoseconds
}

// A SparseEntry is an entry of a sparse integer vector. Entries with the same Index are summed.
type SparseEntry struct {
	Index int32
	Value *big.Int
}

// ProveNullity reports whether it proved, within budgetNanos of estimated work, that the null space of the square matrix
// with the given rows has at least the given dimension. Elimination follows the order of the rows and columns.
func ProveNullity(ctx context.Context, rows [][]SparseEntry, dimension int, budgetNanos float64) (bool, error) {
	s := &nullitySolver{ctx, rows, make([][]SparseEntry, len(rows)), budgetNanos}
	for i := 0; i < len(rows) && ctx.Err() == nil; i++ {
		for _, t := range rows[i] {
			s.columns[t.Index] = append(s.columns[t.Index], SparseEntry{int32(i), t.Value})
		}
	}
	return s.findBasis(dimension), ctx.Err()
}

// Estimated times in nanoseconds. They decide whether a proof completes, so they do not depend on the processor.
const (
	bigTermNanos             = 30 // a multiprecision entry that is reduced or multiplied
	residueTermNanos         = 3
	echelonRowNanos          = 300
	crtEntryNanos            = 40
	reconstructionEntryNanos = 100
)

func (s *nullitySolver) consumeBudget(nanoseconds int) bool {
	s.budget -= float64(nanoseconds)
	return s.budget > 0 && s.ctx.Err() == nil
}

// findBasis searches for null vectors that form the identity on the free columns, and are therefore independent.
func (s *nullitySolver) findBasis(dimension int) bool {
	var free []int
	var primes []modular.Prime
	var residues [][][]uint64 // by basis vector, then by prime
	var modulus big.Int
	for k := 0; ; k++ {
		p := modular.NthPrime(k)
		pivots, found := s.computeEchelonForm(p)
		if len(found) < dimension {
			return false
		}
		if !slices.Equal(found, free) { // at the first prime, and around an unlucky one
			free, primes, residues = found, nil, make([][][]uint64, dimension)
			modulus.SetInt64(1)
		}
		for b := range residues {
			v := s.computeNullVector(p, pivots, free[b])
			if v == nil || !s.consumeBudget(len(v)*(crtEntryNanos+modulus.BitLen()/16)) {
				return false
			}
			residues[b] = append(residues[b], v)
		}
		primes = append(primes, p)
		modulus.Mul(&modulus, p.Int())
		isRejected := func(v [][]uint64) bool { return !s.verifyNullVector(primes, v, &modulus) }
		if bits.OnesCount(uint(len(primes))) == 1 && !slices.ContainsFunc(residues, isRejected) {
			return true
		}
	}
}

type residueTerm struct {
	index int32
	value uint64
}

// computeEchelonForm returns, for each pivot column, the rest of its row divided by minus the pivot, and the free columns.
func (s *nullitySolver) computeEchelonForm(p modular.Prime) (pivots [][]residueTerm, free []int) {
	n := len(s.rows)
	pivots, row := make([][]residueTerm, n), make([]uint64, n)
	for _, terms := range s.rows {
		first, last, cost := int32(n), int32(0), bigTermNanos*len(terms)
		for _, t := range terms {
			row[t.Index], first, last = p.Add(row[t.Index], p.Mod(t.Value)), min(first, t.Index), max(last, t.Index)
		}
		for c := first; c <= last; c++ {
			x := row[c]
			row[c] = 0
			if x == 0 {
				continue
			}
			if pivots[c] != nil {
				for _, t := range pivots[c] {
					row[t.index], last = p.Add(row[t.index], p.Mul(x, t.value)), max(last, t.index)
				}
				cost += residueTermNanos * len(pivots[c])
				continue
			}
			pivots[c], x = []residueTerm{}, p.Neg(p.Inv(x))
			for column := c + 1; column <= last; column++ {
				if row[column] != 0 {
					pivots[c], row[column] = append(pivots[c], residueTerm{column, p.Mul(x, row[column])}), 0
				}
			}
		}
		if !s.consumeBudget(cost + int(last-first) + echelonRowNanos) {
			return nil, nil
		}
	}
	for c, rest := range pivots {
		if rest == nil {
			free = append(free, c)
		}
	}
	return pivots, free
}

// computeNullVector returns the null vector modulo p that is 1 at the column free and 0 at the other free columns.
func (s *nullitySolver) computeNullVector(p modular.Prime, pivots [][]residueTerm, free int) []uint64 {
	v := make([]uint64, len(pivots))
	v[free] = 1
	for c := free - 1; c >= 0; c-- {
		for _, t := range pivots[c] {
			v[c] = p.Add(v[c], p.Mul(t.value, v[t.index]))
		}
		if pivots[c] != nil && !s.consumeBudget(residueTermNanos*len(pivots[c])) {
			return nil
		}
	}
	return v
}

// verifyNullVector reconstructs a rational vector from its residues, and reports whether the matrix maps it to exactly 0. An
// entry 0 stays 0, and an entry 1 becomes the denominator.
func (s *nullitySolver) verifyNullVector(primes []modular.Prime, byPrime [][]uint64, modulus *big.Int) bool {
	residues, err := modular.CRT(s.ctx, primes, byPrime)
	if err != nil {
		return false
	}
	den, half := big.NewInt(1), new(big.Int).Rsh(modulus, 1)
	var x, product big.Int
	cost := reconstructionEntryNanos + min(modulus.BitLen(), 1<<15)*min(modulus.BitLen(), 1<<15)/1000
	for i := range residues {
		if residues[i].Sign() == 0 {
			continue
		}
		_, factor, err := bigint.ReconstructBalanced(s.ctx, x.Mul(&residues[i], den), modulus)
		if err != nil {
			return false
		}
		den.Mul(den, factor)
		if den.Cmp(half) > 0 || !s.consumeBudget(cost) {
			return false
		}
	}
	sums := make([]big.Int, len(residues))
	for c := range residues {
		x.Mod(x.Mul(&residues[c], den), modulus)
		if x.Sign() == 0 {
			continue
		}
		if x.Cmp(half) > 0 {
			x.Sub(&x, modulus)
		}
		for _, t := range s.columns[c] {
			sums[t.Index].Add(&sums[t.Index], product.Mul(t.Value, &x))
		}
		if !s.consumeBudget(cost + bigTermNanos*len(s.columns[c])) {
			return false
		}
	}
	return !slices.ContainsFunc(sums, func(sum big.Int) bool { return sum.Sign() != 0 })
}
