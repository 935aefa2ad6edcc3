"""Timing on a noisy machine."""

import time

import numpy as np


def seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def median_seconds(calls, repeats=3):
    """Each call's median time after a warm-up. They take turns, so that a slow spell falls on all."""
    times = [[seconds(call) for call in calls] for _ in range(repeats + 1)]
    return np.median(times[1:], 0)
