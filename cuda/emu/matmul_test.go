package emu

import (
	"encoding/binary"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"ulplab/cuda"
	"ulplab/internal/testenv"
)

// A matmul is a kernel of testdata/matmul.cu with its matrices in place.
type matmul struct {
	module  cuda.Module
	launch  cuda.Launch
	a, b, c []byte
}

func newMatmul(t testing.TB, d *Device, kernel string, n int) *matmul {
	source, err := os.ReadFile("testdata/matmul.cu")
	check(t, err)
	m := &matmul{launch: cuda.Launch{Kernel: kernel, Grid: cuda.Dim((n+15)/16, (n+15)/16), Block: cuda.Dim(16, 16)}}
	m.module, err = d.Load(t.Context(), compile(t, "sm_89", string(source)))
	check(t, err)
	for which, matrix := range []*[]byte{&m.a, &m.b, &m.c} {
		for i := range n * n {
			*matrix = binary.LittleEndian.AppendUint32(*matrix, math.Float32bits(float32((i+which)%101-50)/100))
		}
		p, err := d.Map("matrix", *matrix)
		check(t, err)
		m.launch.Args = append(m.launch.Args, binary.LittleEndian.AppendUint64(nil, uint64(p)))
	}
	m.launch.Args = append(m.launch.Args, binary.LittleEndian.AppendUint32(nil, uint32(n)))
	return m
}

func (m *matmul) run(t testing.TB) {
	_, err := m.module.Launch(t.Context(), m.launch)
	check(t, err)
}

func TestMatmul(t *testing.T) {
	const n = 150 // with partial tiles, and enough work for all cores
	at := func(matrix []byte, i, j int) u64 { return u64(binary.LittleEndian.Uint32(matrix[4*(i*n+j):])) }
	for name, d := range devices() {
		for _, kernel := range []string{"naive", "tiled"} {
			m := newMatmul(t, d, kernel, n)
			m.run(t)
			for i := range n / 7 {
				i, j, want := n-1-7*i, (n-1+31*i)%n, u64(0)
				for k := range n {
					want = f32.compute("rn", operations[3].op, at(m.a, i, k), at(m.b, k, j), want)
				}
				if got := at(m.c, i, j); got != want {
					t.Fatalf("%s, %s: C[%d, %d] is %#x, want %#x", name, kernel, i, j, got, want)
				}
			}
		}
	}
}

// BenchmarkTargetMatmul wants each kernel at least 2 times faster than the C loop.
// It also reports what a launch allocates, beside its 12 MiB of matrices.
func BenchmarkTargetMatmul(b *testing.B) {
	program := filepath.Join(b.TempDir(), "matmul")
	if out, err := exec.Command(testenv.Program(b, "cc"), "-O3", "-o", program, "testdata/matmul.c").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	for _, kernel := range []string{"naive", "tiled"} {
		b.Run(kernel, func(b *testing.B) {
			m := newMatmul(b, New(), kernel, 1024)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			testenv.Race(b, 1, func() { m.run(b) }, "c", testenv.Peer(b, exec.Command(program)))
			runtime.ReadMemStats(&after)
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N<<20), "MiB-allocated")
		})
	}
}
