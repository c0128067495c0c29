package recurrence

import (
	"context"
	"math/big"
	"math/rand/v2"
	"sync"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/matpow"
	"github.com/exactmc/exactmc/internal/task"
)

// A Source computes the Krylov sequences mu K^j g of one matrix K. It is not safe for concurrent use.
type Source struct {
	ctx         context.Context
	k           *matpow.Operator
	a           *matpow.Arith
	matrix      func() matpow.Sparse // K over a common denominator, built on first use
	budgetNanos float64
	primeIndex  int // of the next prime for probe
}

// NewSource returns the Source for k. A sequence whose predicted time exceeds budgetNanos is ErrTooLarge.
func NewSource(ctx context.Context, k *matpow.Operator, budgetNanos float64) *Source {
	a := matpow.Unreduced(ctx)
	return &Source{ctx: ctx, k: k, a: a, matrix: sync.OnceValue(func() matpow.Sparse { return a.Sparse(k) }), budgetNanos: budgetNanos}
}

// maxDirectOrder is the dimension or order up to which modular probes cost more than they can save.
const maxDirectOrder = 4

// maxOrder is the highest order whose predicted time is within the budget.
func (s *Source) maxOrder() int {
	const bitsPerProbe, edgeNanos, berlekampMasseyNanos = 30, 2, 8
	predictNanos := func(order int) float64 {
		d, n := float64(order), float64(s.k.Len())
		probeCount := min(n*float64(s.k.RowBits()), d*s.k.StepBits())/bitsPerProbe + 2
		return s.a.StepsCost(s.k, order) + probeCount*2*d*(edgeNanos*float64(s.k.EdgeCount())+berlekampMasseyNanos*d)
	}
	order := min(s.k.Len(), limit.RecurrenceOrder)
	for order > 0 && predictNanos(order) > s.budgetNanos {
		order = order * 7 / 8
	}
	return order
}

// newProjection returns a fixed pseudorandom vector. An unlucky projection costs time, but cannot cause a wrong result.
func (s *Source) newProjection() rational.Vector {
	v, random := rational.Zeros(s.k.Len()), rand.NewPCG(1, 2)
	for i := range v.Num {
		v.Num[i].SetUint64(random.Uint64() >> 34)
	}
	return v
}

// multiply multiplies the column or row vector v by the integer matrix A, which is K times its denominator.
func (s *Source) multiply(v []big.Int, isRow bool) []big.Int {
	x := rational.Vector{Num: v, Den: big.NewInt(1)}
	if isRow {
		return s.a.VecMul(s.matrix(), s.a.Row(x)).Exact().Num
	}
	return s.a.MulVec(s.matrix(), s.a.Column(x)).Exact().Num
}

// computeTerms returns the inner products of projection with the first count Krylov vectors of v under A.
func (s *Source) computeTerms(projection, v []big.Int, isRow bool, count int) ([]big.Int, error) {
	terms := make([]big.Int, count)
	var term big.Int
	for j := range terms {
		if err := task.ReportProgress(s.ctx, "finding a recurrence", int64(j), int64(count)); err != nil {
			return nil, err
		}
		if j > 0 {
			v = s.multiply(v, isRow)
		}
		for i := range v {
			terms[j].Add(&terms[j], term.Mul(&projection[i], &v[i]))
		}
	}
	return terms, s.a.Err()
}

// findAnnihilator returns a polynomial q of degree at most maxDegree for which q(A) v = 0 is verified, or nil.
func (s *Source) findAnnihilator(v []big.Int, isRow bool, maxDegree int) (polynomial, error) {
	terms, err := s.computeTerms(s.newProjection().Num, v, isRow, 2*maxDegree)
	if err != nil {
		return nil, err
	}
	q, err := findMinimalPolynomial(s.ctx, terms)
	if err != nil { // maxDegree was only an estimate
		return nil, s.ctx.Err()
	}
	residual := v
	for i := q.degree() - 1; i >= 0 && s.a.Err() == nil; i-- {
		residual = s.multiply(residual, isRow)
		var term big.Int
		for x := 0; x < len(v) && s.a.Err() == nil; x++ {
			residual[x].Add(&residual[x], term.Mul(&q[i], &v[x]))
		}
	}
	if s.a.Err() != nil || !isZero(residual) {
		return nil, s.a.Err()
	}
	return q, nil
}

// boundOrder returns a proved upper bound on the order of mu K^j g, and whether iterating the row mu is cheaper than g.
func (s *Source) boundOrder(mu, g rational.Vector) (order int, isRow bool, err error) {
	n, maxOrder := s.k.Len(), s.maxOrder()
	if degree := min(maxOrder, n/3); n > maxDirectOrder && degree > 0 {
		projection := s.newProjection()
		right, err := s.probe(projection, g, degree, true)
		if err != nil {
			return 0, false, err
		}
		left, err := s.probe(mu, projection, min(degree, right.order), true)
		if err != nil {
			return 0, false, err
		}
		v, estimate, isRow := g.Num, right.order, left.order < right.order
		if isRow {
			v, estimate = mu.Num, left.order
		}
		if estimate <= degree {
			if q, err := s.findAnnihilator(v, isRow, estimate); q != nil || err != nil {
				return q.degree(), isRow, err
			}
		}
	}
	if n > maxOrder {
		return 0, false, errs.TooLarge("the exact recurrence may have an order of up to %d, and the limits RecurrenceOrder "+
			"and RecurrenceWork allow %d on this kernel", n, maxOrder)
	}
	if !s.k.IsSubstochastic() && mu.SumNumerators().Sign() == 0 { // every mu K^j then sums to 0
		n--
	}
	return n, mu.MaxBitLen() < g.MaxBitLen(), nil
}

