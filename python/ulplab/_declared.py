# Generated from the declarations by `go generate ./magics`.
# mypy: disable-error-code="empty-body"
"""The magics, as functions."""

from collections.abc import Sequence
from typing import Any, Literal

from ._calls import Magic
from ._results import Result
from .functions import Plan, block_scale, dequantize, dot, fixture, load, matmul, normal, pack_fp4, sass, scaled_mm, sum, tensor_map, torch_apply, torch_layer_norm, torch_mm, torch_rms_norm, torch_softmax, torch_sum, uniform, unpack_fp4

__all__ = [
    "bits",
    "show",
    "ls",
    "numberline",
    "formats",
    "plot",
    "explain",
    "explain_cell",
    "accuracy",
    "compare",
    "trace",
    "why",
    "cuda",
    "ptx_cell",
    "c",
    "sanitize",
    "memory",
    "benchmark",
    "crossover",
    "roofline",
    "autotune",
    "study_order",
    "study_summation",
    "study_process",
    "study_transformer",
    "study_nki_gemm",
    "quantize",
    "splitk_explain",
    "splitk_batches",
    "splitk_sweep",
    "splitk_infer",
    "splitk_import",
    "splitk_list",
    "splitk_check",
    "splitk_export",
    "splitk_record",
    "splitk_remove",
    "ptx_inspect",
    "ptx_compare",
    "sass_inspect",
    "sass_compare",
    "sass_barriers",
    "sass_registers",
    "sass_patch",
    "nki_compare",
    "evidence",
    "save",
    "results_list",
    "results_show",
    "results",
    "replay",
    "verify",
    "hardware",
    "report",
    "help",
    "who",
    "time",
    "time_cell",
    "reset",
    "check",
    "doctor",
    "Plan",
    "block_scale",
    "dequantize",
    "dot",
    "fixture",
    "load",
    "matmul",
    "normal",
    "pack_fp4",
    "sass",
    "scaled_mm",
    "sum",
    "tensor_map",
    "torch_apply",
    "torch_layer_norm",
    "torch_mm",
    "torch_rms_norm",
    "torch_softmax",
    "torch_sum",
    "uniform",
    "unpack_fp4",
]


@Magic("%bits", places="numbers", operands="numbers", lists="")
def bits(*numbers: Any, formats: Any = None, rounding: Any = None, seed: int | None = None, saturate: bool | None = None, decode: bool | None = None) -> Result:
    """Show how a number is stored.

    Shows the sign, exponent and fraction, the exact decimal value, both neighbours, the ULP and the error of the
    conversion. Several numbers or formats are set side by side.

    A literal such as `0.1`, `0x1.8p3` or `1/3` is rounded once, from its text, to each format. Anything else is
    evaluated first. A matrix is shown as by `%show --values --bits`.

    numbers: Numbers or expressions.
    formats: The formats to round to. By default a number's own, or f64.
    rounding: nearest, away, zero, up, down, odd or stochastic.
    seed: The seed of stochastic rounding.
    saturate: Give the largest finite value in place of an overflow.
    decode: Read each number as a bit pattern, such as 0x3f800000.

    In a cell it is `%bits NUMBERS... [flags]`.
    """


@Magic("%show", places="matrix", operands="matrix", lists="")
def show(matrix: Any, /, *, values: bool | None = None, exact: bool | None = None, bits: bool | None = None, hex: bool | None = None, addresses: bool | None = None, layout: bool | None = None, as_: Literal["values", "exact", "bits", "hex", "addresses", "layout"] | Sequence[Literal["values", "exact", "bits", "hex", "addresses", "layout"]] | None = None, rows: Any = None, cols: Any = None) -> Result:
    """Show a matrix or a tensor as values, bits, hex or addresses.

    Each cell has a line for each of `--values`, `--exact`, `--bits`, `--hex` and `--addresses`, and its details
    under the pointer. Padding between rows is drawn too.

    Of a large matrix it shows a window, which `--rows` and `--cols` move, and a heat map of the whole. A tensor's
    rows are all its axes but the last, each with its true index, and a large one is summed up along each
    axis.

    matrix: A matrix, a tensor, a list or a file.
    values: The shortest decimal that names each element. This is the default.
    exact: Every decimal digit.
    bits: Sign, exponent and fraction.
    hex: The code in hexadecimal.
    addresses: Where each element lies: in the GPU's memory if the matrix is there, else in this
    computer's.
    layout: Also draw the memory, in the order of its addresses.
    as_: Another way to give those six. One of values, exact, bits, hex, addresses, layout.
    rows: The rows to show: a slice, or one row.
    cols: The columns to show.

    In a cell it is `%show MATRIX [flags]`.
    """


@Magic("%ls", places="file", operands="file", lists="")
def ls(file: Any, /, *, match: Any = None) -> Result:
    """List the tensors of a file, with shape, format, largest magnitude and NaNs.

    It reads a safetensors, `.pt` or npz file, an index of shards such as `model.safetensors.index.json`, or any
    other file that `load` does. The tensors are read one at a time, so the model need not fit in
    memory.

    file: A file, or a dict of tensors.
    match: List only the tensors that have this in their names.

    In a cell it is `%ls FILE [flags]`.
    """


@Magic("%numberline", places="format_and_numbers", operands="format_and_numbers format", lists="")
def numberline(*format_and_numbers: Any, format: Any = None, from_: float | None = None, to: float | None = None) -> Result:
    """Draw a format's values, and where a number is rounded to.

    Draws the values of a floating-point format, with its subnormals and its gaps. Given numbers, it marks them,
    and shows where each rounding mode sends them. A literal is taken exactly as it is
    written.

    With no format and no number it gives the table of `%formats`.

    format_and_numbers: A format, and numbers to place in it. By default the format is the first number's own, or
    f64.
    format: Another way to give the format.
    from_: The left end of the line.
    to: The right end of the line.

    In a cell it is `%numberline [FORMAT-AND-NUMBERS...] [flags]`.
    """


@Magic("%formats", places="formats", operands="", lists="")
def formats(*formats: Any) -> Result:
    """Tabulate the range, precision and epsilon of formats.

    Lists every built-in floating-point format, or the ones that are given, and draws their ranges to one
    scale.

    formats: The formats to compare, with blanks or commas between them.

    In a cell it is `%formats [FORMATS...] [flags]`.
    """


@Magic("%plot", places="data", operands="data", lists="")
def plot(*data: Any, kind: Literal["line", "scatter", "step", "bar", "hist", "heat"] | None = None, line: bool | None = None, scatter: bool | None = None, step: bool | None = None, bar: bool | None = None, hist: bool | None = None, heat: bool | None = None, bins: int | None = None, logx: bool | None = None, logy: bool | None = None, title: Any = None, xlabel: Any = None, ylabel: Any = None, labels: Any = None, xlim: float | Sequence[float] | None = None, ylim: float | Sequence[float] | None = None, hline: float | Sequence[float] | None = None, vline: float | Sequence[float] | None = None, width: int | None = None, height: int | None = None, output: Any = None) -> Result:
    """Draw lines, points, bars, a histogram or a heat map.

    `%plot y` plots a list or a vector against its index, and `%plot x y1 y2` plots several against x, which may
    be a list of names. A dict gives a named series for each key, and a function is called on each x. A matrix
    alone is drawn as a heat map; with another kind of plot, each row is a series. For a histogram, every operand
    is a set of samples.

    A NaN, an infinity, and zero on a log axis cannot be drawn; the plot says how many it left
    out.

    data: y; or x and then one y or more.
    kind: The kind of plot; each is also a flag. One of line, scatter, step, bar, hist,
    heat.
    line: Join the points.
    scatter: Mark the points.
    step: Keep each y until the next x.
    bar: Draw bars.
    hist: Count the values in bins.
    heat: Colour each element of a matrix.
    bins: How many bins a histogram has, up to 400.
    logx: A logarithmic x axis.
    logy: A logarithmic y axis, or logarithmic colours in a heat map.
    title: The title.
    xlabel: The label of the x axis.
    ylabel: The label of the y axis.
    labels: A name for each series, with commas between them. One that has a comma goes in
    quotes.
    xlim: The range of x.
    ylim: The range of y, or of a heat map's colours.
    hline: Reference lines across the plot.
    vline: Reference lines up the plot.
    width: In pixels, from 200 to 4000.
    height: In pixels, from 120 to 4000.
    output: Also write the plot to a .png or .svg file. May be repeated.

    In a cell it is `%plot DATA... [flags]`.
    """


@Magic("%explain", places="code", operands="code", lists="")
def explain(code: Any, /, *, formats: Any = None, fma: bool | None = None) -> Result:
    """Show each rounding in a line of code, and which one lost the most.

    For each operation it shows the operands, the exact result, the significands aligned, the guard, round and
    sticky bits, the two candidates and why one won. It names cancellation, absorption, overflow, underflow and
    ties, and carries the exact value alongside. It sees into your functions and loops, and sums up a run of over
    30 operations.

    With `--formats` or `--fma` the code runs once for each variant, and leaves the variables as they
    were.

    code: An expression or a statement.
    formats: Run the code in each of these, in place of every floating-point format that it
    names.
    fma: Run it also with each a*b + c fused, as a GPU's compiler would.

    In a cell it is `%explain CODE [flags]`.
    """


@Magic("%%explain", places="", operands="", lists="")
def explain_cell(source: str, /, *, formats: Any = None, fma: bool | None = None) -> Result:
    """Explain the roundings of a whole cell.

    It accounts for the value of the cell's last line, or else for the last operation.

    formats: Run the code in each of these, in place of every floating-point format that it
    names.
    fma: Run it also with each a*b + c fused, as a GPU's compiler would.

    In a cell it is `%%explain [flags]`.
    """


@Magic("%accuracy", places="formulas", operands="formulas x against", lists="")
def accuracy(*formulas: Any, x: Any = None, format: Any = None, against: Any = None, points: int | None = None, logx: bool | None = None, linear: bool | None = None) -> Result:
    """Plot the error of formulas over a range of inputs, and find the worst.

    Runs each formula at many values of `x`, and measures its error in ULPs against exact arithmetic. It gives the
    worst input that it found, the step that loses the most there, and the `%explain` line that shows
    it.

    formulas: Expressions in x, or functions of one number.
    x: The range of x, or a list of its values.
    format: The format of x and of all the arithmetic. By default x is an f64, or has the format of its
    list.
    against: Take the exact value of this as the truth, in place of each formula's own.
    points: How many inputs to take from the range. Default 300.
    logx: Space the inputs by their ratio, as is done anyway if HI is at least 100 times a positive
    LO.
    linear: Space the inputs evenly.

    In a cell it is `%accuracy FORMULAS... [flags]`.
    """


