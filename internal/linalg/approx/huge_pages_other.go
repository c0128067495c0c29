//go:build !linux || purego

package approx

func adviseHugePages[T Number]([]T) {}
