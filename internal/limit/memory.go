package limit

import (
	"errors"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"ulplab/internal/fault"
)

// total bounds all that the process holds. Go cannot recover from an allocation
// that fails, so one has to be refused first. The last quarter is for the
// scratch space that nobody counts, and for other programs.
var total = sync.OnceValue(func() Limit {
	capacity := addressSpace()
	for _, ask := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if n, err := ask(); err == nil {
			capacity = min(capacity, n)
		}
	}
	return fromEnv("ULPLAB_MAX_TOTAL", true, int64(min(capacity, math.MaxInt64)/4*3))
})

// noticeable is the size from which [Limit.Check] asks for [Room].
const noticeable = 1 << 20

// ErrNoMemory is what [Room] refuses with.
var ErrNoMemory = errors.New("there is no memory")

// Room refuses size more bytes if the machine or the container cannot hold them
// beside what is in use.
func Room(what string, size int64) error {
	l := total()
	// Go never gives addresses back, so a large block should take the place of garbage.
	if size <= l.Max && size > min(l.Max-heap(), l.Max/16) {
		runtime.GC()
	}
	if used := heap(); size > l.Max-used {
		return fault.Execution.Errorf("%w for %s: it needs %s, and %s of the %s that ulplab may use is taken; "+
			"free some with del or %%reset, or set %s to a number of bytes and restart",
			ErrNoMemory, what, Bytes(float64(size)), Bytes(float64(used)), Bytes(float64(l.Max)), l.Variable)
	}
	// A large block may fit in no gap that earlier ones left, and Go reserves addresses by the arena.
	const arena = 64 << 20
	if size > l.Max/16 && uint64(size)+2*arena > addressSpace() {
		return fault.Execution.Errorf("%w for %s: it needs %s, and the addresses that ulimit allows are used up; restart, or raise ulimit -v and -d",
			ErrNoMemory, what, Bytes(float64(size)))
	}
	return nil
}

// heap returns the size of all objects, live or not yet collected.
func heap() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// PaceCollector has garbage collected before it takes the process far past
// what [Room] allows. Left alone, Go lets the heap grow to twice what is live.
func PaceCollector() {
	if bound := total().Max; os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bound + min(bound/8, math.MaxInt64-bound))
	}
}
