"""Time NumPy's f32 product of one size, once for each line of standard input."""

import sys
import time

import numpy as np


def main() -> None:
    size = int(sys.argv[1])
    a, b = np.random.default_rng(0).standard_normal((2, size, size), dtype=np.float32)
    for _ in sys.stdin:
        start = time.perf_counter()
        a @ b
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
