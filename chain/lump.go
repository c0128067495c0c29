package chain

import (
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/kernel"
)

// Lump returns the lumped kernel on blocks of states, where state i is in block blocks[i]. The blocks are numbered from 0,
// and none is empty. The partition must be strongly lumpable: all states of a block enter each block with the same
// probability. Otherwise Lump returns ErrUndefined, naming two states that differ.
func (c *Chain) Lump(blocks []int) (*kernel.Kernel, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	n := c.solver.Kernel.Len()
	if len(blocks) != n {
		return nil, errs.Invalid("len(blocks) = %d; must equal the state count %d", len(blocks), n)
	}
	minStates := slices.Repeat([]int{-1}, n)
	for i, block := range slices.Backward(blocks) {
		if block < 0 || block >= n {
			return nil, errs.Invalid("%s is in block %d; must be in 0..%d", c.solver.Kernel.DescribeState(i), block, n-1)
		}
		minStates[block] = i
	}
	minStates = minStates[:slices.Max(blocks)+1]
	if block := slices.Index(minStates, -1); block >= 0 {
		return nil, errs.Invalid("block %d is empty; every block in 0..%d must have a state", block, len(minStates)-1)
	}
	lumped, err := c.solver.Lump(blocks, minStates)
	return (*kernel.Kernel)(lumped), err
}

// CoarsestLumping returns the partition with the fewest blocks that Lump accepts and on whose blocks f is constant, numbered by
// minimum state. The values of f along a path have the same distribution in the lumped chain, which may be far smaller.
func (c *Chain) CoarsestLumping(f []*big.Rat) ([]int, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	if err := rational.CheckVector("f", f, c.solver.Kernel.Len()); err != nil {
		return nil, err
	}
	return c.solver.CoarsestLumping(f)
}
