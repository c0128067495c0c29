package recurrence

import (
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/linalg/matpow"
)

// The closed form of a second moment has a term for each pair of roots, so their number is limited.
const (
	maxModes = 12
	maxRoots = 32
)

// SecondMoment returns in closed form the second moment, under the initial distribution mu, of the sum of g over times. It reports
// false if the roots are irrational or too many, or if the stride is too large.
//
// With the times indexed from 0, the result is the sum over i < Count of mu K^time(i) g^2, plus twice the sum over i + k <
// Count - 1 of mu K^time(i) (g times K^(Stride + k Stride) g). For each mode of g the latter is a convolution.
func (s *Source) SecondMoment(mu, g rational.Vector, times matpow.Times) (square symbolic.Value, ok bool, err error) {
	modes, ok, err := s.findModes(g)
	if !ok {
		return square, false, err
	}
	// The result is the sum over bases of base^First times a partial sum of the corresponding sequence.
	var bases []*big.Rat
	var sequences []Closed
	addProduct := func(column rational.Vector, transform func(Pole) Closed) (bool, error) {
		product, err := g.MulElementwise(s.ctx, column)
		if err != nil {
			return false, err
		}
		closed, ok, err := s.Closed(mu, product)
		if !ok || closed.Order() > maxRoots {
			return false, err
		}
		for _, p := range closed {
			if !p.hasSmallPower(times.Stride) {
				return false, nil
			}
			base, decimated, err := p.decimate(s.ctx, times.First, times.Stride)
			if err != nil {
				return false, err
			}
			index := slices.IndexFunc(bases, func(b *big.Rat) bool { return rational.Equal(b, base) })
			if index < 0 {
				index = len(bases)
				bases, sequences = append(bases, base), append(sequences, nil)
			}
			sequences[index] = sequences[index].Add(transform(decimated)...)
		}
		return true, s.ctx.Err()
	}
	if ok, err := addProduct(g, func(p Pole) Closed { return Closed{p} }); !ok || err != nil {
		return square, false, err
	}
	for _, mode := range modes {
		if !mode.pole.hasSmallPower(times.Stride) {
			return square, false, nil
		}
		base, lagged, err := mode.pole.decimate(s.ctx, uint64(times.Stride), times.Stride)
		if err != nil {
			return square, false, err
		}
		column, err := mode.column.Scale(new(big.Rat).Mul(big.NewRat(2, 1), powRat(base, times.Stride))).Reduce(s.ctx)
		if err != nil {
			return square, false, err
		}
		if ok, err := addProduct(column, func(p Pole) Closed { return convolve(p, lagged) }); !ok || err != nil {
			return square, false, err
		}
	}
	first, count := new(big.Int).SetUint64(times.First), big.NewInt(times.Count)
	ones := newPole(big.NewRat(1, 1), 0, big.NewRat(1, 1))
	for index, base := range bases {
		var totals Closed
		for _, p := range sequences[index] {
			totals = totals.Add(convolve(ones, p)...)
		}
		var sum symbolic.Value
		for _, p := range totals {
			sum = sum.Add(p.evaluateAt(count))
		}
		square = square.Add(symbolic.Power(base, first).Mul(sum))
	}
	return square, true, s.ctx.Err()
}
