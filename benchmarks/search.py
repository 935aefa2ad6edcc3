"""Precision at 10 on the wide sets: `python -m benchmarks.search DATA [METHOD ...] [--split dev]`.

The training split is indexed and up to 300 test series are the queries; a match is right if it has the query's class.
With `--split dev`, which settings were chosen on, the queries are a fifth of the training split, held out of the index.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import pmt
from benchmarks.cache import RESULTS, cached
from benchmarks.protocol import WIDE

QUERIES, TOP = 300, 10


def load(data: Path, name: str, split: str):
    """The indexed series and their classes, and the queries and theirs."""
    arrays, rng = np.load(data / "classification" / f"{name}.npz"), np.random.default_rng(0)
    X, y = arrays["X_train"], arrays["y_train"]
    if split == "dev":
        asked, kept = np.split(rng.permutation(len(y)), [min(QUERIES, len(y) // 5)])
        return X[kept], y[kept], X[asked], y[asked]
    asked = rng.permutation(len(arrays["y_test"]))[:QUERIES]
    return X, y, arrays["X_test"][asked], arrays["y_test"][asked]


def trimmed(series):
    return series[:, : series.shape[1] - np.isnan(series).all(0)[::-1].argmin()]


def euclidean(X, queries):
    """Each channel is z-normalised, after series of unequal lengths are stretched to one."""

    def normalised(series):
        places = np.linspace(0, series.shape[1] - 1, X.shape[-1])
        rows = np.array([np.interp(places, np.arange(len(row)), row) for row in series])
        return ((rows - rows.mean(1, keepdims=True)) / (rows.std(1, keepdims=True) + 1e-9)).ravel()

    asked, known = ([normalised(trimmed(series)) for series in part] for part in (queries, X))
    return cdist(asked, known).argsort(1)[:, :TOP]


def ours(X, queries, **settings):
    index = pmt.PMTSearch(verbose=False, **settings).fit(X)
    return np.array([index.search(trimmed(query), TOP).series.astype(int) for query in queries])


METHODS = {"pmt": ours, "untrained": partial(ours, max_steps=0), "euclidean": euclidean}


def precision(method, data, name, split):
    X, y, queries, classes = load(data, name, split)
    return float((y[METHODS[method](X, queries)] == classes[:, None]).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("methods", nargs="*", default=list(METHODS))
    parser.add_argument("--split", choices=["test", "dev"], default="test")
    given, table = parser.parse_args(), pd.DataFrame()
    for method in given.methods:
        for name in WIDE:
            path = RESULTS / "search" / given.split / method / f"{name}.json"
            table.loc[name, method] = cached(path, precision, method, given.data, name, given.split)
    table.loc["mean"] = table.mean()
    print(table.round(3))


if __name__ == "__main__":
    main()
