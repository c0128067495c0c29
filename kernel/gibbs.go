package kernel

import (
	"context"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/exact"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// A Scan is the order in which a Gibbs sampler updates coordinates.
type Scan int

const (
	// RandomScan updates one coordinate per step, chosen uniformly. The kernel is reversible.
	RandomScan Scan = iota
	// FixedScan updates every coordinate once per step, first to last. The kernel is seldom reversible.
	FixedScan
)

// minPredictedSize is the coordinate size from which sampling the rows of a random scan costs little beside building them.
const minPredictedSize = 16

// Gibbs returns the Gibbs sampler for a target on a grid, whose coordinate c takes sizes[c] values.
// There is one weight per point of the grid, the last coordinate varying fastest, and they need not sum to 1.
// Other scans are a [Mix] or a [Compose] of [GibbsUpdate] kernels.
func Gibbs(weights []*big.Rat, sizes []int, scan Scan) (*Kernel, error) {
	return Maker{}.Gibbs(weights, sizes, scan)
}

// Gibbs is [Gibbs] under the context.
func (mk Maker) Gibbs(weights []*big.Rat, sizes []int, scan Scan) (*Kernel, error) {
	ctx, err := mk.startGrid(weights, sizes)
	if err != nil {
		return nil, err
	}
	n := float64(len(weights))
	transitions := n
	for _, size := range sizes {
		transitions += n * float64(size-1)
	}
	switch scan {
	case RandomScan:
	case FixedScan:
		if !slices.ContainsFunc(weights, func(w *big.Rat) bool { return w.Sign() == 0 }) {
			transitions = n * n
		}
	default:
		return nil, errs.Invalid("Gibbs: scan = %d; must be RandomScan or FixedScan", scan)
	}
	if err := sparse.CheckSize(n, transitions); err != nil {
		return nil, err
	}
	updateRows := make([]sparse.Rows, len(sizes))
	for c := range sizes {
		if updateRows[c], err = describeGibbsUpdate(weights, sizes, []int{c}); err != nil {
			return nil, err
		}
	}
	build := func(selectRows func(sparse.Rows) sparse.Rows) (m *sparse.CSR, err error) {
		updates := make([]*sparse.CSR, len(sizes))
		for c, rows := range updateRows {
			if updates[c], err = selectRows(rows).Build(ctx); err != nil {
				return nil, err
			}
		}
		if scan == FixedScan {
			return sparse.Multiply(ctx, exact.Mul, updates...)
		}
		return selectRows(sparse.Mixture(rational.Constant(len(sizes), big.NewRat(1, 1)), updates)).Build(ctx)
	}
	if scan == RandomScan && len(weights) >= sparse.MinPredictedStates && slices.Max(sizes) >= minPredictedSize {
		if _, err := build(sparse.Rows.SampleOnly); err != nil {
			return nil, err
		}
	}
	return toKernel(build(func(all sparse.Rows) sparse.Rows { return all }))
}

// GibbsUpdate returns the kernel that resamples the given coordinates jointly from their conditional distribution given the others.
// Where the other coordinates have weight 0 that is undefined, and the state does not change. The weights and sizes are as for
// [Gibbs].
func GibbsUpdate(weights []*big.Rat, sizes []int, coordinates ...int) (*Kernel, error) {
	return Maker{}.GibbsUpdate(weights, sizes, coordinates...)
}

// GibbsUpdate is [GibbsUpdate] under the context.
func (mk Maker) GibbsUpdate(weights []*big.Rat, sizes []int, coordinates ...int) (*Kernel, error) {
	ctx, err := mk.startGrid(weights, sizes)
	if err != nil {
		return nil, err
	}
	seen := make([]bool, len(sizes))
	for _, c := range coordinates {
		if c < 0 || c >= len(sizes) {
			return nil, errs.Invalid("GibbsUpdate: coordinate = %d; must be in 0..%d", c, len(sizes)-1)
		}
		if seen[c] {
			return nil, errs.Invalid("coordinate %d is listed twice", c)
		}
		seen[c] = true
	}
	rows, err := describeGibbsUpdate(weights, sizes, coordinates)
	if err != nil {
		return nil, err
	}
	return toKernel(rows.Build(ctx))
}

func (mk Maker) startGrid(weights []*big.Rat, sizes []int) (context.Context, error) {
	if len(sizes) == 0 {
		return nil, errs.Invalid("len(sizes) = 0; must be >= 1")
	}
	points := 1.0
	for c, size := range sizes {
		if size < 1 {
			return nil, errs.Invalid("sizes[%d] = %d; must be >= 1", c, size)
		}
		points *= float64(size)
	}
	if err := sparse.CheckSize(points, points); err != nil {
		return nil, err
	}
	if err := rational.CheckWeights("the weights", weights, int(points)); err != nil {
		return nil, err
	}
	return mk.startCall()
}

func describeGibbsUpdate(weights []*big.Rat, sizes, coordinates []int) (sparse.Rows, error) {
	strides := make([]int, len(sizes))
	for c, stride := len(sizes)-1, 1; c >= 0; c-- {
		strides[c], stride = stride, stride*sizes[c]
	}
	offsets := []int{0} // from the point whose redrawn coordinates are 0, to each that shares the others with it
	for _, c := range coordinates {
		for _, offset := range offsets {
			for value := 1; value < sizes[c]; value++ {
				offsets = append(offsets, offset+value*strides[c])
			}
		}
	}
	positive := 0
	for _, w := range weights {
		positive += w.Sign()
	}
	if err := sparse.CheckSize(1, float64(positive)*float64(len(offsets))); err != nil {
		return sparse.Rows{}, err
	}
	fill := func(i int, row *sparse.Row) error {
		origin := i
		for _, c := range coordinates {
			origin -= i / strides[c] % sizes[c] * strides[c]
		}
		den, scale, hasZeroMass := row.Scratch[0].SetInt64(1), &row.Scratch[1], true
		for _, offset := range offsets {
			if w := weights[origin+offset]; !w.IsInt() {
				if err := row.ExtendLCM(den, w.Denom(), len(offsets)); err != nil {
					return err
				}
			}
		}
		for _, offset := range offsets {
			switch w := weights[origin+offset]; {
			case w.Sign() == 0:
				continue
			case w.IsInt():
				row.Weight(origin+offset).Mul(w.Num(), den)
			default:
				row.Weight(origin+offset).Mul(w.Num(), sparse.Cofactor(scale, den, w.Denom()))
			}
			hasZeroMass = false
		}
		if hasZeroMass {
			row.Weight(i).SetInt64(1)
		}
		return nil
	}
	return sparse.Rows{Stage: "conditioning", Len: len(weights), Cost: 200 * min(len(offsets), 1<<20), Fill: fill}, nil
}
