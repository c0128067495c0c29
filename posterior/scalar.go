package posterior

import (
	"context"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/task"
)

// Scalar is a [Linear] model of one parameter u, which is observed as y = Forward u + Offset + noise.
type Scalar struct {
	Prior    Normal // the zero value is N(0, 1)
	Forward  *big.Rat
	Offset   *big.Rat // nil is 0
	NoiseVar *big.Rat

	scope task.Scope
}

// WithContext returns the same model with calls that ctx cancels.
func (m Scalar) WithContext(ctx context.Context) Scalar {
	m.scope = task.NewScope(ctx)
	return m
}

// Condition returns the posterior of u given independent observations y, and the normalizer that [Posterior.Normalizer]
// defines.
func (m Scalar) Condition(y ...*big.Rat) (distribution Normal, normalizer exactmc.Real, err error) {
	switch {
	case m.Forward == nil:
		return distribution, normalizer, errs.Invalid("Forward is nil")
	case m.NoiseVar == nil:
		return distribution, normalizer, errs.Invalid("NoiseVar is nil")
	}
	repeatValue := func(x *big.Rat) []*big.Rat { return slices.Repeat([]*big.Rat{x}, len(y)) }
	model := Linear{
		PriorMean: []*big.Rat{m.Prior.Mean()}, PriorCov: [][]*big.Rat{{m.Prior.Variance()}},
		Forward: slices.Repeat([][]*big.Rat{{m.Forward}}, len(y)), NoiseVar: repeatValue(m.NoiseVar), scope: m.scope,
	}
	if m.Offset != nil {
		model.Offset = repeatValue(m.Offset)
	}
	p, err := model.Condition(y)
	if err != nil {
		return distribution, normalizer, err
	}
	distribution, err = p.Marginal(0)
	return distribution, p.Normalizer(), err
}
