package kernel

import (
	"context"
	"math/big"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/exact"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

var errNoKernels = errs.Invalid("len(kernels) = 0; must be >= 1")

// startCombination is startCall for kernels that must have the same states. It returns their names, if any kernel has them.
func (mk Maker) startCombination(kernels []*Kernel) (ctx context.Context, names []string, err error) {
	if len(kernels) == 0 {
		return nil, nil, errNoKernels
	}
	if ctx, err = mk.startCall(kernels...); err != nil {
		return nil, nil, err
	}
	for index, k := range kernels {
		if k.Len() != kernels[0].Len() {
			return nil, nil, errs.Invalid("kernel %d has %d states, and kernel 0 has %d", index, k.Len(), kernels[0].Len())
		}
		if names == nil {
			names = k.matrix().Names()
		}
		for i, name := range k.matrix().Names() {
			if name != names[i] {
				return nil, nil, errs.Invalid("state %d is %.80q in kernel %d, and %.80q in an earlier one", i, name, index, names[i])
			}
		}
	}
	return ctx, names, nil
}

// Mix returns the kernel that picks one of the given kernels at each step, in proportion to its weight.
// They must have the same states.
func Mix(weights []*big.Rat, kernels ...*Kernel) (*Kernel, error) {
	return Maker{}.Mix(weights, kernels...)
}

// Mix is [Mix] under the context.
func (mk Maker) Mix(weights []*big.Rat, kernels ...*Kernel) (*Kernel, error) {
	ctx, names, err := mk.startCombination(kernels)
	if err != nil {
		return nil, err
	}
	coefficients, err := rational.NormalizeWeights("the weights", weights, len(kernels))
	if err != nil {
		return nil, err
	}
	rows := sparse.Mixture(coefficients, toMatrices(kernels))
	rows.Names = names
	return toKernel(rows.Build(ctx))
}

// Lazy returns the kernel that stays in its state with probability hold, and otherwise takes a step of k.
func Lazy(k *Kernel, hold *big.Rat) (*Kernel, error) { return Maker{}.Lazy(k, hold) }

// Lazy is [Lazy] under the context.
func (mk Maker) Lazy(k *Kernel, hold *big.Rat) (*Kernel, error) {
	if err := rational.CheckProbability("the holding probability", hold); err != nil {
		return nil, err
	}
	stay, err := mk.Power(k, 0)
	if err != nil {
		return nil, err
	}
	return mk.Mix([]*big.Rat{hold, new(big.Rat).Sub(big.NewRat(1, 1), hold)}, stay, k)
}

// Product returns the kernel that moves independent coordinates all at once, each by its own kernel:
// their Kronecker product. The last coordinate varies fastest, so with two kernels a and b the pair (i, j)
// is state i*b.Len() + j. The result has no names.
func Product(kernels ...*Kernel) (*Kernel, error) { return Maker{}.Product(kernels...) }

// Product is [Product] under the context.
func (mk Maker) Product(kernels ...*Kernel) (*Kernel, error) {
	ctx, err := mk.startCall(kernels...)
	if err != nil {
		return nil, err
	}
	if len(kernels) == 0 {
		return nil, errNoKernels
	}
	return toKernel(sparse.KroneckerProduct(ctx, toMatrices(kernels)))
}

// Compose returns the kernel that takes a step of each given kernel in turn: their matrix product.
// They must have the same states.
func Compose(kernels ...*Kernel) (*Kernel, error) { return Maker{}.Compose(kernels...) }

// Compose is [Compose] under the context.
func (mk Maker) Compose(kernels ...*Kernel) (*Kernel, error) {
	ctx, names, err := mk.startCombination(kernels)
	if err != nil {
		return nil, err
	}
	m, err := sparse.Multiply(ctx, exact.Mul, toMatrices(kernels)...)
	if err != nil {
		return nil, err
	}
	return toKernel(m.WithNames(names), nil)
}

// Power returns the t-step kernel k^t, where t >= 0. Its entries typically have t times the bit length of k's, and it is ErrTooLarge
// if they would exceed a limit. Package chain encloses the distribution after any number of steps.
func Power(k *Kernel, t int64) (*Kernel, error) { return Maker{}.Power(k, t) }

// Power is [Power] under the context.
func (mk Maker) Power(k *Kernel, t int64) (*Kernel, error) {
	ctx, err := mk.startCall(k)
	switch {
	case err != nil:
		return nil, err
	case t < 0:
		return nil, errs.Invalid("Power: t = %d; must be >= 0", t)
	}
	return toKernel(sparse.Power(ctx, exact.Mul, k.matrix(), t))
}
