package ledger

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/gaussian"
	"github.com/exactmc/exactmc/posterior"
)

// Multivariate substitutes for the distribution of a stage whose state is a normal vector. In more than one dimension it requires
// Projection or QuadraticForm in a [Computation].
func Multivariate(p *posterior.Posterior) posterior.Law { return multivariate{p} }

type multivariate struct{ distribution *posterior.Posterior }

func (m multivariate) Len() int { return m.distribution.Len() }

func (multivariate) Expect(posterior.Functional) (exactmc.Real, error) {
	return exactmc.Real{}, errs.Invalid("a multivariate distribution has no projection outside a ledger")
}

// checkDimension returns ErrInvalid unless the functional takes a vector of the given dimension, which is that of name.
func (e *evaluator) checkDimension(name string, dimension int) error {
	switch {
	case dimension == 0:
		return errs.Invalid("%s is nil or the zero value", name)
	case e.form != nil && len(e.form) != dimension:
		return errs.Invalid("QuadraticForm has %d rows; %s has dimension %d", len(e.form), name, dimension)
	case e.projection != nil && len(e.projection) != dimension:
		return errs.Invalid("Projection has %d entries; %s has dimension %d", len(e.projection), name, dimension)
	case e.form == nil && e.projection == nil && dimension > 1:
		return errs.Invalid("Projection and QuadraticForm are nil; %s has dimension %d, which requires one of them", name, dimension)
	}
	return nil
}

// getProjection returns the weights of the projection, which are 1 by default in one dimension.
func (e *evaluator) getProjection() []*big.Rat {
	if e.projection == nil {
		return []*big.Rat{big.NewRat(1, 1)}
	}
	return e.projection
}

// project replaces a multivariate distribution by that of the projection, or by the mean of the quadratic form.
// It returns any other distribution unchanged.
func (e *evaluator) project(distribution posterior.Law) (posterior.Law, error) {
	m, isMultivariate := distribution.(multivariate)
	if !isMultivariate {
		return distribution, nil
	}
	if err := e.checkDimension("the Multivariate distribution", m.Len()); err != nil {
		return nil, err
	}
	al, state, err := (*gaussian.Distribution)(m.distribution.WithContext(e.ctx)).Start()
	if err != nil {
		return nil, err
	}
	if e.form != nil { // E x'Mx = <M, C + m m'>
		form, err := gaussian.NewCheckedMatrix("QuadraticForm", e.form, m.Len(), m.Len())
		if err != nil {
			return nil, err
		}
		secondMoments := al.Add(state.Cov, al.Mul(state.Mean, state.Mean.Transpose()))
		mean := al.Dot(form.Column(), secondMoments.Column())
		return Value(exactmc.FromRat(mean)), al.Err
	}
	weights, err := rational.NewVectorContext(e.ctx, e.getProjection())
	if err != nil {
		return nil, err
	}
	mean, variance := al.Dot(weights.Column(), state.Mean), al.Dot(weights.Column(), al.Mul(state.Cov, weights.Column()))
	switch {
	case al.Err != nil:
		return nil, al.Err
	case variance.Sign() == 0:
		return posterior.NewDiscrete([]*big.Rat{mean}, []*big.Rat{big.NewRat(1, 1)})
	}
	return posterior.NewNormal(mean, variance)
}

// describeProjection returns the clause that follows the functional in a rendering, or "" if weights is nil.
func describeProjection(weights []*big.Rat) string {
	if weights == nil {
		return ""
	}
	const maxTermCount = 6
	var terms []string
	for i, w := range weights {
		if w.Sign() != 0 {
			terms = append(terms, strings.TrimPrefix(fmt.Sprintf("%s*u[%d]", rational.FormatShort(w), i), "1*"))
		}
	}
	if len(terms) > maxTermCount {
		terms = slices.Concat(terms[:maxTermCount-1], []string{"..."}, terms[len(terms)-1:])
	}
	return ", where x = " + cmp.Or(strings.ReplaceAll(strings.Join(terms, " + "), "+ -", "- "), "0")
}
