"""Covering on the Time Series Segmentation Benchmark: `python -m benchmarks.segmentation DATA [METHOD ...]`.

Settings were chosen on the odd-numbered rows of desc.txt (the first is 1), so the even ones are the held-out half.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

import pmt
from benchmarks.cache import RESULTS, cached, data_and_methods


def clasp(x):
    from claspy.segmentation import BinaryClaSPSegmentation

    return BinaryClaSPSegmentation(n_jobs=1).fit_predict(x)


def ours(**settings):
    return lambda x: pmt.PMTSegmenter(verbose=False, **settings).fit_predict(x)


def beside(side):
    """Ours, with a generated second channel that has no regimes."""
    return lambda x: ours()(np.stack([x, side(np.random.default_rng(0).standard_normal(len(x)))]))


METHODS = {"pmt": ours(), "untrained": ours(max_steps=0), "clasp": clasp}
METHODS |= {"noise": beside(lambda noise: noise), "drift": beside(np.cumsum)}


def series(data: Path):
    """Yield each series' number, name, values and true change points."""
    for number, row in enumerate((data / "segmentation" / "desc.txt").read_text().split(), 1):
        name, _, *changes = row.split(",")
        yield number, name, np.loadtxt(data / "segmentation" / f"{name}.txt"), [int(at) for at in changes]


def covering(truth, found, length):
    """The mean, over samples, of the best Jaccard index between the sample's true segment and a found one."""
    true, ours = (list(pairwise([0, *sorted(changes), length])) for changes in (truth, found))
    best = [max((min(b, d) - max(a, c)) / (max(b, d) - min(a, c)) for c, d in ours) for a, b in true]
    return float(np.average(best, weights=[b - a for a, b in true]))


def main():
    given, rows = data_and_methods(__doc__, METHODS), []
    for method in given.methods:
        for number, name, x, truth in series(given.data):
            path = RESULTS / "segmentation" / method / f"{name}.json"
            found = cached(path, lambda x, method: [int(at) for at in METHODS[method](x)], x, method)
            rows.append((method, "odd" if number % 2 else "even", covering(truth, found, len(x))))
    table = pd.DataFrame(rows, columns=["method", "half", "covering"])
    print(table.pivot_table("covering", "method", "half", margins=True, margins_name="all").drop("all").round(3))


if __name__ == "__main__":
    main()
