//go:build !amd64 || purego

package limb

func gatherWordPairBMI2(_ *uint64, _ int, _ *int32, _ *int64, _ int, _ uint64) (_, _, _ uint64) {
	panic(unreachable)
}
