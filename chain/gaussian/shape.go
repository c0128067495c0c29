package gaussian

import (
	"math/big"
	"slices"
)

// Degree returns an upper bound on the degree of f as a polynomial in the state. It is 0 for a step function.
func (f Functional) Degree() int {
	if f.form.Rows > 0 {
		return 2
	}
	return max(0, len(f.outer.Coeffs)-1)
}

// Range returns the minimum and maximum levels of a step function, such as an indicator. They are nil for a polynomial.
func (f Functional) Range() (minimum, maximum *big.Rat) {
	if f.outer.Coeffs != nil || len(f.outer.Levels) == 0 {
		return nil, nil
	}
	compare := (*big.Rat).Cmp
	return new(big.Rat).Set(slices.MinFunc(f.outer.Levels, compare)), new(big.Rat).Set(slices.MaxFunc(f.outer.Levels, compare))
}
