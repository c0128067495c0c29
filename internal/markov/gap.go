package markov

import (
	"errors"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/exact"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/markov/spectral"
)

// SpectralGap returns 1 minus the second largest eigenvalue of an irreducible reversible chain.
func (c *Chain) SpectralGap() (symbolic.Value, error) {
	return c.cache.gap.Get(c.Ctx, func() (symbolic.Value, error) {
		_, pi, err := c.requireReversible()
		if err != nil {
			return symbolic.Value{}, err
		}
		return spectral.Gap(c.Ctx, "gap(K)", c.Kernel, pi)
	})
}

// RelaxationTime returns the reciprocal of the absolute spectral gap.
func (c *Chain) RelaxationTime() (symbolic.Value, error) {
	return c.cache.relaxationTime.Get(c.Ctx, func() (symbolic.Value, error) {
		gap, err := c.computeAbsoluteGap()
		if err != nil {
			return gap, err
		}
		return symbolic.FromRat(big.NewRat(1, 1)).WithContext(c.Ctx).Quo(gap)
	})
}

func (c *Chain) computeAbsoluteGap() (gap symbolic.Value, err error) {
	s, pi, err := c.requireReversible()
	if err != nil {
		return gap, err
	}
	k, n := c.Kernel, c.Kernel.Len()
	switch period, _ := s.Period(k.Graph(), 0); {
	case period > 1:
		return gap, errs.Infinite("the chain has period 2, so -1 is an eigenvalue and the relaxation time is infinite")
	case n == 2:
		eigenvalue := new(big.Rat).Sub(k.At(0, 0), k.At(1, 0))
		return symbolic.FromRat(eigenvalue.Sub(big.NewRat(1, 1), eigenvalue.Abs(eigenvalue))), nil
	case c.IsLazy(s.Members(0)):
		return c.SpectralGap()
	}
	// The bipartite double cover [0 K; K 0] has each eigenvalue of K with both signs.
	fillRow := func(i int, row *sparse.Row) error {
		for e, end := k.Edges(i % n); e < end; e++ {
			row.Weight(k.Target(e) + n - i/n*n).Set(k.Nums().At(e, &row.Scratch[0]))
		}
		return nil
	}
	cover, err := sparse.Rows{Stage: "building the double cover", Len: 2 * n, Cost: k.RowCost(), Fill: fillRow}.Build(c.Ctx)
	if err != nil {
		return gap, err
	}
	return spectral.Gap(c.Ctx, "absgap(K)", cover, rational.Vector{Num: slices.Repeat(pi.Num, 2)}.Normalize())
}

// requireReversible returns the stationary distribution of a chain that has a spectral gap, without a linear solve.
func (c *Chain) requireReversible() (s *Structure, pi rational.Vector, err error) {
	if s, err = c.requireIrreducible("and the spectral gap requires an irreducible reversible chain"); err != nil {
		return nil, pi, err
	}
	if c.Kernel.Len() == 1 {
		return nil, pi, errs.Undefined("a chain on one state has no second eigenvalue")
	}
	pi, isReversible, err := exact.SolveDetailedBalance(c.Ctx, c.Kernel, s.Components, 0)
	if err == nil && !isReversible {
		err = errs.Undefined("the chain is not reversible, so its eigenvalues need not be real; " +
			"Chain.Symmetrize gives a reversible kernel with the same stationary distribution and Dirichlet form")
	}
	return s, pi, err
}

// SubdominantModulus returns the maximum modulus below 1 of the eigenvalues.
func (c *Chain) SubdominantModulus() (symbolic.Value, error) {
	return c.cache.subdominantModulus.Get(c.Ctx, func() (symbolic.Value, error) {
		s, err := c.Structure()
		if err != nil {
			return symbolic.Value{}, err
		}
		// The absolute gap of a reversible, aperiodic chain has closed forms, and needs only sparse factorizations.
		gap, err := c.computeAbsoluteGap()
		if errors.Is(err, errs.ErrUndefined) || errors.Is(err, errs.ErrNotUnique) || errors.Is(err, errs.ErrInfinite) {
			return spectral.SubdominantModulus(c.Ctx, c.Kernel, s.Components)
		}
		return symbolic.FromRat(big.NewRat(1, 1)).Sub(gap), err
	})
}

// ImpliedTimescale returns -1/log(SubdominantModulus), which is 0 for the modulus 0.
func (c *Chain) ImpliedTimescale() (symbolic.Value, error) {
	modulus, err := c.SubdominantModulus()
	if err != nil {
		return modulus, err
	}
	if sign, err := modulus.WithContext(c.Ctx).Sign(); err != nil || sign == 0 {
		return symbolic.Value{}, err
	}
	logarithm, err := modulus.WithContext(c.Ctx).Log()
	if err != nil {
		return logarithm, err
	}
	return symbolic.FromRat(big.NewRat(-1, 1)).WithContext(c.Ctx).Quo(logarithm)
}
