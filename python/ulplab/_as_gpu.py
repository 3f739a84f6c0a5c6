"""Running PyTorch on the CPU with a GPU's bits, and the account of such a run."""

import collections
import contextlib
import dataclasses
import os
import threading
from collections.abc import Iterator

from ._calls import call

RECORDED, PUBLISHED, UNGUARANTEED = (
    "checked against hardware recordings",
    "from a published model only",
    "not guaranteed",
)

_thread = threading.local()


@dataclasses.dataclass(frozen=True)
class Step:
    """An operation whose bits IEEE 754 does not fix."""

    operation: str  # PyTorch's name for it
    operands: str  # their shapes and dtype
    method: str  # its plan or kernel
    evidence: str
    why: str


class GPURun:
    """What ran inside one `as_gpu`, and how far its bits can be trusted. `steps` has the operations in order."""

    def __init__(self, gpu: str, strict: bool) -> None:
        self.gpu = gpu
        self.strict = strict
        self.steps: list[Step] = []
        self._distinct: dict[Step, Step] = {}

    def _note(self, step: Step) -> None:
        self.steps.append(self._distinct.setdefault(step, step))

    @property
    def evidence(self) -> str:
        """That of the weakest step."""
        kinds = {step.evidence for step in self._distinct}
        return UNGUARANTEED if UNGUARANTEED in kinds else RECORDED if kinds <= {RECORDED} else PUBLISHED

    @property
    def unmodelled(self) -> list[Step]:
        """The steps that have the CPU's bits, each once."""
        return [step for step in self._distinct if step.evidence == UNGUARANTEED]

    def __repr__(self) -> str:
        doubtful = collections.Counter(step for step in self.steps if step.evidence != RECORDED)
        lines = [f"{len(self.steps)} operations as on the {self.gpu}: {self.evidence}"]
        for step, count in doubtful.items():
            lines.append(f"  {count} × {step.operation} of {step.operands}: {step.evidence}; {step.why}")
        return "\n".join(lines)


def present_run() -> GPURun | None:
    return getattr(_thread, "run", None)


@contextlib.contextmanager
def as_gpu(gpu: str | os.PathLike[str] = "h200", *, strict: bool = True) -> Iterator[GPURun]:
    """Gives PyTorch's operations on CPU tensors the bits that they have on a GPU.

        with ulplab.as_gpu("h200") as run:
            logits = model(tokens)

    `gpu` is "h100" (SXM), "h200", or a file from `ulplab splitk record --torch`. An operation or a shape that is not
    modelled raises NotModelledError. With `strict=False` it runs as usual, and is listed in `run.unmodelled`.
    Only this thread is affected, and no gradients are kept.
    """
    from ._dispatch import intercepting  # which imports torch

    run, outer = GPURun(os.fsdecode(gpu), strict), present_run()
    call("_torch_gpu", run.gpu)
    _thread.run = run
    try:
        with contextlib.nullcontext() if outer else intercepting():
            yield run
    finally:
        _thread.run = outer


def changed_methods(first: list[Step], second: list[Step]) -> list[str]:
    """Returns a sentence for each operation that two runs of the same code computed in different ways."""
    if [step.operation for step in first] != [step.operation for step in second]:
        return []
    pairs = dict.fromkeys(pair for pair in zip(first, second, strict=True) if pair[0].method != pair[1].method)
    return [
        f"The GPU computes {a.operation} of {a.operands} as “{a.method}”, but of {b.operands} as “{b.method}”."
        for a, b in pairs
    ]