@Magic("%compare", places="reference_ candidate_", operands="reference_ candidate_ reference candidate a b", lists="")
def compare(reference_: Any = None, candidate_: Any = None, /, *, reference: Any = None, candidate: Any = None, operation: Literal["matmul", "dot", "sum"] | None = None, sizes: int | Sequence[int] | None = None, m: int | None = None, n: int | None = None, k: int | None = None, input: Any = None, seed: int | None = None, seed_b: int | None = None, a: Any = None, b: Any = None, format: Any = None, out: Any = None, device: Any = None, atol: float | None = None, rtol: float | None = None, conventions: Literal["ulplab", "matmul-inspector"] | None = None, max_mismatches: int | None = None, save_output: bool | None = None, save: Any = None, output: Any = None, exact: Literal["auto", "all", "none"] | None = None) -> Result:
    """Show where and by how much two kernels, launches, tensors or files differ.

    With `--reference` and `--candidate` it runs two kernels on the same inputs. With two operands it compares
    them as they are: matrices, expressions or files, in any two formats, or both rounded to `--out`. A file can be
    indexed and transposed, as in `b8.pt:y[0]`. Tensors are summed up along each axis, and two files or dicts of
    several tensors are compared key by key.

    Two launches, such as `a[grid, block](X, Y, n) b[grid, block](X, Y, n)`, or calls of C functions, each start
    from the same memory. Every matrix that either writes is compared, and the variables are left as they
    were.

    Two outputs differ if their bits do. They pass tolerance if |c − r| ≤ max(atol, rtol·max(|c|, |r|)); a NaN
    never passes. The whole error is given as relative L2 error, SQNR, cosine, and a multiple of one rounding in
    the narrower format. Where the operands of the product are known, each side is also measured against the exact
    result. For files, name the operands with `--a` and `--b`.

    As a subcommand it exits with 1 if any output fails tolerance.

    reference_: A matrix or a file to measure from, or a kernel or a launch.
    candidate_: The matrix, file, kernel or launch to examine.
    reference: The kernel to measure from; by default cpu-fma, or for vectors cpu.
    candidate: The kernel to examine; by default cpu, or for vectors pairwise.
    operation: What the kernels compute. One of matmul, dot, sum. Default matmul.
    sizes: The sides of square products, or the lengths of vectors.
    m: The rows of A, for one product that is not square.
    n: The columns of B.
    k: The length of each dot product.
    input: The fixture that gives the operands. Default random.
    seed: The seed of A. Default 42.
    seed_b: The seed of B; by default 81 more than A's.
    a: Your own first operand, in place of a fixture.
    b: Your own second operand.
    format: The format that the inputs are rounded to, or a block format: mxe4m3, mxe5m2, mxfp4 or
    nvfp4.
    out: The format that the results are rounded to.
    device: Where kernels run: auto, gpu, gpu:N for one of several, or emulator. Plans run on a GPU only if one is
    asked for. Default auto.
    atol: The absolute tolerance. Default 1e-6.
    rtol: The relative tolerance. Default 1e-5.
    conventions: Whose rules to follow for distances across zero and errors against zero. One of ulplab,
    matmul-inspector. Default ulplab.
    max_mismatches: How many differing outputs to keep, up to 1000. Default 100.
    save_output: Keep both outputs in the saved run, as npy files.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.
    exact: Which outputs to measure against the exact result; auto samples rows of a large product. One of auto,
    all, none. Default auto.

    In a cell it is `%compare [REFERENCE] [CANDIDATE] [flags]`.
    """


@Magic("%trace", places="element other", operands="element other a b", lists="")
def trace(element: Any, other: Any = None, /, *, steps: Any = None, at: int | Sequence[int] | None = None, operation: Literal["matmul", "dot", "sum"] | None = None, sizes: int | Sequence[int] | None = None, m: int | None = None, n: int | None = None, k: int | None = None, input: Any = None, seed: int | None = None, seed_b: int | None = None, a: Any = None, b: Any = None, format: Any = None, out: Any = None, device: Any = None, save: Any = None, output: Any = None) -> Result:
    """Show how one element came to be, or where two part.

    It takes an element of a product or of a kernel's output, or a call of `sum` or `dot` with a method. A plan
    gives its own steps. A CUDA kernel runs again on the emulator, from the memory that it started with, and the
    instructions are followed back through registers, shared memory, shuffles and other
    threads.

    With two elements it lines them up, and states the first step at which they part and why. With `--at` the
    operands are kernels, which run on inputs chosen as for `%compare`.

    element: An element such as C[i, j], or with --at a kernel.
    other: Another, to line up with the first.
    steps: List these steps, in place of those that matter most.
    at: Run the operands as kernels, and trace this element of their results.
    operation: What the kernels compute. One of matmul, dot, sum. Default matmul.
    sizes: The sides of square products, or the lengths of vectors.
    m: The rows of A, for one product that is not square.
    n: The columns of B.
    k: The length of each dot product.
    input: The fixture that gives the operands. Default random.
    seed: The seed of A. Default 42.
    seed_b: The seed of B; by default 81 more than A's.
    a: Your own first operand, in place of a fixture.
    b: Your own second operand.
    format: The format that the inputs are rounded to, or a block format: mxe4m3, mxe5m2, mxfp4 or
    nvfp4.
    out: The format that the results are rounded to.
    device: Where kernels run: auto, gpu, gpu:N for one of several, or emulator. Plans run on a GPU only if one is
    asked for. Default auto.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%trace ELEMENT [OTHER] [flags]`.
    """


@Magic("%why", places="result other", operands="result other a b scale scale_a scale_b scale_out bias x weight q k v mask", lists="")
def why(result: Any, other: Any = None, /, *, a: Any = None, b: Any = None, scale: Any = None, scale_a: Any = None, scale_b: Any = None, scale_out: Any = None, bias: Any = None, linear: bool | None = None, acc: Any = None, gpu: Any = None, thorough: bool | None = None, op: Literal["softmax", "layernorm", "rmsnorm", "attention"] | None = None, x: Any = None, axis: int | Sequence[int] | None = None, weight: Any = None, eps: float | None = None, q: Any = None, k: Any = None, v: Any = None, mask: Any = None, causal: bool | None = None, causal_end: bool | None = None, window: int | None = None, softcap: float | None = None, fused: bool | None = None, probe: Any = None, save: Any = None, output: Any = None) -> Result:
    """Name the arithmetic that made a result, or say that it is a bug.

    Given a result and its inputs, it searches for the plans that give the result's bits. Given two results, it
    does so for both and says how they differ. With `--a` alone the result is a sum of A, or of its rows or
    columns; with two vectors it is their dot product. A tensor's leading axes are rows of one product; if B has
    them too, each product of the batch is judged.

    If no plan fits, it holds each element against a bound on rounding error, and looks for the usual bugs.
    Without inputs it says what the results alone show.

    With `--op` the result is a softmax, a layer norm, an RMS norm or attention, which is held to a bound
    likewise. `--scale` is then that of the scores, and `--bias` a norm's.

    The verdict is `reproduced`, `rounding` or `beyond-rounding`, and `unknown` without inputs. As a subcommand it
    exits with 1 for `beyond-rounding`.

    result: The matrix, number or file to explain.
    other: Another result of the same product.
    a: The left factor, M×K, or what was summed.
    b: The right factor, K×N. An N×K matrix is transposed, if only that fits.
    scale: A factor that the product was multiplied by.
    scale_a: The scale of A, as in scaled_mm: a number, or a matrix with one for each row or
    block.
    scale_b: The scale of B, or one for each column or block.
    scale_out: The scale of the output, which is tried with and without.
    bias: A row, or a whole matrix, that was added after the scales.
    linear: B is N×K, as a layer keeps its weights: the product is A @ B.T.
    acc: The accumulator's format, if you know it. Otherwise a result that no plan gives is held to a sum in
    f32.
    gpu: Search only this GPU's tensor cores, such as h100, and no CPU's library; or none, for a result from a
    CPU.
    thorough: Try every plan, even the unlikely ones, however long the sums are.
    op: The operation that made the result, if it is no product. One of softmax, layernorm, rmsnorm,
    attention.
    x: The input of a softmax or a norm.
    axis: Its axis, or adjacent axes; by default the last.
    weight: A norm's weight.
    eps: A norm's epsilon; by default 1e-5, and 1e-6 for rmsnorm.
    q: Attention's queries, whose last axes are heads, positions and depth.
    k: Its keys, which may have fewer heads.
    v: Its values.
    mask: Ones where a score is kept and zeros elsewhere, or floats that are added to the
    scores.
    causal: Query i sees keys up to i, as in PyTorch.
    causal_end: Likewise, but the last query sees the last key, as in FlashAttention.
    window: A query sees only the last N of those keys.
    softcap: Each scaled score s became X·tanh(s/X).
    fused: The kernel stores no step in 16 bits, so doing that is a bug.
    probe: The .npz or .safetensors file for inputs that tell apart the plans that fit, or none. By default it is
    in ulplab-probes/.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%why RESULT [OTHER] [flags]`.
    """


@Magic("%%cuda", places="options", operands="", lists="")
def cuda(source: str, /, *options: Any, arch: Any = None, gpu: Any = None, device: Any = None, fmad: bool | None = None, stray_reads: Literal["error", "warn"] | None = None, define: Any = None, include: Any = None, fast_math: bool | None = None, instance: Any = None, args: Any = None, sanitize: bool | None = None, strict: bool | None = None, memory: bool | None = None) -> Result:
    """Compile CUDA C++ and make its kernels variables, or run a whole program.

    Launch a kernel with `name[grid, block](arguments)` or `name[grid, block, shared_bytes](arguments)`. Matrices
    are pointers and are updated in place. It runs on the GPU if there is one, else bit for bit on the
    emulator.

    A cell that has `main` is built with nvcc and run as a program. A PyTorch extension compiles as it is: its
    wrappers are set aside. The notebook keeps the PTX of the other cells, so that they also run where there is no
    CUDA toolkit.

    options: Further options for the compiler, such as -std=c++20.
    arch: The architecture, such as sm_80 or sm_120. By default that of --gpu or of your GPU, else
    sm_89.
    gpu: The GPU whose tensor cores the emulator models, such as a100 or h100. By default the one that --arch
    implies.
    device: Where it runs: auto, gpu, gpu:N for one of several, or emulator. Default
    auto.
    fmad: Whether the compilers may fuse a multiply and an add. One of true, false. Default
    true.
    stray_reads: What the emulator does at a read just outside a buffer: stop, or warn and read zeros. One of
    error, warn. Default error.
    define: Define a macro.
    include: Look for headers in this folder too.
    fast_math: Use approximate instructions and flush subnormals.
    instance: Compile this instance of a template now. Others are compiled when first
    used.
    args: The arguments of a program's main.
    sanitize: Check a program's launches as %sanitize does. They run on the emulator.
    strict: With --sanitize, make a finding an error, so that a run stops there and exits with
    1.
    memory: Count a program's launches as %memory does. They run on the emulator.

    In a cell it is `%%cuda [OPTIONS...] [flags]`.
    """


