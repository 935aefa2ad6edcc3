"""Time and memory on a noisy machine."""

import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np


def seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def median_seconds(calls, repeats=3, warm_up=1):
    """Each call's median time. They take turns, so that a slow spell falls on all."""
    times = [[seconds(call) for call in calls] for _ in range(warm_up + repeats)]
    return np.median(times[warm_up:], 0)


def status_gigabytes(field, process="self"):
    """A figure of a Linux process's memory: VmHWM is its peak, and RssAnon what is its own and no file's."""
    found = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 / 1e9 if found else 0.0


def peak_gigabytes(prepare, *arguments):
    """How far the call that `prepare(*arguments)` returns raises a new process's memory."""
    # With this, the allocator gives freed arrays back at once, so the peak is what was in use.
    fresh = multiprocessing.get_context("spawn")
    with patch.dict(os.environ, MALLOC_MMAP_THRESHOLD_="65536"), ProcessPoolExecutor(1, fresh) as pool:
        return pool.submit(_peak, prepare, *arguments).result()


def _peak(prepare, *arguments):
    call = prepare(*arguments)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = status_gigabytes("VmRSS")
    call()
    return status_gigabytes("VmHWM") - before


def gpu_peak_gigabytes(call):
    import torch

    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return (torch.cuda.max_memory_allocated() - before) / 1e9
