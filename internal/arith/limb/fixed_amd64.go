//go:build !purego

package limb

// gatherWordPairBMI2 is gatherWordPair for count > 0 terms.
//
//go:noescape
func gatherWordPairBMI2(x *uint64, width int, indices *int32, weights *int64, count int, carryIn uint64) (lo, mid, hi uint64)
