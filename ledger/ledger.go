package ledger

import (
	"context"
	"errors"
	"math/big"
	"strings"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/task"
)

// A Ledger holds the values and the terms of a [Computation].
type Ledger struct {
	scope             task.Scope
	title, functional string
	entries           []entry // from the target to the last stage
	sampler           sampler // nil with no kernel
}

type entry struct {
	stage       Stage
	label       string
	value, term estimate
	tvBound     tvBound
}

// WithContext returns the same ledger with calls that ctx cancels.
func (l *Ledger) WithContext(ctx context.Context) *Ledger {
	if l == nil {
		return nil
	}
	other := *l
	other.scope = task.NewScope(ctx)
	return &other
}

func (l *Ledger) start() (context.Context, error) {
	if l == nil || l.entries == nil {
		return nil, errs.Invalid("the ledger is nil or was not created by ledger.New")
	}
	return l.scope.Start()
}

// at returns the entry of stage s, or a zero entry if the ledger has no such stage.
func (l *Ledger) at(s Stage) *entry {
	if l == nil || s < Target || s >= Target+Stage(len(l.entries)) {
		return new(entry)
	}
	return &l.entries[s-Target]
}

func (a estimate) value() (exactmc.Real, bool) {
	if a.kind != exact {
		return exactmc.Real{}, false
	}
	return a.lo, true
}

// Value returns the mean of the functional at a stage, if it is known exactly.
func (l *Ledger) Value(s Stage) (value exactmc.Real, known bool) { return l.at(s).value.value() }

// Term returns the value at stage s minus the previous value, if both are known exactly.
func (l *Ledger) Term(s Stage) (signed exactmc.Real, known bool) { return l.at(s).term.value() }

// TermBounds is Term where an endpoint may be known only by its [Bounds].
func (l *Ledger) TermBounds(s Stage) (lo, hi exactmc.Real, known bool) {
	term := l.at(s).term
	return term.lo, term.hi, term.kind != unknown
}

// TVBound returns 2 sup|f| TV, which bounds the absolute value of a term by the total variation distance of its two
// distributions. If f is bounded, it exists between any two [posterior.Continuous] distributions, with TV from
// [posterior.BoundTV], and between a discrete and a continuous one.
// It always exists between two discrete distributions, with the supremum taken over their points. For the burn-in
// term of a finite kernel, TV is the distance of the first retained sample from the invariant distribution.
func (l *Ledger) TVBound(s Stage) (bound exactmc.Real, known bool) { return l.at(s).tvBound.value() }

// Total returns the last value minus the target's, which is the sum of the terms. It needs no intermediate value, and is
// ErrUndefined unless both are known exactly.
func (l *Ledger) Total() (exactmc.Real, error) {
	if _, err := l.start(); err != nil {
		return exactmc.Real{}, err
	}
	total, known := l.total().value()
	if !known {
		return total, errs.Undefined("the total error needs exact values at the target and %v stages", l.last().stage)
	}
	return total, nil
}

func (l *Ledger) last() entry     { return l.entries[len(l.entries)-1] }
func (l *Ledger) total() estimate { return l.last().value.sub(l.entries[0].value) }

// Budget returns the sum of the absolute values of the terms, which bounds the absolute total error. A bounded term counts
// at its maximum. If a term is unquantified, the error is ErrUndefined and names it.
func (l *Ledger) Budget() (exactmc.Real, error) {
	if _, err := l.start(); err != nil {
		return exactmc.Real{}, err
	}
	var budget exactmc.Real
	if missing := l.describeUnquantified(); missing != "" {
		return budget, errs.Undefined("%s unquantified", missing)
	}
	for _, e := range l.entries[1:] {
		budget = budget.Add(e.term.abs().hi)
	}
	return budget, nil
}

// describeUnquantified returns formatTermSubject of the unknown terms.
func (l *Ledger) describeUnquantified() string {
	var names []string
	for _, e := range l.entries[1:] {
		if e.term.kind == unknown {
			names = append(names, e.stage.String())
		}
	}
	return formatTermSubject(names)
}

// formatTermSubject names the terms of the given stages as the subject of a sentence, with its verb, or is empty.
func formatTermSubject(names []string) string {
	switch last := len(names) - 1; last {
	case -1:
		return ""
	case 0:
		return "the " + names[0] + " term is"
	default:
		return "the " + strings.Join(names[:last], ", ") + " and " + names[last] + " terms are"
	}
}

// Dominant returns the quantified term of maximum absolute value, where a bounded term counts at its maximum. An
// unquantified term may be larger. Of terms that are equal, or whose order is undecided, it returns the first. It is
// ErrUndefined if no quantified term is proved nonzero.
func (l *Ledger) Dominant() (Stage, error) {
	stages, _, err := l.findLargestTerms()
	if err != nil {
		return Target, err
	}
	return stages[0], nil
}

