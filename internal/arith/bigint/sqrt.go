package bigint

import (
	"math"
	"math/big"
)

var one = big.NewInt(1)

// Sqrt returns floor(sqrt(n)) for n >= 0, and whether n is its square. It doubles the precision at each Newton step, whereas
// big.Int.Sqrt takes every step at full precision.
func Sqrt(n *big.Int) (root *big.Int, exact bool) {
	root = overestimateSqrt(n)
	for square := new(big.Int); ; root.Sub(root, one) {
		if c := square.Mul(root, root).Cmp(n); c <= 0 {
			return root, c == 0
		}
	}
}

// overestimateSqrt returns floor(sqrt(n)) or slightly more: a Newton step never underestimates it.
func overestimateSqrt(n *big.Int) *big.Int {
	if n.BitLen() <= 64 {
		return big.NewInt(int64(math.Sqrt(float64(n.Uint64()))) + 1)
	}
	k := uint(n.BitLen()/4 - 3)
	var t big.Int
	root := overestimateSqrt(t.Rsh(n, 2*k))
	t.Quo(t.Rsh(n, k+1), root)
	return root.Add(root.Lsh(root, k-1), &t)
}
