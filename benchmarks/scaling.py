"""Long series beside full attention, and ten times the length, the cases or the channels. All data is generated.

    python -m benchmarks.scaling [--only attention tenfold]

Memory is how far `encode` or `transform` raises the process's peak, result included.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import pmt
from benchmarks.cache import RESULTS
from benchmarks.timing import gpu_peak_gigabytes, median_seconds, peak_gigabytes

LENGTHS = (780, 1_562, 3_125, 6_250, 12_499)
# The paper's width and depth, one token a sample, and half-overlapping windows of 100.
LONG = {"preset": "paper", "blocks": 6, "patch": 1, "kernel": 3, "window": 100, "max_steps": 0, "verbose": False}
BACKBONES = {"PMT": "pma", "full attention": "attention"}


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def long_encoder(backbone, device):
    return pmt.PMTEncoder(**LONG, backbone=backbone, device=device).fit(noise(4, 1, 256))


def long_encoding(backbone, tokens):
    return partial(long_encoder(backbone, "cpu").encode, noise(1, 1, tokens))


def attention(device="cpu", series=1, lengths=LENGTHS):
    encoders = {label: long_encoder(backbone, device) for label, backbone in BACKBONES.items()}
    times = {}
    for tokens in lengths:
        calls = [partial(encoder.encode, noise(series, 1, tokens)) for encoder in encoders.values()]
        times[tokens] = median_seconds(calls, 2)
    if device == "cpu":
        memory = [peak_gigabytes(long_encoding, backbone, tokens) for backbone in BACKBONES.values()]
    else:
        memory = list(map(gpu_peak_gigabytes, calls))
    table = pd.DataFrame(times, list(BACKBONES)).T
    print(table.assign(ratio=table.iloc[:, 1] / table.iloc[:, 0]).round(2).to_string(), "(seconds)")
    print(f"Memory at {tokens:,} tokens: PMT {memory[0]:.2f} GB, full attention {memory[1]:.2f} GB\n")

    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    for label in table:
        axes.loglog(table[label], "o-", label=label)
    axes.set(xlabel="Tokens in a series", ylabel="Seconds to encode it")
    axes.set_xticks(lengths, [f"{tokens:,}" for tokens in lengths])
    axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    axes.grid(alpha=0.3)
    axes.legend()
    RESULTS.mkdir(exist_ok=True)
    figure.savefig(RESULTS / f"length-{device}.png", dpi=110)


def default_work(method, cases, channels, length):
    """The model is fitted on series of 500 samples, so that ten times the length is ten times the tokens."""
    encoder = pmt.PMTEncoder(max_steps=0, verbose=False, device="cpu").fit(noise(16, channels, 500))
    return partial(getattr(encoder, method), noise(cases, channels, length))


def result_gigabytes(result):
    return sum(part.nbytes for part in ([result] if isinstance(result, np.ndarray) else vars(result).values())) / 1e9


def tenfold():
    shapes = {
        "length": [(16, 1, 10_000), (16, 1, 100_000)],
        "cases": [(1_000, 1, 500), (10_000, 1, 500)],
        "channels": [(400, 10, 500), (400, 100, 500)],
    }
    rows = {}
    for what, pair in shapes.items():
        for method in ("encode", "transform"):
            calls = [default_work(method, *shape) for shape in pair]
            small, large = median_seconds(calls, 2)
            rows[what, method] = {"seconds": small, "tenfold seconds": large, "ratio": large / small}
            for label, shape, call in zip(("GB", "tenfold GB"), pair, calls, strict=True):
                rows[what, method][label] = peak_gigabytes(default_work, method, *shape) - result_gigabytes(call())
    print(pd.DataFrame(rows).T.round(2).to_string(), "(GB beyond the result)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (attention, tenfold)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        parts[name]()
