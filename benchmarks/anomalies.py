"""Anomaly detection beside three peers: `python -m benchmarks.anomalies DATA [METHOD ...]`.

Where a series names a clean first part, every method is fitted on it and judged on the rest. Otherwise it is fitted
on the contaminated series itself. There is no point adjustment and no threshold.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import find_peaks
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score

import pmt
from benchmarks.cache import RESULTS, cached, data_and_methods
from pmt.data.periods import autocorrelation

TOP_SPAN = 100  # samples around a method's highest score; true if any of them is labelled


def series(data: Path):
    """Yield each series' name, values, labels and the length of its clean part (0 if none is named)."""
    for path in sorted((data / "anomaly").rglob("*.*")):
        parts = path.stem.split("_")
        if path.suffix == ".txt":
            x, (clean, first, last) = np.loadtxt(path), map(int, parts[-3:])
            yield path.stem, x, (np.arange(len(x)) >= first) & (np.arange(len(x)) <= last), clean
        else:
            x, labels = pd.read_csv(path).iloc[:, -2:].to_numpy(float).T
            yield path.stem, x, labels > 0, int(parts[parts.index("tr") + 1]) if "tr" in parts else 0


def period(x):
    """The lag of the highest autocorrelation peak from 10 to 400, or else 100."""
    correlation = autocorrelation(x, 401)
    peaks = [lag for lag in find_peaks(correlation)[0] if lag >= 10]
    return int(max(peaks, key=correlation.__getitem__, default=100))


def matrix_profile(history, x, window):
    import stumpy

    profile = stumpy.stump(x, window) if history is x else stumpy.stump(x, window, history, ignore_trivial=False)
    return profile[:, 0].astype(float)


def subsequence_pca(history, x, window):
    """What is left of a window outside the components that hold 90% of the history's variance."""
    model, windows = PCA(0.9).fit(sliding_window_view(history, window)), sliding_window_view(x, window)
    return np.square(windows - model.inverse_transform(model.transform(windows))).sum(1)


def isolation_forest(history, x, window):
    model = IsolationForest(n_estimators=200, random_state=0).fit(sliding_window_view(history, window))
    return -model.score_samples(sliding_window_view(x, window))


def peer(score_windows, window, history, x):
    """A sample's score is the mean over the windows that hold it."""
    box = np.ones(window or period(history))
    scores = score_windows(history, x, len(box))
    return np.convolve(scores, box) / np.convolve(np.ones_like(scores), box)


def ours(history, x, **settings):
    return -pmt.PMTAnomalyDetector(verbose=False, **settings).fit(history).score_samples(x)


def among_noise(history, x):
    """Ours, with five generated channels of noise beside the series."""
    x = np.vstack([x, np.random.default_rng(0).standard_normal((5, len(x)))])
    return ours(x[:, : len(history)], x)


METHODS = {"pmt": ours, "untrained": partial(ours, max_steps=0), "noise": among_noise} | {
    f"{method.__name__}-{window or 'period'}": partial(peer, method, window)
    for method in (matrix_profile, subsequence_pca, isolation_forest)
    for window in (None, 100)
}


def judge(scores, labels):
    top = int(np.median(np.flatnonzero(scores == scores.max())[:TOP_SPAN]))
    hit = labels[max(0, top - TOP_SPAN // 2) : top + TOP_SPAN // 2].any()
    return {"auc_pr": float(average_precision_score(labels, scores)), "top_span": int(hit)}


def run(method, x, labels, clean):
    return judge(METHODS[method](x[:clean] if clean else x, x)[clean:], labels[clean:])


def main():
    given, rows = data_and_methods(__doc__, METHODS), []
    for method in given.methods:
        for name, *case in series(given.data):
            result = cached(RESULTS / "anomalies" / method / f"{name}.json", run, method, *case)
            rows.append({"method": method, "source": "UCR" if "UCR" in name else "NAB"} | result)
    table = pd.DataFrame(rows)
    for measure, how in (("auc_pr", "mean"), ("top_span", "sum")):
        print(measure, table.pivot_table(measure, "method", "source", how, margins=True).drop("All").round(3), sep="\n")


if __name__ == "__main__":
    main()