// findLargestTerms returns the dominant stage, followed by the later stages whose terms tie with it.
// provedEqual is false if one of those comparisons is undecided.
func (l *Ledger) findLargestTerms() (stages []Stage, provedEqual bool, err error) {
	ctx, err := l.start()
	if err != nil {
		return nil, false, err
	}
	var largest exactmc.Real
	for _, e := range l.entries[1:] {
		magnitude := e.term.abs().hi
		order, err := magnitude.WithContext(ctx).Cmp(largest)
		if err != nil && !errors.Is(err, exactmc.ErrUndecided) {
			return nil, false, wrapStageError(e.stage, err)
		}
		switch {
		case order > 0:
			stages, largest, provedEqual = []Stage{e.stage}, magnitude, true
		case order == 0 && stages != nil:
			stages, provedEqual = append(stages, e.stage), provedEqual && err == nil
		}
	}
	if stages == nil {
		return nil, false, errs.Undefined("no term is known to differ from 0")
	}
	return stages, provedEqual, nil
}

// RMSE returns the root-mean-square distance of the run's average from the target's value, over all runs.
// It never uses the observed average. It is ErrUndefined without a kernel and an exact value at the target.
func (l *Ledger) RMSE() (exactmc.Real, error) {
	if l.at(Target).value.kind == bounded {
		return exactmc.Real{}, errs.Undefined("the target's value is only bounded, and so is the RMSE: see RMSEBounds")
	}
	rmse, err := l.rmse()
	return rmse.lo, err
}

// RMSEBounds is RMSE where the target's value may be known only by its [Bounds].
func (l *Ledger) RMSEBounds() (lo, hi exactmc.Real, err error) {
	rmse, err := l.rmse()
	return rmse.lo, rmse.hi, err
}

func (l *Ledger) rmse() (estimate, error) {
	ctx, err := l.startSampler()
	if err != nil {
		return estimate{}, err
	}
	bias := l.at(BurnIn).value.sub(l.at(Target).value)
	if bias.kind == unknown {
		return estimate{}, errs.Undefined("the target's value is unknown")
	}
	variance, err := l.sampler.computeVariance(ctx)
	if err != nil {
		return estimate{}, err
	}
	root := func(b exactmc.Real) (exactmc.Real, error) { return b.Mul(b).Add(variance).WithContext(ctx).Sqrt() }
	if bias.kind == exact {
		x, err := root(bias.lo)
		return newExact(x), err
	}
	rmse := bias.abs()
	if rmse.lo, err = root(rmse.lo); err == nil {
		rmse.hi, err = root(rmse.hi)
	}
	return rmse, err
}

func (l *Ledger) startSampler() (context.Context, error) {
	ctx, err := l.start()
	if err == nil && l.sampler == nil {
		err = errs.Undefined("the ledger has no kernel")
	}
	return ctx, err
}

// Invariant returns the invariant distribution of the kernel stage, which is the chain's limit from the run's initial
// distribution, and whether it is unique. It solves exactly, and is ErrUndefined without a finite kernel.
func (l *Ledger) Invariant() (distribution []*big.Rat, unique bool, err error) {
	ctx, err := l.startSampler()
	if err != nil {
		return nil, false, err
	}
	distribution, err = l.sampler.computeInvariant(ctx)
	return distribution, l.sampler.describeRun().ClosedClasses == 1, err
}

// Tau returns the integrated autocorrelation time of the thinned chain at stationarity. It fails as chain.Chain.Tau does on
// the kernel to the power Thin, and is ErrUndefined without a kernel. With a GaussianKernel it is ErrUndecided unless tau is
// proved rational. [Ledger.EncloseTau] needs no fraction.
func (l *Ledger) Tau() (*big.Rat, error) {
	ctx, err := l.startSampler()
	if err != nil {
		return nil, err
	}
	tau, err := l.sampler.computeTau(ctx)
	if err != nil {
		return nil, err
	}
	return new(big.Rat).Set(tau), nil
}

// ESS returns the run's effective sample size, N / Tau. It is ErrUndefined if tau is 0.
func (l *Ledger) ESS() (*big.Rat, error) {
	tau, err := l.Tau()
	if err != nil {
		return nil, err
	}
	if tau.Sign() == 0 {
		return nil, errZeroTau
	}
	return tau.Quo(new(big.Rat).SetInt64(l.sampler.describeRun().N), tau), nil
}

var errZeroTau = errs.Undefined("tau is 0")

// EncloseTau is Tau as a Real, which the renderings show. It also answers where tau is irrational, as for an indicator on a
// Gaussian chain, and where the kernel is too large to solve exactly.
func (l *Ledger) EncloseTau() (exactmc.Real, error) {
	ctx, err := l.startSampler()
	if err != nil {
		return exactmc.Real{}, err
	}
	return l.sampler.encloseTau(ctx)
}

// EncloseESS is ESS as a Real: N / EncloseTau.
func (l *Ledger) EncloseESS() (exactmc.Real, error) {
	ctx, err := l.startSampler()
	if err != nil {
		return exactmc.Real{}, err
	}
	tau, err := l.sampler.encloseTau(ctx)
	if err != nil {
		return exactmc.Real{}, err
	}
	sign, err := tau.WithContext(ctx).Sign()
	if err == nil && sign == 0 {
		err = errZeroTau
	}
	if err != nil {
		return exactmc.Real{}, err
	}
	return exactmc.FromRat(big.NewRat(l.sampler.describeRun().N, 1)).WithContext(ctx).Quo(tau)
}
