"""Runs a program with NumPy's scalars, then times a call once for each line of input."""

import sys
import time

import numpy as np


def main(program: str, call: str) -> None:
    names: dict[str, object] = {"float32": np.float32, "float16": np.float16}
    exec(program, names)
    for _ in sys.stdin:
        start = time.perf_counter()
        eval(call, names)
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
