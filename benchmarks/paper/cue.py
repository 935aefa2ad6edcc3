"""Cue retention: can a logistic probe tell, from the last window alone, whether a FordA series had a faint burst?

    python -m benchmarks.paper.cue DATA [--paper-size]

No encoder is trained on bursts. The probe is fitted on series of the training split, and scored on the other split.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.paper import backbones
from benchmarks.paper.study import DEFAULT, TS2VEC, Study, show, spread
from pmt.nn import PMT

SETTINGS = [(5, 26), (0.5, 100), (0.3, 48), (0.2, 24), (0.15, 16), (0.1, 12)]  # amplitude and width
MAIN = (0.5, 100)
PLACES = np.array([0.25, 0.5, 0.75, 1.0])
_LONG_SERIES = 300  # on each side of the split


def with_bursts(X, places, amplitude, width):
    """Add a burst to each series, centred within 2% of the length of its place, as far as it fits."""
    X, length = X.copy(), X.shape[-1]
    centres = (places + np.random.default_rng(1).uniform(-0.02, 0.02, len(X))) * length
    for series, start in zip(X[:, 0], np.clip(centres - width / 2, 0, length - width).astype(int), strict=True):
        span = slice(start, start + width)
        series[span] += amplitude * np.delete(series, span).std() * np.hanning(width)
    return X


def standardised(X):
    return (X - X.mean(-1, keepdims=True)) / X.std(-1, keepdims=True)


class Trial:
    """Half of the series get a burst. The probe is fitted on the first half of `X`, and scored on the second."""

    def __init__(self, X, read):
        rng = np.random.default_rng(0)
        self.has_burst, self.places = rng.permutation(len(X)) % 2 == 1, rng.choice(PLACES, len(X))
        self.X, self.read, self.plain = X, read, read(X[~self.has_burst])

    def scores(self, amplitude, width):
        y, half = self.has_burst, len(self.X) // 2
        features = np.empty((len(y), self.plain.shape[1]))
        features[~y], features[y] = self.plain, self.read(with_bursts(self.X[y], self.places[y], amplitude, width))
        probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)).fit(features[:half], y[:half])
        said, y, places = probe.decision_function(features[half:]), y[half:], self.places[half:]
        by_place = {f"{p:.0%}": roc_auc_score(y[rows], said[rows]) for p in PLACES for rows in [~y | (places == p)]}
        return {"AUC": roc_auc_score(y, said), "accuracy": np.mean((said > 0) == y), **by_place}


def last_window(encoder, X):
    """The last window's memory, averaged over its slots; without a memory, the mean of that window's tokens."""
    encoded = encoder.encode(X)
    if encoder.geometry_.has_memory:
        return encoded.memory[:, -1].mean(1)
    return encoded.tokens[:, -encoder.geometry_.window :].mean(1)


def measure(study, name, seed, variant):
    task = study.task(name)
    scored = task.X[task.pool :]
    X = np.concatenate([task.X[: task.pool][: len(scored)], scored])
    if variant == TS2VEC:
        encoder, encode = None, study.ts2vec(name, seed)

        def read(X):
            return np.concatenate([encode(part)[:, -126:].mean(1) for part in np.array_split(X, 20)])
    else:
        encoder = study.encoder(name, seed, variant)
        read = partial(last_window, encoder)

    trial, rng = Trial(X, read), np.random.default_rng(0)
    results = {f"{amplitude}, {width}": trial.scores(amplitude, width) for amplitude, width in SETTINGS}
    results["standardised again"] = Trial(X, lambda X: read(standardised(X))).scores(*MAIN)
    joined = [side[rng.integers(len(side), size=(_LONG_SERIES, 10))] for side in np.split(X, 2)]
    results["ten times as long"] = Trial(np.concatenate(joined).reshape(2 * _LONG_SERIES, 1, -1), read).scores(*MAIN)
    if encoder and encoder.geometry_.has_memory:
        cut = PMT(replace(encoder.geometry_, without="carry")).to(encoder.network_.cls.device)
        cut.load_state_dict(encoder.network_.state_dict())
        encoder.featurizer_.network = cut.eval()
        results["carry cut"] = Trial(X, read).scores(*MAIN)
    return {f"{setting}|{score}": value for setting, scores in results.items() for score, value in scores.items()}


def main():
    study = Study(__doc__)
    variants = backbones.VARIANTS | {"PMA without PCL": {"pcl_weight": 0}}
    if study.paper_size:  # its figures come from the streaming variant
        variants["sPMA without PCL"] = {"backbone": "spma", "pcl_weight": 0}
    else:
        variants = {DEFAULT: DEFAULT} | variants | {"PMA without the trace": {"trace": False}}
    runs = {label: study.over_seeds("cue", "FordA", one, partial(measure, study)) for label, one in variants.items()}
    table = pd.DataFrame({label: spread(run, 3) for label, run in runs.items()}).loc[runs["PMA"].columns]
    table.index = table.index.str.split("|", expand=True)
    for score in ("AUC", "accuracy"):
        show(f"{score}, by amplitude and width; the last three at {MAIN}", table.xs(score, level=1).T)
    for setting in table.index.unique(0):
        show(f"AUC by the burst's place, at {setting}", table.loc[setting].drop(["AUC", "accuracy"]).T)


if __name__ == "__main__":
    main()