@Magic("%%ptx", places="", operands="", lists="")
def ptx_cell(source: str, /, *, arch: Any = None, gpu: Any = None, device: Any = None, fmad: bool | None = None, stray_reads: Literal["error", "warn"] | None = None) -> Result:
    """Take PTX as it is and make its kernels variables.

    It needs no toolkit. With one, ptxas checks the PTX and shows which multiplies a GPU would
    fuse.

    arch: The architecture, such as sm_80 or sm_120. By default that of --gpu or of your GPU, else
    sm_89.
    gpu: The GPU whose tensor cores the emulator models, such as a100 or h100. By default the one that --arch
    implies.
    device: Where it runs: auto, gpu, gpu:N for one of several, or emulator. Default
    auto.
    fmad: Whether the compilers may fuse a multiply and an add. One of true, false. Default
    true.
    stray_reads: What the emulator does at a read just outside a buffer: stop, or warn and read zeros. One of
    error, warn. Default error.

    In a cell it is `%%ptx [flags]`.
    """


@Magic("%%c", places="options", operands="", lists="")
def c(source: str, /, *options: Any) -> Result:
    """Compile C for the CPU and make its functions variables.

    It uses the system's compiler, or the one that CC names, with `-O2` and then your flags. Call a function as in
    C; matrices are pointers and are updated in place. Each call runs in a process of its own, so a crash is only
    an error. A cell that has `main` is run as a program.

    options: Options for the compiler, such as -O3, -ffp-contract=off, -ffast-math or
    -march=native.

    In a cell it is `%%c [OPTIONS...]`.
    """


@Magic("%sanitize", places="launch", operands="launch", lists="")
def sanitize(launch: Any, /, *, schedules: int | None = None, seed: int | None = None, blocks: int | None = None, strict: bool | None = None, save: Any = None, output: Any = None) -> Result:
    """Find a launch's races, bad barriers, bad addresses and first NaN.

    The launch runs on the emulator, on copies of its matrices. Races in shared and global memory are found by
    happens-before, so they show whichever thread wins. An asynchronous copy or `wgmma` is in flight until its
    wait. It also finds divergent barriers, undefined values that reach an output, accesses out of bounds, and the
    first instruction on each line that made a NaN, an infinity or an underflow.

    With `--schedules` it reruns the launch under seeded orders of blocks and warps, with asynchronous work
    delayed, and shows how the results spread.

    launch: A launch, such as kernel[grid, block](arguments).
    schedules: Run it N more times, each in another order of blocks and warps.
    seed: The seed of those orders. Default 42.
    blocks: Check only N blocks, evenly spaced from the first to the last.
    strict: Make a finding an error, so that a run stops there and exits with 1.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%sanitize LAUNCH [flags]`.
    """


@Magic("%memory", places="launch other", operands="launch other", lists="")
def memory(launch: Any, other: Any = None, /, *, blocks: int | None = None, save: Any = None, output: Any = None) -> Result:
    """Count a launch's sectors and bank conflicts, and estimate what limits it or which of two is the
    faster.

    The launch runs on the emulator, on copies of its matrices. The counts are held to NVIDIA's profiler, and are
    not timings. It draws one warp's addresses over the sectors or the banks, and gives the bytes moved and the
    arithmetic intensity.

    With the CUDA toolkit it also estimates what limits the launch on the GPU that it was compiled for. Given two
    launches, it ranks them.

    launch: A launch, such as kernel[grid, block](arguments).
    other: A second launch, to estimate which of the two is the faster.
    blocks: Count N blocks, evenly spaced. By default all, or a sample of a launch that would take
    long.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%memory LAUNCH [OTHER] [flags]`.
    """


@Magic("%benchmark", places="reference_ candidate_", operands="reference_ candidate_ reference candidate a b", lists="")
def benchmark(reference_: Any = None, candidate_: Any = None, /, *, reference: Any = None, candidate: Any = None, operation: Literal["matmul", "dot", "sum"] | None = None, sizes: int | Sequence[int] | None = None, m: int | None = None, n: int | None = None, k: int | None = None, input: Any = None, seed: int | None = None, seed_b: int | None = None, a: Any = None, b: Any = None, format: Any = None, out: Any = None, device: Any = None, atol: float | None = None, rtol: float | None = None, conventions: Literal["ulplab", "matmul-inspector"] | None = None, max_mismatches: int | None = None, save_output: bool | None = None, save: Any = None, output: Any = None, timing: Literal["kernel-only", "end-to-end", "both"] | None = None, warmups: int | None = None, iterations: int | None = None, trials: int | None = None, bootstrap_samples: int | None = None, confidence_level: float | None = None, bootstrap_seed: int | None = None, percentiles: float | Sequence[float] | None = None) -> Result:
    """Time two kernels or two launches against each other.

    The two sides take turns, and every sample is kept. The median comes first, with a seeded bootstrap interval
    and flags where the samples are unsteady. The outputs are compared outside the timing, as by `%compare`. Two
    launches, such as `a[grid, block](X, Y, n) b[grid, block](X, Y, n)`, start every run from the same memory, and
    get no GFLOP/s.

    `kernel-only` times the computation alone, and `end-to-end` adds allocation and copies. Emulator time is
    labelled as such: it is not a GPU's.

    reference_: The kernel to measure from.
    candidate_: The kernel to examine.
    reference: The kernel to measure from; by default cpu-fma, or for vectors cpu.
    candidate: The kernel to examine; by default cpu, or for vectors pairwise.
    operation: What the kernels compute. One of matmul, dot, sum. Default matmul.
    sizes: The sides of square products, or the lengths of vectors.
    m: The rows of A, for one product that is not square.
    n: The columns of B.
    k: The length of each dot product.
    input: The fixture that gives the operands. Default random.
    seed: The seed of A. Default 42.
    seed_b: The seed of B; by default 81 more than A's.
    a: Your own first operand, in place of a fixture.
    b: Your own second operand.
    format: The format that the inputs are rounded to, or a block format: mxe4m3, mxe5m2, mxfp4 or
    nvfp4.
    out: The format that the results are rounded to.
    device: Where kernels run: auto, gpu, gpu:N for one of several, or emulator. Plans run on a GPU only if one is
    asked for. Default auto.
    atol: The absolute tolerance. Default 1e-6.
    rtol: The relative tolerance. Default 1e-5.
    conventions: Whose rules to follow for distances across zero and errors against zero. One of ulplab,
    matmul-inspector. Default ulplab.
    max_mismatches: How many differing outputs to keep, up to 1000. Default 100.
    save_output: Keep both outputs in the saved run, as npy files.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.
    timing: What a timing includes; by default kernel-only, and for a crossover both. One of kernel-only,
    end-to-end, both.
    warmups: The runs at the start of each trial that are not counted. Default 3.
    iterations: The counted runs of each trial. Default 20.
    trials: How often all that is repeated; from 5 on, the intervals are sound. Default
    1.
    bootstrap_samples: The resamples behind an interval; 0 turns them off. Default 1000.
    confidence_level: The level of the intervals. Default 0.95.
    bootstrap_seed: The seed of the resampling; by default that of A.
    percentiles: The percentiles to report. Default 5,25,75,95.

    In a cell it is `%benchmark [REFERENCE] [CANDIDATE] [flags]`.
    """


@Magic("%crossover", places="reference_ candidate_", operands="reference_ candidate_ reference candidate a b", lists="")
def crossover(reference_: Any = None, candidate_: Any = None, /, *, reference: Any = None, candidate: Any = None, operation: Literal["matmul", "dot", "sum"] | None = None, sizes: int | Sequence[int] | None = None, m: int | None = None, n: int | None = None, k: int | None = None, input: Any = None, seed: int | None = None, seed_b: int | None = None, a: Any = None, b: Any = None, format: Any = None, out: Any = None, device: Any = None, atol: float | None = None, rtol: float | None = None, conventions: Literal["ulplab", "matmul-inspector"] | None = None, max_mismatches: int | None = None, save_output: bool | None = None, save: Any = None, output: Any = None, timing: Literal["kernel-only", "end-to-end", "both"] | None = None, warmups: int | None = None, iterations: int | None = None, trials: int | None = None, bootstrap_samples: int | None = None, confidence_level: float | None = None, bootstrap_seed: int | None = None, percentiles: float | Sequence[float] | None = None) -> Result:
    """Find the size at which a candidate first beats the reference.

    It times any two kernels at rising sizes, by default 1, 2, 4, …, 256, and judges each timing mode alone by the
    medians. Nothing is interpolated. With a kernel on the emulator it shows the times and judges
    nothing.

    reference_: The kernel to measure from.
    candidate_: The kernel to examine.
    reference: The kernel to measure from; by default cpu-fma, or for vectors cpu.
    candidate: The kernel to examine; by default cpu, or for vectors pairwise.
    operation: What the kernels compute. One of matmul, dot, sum. Default matmul.
    sizes: The sides of square products, or the lengths of vectors.
    m: The rows of A, for one product that is not square.
    n: The columns of B.
    k: The length of each dot product.
    input: The fixture that gives the operands. Default random.
    seed: The seed of A. Default 42.
    seed_b: The seed of B; by default 81 more than A's.
    a: Your own first operand, in place of a fixture.
    b: Your own second operand.
    format: The format that the inputs are rounded to, or a block format: mxe4m3, mxe5m2, mxfp4 or
    nvfp4.
    out: The format that the results are rounded to.
    device: Where kernels run: auto, gpu, gpu:N for one of several, or emulator. Plans run on a GPU only if one is
    asked for. Default auto.
    atol: The absolute tolerance. Default 1e-6.
    rtol: The relative tolerance. Default 1e-5.
    conventions: Whose rules to follow for distances across zero and errors against zero. One of ulplab,
    matmul-inspector. Default ulplab.
    max_mismatches: How many differing outputs to keep, up to 1000. Default 100.
    save_output: Keep both outputs in the saved run, as npy files.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.
    timing: What a timing includes; by default kernel-only, and for a crossover both. One of kernel-only,
    end-to-end, both.
    warmups: The runs at the start of each trial that are not counted. Default 3.
    iterations: The counted runs of each trial. Default 20.
    trials: How often all that is repeated; from 5 on, the intervals are sound. Default
    1.
    bootstrap_samples: The resamples behind an interval; 0 turns them off. Default 1000.
    confidence_level: The level of the intervals. Default 0.95.
    bootstrap_seed: The seed of the resampling; by default that of A.
    percentiles: The percentiles to report. Default 5,25,75,95.

    In a cell it is `%crossover [REFERENCE] [CANDIDATE] [flags]`.
    """


