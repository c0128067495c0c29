package ledger

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"reflect"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/piecewise"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/task"
	"github.com/exactmc/exactmc/posterior"
)

// An evaluator computes the expectation of the functional under each distribution.
type evaluator struct {
	ctx    context.Context
	f      posterior.Functional
	points []*big.Rat
	table  []*big.Rat // the functional on the states, if there are any

	projection []*big.Rat
	form       [][]*big.Rat
}

// computeEntries overwrites distributions. If s is not nil, it supplies those of the kernel and burn-in stages.
func (e *evaluator) computeEntries(distributions []posterior.Law, s sampler) ([]entry, error) {
	entries := make([]entry, len(distributions))
	var given posterior.Law // the previous distribution before its projection
	for i, distribution := range distributions {
		if err := task.ReportProgress(e.ctx, "evaluating stages", int64(i), int64(len(distributions))); err != nil {
			return nil, err
		}
		current := &entries[i]
		current.stage = Target + Stage(i)
		var err error
		switch {
		case s != nil && current.stage == Kernel:
			distribution, err = s.findInvariant(e, given)
		case s != nil && current.stage == BurnIn:
			var mean exactmc.Real
			mean, err = s.computeMean(e.ctx, entries[i-1].value.lo)
			distribution = Value(mean)
		default:
			distribution, err = dereference(distribution)
		}
		if given = distribution; err == nil {
			distributions[i], err = e.project(distribution)
		}
		if err == nil {
			current.value, current.label, err = e.computeMean(distributions[i])
		}
		if m, ok := given.(multivariate); ok && e.form != nil {
			current.label = fmt.Sprintf("a normal in dimension %d", m.Len())
		}
		if err = cmp.Or(err, e.ctx.Err()); err == nil && i > 0 {
			current.term = current.value.sub(entries[i-1].value)
			current.tvBound, err = e.computeTVBound(distributions[i-1], distributions[i])
		}
		if err != nil {
			return nil, wrapStageError(current.stage, err)
		}
	}
	return entries, nil
}

// dereference rejects a nil pointer, and follows a pointer to a Discrete, which also implements Law.
func dereference(distribution posterior.Law) (posterior.Law, error) {
	if v := reflect.ValueOf(distribution); v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, errs.Invalid("the distribution is a nil %T", distribution)
	}
	if d, ok := distribution.(*posterior.Discrete); ok {
		return *d, nil
	}
	return distribution, nil
}

// computeMean returns the expectation of the functional under distribution, and a default label.
func (e *evaluator) computeMean(distribution posterior.Law) (value estimate, label string, err error) {
	switch distribution := distribution.(type) {
	case nil:
		return estimate{}, "", nil
	case precomputed:
		if distribution.kind == exact {
			return estimate(distribution), "given value", nil
		}
		order, err := distribution.lo.WithContext(e.ctx).Cmp(distribution.hi)
		if order > 0 {
			err = errs.Invalid("Bounds: lo = %.6g, hi = %.6g; must have lo <= hi", distribution.lo, distribution.hi)
		}
		return estimate(distribution), "given bounds", err
	case *enclosedWeights:
		mean, err := distribution.encloseMean(e)
		return newExact(mean), "", err
	case stateWeights:
		if distribution.err != nil {
			return value, "", distribution.err
		}
		if distribution.probabilities.Len() != len(e.table) {
			return value, "", errs.Invalid("Weights has %d entries; Points or Table has %d", distribution.probabilities.Len(), len(e.table))
		}
		table, err := rational.NewVector(e.table)
		if err != nil {
			return value, "", err
		}
		mean, err := distribution.probabilities.Dot(e.ctx, table)
		if err != nil {
			return value, "", err
		}
		return newExact(exactmc.FromRat(mean.At(0))), fmt.Sprintf("weights on %d states", table.Len()), nil
	}
	if !isSet(e.f) && e.table != nil {
		return value, "", errs.Invalid("a Table has no mean under a %T; use Weights, Value or Bounds", distribution)
	}
	if e.form != nil {
		return value, "", errs.Invalid("a QuadraticForm has no mean under a %T; use Multivariate, Value or Bounds", distribution)
	}
	x, err := distribution.Expect(e.f)
	if s, ok := distribution.(fmt.Stringer); ok {
		label = s.String()
	}
	return newExact(x), label, err
}

// computeTVBound returns 2 sup|f| TV(p, q), or an unknown amount if that is infinite or not computable.
func (e *evaluator) computeTVBound(p, q posterior.Law) (tvBound, error) {
	sup, _ := e.f.SupNorm() // nil for an unbounded F, or a Table
	pContinuous, isPContinuous := p.(posterior.Continuous)
	qContinuous, isQContinuous := q.(posterior.Continuous)
	switch {
	case isDiscrete(p) && isDiscrete(q):
		return e.computeDiscreteTVBound(p, q)
	case sup == nil:
	case isPContinuous && isQContinuous:
		tv, err := posterior.BoundTV(pContinuous, qContinuous)
		return newTVBound(sup, tv), err
	case isDiscrete(p) && isQContinuous, isPContinuous && isDiscrete(q):
		return newTVBound(sup, exactmc.FromRat(big.NewRat(1, 1))), nil
	}
	return tvBound{}, nil
}

func isDiscrete(distribution posterior.Law) bool {
	switch distribution.(type) {
	case posterior.Discrete, stateWeights, *enclosedWeights:
		return true
	}
	return false
}

// computeDiscreteTVBound takes the supremum of |f| over the points of p and q.
func (e *evaluator) computeDiscreteTVBound(p, q posterior.Law) (bound tvBound, err error) {
	var distributions [2]posterior.Discrete
	var sups [2]*big.Rat
	enclosed, isEnclosed := q.(*enclosedWeights)
	for i, distribution := range []posterior.Law{p, q} {
		values := e.table
		if d, ok := distribution.(posterior.Discrete); ok {
			distributions[i] = d
			values, err = piecewise.Function(e.f).Evaluate(e.ctx, d.Points())
		} else if w, ok := distribution.(stateWeights); ok {
			distributions[i], err = e.newDiscrete(w.probabilities)
		}
		if err = cmp.Or(err, e.ctx.Err()); err != nil {
			return bound, err
		}
		sups[i] = piecewise.SupNorm(values)
	}
	if isEnclosed {
		return newTVBound(piecewise.SupNorm(sups[:]), enclosed.encloseTV(e, distributions[0])), nil
	}
	tv, err := distributions[0].WithContext(e.ctx).TV(distributions[1])
	if err != nil {
		return bound, err
	}
	return newTVBound(piecewise.SupNorm(sups[:]), exactmc.FromRat(tv)), nil
}

// newDiscrete maps a distribution on the states to their points or, with a Table, to their indices.
func (e *evaluator) newDiscrete(distribution rational.Vector) (posterior.Discrete, error) {
	return posterior.NewDiscrete(e.listPoints(), convertNumerators(distribution))
}

// listPoints returns the points of the states or, with a Table, their indices.
func (e *evaluator) listPoints() []*big.Rat {
	if e.points != nil {
		return e.points
	}
	indices := make([]*big.Rat, len(e.table))
	for i := range indices {
		indices[i] = big.NewRat(int64(i), 1)
	}
	return indices
}
