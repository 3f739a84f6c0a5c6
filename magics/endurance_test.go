package magics

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"ulplab/kernel"
)

var interruptAfter = flag.Duration("interrupt-after", 60*time.Millisecond, "how long TestInterrupts lets each cell run; -v logs the delays")

// spinner is a kernel that waits for ever, in PTX so that it needs no toolkit.
const spinner = `%%ptx --device emulator
.version 7.0
.target sm_80
.address_size 64
.visible .entry spin(.param .u64 p) {
	.reg .b64 a; .reg .b32 x; .reg .pred zero;
	ld.param.u64 a, [p];
again:
	ld.volatile.global.u32 x, [a];
	setp.eq.u32 zero, x, 0;
	@zero bra again;
	st.global.u32 [a], x;
}`

func mustExecute(t *testing.T, s *Shell, code string) {
	t.Helper()
	if err := s.Execute(t.Context(), kernel.Cell{Code: code, Count: 1}, new(transcript)); err != nil {
		t.Fatalf("%s: %v", code, err)
	}
}

// Each line runs in an endless loop, so that it is interrupted however fast the machine.
// Magics that start this program again are left out: here, that is the test.
func TestInterrupts(t *testing.T) {
	t.Chdir(t.TempDir())
	s := New()
	defer s.Close()
	mustExecute(t, s, spinner)
	mustExecute(t, s, `A, B = fixture("random", m=1024, n=1024, k=1024)
C = A @ B
D = C + 1e-4
E = A.to(e4m3)
Z = zeros(1, 1, i32)
digest = A.sha256
%save first A`)
	lines := []string{
		"%show A --values --bits",
		"%plot A --hist",
		"%explain sum([f16(i) for i in range(10**6)])",
		"%compare --sizes 2048",
		"%compare --candidate naive --device emulator --sizes 512",
		"%compare C D",
		"%why D --a A --b B --thorough",
		"%why C D",
		"%trace tiled cuda-naive-reordered --at 0,1 --sizes 1024",
		"%sanitize spin[1, 32](Z)",
		"%memory spin[1, 32](Z)",
		"spin[1, 32](Z)",
		"%benchmark --sizes 1024",
		"%crossover --sizes 512,1024",
		"%roofline --sizes 512",
		"%study order --lengths 10000000",
		"%study summation --lengths 10000000",
		"%study transformer --sequence 1024",
		"%splitk sweep E E",
		"%save more A B C D",
		"%verify first",
		"%report first -o first.html",
		"%time sum(range(10**9))",
		`matmul(E, E, "exact")`,
		"scaled_mm(E, E, 1, 1)",
		`save("a.csv", A)`,
	}
	if _, err := exec.LookPath("cc"); err == nil {
		mustExecute(t, s, "%%c -DSTEP=1\nfloat total(const float *x, int n) { float s = 0; for (int i = 0; i < n; i += STEP) s += x[i]; return s; }")
		lines = append(lines, "%autotune total -D STEP=1,2 --operation sum --sizes 1000000")
	}
	for _, line := range lines {
		ctx, interrupt := context.WithCancel(t.Context())
		time.AfterFunc(*interruptAfter, interrupt)
		start := time.Now()
		err := s.Execute(ctx, kernel.Cell{Code: "while True:\n    " + line}, new(transcript))
		t.Logf("%.2f s for %s", (time.Since(start) - *interruptAfter).Seconds(), line)
		if !errors.Is(err, context.Canceled) || kernel.Describe(err).Name != "KeyboardInterrupt" {
			t.Errorf("%s ended with %v", line, err)
		}
		if got := execute(t.Context(), s, "print(A.sha256 == digest, Z[0, 0])"); got != "True 0\n" {
			t.Errorf("after %s, the variables gave %q", line, got)
		}
	}
	for _, pattern := range []string{".ulplab-*", "results/*/.ulplab-*"} {
		if left, _ := filepath.Glob(pattern); left != nil {
			t.Errorf("unfinished files were left: %v", left)
		}
	}
}

func TestTenThousandCellsKeepOnlyTheirSource(t *testing.T) {
	s := New()
	cells := []string{"x = f32(#) + 1\nx", "print(#)", "A = A @ zeros(16, 16, f32) + #", "def f(x): return x + #", "no_name_#"}
	run := func(from, to int) (heap uint64, goroutines int) {
		for i := from; i < to; i++ {
			code := cells[i%len(cells)]
			if i%100 == 0 {
				code = "%bits #\n%compare A A"
			}
			execute(t.Context(), s, strings.ReplaceAll(code, "#", fmt.Sprint(i)))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc, runtime.NumGoroutine()
	}
	mustExecute(t, s, "A = zeros(16, 16, f32)")
	heap, goroutines := run(0, 1000)
	heapAfter, goroutinesAfter := run(1000, 11_000)
	const perCell = 200 // bytes, for the history that a record keeps
	if heapAfter > heap+10_000*perCell || goroutinesAfter > goroutines+2 {
		t.Errorf("the heap went from %d to %d bytes, and the goroutines from %d to %d", heap, heapAfter, goroutines, goroutinesAfter)
	}
	mustExecute(t, s, "assert A[0, 0] == 10997 and f(1) == 10999")
}
