package rational

import (
	"math/big"

	"github.com/exactmc/exactmc/internal/errs"
)

// CheckVector returns ErrInvalid unless v has n entries and none is nil. name identifies v in the error.
func CheckVector(name string, v []*big.Rat, n int) error {
	if len(v) != n {
		return errs.Invalid("%s has %d entries; expected %d", name, len(v), n)
	}
	for i, q := range v {
		if q == nil {
			return errs.Invalid("entry %d of %s is nil", i, name)
		}
	}
	return nil
}

// CheckWeights is CheckVector that also requires nonnegative entries, at least one of them positive.
func CheckWeights(name string, v []*big.Rat, n int) error {
	if err := CheckVector(name, v, n); err != nil {
		return err
	}
	positive := false
	for i, q := range v {
		if q.Sign() < 0 {
			return errs.Invalid("entry %d of %s is negative: %s", i, name, FormatShort(q))
		}
		positive = positive || q.Sign() > 0
	}
	if !positive {
		return errs.Invalid("%s has no positive entry", name)
	}
	return nil
}

// NewCheckedVector validates v with CheckVector and copies it into a Vector.
func NewCheckedVector(name string, v []*big.Rat, n int) (Vector, error) {
	if err := CheckVector(name, v, n); err != nil {
		return Vector{}, err
	}
	return NewVector(v)
}

// NormalizeWeights validates v with CheckWeights and returns the distribution proportional to it.
func NormalizeWeights(name string, v []*big.Rat, n int) (Vector, error) {
	if err := CheckWeights(name, v, n); err != nil {
		return Vector{}, err
	}
	w, err := NewVector(v)
	return w.Normalize(), err
}

// NewDistribution validates that v is a probability distribution on n states and copies it into a Vector.
func NewDistribution(name string, v []*big.Rat, n int) (Vector, error) {
	if err := CheckWeights(name, v, n); err != nil {
		return Vector{}, err
	}
	distribution, err := NewVector(v)
	if err == nil && distribution.SumNumerators().Cmp(distribution.Den) != 0 {
		err = errs.Invalid("%s sums to %s, not 1", name, FormatShort(new(big.Rat).SetFrac(distribution.SumNumerators(), distribution.Den)))
	}
	return distribution, err
}

// CheckProbability returns ErrInvalid unless p is between 0 and 1.
func CheckProbability(name string, p *big.Rat) error {
	if p == nil {
		return errs.Invalid("%s is nil", name)
	}
	if p.Sign() < 0 || p.Num().Cmp(p.Denom()) > 0 {
		return errs.Invalid("%s is %s, which is not between 0 and 1", name, FormatShort(p))
	}
	return nil
}
