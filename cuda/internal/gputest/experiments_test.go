package gputest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"testing"

	"ulplab/notebooks"
)

func TestAPlanSaysWhereItRan(t *testing.T) {
	withGPU(t)
	n := newNotebook(t)
	n.run("A, B = fixture('random', m=16, n=32, k=256)")
	n.run("C = matmul(A, B, device='gpu')\nprint(C.origin.kernel, C.origin.source, C.sha256 == (A @ B).sha256)", "fused gpu True", "!warning")
	n.run("%trace C[1, 2]", "256")
	n.run("matmul(A, B, 'fused').origin.source", "'cpu'")
	n.run("matmul(A, B, 'cpu-fma', device='gpu').origin.source", "cpu-fma always runs on the CPU", `write "fused"`, "'cpu'")
	for plan, why := range map[string]string{"gonum": "a library", "fused acc=stochastic": "stochastic", "runs(4) exact": "without cuts"} {
		n.run(fmt.Sprintf("matmul(A, B, %q, device='gpu').origin.source", plan), "no GPU form", why, "'cpu'")
	}
	n.run("with rounding('up'): U, V = matmul(A, B, 'fused', device='gpu'), A @ B\nprint(U.origin.source, U.sha256 == V.sha256 != C.sha256)", "gpu True")
	n.run("D = matmul(A, B, 'in=f16 a100', device='gpu')\nprint(D.origin.source, D.origin.evidence)", "gpu checked against hardware")
	n.run("a, b = A.to(e4m3), B.to(e4m3)\nfor profile, split in ('hopper', (2, 'contiguous')), ('ada', (3, 'pairwise')):\n" +
		"  here, there = [scaled_mm(a, b, 0.5, 3, out=bf16, profile=profile, splitk=split, device=d) for d in ('auto', 'gpu')]\n" +
		"  assert here.sha256 == there.sha256 and there.origin.source == 'gpu'")
	n.run("r = %benchmark fused 'lanes(2) fused' --device gpu --sizes 16 --iterations 2 --timing both\n"+
		"[(row.backend, row.timer) for row in r.rows[::2]]", "[('gpu', 'cuda_event'), ('gpu', 'host_clock')]")
	n.run("%compare naive fused --device gpu --sizes 33", "same bits")
	n.run("%study transformer --device gpu --reference fused --fc1 a100 --sequence 16 --hidden 16 --heads 2 --mlp 16 --trials 1", "a100 acc=f32 out=f16 (gpu ")
	n.run("matmul(A, B, lambda a, b: a @ b, device='gpu')", "a function chooses its own device")
	n.run("scaled_mm(a, b, splitk=1, device='gpu').origin.why", "computed by ulplab's kernels on the ")
}

func TestScalesForRowsAndBlocksHaveTheBitsOfTheCPU(t *testing.T) {
	withGPU(t)
	newNotebook(t).run(`X, W = normal(8, 256), normal(128, 256, seed=1)
for left, right in ("fp8:row", "fp8:row"), ("fp8:1x128", "fp8:128x128"), ("fp8:1x128", "fp8:1x128"):
  x, w = quantize(X, left), quantize(W, right)
  here, there = [scaled_mm(x, w.T, out=f32, device=d) for d in ("auto", "gpu")]
  assert here.sha256 == there.sha256, (left, right)
  assert there.origin.source == "gpu", there.origin`, "!warning")
}

func TestLaunchesAreComparedAndTimed(t *testing.T) {
	machine := withGPU(t)
	n := newNotebook(t)
	n.run(kernels)
	n.run("X = ones(1, 4096, f32); Y = zeros(1, 4096, f32)\nbump[16, 256](X, 1); copy[1, 256](X, Y)") // both now lie on the GPU
	const pair, left = " bump[16, 256](X, 1) bump[32, 128](X, 1)", "\nprint('left', sum(X), sum(Y))"
	n.run("%compare"+pair+left, "the same bits in all 4,096", "on the GPU", "left 8192.0 512.0")
	n.run("%compare copy[1, 256](X, Y) copy[1, 200](X, Y)"+left, "leaves 3,896 elements of Y unwritten", "left 8192.0 512.0")
	n.run("%compare bump[16, 256](X, 1) bump.using(device='emulator')[16, 256](X, 1)", "the same bits", "on the GPU", "on the emulator")
	n.fail("%compare bump[16, 256](X, 1) trap[1, 1](X)", "trap")
	n.run("bump[16, 256](X, 1); D = X.copy(); bump[16, 256](X, 1)\n%compare X D"+left, "100% of outputs differ", "left 16384.0")

	const timers = " --iterations 3 --warmups 0\nprint([(row.timer, row.timing_note, row.gflops) for row in r.rows[1:]])"
	n.run("r = %benchmark"+pair+timers, "[('cuda_event', '', None)]")
	n.run("r = %benchmark"+pair+" --device emulator"+timers, "[('host_clock', 'emulator time on this CPU, not GPU time', None)]")
	var before int64
	if machine != nil {
		before = machine.Uploaded.Load()
	}
	n.run("r = %benchmark copy[1, 8](X, Y) copy[1, 8](X, Y) --timing end-to-end"+timers+left, "[('host_clock', '', None)]", "left 16384.0 512.0")
	if machine != nil && machine.Uploaded.Load()-before < 6*2*4*4096 {
		t.Errorf("only %d bytes went up; want both matrices in each of six runs", machine.Uploaded.Load()-before)
	}
	n.run("copy[1, 8](X.copy(), Y.copy())", "argument 2", "!argument 1")
}