@Magic("%roofline", places="runs", operands="runs reference candidate a b", lists="")
def roofline(*runs: Any, peak_tflops: float | None = None, bandwidth_gbps: float | None = None, peak_source: Any = None, bandwidth_source: Any = None, statistic: Literal["median", "mean"] | None = None, reference: Any = None, candidate: Any = None, operation: Literal["matmul", "dot", "sum"] | None = None, sizes: int | Sequence[int] | None = None, m: int | None = None, n: int | None = None, k: int | None = None, input: Any = None, seed: int | None = None, seed_b: int | None = None, a: Any = None, b: Any = None, format: Any = None, out: Any = None, device: Any = None, atol: float | None = None, rtol: float | None = None, conventions: Literal["ulplab", "matmul-inspector"] | None = None, max_mismatches: int | None = None, save_output: bool | None = None, save: Any = None, output: Any = None, timing: Literal["kernel-only", "end-to-end", "both"] | None = None, warmups: int | None = None, iterations: int | None = None, trials: int | None = None, bootstrap_samples: int | None = None, confidence_level: float | None = None, bootstrap_seed: int | None = None, percentiles: float | Sequence[float] | None = None) -> Result:
    """Place timings under a machine's compute and memory ceilings.

    It takes the timings of saved or imported benchmarks, or runs a new one with the flags of `%benchmark`. State
    both ceilings and where they come from, or leave them out to have them measured: on your GPU if any timing is
    of that, and else on this CPU. Only kernel-only timings count, and never those of the emulator or of a
    model.

    runs: Saved, imported or kept benchmarks. With none, a new one is run.
    peak_tflops: The compute ceiling, in TFLOP/s.
    bandwidth_gbps: The memory ceiling, in GB/s.
    peak_source: Where the compute ceiling comes from, such as documented-vendor-spec or measured-separately.
    Default user-supplied.
    bandwidth_source: Where the memory ceiling comes from. Default user-supplied.
    statistic: The latency that rates come from. One of median, mean. Default median.
    reference: The kernel to measure from; by default cpu-fma, or for vectors cpu.
    candidate: The kernel to examine; by default cpu, or for vectors pairwise.
    operation: What the kernels compute. One of matmul, dot, sum. Default matmul.
    sizes: The sides of square products, or the lengths of vectors.
    m: The rows of A, for one product that is not square.
    n: The columns of B.
    k: The length of each dot product.
    input: The fixture that gives the operands. Default random.
    seed: The seed of A. Default 42.
    seed_b: The seed of B; by default 81 more than A's.
    a: Your own first operand, in place of a fixture.
    b: Your own second operand.
    format: The format that the inputs are rounded to, or a block format: mxe4m3, mxe5m2, mxfp4 or
    nvfp4.
    out: The format that the results are rounded to.
    device: Where kernels run: auto, gpu, gpu:N for one of several, or emulator. Plans run on a GPU only if one is
    asked for. Default auto.
    atol: The absolute tolerance. Default 1e-6.
    rtol: The relative tolerance. Default 1e-5.
    conventions: Whose rules to follow for distances across zero and errors against zero. One of ulplab,
    matmul-inspector. Default ulplab.
    max_mismatches: How many differing outputs to keep, up to 1000. Default 100.
    save_output: Keep both outputs in the saved run, as npy files.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.
    timing: What a timing includes; by default kernel-only, and for a crossover both. One of kernel-only,
    end-to-end, both.
    warmups: The runs at the start of each trial that are not counted. Default 3.
    iterations: The counted runs of each trial. Default 20.
    trials: How often all that is repeated; from 5 on, the intervals are sound. Default
    1.
    bootstrap_samples: The resamples behind an interval; 0 turns them off. Default 1000.
    confidence_level: The level of the intervals. Default 0.95.
    bootstrap_seed: The seed of the resampling; by default that of A.
    percentiles: The percentiles to report. Default 5,25,75,95.

    In a cell it is `%roofline [RUNS...] [flags]`.
    """


@Magic("%autotune", places="kernel", operands="kernel baseline reference a b", lists="")
def autotune(kernel: Any, /, *, define: Any = None, block: Any = None, tile: Any = None, baseline: Any = None, reference: Any = None, operation: Literal["matmul", "dot", "sum"] | None = None, sizes: int | Sequence[int] | None = None, m: int | None = None, n: int | None = None, k: int | None = None, input: Any = None, seed: int | None = None, seed_b: int | None = None, a: Any = None, b: Any = None, format: Any = None, out: Any = None, device: Any = None, atol: float | None = None, rtol: float | None = None, search: int | Sequence[int] | None = None, verify: int | Sequence[int] | None = None, finalists: int | None = None, save: Any = None, output: Any = None) -> Result:
    """Search a kernel's -D parameters and launch shapes for a faster variant.

    Every variant is built and checked against `--reference` first. The correct ones are timed briefly in turn
    with the baseline, and the best of those at length. A variant is accepted if it beats the baseline in every
    repeat, by a median of 2% or more. On the emulator, variants are ranked by the estimate that `%memory`
    makes.

    A side of `--block` or `--tile` may be a define, or a product or quotient of them: `--block BN/4xBM/4 --tile
    BNxBM`.

    kernel: A CUDA or C kernel.
    define: The values to try for a macro. May be repeated.
    block: The shapes of a block to try.
    tile: The columns and rows of output that a block computes, if not one for each thread.
    baseline: The kernel to beat; by default the kernel as it was compiled.
    reference: The kernel to agree with; by default exact.
    operation: What the kernels compute. One of matmul, dot, sum. Default matmul.
    sizes: The sides of square products, or the lengths of vectors.
    m: The rows of A, for one product that is not square.
    n: The columns of B.
    k: The length of each dot product.
    input: The fixture that gives the operands. Default random.
    seed: The seed of A. Default 42.
    seed_b: The seed of B; by default 81 more than A's.
    a: Your own first operand, in place of a fixture.
    b: Your own second operand.
    format: The format that the inputs are rounded to, or a block format: mxe4m3, mxe5m2, mxfp4 or
    nvfp4.
    out: The format that the results are rounded to.
    device: Where kernels run: auto, gpu, gpu:N for one of several, or emulator. Plans run on a GPU only if one is
    asked for. Default auto.
    atol: Correct means |c − r| ≤ atol + rtol·|r|. Both are 1e-4 by default, or 0.01 for inputs narrower than
    f32.
    rtol: The relative tolerance.
    search: The warm-ups, calls and repeats of the short search. Default 5,50,3.
    verify: The same for the longer check. Default 20,200,7.
    finalists: How many variants get the longer check. Default 3.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%autotune KERNEL [flags]`.
    """


@Magic("%study order", places="", operands="", lists="")
def study_order(*, operation: Literal["sum", "dot"] | None = None, fixtures: Any = None, lengths: int | Sequence[int] | None = None, methods: Any = None, block_sizes: int | Sequence[int] | None = None, repeats: int | None = None, seed: int | None = None, seed_b: int | None = None, format: Any = None, atol: float | None = None, rtol: float | None = None, conventions: Literal["ulplab", "matmul-inspector"] | None = None, device: Any = None, save: Any = None, output: Any = None) -> Result:
    """How far the order of a sum changes its bits.

    `order` and `summation` add up fixtures by several methods, and set the results against each other, against
    the exact sum and against the theoretical bound. `process` runs one kernel in fresh processes. `transformer`
    follows a change of kernel through an FP16 block. `nki-gemm` models the slab order of the Neuron Kernel
    Interface on the CPU, and reads real runs.

    operation: What to compute. One of sum, dot. Default sum.
    fixtures: The inputs. Default random_uniform,cancellation,large_dynamic_range.
    lengths: Their lengths. Default 257,1024,100003.
    methods: Names, plans or kernels of your own. cuda-tree stands for one method at each block
    size.
    block_sizes: The threads in a block of cuda-tree. Default 64,128,256,512.
    repeats: How often each is run, to see whether its bits stay the same. Default 2.
    seed: The seed of A. Default 42.
    seed_b: The seed of B; by default 81 more than A's.
    format: The format that the inputs are rounded to.
    atol: The absolute tolerance. Default 1e-6.
    rtol: The relative tolerance. Default 1e-5.
    conventions: Whose rules to follow for distances across zero and errors against zero. One of ulplab,
    matmul-inspector. Default ulplab.
    device: Where kernels run: auto, gpu, gpu:N for one of several, or emulator. Plans run on a GPU only if one is
    asked for. Default auto.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%study order [flags]`.
    """


@Magic("%study summation", places="", operands="", lists="")
def study_summation(*, operation: Literal["sum", "dot"] | None = None, fixtures: Any = None, lengths: int | Sequence[int] | None = None, methods: Any = None, block_sizes: int | Sequence[int] | None = None, repeats: int | None = None, seed: int | None = None, seed_b: int | None = None, format: Any = None, atol: float | None = None, rtol: float | None = None, conventions: Literal["ulplab", "matmul-inspector"] | None = None, device: Any = None, save: Any = None, output: Any = None) -> Result:
    """How near each method of summation comes to the exact sum.

    `order` and `summation` add up fixtures by several methods, and set the results against each other, against
    the exact sum and against the theoretical bound. `process` runs one kernel in fresh processes. `transformer`
    follows a change of kernel through an FP16 block. `nki-gemm` models the slab order of the Neuron Kernel
    Interface on the CPU, and reads real runs.

    operation: What to compute. One of sum, dot. Default sum.
    fixtures: The inputs. Default random_uniform,cancellation,large_dynamic_range.
    lengths: Their lengths. Default 257,1024,100003.
    methods: Names, plans or kernels of your own. cuda-tree stands for one method at each block
    size.
    block_sizes: The threads in a block of cuda-tree. Default 64,128,256,512.
    repeats: How often each is run, to see whether its bits stay the same. Default 2.
    seed: The seed of A. Default 42.
    seed_b: The seed of B; by default 81 more than A's.
    format: The format that the inputs are rounded to.
    atol: The absolute tolerance. Default 1e-6.
    rtol: The relative tolerance. Default 1e-5.
    conventions: Whose rules to follow for distances across zero and errors against zero. One of ulplab,
    matmul-inspector. Default ulplab.
    device: Where kernels run: auto, gpu, gpu:N for one of several, or emulator. Plans run on a GPU only if one is
    asked for. Default auto.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%study summation [flags]`.
    """


