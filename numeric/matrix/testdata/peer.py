"""For each line of input, does the named work once and prints its seconds."""

import math
import sys
import time

import ml_dtypes
import numpy as np

work, size = sys.argv[1], int(sys.argv[2])
values = np.random.default_rng(1).standard_normal(size)
singles = values.astype(np.float32)
floats = values.tolist() if work == "fsum" else []

for _ in sys.stdin:
    start = time.perf_counter()
    if work == "fsum":
        math.fsum(floats)
    else:
        singles.astype(ml_dtypes.float8_e4m3fn)
    print(time.perf_counter() - start, flush=True)