func TestFlawsAndRacesAreFoundOnTheGPU(t *testing.T) {
	withGPU(t)
	n := newNotebook(t)
	n.run(`%%cuda
__global__ void add(const float *a, const float *b, float *c, int n) { c[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x]; }
__global__ void last(const float *x, float *y) { y[0] = x[blockIdx.x]; }`)
	n.run("%benchmark naive add --sizes 32 --iterations 1", "add does not compute a matrix product", "!emulator")
	n.run("X = arange(4, format=f32); Y = X.copy()\n%compare last[4, 1](X, Y) last[4, 1](X, Y)", "last has a race")
}

func TestTheExactReferenceIsTheSameOnTheGPU(t *testing.T) {
	needRealGPU(t)
	n := newNotebook(t)
	for _, format := range []string{"f32", "f64"} {
		compare := "r = %compare 'runs(64) fused' 'unfused' --sizes 1000 --input normal --exact all --format " + format
		const show = "\nprint(r.rows[0].candidate_error, r.rows[0].reference_error)"
		if here, there := n.run(compare+" --device emulator"+show), n.run(compare+" --device gpu"+show); here != there {
			t.Errorf("the CPU gives\n%s\nand the GPU\n%s", here, there)
		}
	}
}

func TestCublas(t *testing.T) {
	needRealGPU(t)
	n := newNotebook(t)
	// Small whole numbers leave the order nothing to change.
	n.run(`A, B, C = [uniform(r, c, seed=r, low=-2.4, high=2.4).to(i32).to(f32) for r, c in ((32, 64), (64, 48), (32, 48))]
def same(got, want): assert got.to(f64).tolist() == want.to(f64).tolist(), got.origin
for f in f64, f32, tf32, f16, bf16, e4m3:
  a, b = A.to(f), B.to(f)
  same(matmul(a, b, "cublas"), A @ B)
  same(matmul(a.T.copy().T, b.T.copy().T, "cublas"), A @ B)
  if f != e4m3:
    same(matmul(a[1:, 3:], b[3:, 1::2], "cublas"), A[1:, 3:] @ B[3:, 1::2])
    same(matmul(a[:1], b[:, :1], "cublas"), A[:1] @ B[:, :1])
same(matmul(A, B, "cublas", c=C), A @ B + C)
same(matmul(A.to(bf16), B.to(bf16), "cublas", out=bf16), A @ B)
assert sum(A, "cublas") == sum(A)`)
	n.fail("matmul(A.to(e2m1), B.to(e2m1), 'cublas')", "not e2m1")
	n.run("%roofline --reference cublas --candidate fused --device gpu --sizes 512,2048", "measured on this GPU", "!Left out")
}

func TestAReplayWithoutTheGPUSaysSo(t *testing.T) {
	withGPU(t)
	dir := t.TempDir()
	must(program(t, dir, "compare", "naive", "fused", "--device", "gpu", "--sizes", "16", "-o", "run").Output())
	replay := program(t, dir, "replay", "run", "--yes")
	replay.Env = append(replay.Env, "CUDA_VISIBLE_DEVICES=-1", "LD_LIBRARY_PATH=")
	expect(t, "the replay", string(must(replay.CombinedOutput())), "The bits match", "none; emulated", "!Nothing in the environment")
}

// The notebook runs with a GPU, and its run is replayed by a process that sees none.
func TestARunOnAGPUReplaysWithoutOne(t *testing.T) {
	needRealGPU(t)
	dir := t.TempDir()
	if err := os.CopyFS(dir, notebooks.Files); err != nil {
		t.Fatal(err)
	}
	say := func(cmd *exec.Cmd) string {
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return string(out)
	}
	expect(t, "the notebook", say(program(t, dir, "run", "on-a-gpu.ipynb", "-p", "n=1024")), "halve ran on the GPU", "!warning")
	replay := program(t, dir, "replay", "plans-on-a-gpu", "--yes")
	replay.Env = append(replay.Env, "CUDA_VISIBLE_DEVICES=-1")
	expect(t, "the replay", say(replay), "The bits match", "GPU  ", " none")
}

func TestShippedNotebooksVerify(t *testing.T) {
	needRealGPU(t)
	for _, name := range must(fs.Glob(notebooks.Files, "*.ipynb")) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.CopyFS(dir, notebooks.Files); err != nil {
				t.Fatal(err)
			}
			if out, err := program(t, dir, "verify", name).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