@Magic("%study process", places="captures", operands="captures kernel a b", lists="")
def study_process(*captures: Any, kernel: Any = None, processes: int | None = None, operation: Literal["matmul", "dot", "sum"] | None = None, sizes: int | Sequence[int] | None = None, m: int | None = None, n: int | None = None, k: int | None = None, input: Any = None, seed: int | None = None, seed_b: int | None = None, a: Any = None, b: Any = None, format: Any = None, out: Any = None, device: Any = None, atol: float | None = None, rtol: float | None = None, conventions: Literal["ulplab", "matmul-inspector"] | None = None, save: Any = None, output: Any = None) -> Result:
    """Whether fresh processes give the same bits.

    `order` and `summation` add up fixtures by several methods, and set the results against each other, against
    the exact sum and against the theoretical bound. `process` runs one kernel in fresh processes. `transformer`
    follows a change of kernel through an FP16 block. `nki-gemm` models the slab order of the Neuron Kernel
    Interface on the CPU, and reads real runs.

    captures: Two saved captures to compare, the baseline first. With none, a new one is
    made.
    kernel: The kernel to run; by default cpu-fma.
    processes: How many processes to start. Default 3.
    operation: What the kernels compute. One of matmul, dot, sum. Default matmul.
    sizes: The sides of square products, or the lengths of vectors.
    m: The rows of A, for one product that is not square.
    n: The columns of B.
    k: The length of each dot product.
    input: The fixture that gives the operands. Default random.
    seed: The seed of A. Default 42.
    seed_b: The seed of B; by default 81 more than A's.
    a: Your own first operand, in place of a fixture.
    b: Your own second operand.
    format: The format that the inputs are rounded to, or a block format: mxe4m3, mxe5m2, mxfp4 or
    nvfp4.
    out: The format that the results are rounded to.
    device: Where kernels run: auto, gpu, gpu:N for one of several, or emulator. Plans run on a GPU only if one is
    asked for. Default auto.
    atol: The absolute tolerance. Default 1e-6.
    rtol: The relative tolerance. Default 1e-5.
    conventions: Whose rules to follow for distances across zero and errors against zero. One of ulplab,
    matmul-inspector. Default ulplab.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%study process [CAPTURES...] [flags]`.
    """


@Magic("%study transformer", places="", operands="qkv fc1 fc2 reference", lists="")
def study_transformer(*, qkv: Any = None, fc1: Any = None, fc2: Any = None, reference: Any = None, batch: int | None = None, sequence: int | None = None, hidden: int | None = None, heads: int | None = None, mlp: int | None = None, seed: int | None = None, atol: float | None = None, rtol: float | None = None, warmups: int | None = None, iterations: int | None = None, trials: int | None = None, device: Any = None, save: Any = None, output: Any = None) -> Result:
    """How a projection's kernel reaches a transformer block's output.

    `order` and `summation` add up fixtures by several methods, and set the results against each other, against
    the exact sum and against the theoretical bound. `process` runs one kernel in fresh processes. `transformer`
    follows a change of kernel through an FP16 block. `nki-gemm` models the slab order of the Neuron Kernel
    Interface on the CPU, and reads real runs.

    qkv: The kernel of the QKV projection. With none of the three given, all sum K in blocks, as a tiled kernel
    does.
    fc1: The kernel of the MLP's first layer.
    fc2: The kernel of its second layer.
    reference: The kernel of the projections that are not switched; by default cpu-fma. A plan accumulates in f32
    unless it says otherwise.
    batch: The sequences. Default 1.
    sequence: The tokens of each. Default 512.
    hidden: The width of a token. Default 768.
    heads: The heads of attention. Default 12.
    mlp: The width of the MLP. Default 3072.
    seed: The seed of the input and the weights. Default 42.
    atol: Correct means |c − r| ≤ atol + rtol·|r|. Default 0.01.
    rtol: The relative tolerance. Default 0.01.
    warmups: The runs at the start of each repeat that are not counted. Default 0.
    iterations: The counted runs of each repeat. Default 1.
    trials: The paired repeats; 0 leaves out the timing. Default 5.
    device: Where kernels run: auto, gpu, gpu:N for one of several, or emulator. Plans run on a GPU only if one is
    asked for. Default auto.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%study transformer [flags]`.
    """


@Magic("%study nki-gemm", places="", operands="import_", lists="import_")
def study_nki_gemm(*, shapes: Any = None, variants: Any = None, import_: Any = None, seed: int | None = None, atol: float | None = None, rtol: float | None = None, warmups: int | None = None, iterations: int | None = None, save: Any = None, output: Any = None) -> Result:
    """NKI's tiled GEMMs as a CPU model, and real runs of them.

    `order` and `summation` add up fixtures by several methods, and set the results against each other, against
    the exact sum and against the theoretical bound. `process` runs one kernel in fresh processes. `transformer`
    follows a change of kernel through an FP16 block. `nki-gemm` models the slab order of the Neuron Kernel
    Interface on the CPU, and reads real runs.

    shapes: M and K are multiples of 128, and N of 512. By default 128x128x512, or with --import
    none.
    variants: The variants to model. Default full-tiled,pretransposed.
    import_: The summary.csv of a real run, or its folder. May be repeated.
    seed: The seed of the first shape; each later one adds 1. Default 42.
    atol: Correct means |c − r| ≤ atol + rtol·|r|. Default 1e-4.
    rtol: The relative tolerance. Default 1e-4.
    warmups: The runs that are not counted. Default 1.
    iterations: The counted runs. Default 3.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%study nki-gemm [flags]`.
    """


@Magic("%quantize", places="weights", operands="weights x", lists="")
def quantize(weights: Any, /, *, x: Any = None, as_: Any = None, weights_only: bool | None = None, fast: bool | None = None, save: Any = None, output: Any = None) -> Result:
    """Set ways to quantize a layer side by side.

    For each scheme it gives the weights' SQNR, and the shares of them that are clipped and that become zero. With
    `--x` it quantizes the inputs too, and gives the product's error from quantizing apart from that of
    accumulating.

    A scheme is fp8, fp6, fp4, int8 or any narrow format, and after a colon what shares a scale: tensor, row,
    column or a block such as 128x128. Or it is mxfp8, mxfp6, mxfp4 or nvfp4. More colons add the scale's format
    and its rounding, as in `fp8:128x128:e8m0:up`.

    weights: N×K, as a layer keeps them.
    x: The layer's inputs, M×K.
    as_: The schemes, with commas between them. Default fp8:tensor,fp8:row,fp8:128x128,int8:row,mxfp8,mxfp4,nvfp4.
    weights_only: Leave the inputs as they are, and multiply them by the dequantized
    weights.
    fast: Accumulate FP8 as torch's use_fast_accum does, where the scales allow it.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%quantize WEIGHTS [flags]`.
    """


@Magic("%splitk explain", places="M N K", operands="", lists="")
def splitk_explain(M: int, N: int, K: int, /, *, profile: Any = None, a: Any = None, b: Any = None, out: Any = None, fast: bool | None = None, bias: Any = None, column_major: bool | None = None, workspace: Any = None, splitk: int | None = None, scheme: Any = None, strict: bool | None = None, save: Any = None, output: Any = None) -> Result:
    """Show the split of a shape, the reason for it, and which split owns which k.

    For a small output, cuBLASLt shares K among several thread blocks and adds up their sums, so the shape decides
    the bits. A split is taken from the first of: what you give, a workspace of 0, an imported table, cuBLASLt on
    this machine if it is the profile's GPU, and the bound above which nothing splits. Where none of them knows, it
    is an error, never a guess. `scaled_mm` decides in the same way.

    The profiles are hopper, hopper-te, hopper-ws0, ada, ada-te, ada-ws0, hopper-experimental, h100, h200, and one
    for each other GPU whose table you import. A table's id or file also serves as one.

    M: Rows of A, such as the batch size.
    N: Columns of B.
    K: Length of each sum.
    profile: The GPU and its caller. Default hopper.
    a: Format of A. With the profile h100 or h200, bf16, f16, tf32 or f32 gives a linear layer's plan. Default
    e4m3.
    b: Format of B. Default e4m3.
    out: Format of the output; by default A's, as in torch.
    fast: Accumulate as with torch's use_fast_accum.
    bias: Format of a bias, if there is one.
    column_major: The output is column-major.
    workspace: Workspace in place of the profile's, such as 32MiB.
    splitk: Take this number of splits.
    scheme: Scheme of those splits: serial or pairwise on ada, contiguous on hopper.
    strict: Infer nothing from an envelope.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%splitk explain M N K [flags]`.
    """


@Magic("%splitk batches", places="N K", operands="", lists="")
def splitk_batches(N: int, K: int, /, *, profile: Any = None, format: Any = None, call: Literal["linear", "mm", "bmm", "bmm.T"] | None = None, bias: bool | None = None, out: Any = None, fast: bool | None = None, batch: int | None = None, m: int | None = None, save: Any = None, output: Any = None) -> Result:
    """Show where along M the bits of one of PyTorch's layers change, on a recorded GPU.

    For a small output, cuBLASLt shares K among several thread blocks and adds up their sums, so the shape decides
    the bits. A split is taken from the first of: what you give, a workspace of 0, an imported table, cuBLASLt on
    this machine if it is the profile's GPU, and the bound above which nothing splits. Where none of them knows, it
    is an error, never a guess. `scaled_mm` decides in the same way.

    The profiles are hopper, hopper-te, hopper-ws0, ada, ada-te, ada-ws0, hopper-experimental, h100, h200, and one
    for each other GPU whose table you import. A table's id or file also serves as one.

    N: Columns of the output, such as a layer's width.
    K: Length of each sum.
    profile: A GPU whose table ulplab carries, or a file from record --torch. Default
    h200.
    format: Format of the factors: bf16, f16, tf32, f32 or e4m3. Default bf16.
    call: PyTorch's call. In FP8 it is always _scaled_mm. One of linear, mm, bmm, bmm.T. Default
    linear.
    bias: It has a bias.
    out: Format of an FP8 product's output; by default bf16.
    fast: Accumulate FP8 as with torch's use_fast_accum.
    batch: How many products a bmm has.
    m: Also give the plan of this M.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%splitk batches N K [flags]`.
    """


