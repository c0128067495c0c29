package ledger

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/chain/gaussian"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/task"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/posterior"
)

// A Computation describes an estimate of the mean of one functional, stage by stage.
type Computation struct {
	// F is the functional. It may be omitted if every distribution is a [Value] or [Bounds].
	F posterior.Functional
	// The distributions of the first four stages, or nil where one is unknown. [Value], [Bounds], [Weights] and
	// [Multivariate] can substitute for one.
	Target, Model, Solver, Discretized posterior.Law

	Kernel   *kernel.Kernel
	Points   []*big.Rat // the value that each state represents
	Run      chain.Run
	Observed *big.Rat // the observed average of a run, or nil

	// GaussianKernel and GaussianRun, instead of Kernel and Run, are a linear-Gaussian sampler.
	GaussianKernel *gaussian.Kernel
	GaussianRun    gaussian.Run
	// Projection, instead of Points, makes the functional F(Projection'x) of a vector x. It may be nil in one dimension.
	// A stage is then a [Multivariate] distribution of x, or a univariate distribution of Projection'x.
	Projection []*big.Rat
	// QuadraticForm, instead of F and Projection, makes the functional x' QuadraticForm x.
	QuadraticForm [][]*big.Rat

	// Table, instead of F and Points, is the functional's value at each state.
	Table []*big.Rat
	// Instead of Kernel and Run: the sampler's invariant distribution, and the distribution of a uniformly chosen sample of
	// the run.
	Invariant, Expected posterior.Law

	Title  string           // the heading of each rendering
	Labels map[Stage]string // replace the default descriptions of the stages

	scope task.Scope
}

// WithContext returns the same computation with a context that cancels [New] and the calls of its ledger.
func (c Computation) WithContext(ctx context.Context) Computation {
	c.scope = task.NewScope(ctx)
	return c
}

// New computes the values and the terms of c.
//
// With a kernel or an Observed average the ledger has all six terms. Otherwise it ends at the last distribution given.
func New(c Computation) (*Ledger, error) {
	ctx, err := c.scope.Start()
	if err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	l := &Ledger{scope: c.scope, title: c.Title}
	e := &evaluator{ctx: ctx, f: c.F, points: c.Points, table: c.Table, projection: c.Projection, form: c.QuadraticForm}
	switch {
	case c.QuadraticForm != nil:
		l.functional = fmt.Sprintf("a quadratic form in dimension %d", len(c.QuadraticForm))
	case isSet(c.F) || c.Points != nil || c.Projection != nil || c.GaussianKernel != nil:
		if e.table, err = c.F.Values(c.Points); err != nil {
			return nil, err
		}
		l.functional = c.F.String() + describeProjection(c.Projection)
	case c.Table != nil:
		l.functional = fmt.Sprintf("a table over %d states", len(c.Table))
	}

	switch {
	case c.Kernel != nil:
		l.sampler, err = newFiniteSampler(ctx, c.Kernel, e.table, c.Run)
	case c.GaussianKernel != nil:
		l.sampler, err = newGaussianSampler(e, c.GaussianKernel, c.GaussianRun)
	}
	if err != nil {
		return nil, err
	}
	distributions := []posterior.Law{c.Target, c.Model, c.Solver, c.Discretized, c.Invariant, c.Expected, nil}
	if c.Observed != nil {
		distributions[MonteCarlo-Target] = Value(exactmc.FromRat(c.Observed))
	}
	for l.sampler == nil && len(distributions) > 0 && distributions[len(distributions)-1] == nil {
		distributions = distributions[:len(distributions)-1]
	}
	if len(distributions) < 2 {
		return nil, errs.Invalid("the computation has no stage after the target")
	}
	if l.entries, err = e.computeEntries(distributions, l.sampler); err != nil {
		return nil, err
	}
	if l.sampler != nil {
		if l.at(BurnIn).tvBound, err = l.sampler.computeBurnInBound(ctx); err != nil {
			return nil, err
		}
	}
	l.assignLabels(c)
	return l, ctx.Err()
}

// check rejects fields that would be ignored or that conflict.
func (c Computation) check() error {
	for _, s := range slices.Sorted(maps.Keys(c.Labels)) {
		if s < Target || s > MonteCarlo {
			return errs.Invalid("Labels has the key %v; must be in Target..MonteCarlo", s)
		}
	}
	if err := c.checkVectorFields(); err != nil {
		return err
	}
	states, name := c.Points, "Points"
	if c.Table != nil {
		states, name = c.Table, "Table"
	}
	switch {
	case c.Table != nil && (c.Points != nil || isSet(c.F)):
		return errs.Invalid("Table is set; F and Points must be unset")
	case c.Kernel == nil && !reflect.ValueOf(c.Run).IsZero():
		return errs.Invalid("Run is set and Kernel is nil; a Run requires a Kernel")
	case c.Kernel == nil:
		return rational.CheckVector(name, states, len(states))
	case c.Invariant != nil || c.Expected != nil:
		return errs.Invalid("Kernel is set; Invariant and Expected must be nil")
	case c.Kernel.Len() == 0:
		return errs.Invalid("Kernel has 0 states; must have at least 1")
	case states == nil:
		return errs.Invalid("Points and Table are nil; a Kernel requires one of them")
	}
	return rational.CheckVector(name, states, c.Kernel.Len())
}

// checkVectorFields is check for the fields that describe a vector-valued state.
func (c Computation) checkVectorFields() error {
	switch {
	case c.GaussianKernel == nil && c.GaussianRun != gaussian.Run{}:
		return errs.Invalid("GaussianRun is set and GaussianKernel is nil; a GaussianRun requires a GaussianKernel")
	case c.GaussianKernel == nil && c.Projection == nil && c.QuadraticForm == nil:
		return nil
	case c.Kernel != nil || c.Points != nil || c.Table != nil:
		return errs.Invalid("GaussianKernel, Projection or QuadraticForm is set; Kernel, Points and Table must be nil")
	case c.GaussianKernel != nil && (c.Invariant != nil || c.Expected != nil):
		return errs.Invalid("GaussianKernel is set; Invariant and Expected must be nil")
	case c.GaussianKernel != nil && c.GaussianKernel.Len() == 0:
		return errs.Invalid("GaussianKernel has dimension 0; must have at least 1")
	case c.QuadraticForm != nil && (isSet(c.F) || c.Projection != nil):
		return errs.Invalid("QuadraticForm is set; F and Projection must be unset")
	}
	for i, row := range c.QuadraticForm {
		if err := rational.CheckVector(fmt.Sprintf("QuadraticForm[%d]", i), row, len(c.QuadraticForm)); err != nil {
			return err
		}
	}
	return rational.CheckVector("Projection", c.Projection, len(c.Projection))
}

func isSet(f posterior.Functional) bool { return !reflect.ValueOf(f).IsZero() }

// assignLabels sets the default labels of the sampler's stages, and then applies c.Labels.
func (l *Ledger) assignLabels(c Computation) {
	if s := l.sampler; s != nil {
		l.at(Kernel).label = "limit from the start"
		if s.describeRun().ClosedClasses == 1 {
			l.at(Kernel).label = "stationary law"
		}
		l.at(BurnIn).label = "expected average"
	}
	if c.Observed != nil {
		l.at(MonteCarlo).label = "observed average"
	}
	for i := range l.entries {
		if label, ok := c.Labels[l.entries[i].stage]; ok {
			l.entries[i].label = label
		}
	}
}

func wrapStageError(s Stage, err error) error { return fmt.Errorf("the %v stage: %w", s, err) }