// Sequence returns mu K^j g.
func (s *Source) Sequence(mu, g rational.Vector) (Sequence, error) {
	if mu.IsZero() || g.IsZero() {
		return Sequence{unitPolynomial(), nil, mu.Den, mu.Den}, nil
	}
	s.primeIndex = 0
	order, isRow, err := s.boundOrder(mu, g)
	if err != nil {
		return Sequence{}, err
	}
	if order > maxDirectOrder {
		return s.findMultimodular(mu, g, order, isRow)
	}
	projection, iterated := mu.Num, g.Num
	if isRow {
		projection, iterated = iterated, projection
	}
	terms, err := s.computeTerms(projection, iterated, isRow, 2*order)
	if err != nil {
		return Sequence{}, err
	}
	return newMinimalSequence(s.ctx, terms, new(big.Int).Mul(mu.Den, g.Den), s.matrix().Den())
}

// Closed returns the closed form of mu K^j g, if it has one within the budget.
// It first tests a necessary condition, which is cheap: that the minimal polynomial splits modulo a prime.
func (s *Source) Closed(mu, g rational.Vector) (c Closed, ok bool, err error) {
	if s.k.Len() > maxDirectOrder {
		if mayBeClosed, err := s.MayBeClosed(mu, g); !mayBeClosed {
			return nil, false, err
		}
	}
	sequence, err := s.Sequence(mu, g)
	if err != nil {
		return nil, false, err
	}
	return sequence.Closed(s.ctx)
}

// A mode is a component of K^j g: a column vector times a pole with one nonzero weight.
type mode struct {
	column rational.Vector
	pole   Pole
}

// findModes returns K^j g as a sum of at most maxModes modes, if its roots are rational.
func (s *Source) findModes(g rational.Vector) (modes []mode, ok bool, err error) {
	degree, maxDegree := s.k.Len(), min(maxModes, s.maxOrder())
	if degree > maxDirectOrder {
		r, err := s.probe(s.newProjection(), g, maxDegree, true)
		if err != nil {
			return nil, false, err
		}
		degree = r.order
	}
	if degree > maxDegree {
		return nil, false, nil
	}
	q, err := s.findAnnihilator(g.Num, false, degree)
	if q == nil {
		return nil, false, err
	}
	scale := s.matrix().Den()
	roots, ok, err := q.findIntegerRoots(s.ctx, scale, new(big.Int))
	if !ok {
		return nil, false, err
	}
	// Each entry of K^j g satisfies q, so it is a combination of the fundamental solutions, weighted by its initial terms.
	column := g.Num
	for j := range q.degree() {
		if j > 0 {
			column = s.multiply(column, false)
		}
		fundamental := Sequence{q, make([]big.Int, q.degree()), g.Den, scale}
		fundamental.initial[j].SetInt64(1)
		closed, err := fundamental.expandPartialFractions(s.ctx, roots)
		if err != nil {
			return nil, false, err
		}
		index := 0
		for _, pole := range closed {
			for m, weight := range pole.Weights {
				part := rational.Vector{Num: column, Den: big.NewInt(1)}.Scale(weight)
				if j == 0 {
					modes = append(modes, mode{part, newPole(pole.Ratio, m, big.NewRat(1, 1))})
				} else if modes[index].column, err = modes[index].column.Add(s.ctx, part); err != nil {
					return nil, false, err
				}
				index++
			}
		}
	}
	return modes, s.a.Err() == nil, s.a.Err()
}

// MaySumToZero reports whether the sum of mu K^j g over times is 0 modulo a prime, and its recurrence is within the budget.
func (s *Source) MaySumToZero(mu, g rational.Vector, times matpow.Times) (bool, error) {
	maxOrder := s.maxOrder()
	r, err := s.probe(mu, g, maxOrder, false)
	if err != nil || r.order > maxOrder {
		return false, err
	}
	var sum uint64
	for j, c := range sumOfPowers(modularRing{s.ctx, r.p, r.charPoly()}, times) {
		sum = r.p.Add(sum, r.p.Mul(c, r.terms[j]))
	}
	return sum == 0, s.ctx.Err()
}

// MayBeClosed is the necessary condition of Closed: that the minimal polynomial is within the budget, and splits modulo a prime.
func (s *Source) MayBeClosed(mu, g rational.Vector) (bool, error) {
	maxOrder := s.maxOrder()
	r, err := s.probe(mu, g, maxOrder, false)
	return err == nil && r.order <= maxOrder && (modularRing{s.ctx, r.p, r.charPoly()}).splits(), err
}

// MayHaveModes is a necessary condition for SecondMoment to have a closed form for g, or for g minus a constant.
func (s *Source) MayHaveModes(g rational.Vector) (bool, error) {
	r, err := s.probe(s.newProjection(), g, maxModes+1, true)
	return err == nil && r.order <= maxModes+1 && (modularRing{s.ctx, r.p, r.charPoly()}).splits(), err
}