@Magic("%splitk sweep", places="a b", operands="a b", lists="")
def splitk_sweep(a: Any, b: Any, /, *, profile: Any = None, splits: int | Sequence[int] | None = None, out: Any = None, fast: bool | None = None, scale_a: float | None = None, scale_b: float | None = None, save: Any = None, output: Any = None) -> Result:
    """Show how the bits and the error of a product change with the split.

    For a small output, cuBLASLt shares K among several thread blocks and adds up their sums, so the shape decides
    the bits. A split is taken from the first of: what you give, a workspace of 0, an imported table, cuBLASLt on
    this machine if it is the profile's GPU, and the bound above which nothing splits. Where none of them knows, it
    is an error, never a guess. `scaled_mm` decides in the same way.

    The profiles are hopper, hopper-te, hopper-ws0, ada, ada-te, ada-ws0, hopper-experimental, h100, h200, and one
    for each other GPU whose table you import. A table's id or file also serves as one.

    a: M×K, in e4m3 or e5m2.
    b: K×N, likewise.
    profile: Only this profile's GPU; by default both ada and hopper.
    splits: Numbers of splits to try, beside 1. Default 2,3,4,6,8,12,16.
    out: Format of the output. Default f32.
    fast: Accumulate as with torch's use_fast_accum.
    scale_a: Scale of A. Default 1.
    scale_b: Scale of B. Default 1.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%splitk sweep A B [flags]`.
    """


@Magic("%splitk infer", places="a b d", operands="a b d scale scale_a scale_b scale_out bias", lists="")
def splitk_infer(a: Any, b: Any, d: Any, /, *, profile: Any = None, scale: Any = None, scale_a: Any = None, scale_b: Any = None, scale_out: Any = None, bias: Any = None, probe: Any = None, save: Any = None, output: Any = None) -> Result:
    """Find the splits that give an output that a GPU made. It needs no table.

    For a small output, cuBLASLt shares K among several thread blocks and adds up their sums, so the shape decides
    the bits. A split is taken from the first of: what you give, a workspace of 0, an imported table, cuBLASLt on
    this machine if it is the profile's GPU, and the bound above which nothing splits. Where none of them knows, it
    is an error, never a guess. `scaled_mm` decides in the same way.

    The profiles are hopper, hopper-te, hopper-ws0, ada, ada-te, ada-ws0, hopper-experimental, h100, h200, and one
    for each other GPU whose table you import. A table's id or file also serves as one.

    a: M×K, in e4m3 or e5m2.
    b: K×N, likewise.
    d: The output that was observed.
    profile: Only this profile's GPU; by default both ada and hopper.
    scale: A factor that the product was multiplied by.
    scale_a: The scale of A, as in scaled_mm: a number, or a matrix with one for each row or
    block.
    scale_b: The scale of B, or one for each column or block.
    scale_out: The scale of the output, which is tried with and without.
    bias: A row, or a whole matrix, that was added after the scales.
    probe: The .npz or .safetensors file for inputs that tell apart the plans that fit, or none. By default it is
    in ulplab-probes/.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%splitk infer A B D [flags]`.
    """


@Magic("%splitk import", places="file", operands="file", lists="")
def splitk_import(file: Any, /, *, replace: bool | None = None, drop_conflicts: bool | None = None) -> Result:
    """Add a table or a raw recording in mmaemu's format to those that decide splits.

    For a small output, cuBLASLt shares K among several thread blocks and adds up their sums, so the shape decides
    the bits. A split is taken from the first of: what you give, a workspace of 0, an imported table, cuBLASLt on
    this machine if it is the profile's GPU, and the bound above which nothing splits. Where none of them knows, it
    is an error, never a guess. `scaled_mm` decides in the same way.

    The profiles are hopper, hopper-te, hopper-ws0, ada, ada-te, ada-ws0, hopper-experimental, h100, h200, and one
    for each other GPU whose table you import. A table's id or file also serves as one.

    file: The table's npz file, its sidecar or its folder.
    replace: Take the place of an imported table with the same id.
    drop_conflicts: Leave out the calls whose rows disagree.

    In a cell it is `%splitk import FILE [flags]`.
    """


@Magic("%splitk list", places="", operands="", lists="")
def splitk_list() -> Result:
    """Show the profiles, and what the tables and envelopes cover.

    For a small output, cuBLASLt shares K among several thread blocks and adds up their sums, so the shape decides
    the bits. A split is taken from the first of: what you give, a workspace of 0, an imported table, cuBLASLt on
    this machine if it is the profile's GPU, and the bound above which nothing splits. Where none of them knows, it
    is an error, never a guess. `scaled_mm` decides in the same way.

    The profiles are hopper, hopper-te, hopper-ws0, ada, ada-te, ada-ws0, hopper-experimental, h100, h200, and one
    for each other GPU whose table you import. A table's id or file also serves as one.

    In a cell it is `%splitk list [flags]`.
    """


@Magic("%splitk check", places="table", operands="table", lists="")
def splitk_check(table: Any, /) -> Result:
    """Check a table's digest, and look for rows that disagree or depend on alignment.

    For a small output, cuBLASLt shares K among several thread blocks and adds up their sums, so the shape decides
    the bits. A split is taken from the first of: what you give, a workspace of 0, an imported table, cuBLASLt on
    this machine if it is the profile's GPU, and the bound above which nothing splits. Where none of them knows, it
    is an error, never a guess. `scaled_mm` decides in the same way.

    The profiles are hopper, hopper-te, hopper-ws0, ada, ada-te, ada-ws0, hopper-experimental, h100, h200, and one
    for each other GPU whose table you import. A table's id or file also serves as one.

    table: An imported table's id, or a table's file or folder.

    In a cell it is `%splitk check TABLE [flags]`.
    """


@Magic("%splitk export", places="table dir", operands="table", lists="")
def splitk_export(table: Any, dir: Any = None, /, *, output: Any = None) -> Result:
    """Write a table to a new folder, with the same bytes every time.

    For a small output, cuBLASLt shares K among several thread blocks and adds up their sums, so the shape decides
    the bits. A split is taken from the first of: what you give, a workspace of 0, an imported table, cuBLASLt on
    this machine if it is the profile's GPU, and the bound above which nothing splits. Where none of them knows, it
    is an error, never a guess. `scaled_mm` decides in the same way.

    The profiles are hopper, hopper-te, hopper-ws0, ada, ada-te, ada-ws0, hopper-experimental, h100, h200, and one
    for each other GPU whose table you import. A table's id or file also serves as one.

    table: An imported table's id, or a table's file or folder.
    dir: The new folder.
    output: Another way to name it.

    In a cell it is `%splitk export TABLE [DIR] [flags]`.
    """


@Magic("%splitk record", places="", operands="", lists="")
def splitk_record(*, m: int | Sequence[int] | None = None, n: int | Sequence[int] | None = None, k: int | Sequence[int] | None = None, workspace: Any = None, out: Any = None, library: Any = None, output: Any = None, torch: bool | None = None, python: Any = None, formats: Any = None, calls: Any = None, batch: int | Sequence[int] | None = None, layers: Any = None) -> Result:
    """Ask cuBLASLt on this machine's GPU how it splits some shapes, and write a table.

    For a small output, cuBLASLt shares K among several thread blocks and adds up their sums, so the shape decides
    the bits. A split is taken from the first of: what you give, a workspace of 0, an imported table, cuBLASLt on
    this machine if it is the profile's GPU, and the bound above which nothing splits. Where none of them knows, it
    is an error, never a guess. `scaled_mm` decides in the same way.

    The profiles are hopper, hopper-te, hopper-ws0, ada, ada-te, ada-ws0, hopper-experimental, h100, h200, and one
    for each other GPU whose table you import. A table's id or file also serves as one.

    m: Rows of A. Default 1,2,4,8,16,32,64,128,256,512.
    n: Columns of B. Default 64,256,1024,4096.
    k: Lengths of the sums. Default 1024,2048,4096,8192.
    workspace: Workspaces; torch uses 1MiB. Default 1MiB.
    out: Formats of the output; by default all five.
    library: The cuBLASLt to ask, such as the one that torch brings.
    output: The new folder for the table. Default splitk-table.
    torch: Run PyTorch's own calls instead, and write the plan that gives each one's bits to a file that ends in
    .plans.json. By default it takes every M to 512, and steps to 4096.
    python: With --torch, the Python that has PyTorch. Default python3.
    formats: With --torch, of bf16, f16, tf32, f32 and e4m3. Default bf16,f16.
    calls: With --torch, of linear, mm, those with +bias, bmm and bmm.T. Default linear,linear+bias,mm.
    batch: With --torch, how many products a bmm has.
    layers: With --torch, the shapes of a model's weights, in place of every --n with every
    --k.

    In a cell it is `%splitk record [flags]`.
    """


@Magic("%splitk remove", places="id", operands="id", lists="")
def splitk_remove(id: Any, /) -> Result:
    """Delete an imported table.

    For a small output, cuBLASLt shares K among several thread blocks and adds up their sums, so the shape decides
    the bits. A split is taken from the first of: what you give, a workspace of 0, an imported table, cuBLASLt on
    this machine if it is the profile's GPU, and the bound above which nothing splits. Where none of them knows, it
    is an error, never a guess. `scaled_mm` decides in the same way.

    The profiles are hopper, hopper-te, hopper-ws0, ada, ada-te, ada-ws0, hopper-experimental, h100, h200, and one
    for each other GPU whose table you import. A table's id or file also serves as one.

    id: The table's id.

    In a cell it is `%splitk remove ID [flags]`.
    """


@Magic("%ptx inspect", places="code", operands="code source", lists="")
def ptx_inspect(code: Any, /, *, kernel: Any = None, lines: int | None = None, source: Any = None, save: Any = None, output: Any = None) -> Result:
    """Show functions, parameters, registers and instructions, with the floating-point ones picked
    out.

    It takes a kernel of a `%%cuda` cell, a built-in kernel or a saved `.ptx` file, and needs no toolkit. A
    comparison is of the raw text, the normalised text and the structure.

    code: A kernel or a file.
    kernel: The function of a file to look at; by default all of them.
    lines: How many lines of code or of a diff to show and to save; 0 is all. Counts always cover everything.
    Default 400.
    source: The CUDA source of a saved file, to show beside it.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%ptx inspect CODE [flags]`.
    """


@Magic("%ptx compare", places="baseline candidate", operands="baseline candidate", lists="")
def ptx_compare(baseline: Any, candidate: Any, /, *, kernel: Any = None, baseline_kernel: Any = None, candidate_kernel: Any = None, lines: int | None = None, save: Any = None, output: Any = None) -> Result:
    """Show two kernels side by side.

    It takes a kernel of a `%%cuda` cell, a built-in kernel or a saved `.ptx` file, and needs no toolkit. A
    comparison is of the raw text, the normalised text and the structure.

    baseline: A kernel or a file.
    candidate: Another.
    kernel: The function to take from both files.
    baseline_kernel: The function to take from the first.
    candidate_kernel: The function to take from the second.
    lines: How many lines of code or of a diff to show and to save; 0 is all. Counts always cover everything.
    Default 400.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%ptx compare BASELINE CANDIDATE [flags]`.
    """


