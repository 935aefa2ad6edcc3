"""Seconds to segment generated series beside ClaSP, and how the three tools grow with length.

`python -m benchmarks.segmentation_speed [--lengths N ...] [--limit SECONDS]`. Every time includes pretraining.
"""

import argparse
import multiprocessing
import time

import numpy as np

import pmt
from benchmarks.segmentation import METHODS, covering

SEGMENTS = 5


def generated(length, seed=0):
    """A wave of wandering speed whose harmonics change four times, and those change points."""
    rng = np.random.default_rng(seed)
    changes = ((np.arange(1, SEGMENTS) + rng.uniform(-0.3, 0.3, SEGMENTS - 1)) * length / SEGMENTS).astype(int)
    angle, owner = np.cumsum(rng.normal(0.125, 0.02, length)), changes.searchsorted(np.arange(length), "right")
    x = np.sin(angle) + 0.1 * rng.standard_normal(length)
    for order in (2, 3, 4):
        x += rng.uniform(0, 0.7, SEGMENTS)[owner] * np.sin(order * angle + rng.uniform(0, 2 * np.pi, SEGMENTS)[owner])
    return x, changes.tolist()


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def beside_peer(name, pipe):
    METHODS[name](generated(3000)[0])  # compiles ClaSP, and loads PyTorch
    x, truth = generated(100_000)
    pipe.send("ready")
    found, seconds = timed(METHODS[name], x)
    pipe.send(f"{seconds:.1f} s, covering {covering(truth, found, len(x)):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lengths", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--methods", nargs="*", default=["pmt", "untrained", "clasp"])
    parser.add_argument("--limit", type=float, default=60, help="seconds after which a method is stopped")
    given, context = parser.parse_args(), multiprocessing.get_context("spawn")
    for name in given.methods:
        ours, theirs = context.Pipe()
        process = context.Process(target=beside_peer, args=(name, theirs))
        process.start()
        theirs.close()
        ours.recv()
        print(f"{name}, 100,000 samples:", ours.recv() if ours.poll(given.limit) else f"over {given.limit:g} s")
        process.kill()
    for length in given.lengths:
        x, truth = generated(length)
        found, seconds = timed(METHODS["pmt"], x)
        print(f"{length:,} samples: segment {seconds:.1f} s, covering {covering(truth, found, length):.3f}")
        _, seconds = timed(lambda x: pmt.PMTAnomalyDetector(verbose=False).fit(x).score_samples(x), x)
        print(f"{length:,} samples: anomalies {seconds:.1f} s")
        print(f"{length:,} samples: index {timed(pmt.PMTSearch(verbose=False).fit, x)[1]:.1f} s")


if __name__ == "__main__":
    main()
