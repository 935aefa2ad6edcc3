"""Milliseconds a query among a million spans of a generated recording: `python -m benchmarks.search_speed`."""

import tempfile

import numpy as np

import pmt
from benchmarks.segmentation_speed import generated, timed

SCALE, SAMPLES, QUERIES = 32, 4_000_028, 20


def main():
    x, rng = generated(SAMPLES)[0], np.random.default_rng(0)
    index, seconds = timed(pmt.PMTSearch(scale=SCALE, verbose=False).fit, x)
    print(f"indexed {len(index.vectors_):,} spans in {seconds:.1f} s")
    with tempfile.TemporaryDirectory() as folder:
        index.save(folder)
        index, seconds = timed(pmt.load, folder)
    print(f"loaded in {seconds:.1f} s")
    for length in (SCALE, 3 * SCALE):
        starts = rng.integers(SAMPLES - length, size=QUERIES)
        found, seconds = zip(*(timed(index.search, x[at : at + length]) for at in starts), strict=True)
        exact = sum(table.start_sample[0] == at for table, at in zip(found, starts, strict=True))
        print(f"query of {length}: median {1000 * np.median(seconds):.0f} ms; {exact} of {QUERIES} found themselves")
    print(f"patterns in {timed(index.patterns)[1]:.1f} s")


if __name__ == "__main__":
    main()