@Magic("%sass inspect", places="code", operands="code source", lists="")
def sass_inspect(code: Any, /, *, kernel: Any = None, lines: int | None = None, arch: Any = None, source: Any = None, save: Any = None, output: Any = None) -> Result:
    """Show CUDA, PTX and SASS side by side, and each instruction with its control word.

    It takes a kernel of a `%%cuda` cell, a built-in kernel, a cubin, or the saved output of `nvdisasm` or
    `cuobjdump -sass`, for sm_75 to sm_120. Saved text needs no toolkit; barriers need its
    encodings.

    A patch is addresses or opcodes, each followed by settings of `stall`, `yield`, `wait`, `write_barrier`,
    `read_barrier`, `control`, `reuse`, `guard`, `dest`, `a`, `b`, `c`, `immediate`, `lut`, `rounding` or `word`.
    `sass(kernel)` gives the same as a value, for passes and patches of your own.

    code: A kernel or a file.
    kernel: The function of a file to look at; by default all of them.
    lines: How many lines of code or of a diff to show and to save; 0 is all. Counts always cover everything.
    Default 400.
    arch: The target to compile a kernel for, by default its own or sm_89; or the one to take from a file that has
    several.
    source: The CUDA source of a saved file, to show beside it.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%sass inspect CODE [flags]`.
    """


@Magic("%sass compare", places="baseline candidate", operands="baseline candidate", lists="")
def sass_compare(baseline: Any, candidate: Any, /, *, kernel: Any = None, baseline_kernel: Any = None, candidate_kernel: Any = None, lines: int | None = None, save: Any = None, output: Any = None, arch: Any = None) -> Result:
    """Show two kernels side by side.

    It takes a kernel of a `%%cuda` cell, a built-in kernel, a cubin, or the saved output of `nvdisasm` or
    `cuobjdump -sass`, for sm_75 to sm_120. Saved text needs no toolkit; barriers need its
    encodings.

    A patch is addresses or opcodes, each followed by settings of `stall`, `yield`, `wait`, `write_barrier`,
    `read_barrier`, `control`, `reuse`, `guard`, `dest`, `a`, `b`, `c`, `immediate`, `lut`, `rounding` or `word`.
    `sass(kernel)` gives the same as a value, for passes and patches of your own.

    baseline: A kernel or a file.
    candidate: Another.
    kernel: The function to take from both files.
    baseline_kernel: The function to take from the first.
    candidate_kernel: The function to take from the second.
    lines: How many lines of code or of a diff to show and to save; 0 is all. Counts always cover everything.
    Default 400.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.
    arch: The target of both sides, or that of each.

    In a cell it is `%sass compare BASELINE CANDIDATE [flags]`.
    """


@Magic("%sass barriers", places="code", operands="code", lists="")
def sass_barriers(code: Any, /, *, kernel: Any = None, lines: int | None = None, arch: Any = None, save: Any = None, output: Any = None) -> Result:
    """Show which instruction sets each scoreboard barrier, and which waits for it.

    It takes a kernel of a `%%cuda` cell, a built-in kernel, a cubin, or the saved output of `nvdisasm` or
    `cuobjdump -sass`, for sm_75 to sm_120. Saved text needs no toolkit; barriers need its
    encodings.

    A patch is addresses or opcodes, each followed by settings of `stall`, `yield`, `wait`, `write_barrier`,
    `read_barrier`, `control`, `reuse`, `guard`, `dest`, `a`, `b`, `c`, `immediate`, `lut`, `rounding` or `word`.
    `sass(kernel)` gives the same as a value, for passes and patches of your own.

    code: A kernel or a file.
    kernel: The function of a file to look at; by default all of them.
    lines: How many lines of code or of a diff to show and to save; 0 is all. Counts always cover everything.
    Default 400.
    arch: The target to compile a kernel for, by default its own or sm_89; or the one to take from a file that has
    several.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%sass barriers CODE [flags]`.
    """


@Magic("%sass registers", places="code", operands="code", lists="")
def sass_registers(code: Any, /, *, kernel: Any = None, lines: int | None = None, arch: Any = None, block: int | None = None, shared: int | None = None, save: Any = None, output: Any = None) -> Result:
    """Plot the live registers, and bound the occupancy.

    It takes a kernel of a `%%cuda` cell, a built-in kernel, a cubin, or the saved output of `nvdisasm` or
    `cuobjdump -sass`, for sm_75 to sm_120. Saved text needs no toolkit; barriers need its
    encodings.

    A patch is addresses or opcodes, each followed by settings of `stall`, `yield`, `wait`, `write_barrier`,
    `read_barrier`, `control`, `reuse`, `guard`, `dest`, `a`, `b`, `c`, `immediate`, `lut`, `rounding` or `word`.
    `sass(kernel)` gives the same as a value, for passes and patches of your own.

    code: A kernel or a file.
    kernel: The function of a file to look at; by default all of them.
    lines: How many lines of code or of a diff to show and to save; 0 is all. Counts always cover everything.
    Default 400.
    arch: The target to compile a kernel for, by default its own or sm_89; or the one to take from a file that has
    several.
    block: The threads of a block; by default the kernel's launch bound, or 256.
    shared: The dynamic shared memory of a block.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%sass registers CODE [flags]`.
    """


@Magic("%sass patch", places="code changes", operands="code output", lists="")
def sass_patch(code: Any, /, *changes: Any, kernel: Any = None, lines: int | None = None, output: Any = None, force: bool | None = None, arch: Any = None) -> Result:
    """Change instructions, and write a new cubin.

    It takes a kernel of a `%%cuda` cell, a built-in kernel, a cubin, or the saved output of `nvdisasm` or
    `cuobjdump -sass`, for sm_75 to sm_120. Saved text needs no toolkit; barriers need its
    encodings.

    A patch is addresses or opcodes, each followed by settings of `stall`, `yield`, `wait`, `write_barrier`,
    `read_barrier`, `control`, `reuse`, `guard`, `dest`, `a`, `b`, `c`, `immediate`, `lut`, `rounding` or `word`.
    `sass(kernel)` gives the same as a value, for passes and patches of your own.

    code: A kernel or a file.
    changes: Addresses or opcodes, each followed by settings such as stall=5.
    kernel: The function of a file to look at; by default all of them.
    lines: How many lines of code or of a diff to show and to save; 0 is all. Counts always cover everything.
    Default 400.
    output: The new cubin. Without it the patch is only shown.
    force: Write it even if it is unsafe.
    arch: The target to compile a kernel for, by default its own or sm_89; or the one to take from a file that has
    several.

    In a cell it is `%sass patch CODE [CHANGES...] [flags]`.
    """


@Magic("%nki compare", places="baseline candidate", operands="baseline candidate baseline_benchmark candidate_benchmark", lists="")
def nki_compare(baseline: Any, candidate: Any, /, *, subgraph: Any = None, baseline_benchmark: Any = None, candidate_benchmark: Any = None, lines: int | None = None, save: Any = None, output: Any = None) -> Result:
    """Compare the MLIR, the instruction counts, the DMA statistics and the NEFF.

    In `%nki compare captures/old captures/new`, a capture is a folder with any of `module.mlir`,
    `sg*/instruction_stats.txt`, `sg*/dma_stats.txt` and `kernel.neff`. Each layer gets a verdict of its own. The
    readers follow a description of those files and have not met a real capture.

    baseline: A folder of the compiler's artifacts.
    candidate: Another.
    subgraph: The sg* folder to read where there are several: one for both captures, or one for
    each.
    baseline_benchmark: The folder of a timing of the first on the device.
    candidate_benchmark: That of the second.
    lines: How many lines of code or of a diff to show and to save; 0 is all. Counts always cover everything.
    Default 400.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%nki compare BASELINE CANDIDATE [flags]`.
    """


@Magic("%evidence", places="kernels", operands="kernels ptx sass benchmark a b", lists="")
def evidence(*kernels: Any, ptx: Any = None, sass: Any = None, benchmark: Any = None, baseline: Any = None, candidate: Any = None, no_benchmark: bool | None = None, arch: Any = None, operation: Literal["matmul", "dot", "sum"] | None = None, sizes: int | Sequence[int] | None = None, m: int | None = None, n: int | None = None, k: int | None = None, input: Any = None, seed: int | None = None, seed_b: int | None = None, a: Any = None, b: Any = None, format: Any = None, out: Any = None, device: Any = None, atol: float | None = None, rtol: float | None = None, conventions: Literal["ulplab", "matmul-inspector"] | None = None, timing: Literal["kernel-only", "end-to-end", "both"] | None = None, warmups: int | None = None, iterations: int | None = None, trials: int | None = None, bootstrap_samples: int | None = None, confidence_level: float | None = None, bootstrap_seed: int | None = None, percentiles: float | Sequence[float] | None = None, save: Any = None, output: Any = None) -> Result:
    """Tie the PTX, the SASS and a benchmark of two kernels into one report.

    Given two kernels, it compares their PTX and their SASS and benchmarks them. Or it takes any of those three as
    saved runs or kept results. The link between two layers is `verified` only if both carry the digest of the same
    PTX or cubin.

    kernels: Two kernels, the baseline first.
    ptx: A saved or kept %ptx compare, in place of a new one.
    sass: A saved or kept %sass compare.
    benchmark: A saved or kept %benchmark, or a directory of Matmul-Inspector's.
    baseline: What each saved layer calls the baseline.
    candidate: What each calls the candidate.
    no_benchmark: Compare only the code of the two kernels.
    arch: The target to compile a kernel for, by default its own or sm_89; or the one to take from a file that has
    several.
    operation: What the kernels compute. One of matmul, dot, sum. Default matmul.
    sizes: The sides of square products, or the lengths of vectors.
    m: The rows of A, for one product that is not square.
    n: The columns of B.
    k: The length of each dot product.
    input: The fixture that gives the operands. Default random.
    seed: The seed of A. Default 42.
    seed_b: The seed of B; by default 81 more than A's.
    a: Your own first operand, in place of a fixture.
    b: Your own second operand.
    format: The format that the inputs are rounded to, or a block format: mxe4m3, mxe5m2, mxfp4 or
    nvfp4.
    out: The format that the results are rounded to.
    device: Where kernels run: auto, gpu, gpu:N for one of several, or emulator. Plans run on a GPU only if one is
    asked for. Default auto.
    atol: The absolute tolerance. Default 1e-6.
    rtol: The relative tolerance. Default 1e-5.
    conventions: Whose rules to follow for distances across zero and errors against zero. One of ulplab,
    matmul-inspector. Default ulplab.
    timing: What a timing includes; by default kernel-only, and for a crossover both. One of kernel-only,
    end-to-end, both.
    warmups: The runs at the start of each trial that are not counted. Default 3.
    iterations: The counted runs of each trial. Default 20.
    trials: How often all that is repeated; from 5 on, the intervals are sound. Default
    1.
    bootstrap_samples: The resamples behind an interval; 0 turns them off. Default 1000.
    confidence_level: The level of the intervals. Default 0.95.
    bootstrap_seed: The seed of the resampling; by default that of A.
    percentiles: The percentiles to report. Default 5,25,75,95.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%evidence [KERNELS...] [flags]`.
    """


