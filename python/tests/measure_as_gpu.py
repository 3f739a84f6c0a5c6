"""Prints how many times as long as PyTorch's own f32 a model takes under as_gpu, as JSON, for BenchmarkTargetAsGPU.

The ratios of CPU time are against one thread, since PyTorch's others spin while they wait.
"""

import json
import statistics
import time

import psutil
import torch
from models import Model, seeded, tokens

import ulplab

PAIRS, TURN_SECONDS = 9, 0.3  # a child's CPU time is counted in ticks, so a turn is many runs


def cpu_time():
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)


def each(clock, model, x):
    """Returns the mean time of a run."""
    model(x)
    start, runs = clock(), 0
    while clock() - start < TURN_SECONDS:
        model(x)
        runs += 1
    return (clock() - start) / runs


def ratio(clock, model, peer, x):
    """Returns the median over turns, since the host's speed drifts."""
    ratios = []
    for _ in range(PAIRS):
        usual = each(clock, peer, x)
        with ulplab.as_gpu("h200"):
            ratios.append(each(clock, model, x) / usual)
    return statistics.median(ratios)


with ulplab.as_gpu("h200"):
    children = psutil.Process().children()
figures, threads = {}, torch.get_num_threads()
for style, dtype in ("llama", torch.bfloat16), ("gpt", torch.float16):
    model, peer = seeded(Model(style), dtype), seeded(Model(style), torch.float32)
    for batch, length in (4, 128), (1, 1):
        x = tokens(batch, length)
        torch.set_num_threads(threads)
        figures[f"{style}-{batch}x{length}-times"] = ratio(time.perf_counter, model, peer, x)
        torch.set_num_threads(1)
        figures[f"{style}-{batch}x{length}-cpu-times"] = ratio(cpu_time, model, peer, x)
print(json.dumps(figures))
