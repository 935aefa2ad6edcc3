"""Seconds to segment generated series beside ClaSP, and how the three tools grow with length.

`python -m benchmarks.segmentation_speed [--lengths N ...] [--no-peer]`. Every time includes pretraining.
"""

import argparse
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lengths", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()
    x, truth = generated(100_000)
    for name in [] if given.no_peer else ["pmt", "untrained", "clasp"]:
        METHODS[name](generated(3000)[0])  # compiles ClaSP, and loads PyTorch
        found, seconds = timed(METHODS[name], x)
        print(f"{name}: {len(x):,} samples in {seconds:.1f} s, covering {covering(truth, found, len(x)):.3f}")
    for length in given.lengths:
        x, truth = generated(length)
        found, segment = timed(METHODS["pmt"], x)
        _, score = timed(lambda x: pmt.PMTAnomalyDetector(verbose=False).fit(x).score_samples(x), x)
        _, index = timed(pmt.PMTSearch(verbose=False).fit, x)
        print(
            f"{length:,} samples: segment {segment:.1f} s (covering {covering(truth, found, length):.3f}), "
            f"anomalies {score:.1f} s, index {index:.1f} s"
        )


if __name__ == "__main__":
    main()