@Magic("%save", places="name values", operands="values", lists="")
def save(name: Any, /, *values: Any, output: Any = None) -> Result:
    """Save values as a run, with their provenance.

    It writes a new directory `<notebook>.results/NAME/<run id>/`, or `results/NAME/<run id>/` without a notebook.
    A matrix becomes an npy file, a magic's result keeps its tables and plots, and other values go into
    `values.json`. With them go the cells that led here, the digests of inputs, and the state of the machine and of
    git.

    An experiment needs no `%save`: give it `--save NAME`.

    name: The name of the run.
    values: What to save: matrices, numbers, results of magics, or any other values.
    output: Save in exactly this directory, which must not exist.

    In a cell it is `%save NAME VALUES... [flags]`.
    """


@Magic("%results list", places="places", operands="places", lists="")
def results_list(*places: Any, where: Any = None, select: Any = None, limit: int | None = None) -> Result:
    """List the runs, newest first.

    It looks beside the notebook, or in the folders given. `--where` takes a gjson path into `metadata.json`,
    alone or compared with a value by `==`, `!=`, `<`, `<=`, `>`, `>=` or `~` (contains).

    A run is named by its directory, by the start of its id, or by its name, which means the
    newest.

    places: Folders or notebooks to look in, or names of runs.
    where: List only the runs whose metadata meets this. May be repeated.
    select: Show what these gjson paths give, in columns.
    limit: How many runs to show; 0 is all. The result always holds them all. Default
    50.

    In a cell it is `%results [list] [PLACES...] [flags]`.
    """


@Magic("%results show", places="run path", operands="run", lists="")
def results_show(run: Any, path: Any = None, /) -> Result:
    """Show one run and its provenance.

    It looks beside the notebook, or in the folders given. `--where` takes a gjson path into `metadata.json`,
    alone or compared with a value by `==`, `!=`, `<`, `<=`, `>`, `>=` or `~` (contains).

    A run is named by its directory, by the start of its id, or by its name, which means the
    newest.

    run: The run's directory, id or name.
    path: A gjson path, to show only that part of the metadata.

    In a cell it is `%results show RUN [PATH] [flags]`.
    """


@Magic("%results list", places="places", operands="places", lists="")
def results(*places: Any, where: Any = None, select: Any = None, limit: int | None = None) -> Result:
    """List the runs, newest first.

    It looks beside the notebook, or in the folders given. `--where` takes a gjson path into `metadata.json`,
    alone or compared with a value by `==`, `!=`, `<`, `<=`, `>`, `>=` or `~` (contains).

    A run is named by its directory, by the start of its id, or by its name, which means the
    newest.

    places: Folders or notebooks to look in, or names of runs.
    where: List only the runs whose metadata meets this. May be repeated.
    select: Show what these gjson paths give, in columns.
    limit: How many runs to show; 0 is all. The result always holds them all. Default
    50.

    In a cell it is `%results [list] [PLACES...] [flags]`.
    """


@Magic("%replay", places="run", operands="run", lists="")
def replay(run: Any, /, *, dry_run: bool | None = None, yes: bool | None = None, save: Any = None, output: Any = None) -> Result:
    """Rerun a saved run in a fresh process, and say whether the bits match.

    It runs the cells that led to the run, user kernels included, saves a new run, and lists what in the
    environment has changed. Other files and runs that those cells write are thrown away.

    A record is code, so it is shown first. On a terminal you are asked; anywhere else, give `--yes`. A run of
    Matmul-Inspector's holds only settings, and is replayed without asking: on the emulator, and untimed, if there
    is no GPU.

    As a subcommand it exits with 1 if the bits differ.

    run: The run's directory, id or name.
    dry_run: Show the code and what has changed, and run nothing.
    yes: Run the record's code without asking.
    save: The name of the new run; by default the old one's, with -replay.
    output: Save the new run in exactly this directory, which must not exist.

    In a cell it is `%replay RUN [flags]`.
    """


@Magic("%verify", places="targets", operands="targets", lists="")
def verify(*targets: Any) -> Result:
    """Check runs against their digests, or a notebook against a rerun.

    For a run it checks every file, and runs nothing.

    `ulplab verify NOTEBOOK` reruns the cells and confirms each recorded result bit for bit, timings, addresses
    and run ids aside. It leaves no files behind, and exits with 1 at the first cell that differs. A cell tagged
    `skip-verify` is run but not compared. In a cell, a notebook is not rerun: only the runs that it names are
    checked.

    targets: Runs, folders of runs, or notebooks. By default, the runs that %results
    lists.

    In a cell it is `%verify [TARGETS...] [flags]`.
    """


@Magic("%hardware", places="runs", operands="runs baseline", lists="")
def hardware(*runs: Any, baseline: Any = None, save: Any = None, output: Any = None) -> Result:
    """Compare runs from different machines.

    Rows are paired by kernel and shape. Each gets a class that says how far it can be compared with the
    baseline's: outputs need the same inputs and arithmetic, and times also one clean commit and the same settings.
    Where both runs were made with `--save-output`, outputs that differ are compared element by
    element.

    runs: Runs of %compare or %benchmark, or of Matmul-Inspector.
    baseline: The run to measure from; by default the first.
    save: Save the run under this name, in a new directory beside the notebook.
    output: Save the run in exactly this directory, which must not exist.

    In a cell it is `%hardware RUNS... [flags]`.
    """


@Magic("%report", places="sources", operands="sources", lists="")
def report(*sources: Any, output: Any = None, title: Any = None, no_code: bool | None = None, bundle: bool | None = None, anonymous: bool | None = None) -> Result:
    """Publish notebooks and runs as one HTML page, or as Markdown with images.

    It reruns nothing: a notebook appears as it was last saved. The page needs no network and no script, and
    prints well. An appendix ties each figure to its run, and gives the commands that check
    it.

    `--bundle` also packs the notebooks, the files that they read and their runs into a zip archive, which `ulplab
    verify` passes wherever it is unpacked.

    sources: Notebooks, runs, or folders of runs. By default this notebook.
    output: The file to write; by default the notebook's name with .html, or report.html. A zip archive is a
    bundle alone.
    title: The title; by default the notebook's heading, or the file's name.
    no_code: Leave the code out.
    bundle: Also write OUT.zip, with the report, the notebooks, the files that they read and their
    runs.
    anonymous: Leave out user names, host names and home paths.

    In a cell it is `%report [SOURCES...] [flags]`.
    """


@Magic("%help", places="name subcommand", operands="", lists="")
def help(name: Any = None, subcommand: Any = None, /) -> Result:
    """Describe a magic, a function, a kernel or a variable.

    Without a name it lists the magics. `%help functions` lists the functions, and `%help syntax` says how magics
    read their arguments.

    name: A magic, a function, a kernel or a variable.
    subcommand: One part of a magic that has several.

    In a cell it is `%help [NAME] [SUBCOMMAND] [flags]`.
    """


@Magic("%who", places="", operands="", lists="")
def who() -> Result:
    """List the variables.

    In a cell it is `%who [flags]`.
    """


@Magic("%time", places="code", operands="code", lists="")
def time(code: Any, /) -> Result:
    """Run a line, and say how long it took.

    This is one run by the host's clock. Time spent in the emulator says nothing of a
    GPU's.

    code: A statement, an expression or another magic.

    In a cell it is `%time CODE [flags]`.
    """


@Magic("%%time", places="", operands="", lists="")
def time_cell(source: str, /) -> Result:
    """Run a cell, and say how long it took.

    In a cell it is `%%time`.
    """


@Magic("%reset", places="names", operands="", lists="")
def reset(*names: Any) -> Result:
    """Forget variables.

    Without names it forgets them all, and releases the devices that cells have opened.

    names: The variables to forget.

    In a cell it is `%reset [NAMES...] [flags]`.
    """


@Magic("%%check", places="", operands="", lists="")
def check(source: str, /, *, hint: Any = None) -> Result:
    """Check the answer to an exercise.

    The cell holds `assert` statements, whose messages say what is wrong. If one fails, or the answer raises any
    other error, the output begins with "Not yet" and the notebook goes on. Otherwise it begins with "Correct", and
    adds the text on the cell's last line, if there is one.

    `ulplab grade` runs a notebook's checks on its copies that students hand in.

    hint: What to offer, folded away, beside a wrong answer.

    In a cell it is `%%check [flags]`.
    """


@Magic("%doctor", places="", operands="", lists="")
def doctor(*, selftest: bool | None = None, full: bool | None = None, exhaustive: bool | None = None, kernels: int | None = None, seed: int | None = None, record: Any = None, against: Any = None, device: Any = None) -> Result:
    """Check the set-up, and say how to mend it.

    It says what is here, what is absent and how to get it. What is absent only narrows what ulplab can do; as a
    command it exits with 1 only if something is broken.

    selftest: Run the conformance suite of CUDA devices. With a GPU, compare it with the emulator bit for
    bit.
    full: Also hold the emulator to the GPU on every form of every instruction, the math library and random
    kernels, which takes minutes. Without a GPU, hold it to the recording of one.
    exhaustive: As --full, and take the special function unit and the math library through all 2^32
    inputs.
    kernels: How many random kernels --full runs. Default 2000.
    seed: The seed of the first of them.
    record: As --full, and write the digests of what the GPU gave, to send to those who lack
    one.
    against: As --full, but against such a recording.
    device: The GPU to test, such as gpu:1. Default auto.

    In a cell it is `%doctor [flags]`.
    """


_MAGICS = [
    "%bits",
    "%show",
    "%ls",
    "%numberline",
    "%formats",
    "%plot",
    "%explain",
    "%%explain",
    "%accuracy",
    "%compare",
    "%trace",
    "%why",
    "%%cuda",
    "%%ptx",
    "%%c",
    "%sanitize",
    "%memory",
    "%benchmark",
    "%crossover",
    "%roofline",
    "%autotune",
    "%study",
    "%quantize",
    "%splitk",
    "%ptx",
    "%sass",
    "%nki",
    "%evidence",
    "%save",
    "%results",
    "%replay",
    "%verify",
    "%hardware",
    "%report",
    "%help",
    "%who",
    "%time",
    "%%time",
    "%reset",
    "%%check",
    "%doctor",
]
