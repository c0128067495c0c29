package posterior

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/piecewise"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/gaussian"
	"github.com/exactmc/exactmc/internal/task"
)

// A Discrete is a distribution with finite support. The zero value has no points, and its calls return ErrInvalid.
type Discrete struct {
	points        []*big.Rat
	probabilities rational.Vector
	scope         task.Scope
}

// WithContext returns the same distribution with calls that ctx cancels.
func (d Discrete) WithContext(ctx context.Context) Discrete {
	d.scope = task.NewScope(ctx)
	return d
}

// NewDiscrete returns the distribution that gives each point a probability proportional to its weight. The order of the
// points is preserved, so they can index a kernel's states. Points may repeat.
func NewDiscrete(points, weights []*big.Rat) (Discrete, error) {
	if err := rational.CheckVector("points", points, len(points)); err != nil {
		return Discrete{}, err
	}
	probabilities, err := rational.NormalizeWeights("weights", weights, len(points))
	if err != nil {
		return Discrete{}, err
	}
	return Discrete{points: rational.Copy(points), probabilities: probabilities}, nil
}

// start validates d, and begins a cancellable call.
func (d Discrete) start() (context.Context, error) {
	if len(d.points) == 0 {
		return nil, errNoPoints
	}
	return d.scope.Start()
}

var errNoPoints = errs.Invalid("the discrete distribution has no points")

// String gives the number of points, as in "a law on 50 points".
func (d Discrete) String() string {
	if len(d.points) == 1 {
		return "the point " + rational.FormatShort(d.points[0])
	}
	return fmt.Sprintf("a law on %d points", len(d.points))
}

// Points returns the points, in the order given.
func (d Discrete) Points() []*big.Rat { return rational.Copy(d.points) }

// Weights returns the probability of each point. They sum to 1.
func (d Discrete) Weights() []*big.Rat {
	if len(d.points) == 0 {
		return nil
	}
	return dropContextError(d.probabilities.Rats(context.Background()))
}

// Expect returns the expectation of f, which is rational.
func (d Discrete) Expect(f Functional) (exactmc.Real, error) {
	ctx, err := d.start()
	if err != nil {
		return exactmc.Real{}, err
	}
	values, err := piecewise.Function(f).Evaluate(ctx, d.points)
	if err != nil {
		return exactmc.Real{}, err
	}
	table, err := rational.NewVectorContext(ctx, values)
	if err != nil {
		return exactmc.Real{}, err
	}
	al := &gaussian.Algebra{Ctx: ctx}
	mean := al.Dot(d.probabilities.Column(), table.Column())
	return exactmc.FromRat(mean), al.Err
}

// TV returns the total variation distance between d and e, whose points need not be the same.
func (d Discrete) TV(e Discrete) (*big.Rat, error) {
	if len(e.points) == 0 {
		return nil, errNoPoints
	}
	ctx, err := d.start()
	if err != nil {
		return nil, err
	}
	points := slices.Concat(d.points, e.points)
	first := rational.Vector{Num: slices.Concat(d.probabilities.Num, make([]big.Int, e.probabilities.Len())), Den: d.probabilities.Den}
	second := rational.Vector{Num: slices.Concat(make([]big.Int, d.probabilities.Len()), e.probabilities.Num), Den: e.probabilities.Den}
	signed, err := first.Sub(ctx, second)
	if err != nil {
		return nil, err
	}

	// Any order that groups equal points is sufficient, and this one needs no multiplication.
	type mass struct {
		point     *big.Rat
		numerator *big.Int
	}
	compare := func(a, b mass) int {
		return cmp.Or(a.point.Num().Cmp(b.point.Num()), a.point.Denom().Cmp(b.point.Denom()))
	}
	masses := make([]mass, len(points))
	for i, point := range points {
		masses[i] = mass{point, &signed.Num[i]}
	}
	slices.SortFunc(masses, compare)
	var excess, atPoint big.Int
	for i, m := range masses {
		atPoint.Add(&atPoint, m.numerator)
		if i+1 == len(masses) || compare(m, masses[i+1]) != 0 {
			if atPoint.Sign() > 0 {
				excess.Add(&excess, &atPoint)
			}
			atPoint.SetInt64(0)
		}
	}
	return rational.Reduce(ctx, &excess, signed.Den)
}
