import copy
import functools
import hashlib
import json
import math
import pathlib
import pickle
import re
import threading

import pytest
import torch
from models import Model, noise, seeded, tokens
from support import same_bits
from torch.nn import functional as F

import ulplab

TESTS = pathlib.Path(__file__).parent
HOPPER = json.loads((TESTS / "hopper.json").read_text())
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16}
RECORDED = "checked against hardware recordings"


def digest(y):
    return hashlib.sha256(y.contiguous().view(torch.uint8).numpy().tobytes()).hexdigest()[:16]


@functools.cache
def in_f32(style):
    if not style.startswith("hf-"):
        return seeded(Model(style), torch.float32)
    T = pytest.importorskip("transformers")
    common = dict(vocab_size=1024, attn_implementation="eager", use_cache=False)
    if style == "hf-gpt2":
        config = T.GPT2Config(n_embd=512, n_layer=2, n_head=8, n_positions=128, **common)
        return seeded(T.GPT2LMHeadModel(config), torch.float32)
    heads = dict(num_attention_heads=8, num_key_value_heads=8)
    config = T.LlamaConfig(hidden_size=512, intermediate_size=1536, num_hidden_layers=2, **heads, **common)
    return seeded(T.LlamaForCausalLM(config), torch.float32)


def model_of(style, dtype):
    return copy.deepcopy(in_f32(style)).to(DTYPES[dtype])


@pytest.mark.parametrize("name", [name for name in HOPPER if " " in name])
@pytest.mark.parametrize("gpu", ["h100", "h200"])  # both gave these digests
def test_every_logit_is_the_gpus(gpu, name):
    model, refused = model_of(*name.split()), []
    for size, want in HOPPER[name].items():
        try:
            with ulplab.as_gpu(gpu) as run:
                y = model(tokens(*map(int, size.split("x"))))
        except ulplab.NotModelledError:
            refused.append(size)
            continue
        assert digest(getattr(y, "logits", y)) == want, size
        assert run.evidence == RECORDED, size
    assert refused in ([[], ["1x7"]] if name == "llama f32" else [[]])  # the table has no plan for one product


ELEMENTWISE = {
    **{name: getattr(torch, name) for name in "exp tanh erf sin cos sigmoid reciprocal".split()},
    **{name: lambda x, name=name: getattr(x.abs(), name)() for name in ("rsqrt", "sqrt", "log")},
    "silu": F.silu,
    "gelu": F.gelu,
    "gelu_tanh": torch.nn.GELU("tanh"),
    "square": torch.square,
    "cube": lambda x: x.clone().pow_(3.0),
    "power": lambda x: x.abs() ** 1.7,
    "base": lambda x: 10000.0 ** (x / 64),
    "divs": lambda x: x / 7.3,
    "muls": lambda x: torch.mul(x, 7.3, out=x.new_empty(0)),
    "adds": lambda x: x.clone().add_(7.3),
    "rsub": lambda x: 1.3 - x,
    "div": lambda x: x / noise(2, 4096).to(x.dtype),
    "alpha": lambda x: torch.sub(x, noise(2, 4096).to(x.dtype), alpha=-0.3),
}


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize("dtype", DTYPES)
def test_single_operations_are_the_gpus(dtype, mode):
    x = (noise(1, 4096) * torch.exp2(torch.arange(4096) % 12 - 6)).to(DTYPES[dtype])
    rows, weight, bias = (v.to(x.dtype) for v in (noise(3, 2, 5001) * 4 + 1, noise(4, 5001) / 4 + 1, noise(5, 5001)))
    with mode(), ulplab.as_gpu():
        results = {name: function(x) for name, function in ELEMENTWISE.items()}
        results |= {name: getattr(rows, name)(-1) for name in ("softmax", "log_softmax", "mean", "sum")}
        results["layer_norm"] = F.layer_norm(rows, [5001], weight, bias)
        results["rms_norm"] = F.rms_norm(rows, [5001], weight, 1e-6)
    assert [name for name, y in results.items() if digest(y) != HOPPER[name][dtype]] == []


