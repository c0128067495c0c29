//go:build !purego

package approx

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePageBytes = 2 << 20

// adviseHugePages asks for transparent huge pages under the aligned part of values. With small pages, the page faults of
// the first writes, and the TLB misses of a gather, take a large part of a sparse solver's time.
func adviseHugePages[T Number](values []T) {
	byteCount := len(values) * int(unsafe.Sizeof(T(0)))
	if byteCount < 2*hugePageBytes {
		return
	}
	start := unsafe.Pointer(&values[0])
	bytes := unsafe.Slice((*byte)(start), byteCount)[-uintptr(start)%hugePageBytes:]
	_ = unix.Madvise(bytes[:len(bytes)-len(bytes)%hugePageBytes], unix.MADV_HUGEPAGE) // a failure changes only the speed
}
