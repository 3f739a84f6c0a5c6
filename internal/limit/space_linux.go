package limit

import (
	"fmt"
	"math"
	"os"
	"syscall"
)

// addressSpace returns what `ulimit -v` and `ulimit -d` leave for the heap. The
// Go runtime starts with over a gigabyte of addresses reserved.
func addressSpace() uint64 {
	var all, data, skipped uint64 // in pages
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &all, &skipped, &skipped, &skipped, &skipped, &data) // with no /proc, they count as 0
	left := uint64(math.MaxUint64)
	for resource, pages := range map[int]uint64{syscall.RLIMIT_AS: all, syscall.RLIMIT_DATA: data} {
		if bound := (syscall.Rlimit{}); syscall.Getrlimit(resource, &bound) == nil {
			left = min(left, bound.Cur-min(bound.Cur, pages*uint64(os.Getpagesize())))
		}
	}
	return left
}