def test_functions_are_cudas_on_any_input():
    names = "exp log sin cos tanh erf rsqrt".split()
    lines = "".join(f"out[{k} * n + i] = {name}f(x[i]);" for k, name in enumerate(names))
    source = f"""__global__ void each(const float *x, const float *y, float *out, int n) {{
        int i = blockIdx.x * 256 + threadIdx.x; {lines} out[{len(names)} * n + i] = powf(x[i], y[i]); }}"""
    try:
        kernel = ulplab.cuda(source, device="emulator").each
    except ulplab.NoHardwareError:
        pytest.skip("this needs the CUDA compiler")
    n = 1 << 16
    special = torch.tensor([0, -0.0, 1, -1, 2, -3, 0.5, math.inf, -math.inf, math.nan, 1e-42, 105615, 0.6, 3e38, 2**24])
    anything = torch.randint(-(2**31), 2**31, (n,), generator=torch.manual_seed(1)).int().view(torch.float32)
    x = torch.cat([special.repeat(len(special)), anything, noise(1, n) * 60, noise(2, n)])[: 3 * n]
    y = torch.cat([special.repeat_interleave(len(special)), noise(3, n), (noise(4, n) * 20).round(), noise(5, n) * 90])
    y, out = y[: 3 * n], torch.empty(len(names) + 1, 3 * n)
    kernel[3 * n // 256, 256](x, y, out, 3 * n)
    with ulplab.as_gpu():
        results = [getattr(x, name)() for name in names] + [x**y]
    for name, ours, theirs in zip([*names, "pow"], results, out, strict=True):
        if name == "erf" and "release 13.0" not in str(kernel.ptx):
            continue  # CUDA 13.2 has another erff than PyTorch 2.11 was built with
        differs = (ours.view(torch.int32) != theirs.view(torch.int32)) & ~(ours.isnan() & theirs.isnan())
        assert not differs.any(), (name, x[differs][:3], y[differs][:3], differs.sum())


def test_results_have_pytorchs_shapes_layouts_and_nearly_its_values():
    x, whole = noise(1, 3, 4, 5, 6), torch.arange(1, 7)
    for function in [
        lambda: x.sum(),
        lambda: x.mean((1, 2), keepdim=True),
        lambda: x.sum(0),
        lambda: x.half().sum(-1, dtype=torch.float32),
        lambda: x.transpose(1, 3).exp(),
        lambda: x.mT.softmax(-1),
        lambda: x.half().log_softmax(3, torch.float32),
        lambda: F.layer_norm(x, (5, 6)),
        lambda: F.rms_norm(x, (6,)),
        lambda: F.dropout(x, training=False),
        lambda: x[0, 0, 0, 0].tanh(),
        lambda: x[:0].exp().sum(0),
        lambda: torch.add(x.mT, x[0, 0].T, alpha=3),
        lambda: whole / 4 + whole.sqrt() * whole.sum() + 2 / whole + whole // 2,
        lambda: 1e4 ** (torch.arange(0, 8, 2, dtype=torch.float32) / 8),
        lambda: x.double() * 0.1 + x,
        lambda: whole.float()[:, None] @ x[0, 0, :1],
    ]:
        with ulplab.as_gpu():
            y = function()
        torch.testing.assert_close(y, function(), check_stride=True)


def under_autocast(x):
    with torch.autocast("cpu"):
        return F.linear(x.flatten().repeat(4)[None], noise(2, 512, 512))


@pytest.mark.parametrize(
    "function, words",
    [
        (lambda x: x.cumsum(0), "cumsum of 8×16 in float32"),
        (lambda x: x @ x.T, "the ways out"),
        (lambda x: x.T @ x, "transposed first factor"),
        (lambda x: x.softmax(0), "last axis"),
        (lambda x: x.T.sum(0), "contiguous"),
        (lambda x: x.flatten()[1:].sum(), "16-byte"),
        (lambda x: x.double().exp(), "f64"),
        (lambda x: F.scaled_dot_product_attention(x, x, x), "eager"),
        (lambda x: F.dropout(x, 1e-9), "random"),
        (lambda x: torch.linspace(0, 1, 7), "linspace"),
        (under_autocast, "autocast"),
    ],
)
def test_what_is_not_modelled_raises_or_is_listed(function, words):
    x = noise(1, 8, 16)
    with pytest.raises(ulplab.NotModelledError, match=words), ulplab.as_gpu():
        function(x)
    with ulplab.as_gpu(strict=False) as run:
        y = function(x)
    torch.testing.assert_close(y, function(x))
    assert run.evidence == "not guaranteed" and run.unmodelled[0].operation in repr(run)


def test_it_ends_with_its_block_and_its_thread():
    x, threads, results = noise(1, 4096).requires_grad_(), torch.get_num_threads(), []
    with ulplab.as_gpu() as outer:
        thread = threading.Thread(target=lambda: results.append(x.tanh()))
        thread.start()
        thread.join()
        with ulplab.as_gpu(strict=False) as inner:
            x.cumsum(0)
        theirs = x.tanh()
    assert same_bits(results[0], x.tanh()) and not same_bits(theirs, x.tanh())
    assert x.tanh().requires_grad and torch.get_num_threads() == threads
    assert [[step.operation for step in run.steps] for run in (outer, inner)] == [["tanh"], ["cumsum"]]
    with pytest.raises(ulplab.UsageError, match="h200"), ulplab.as_gpu("h2000"):
        pass


def test_diff_says_where_and_why_the_batch_changes_the_logits():
    model, x = in_f32("llama"), tokens(4, 1)
    with ulplab.as_gpu("h200"):
        with ulplab.capture(model) as one:
            model(x[:1])
        with ulplab.capture(model) as four:
            model(x)
    d = ulplab.diff(one, four[0:1])
    assert d.first == "blocks.0.q" and "The GPU computes mm of 1×512" in d.notes[0]
    assert any(row.added for row in d.rows)  # so its modules were run again with the GPU's bits
    assert ulplab.diff(pickle.loads(pickle.dumps(one)), four[0:1]).notes == d.notes


def test_the_manual():
    variables = {}
    for fence in re.findall(r"(?ms)^```py\n(.*?)^```$", (TESTS.parent.parent / "docs" / "as-gpu.md").read_text()):
        exec(fence, variables)
    assert variables["d"].first == "2" and variables["run"].evidence == RECORDED
