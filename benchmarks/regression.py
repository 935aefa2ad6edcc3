"""`PMTRegressor` beside MiniRocket with a ridge, by R² in percent on held-out series.

python -m benchmarks.regression ../shared/data
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pmt
from benchmarks.cache import RESULTS, cached


def covid(data):
    """The sample has no test part: five folds, with the encoder pretrained on all the series, without targets."""
    sample = pmt.read(data / "formats" / "Covid3Month_TRAIN.ts")
    return sample.X, sample.y.astype(float), len(sample), list(KFold(5, shuffle=True, random_state=0).split(sample.X))


def gyroscope(data):
    """HAR: the log of the gyroscope's spread, from the accelerometer alone, with 100 targets."""
    arrays = np.load(data / "classification" / "HAR.npz")
    X, pool = np.concatenate([arrays["X_train"], arrays["X_test"]]), len(arrays["X_train"])
    labelled = np.random.default_rng(0).permutation(pool)[:100]
    return X[:, :3], np.log(X[:, 3:6].std(2).mean(1)), pool, [(labelled, np.arange(pool, len(X)))]


def oil(data):
    """ETTh2: by how much the next day's oil is warmer than this day's, from four days of all the channels."""
    values = pd.read_csv(data / "forecasting" / "ETTh2.csv").iloc[:14400, 1:].to_numpy()
    windows = sliding_window_view(values, 120, 0)[::12]
    y = windows[:, -1, 96:].mean(1) - windows[:, -1, 72:96].mean(1)
    return windows[..., :96].copy(), y, 950, [(np.arange(950), np.arange(960, len(y)))]


def measure(X, y, pool, folds):
    from aeon.transformations.collection.convolution_based import MiniRocket

    def r2(model, inputs):
        predicted = [model.fit(inputs[train], y[train]).predict(inputs[test]) for train, test in folds]
        return 100 * r2_score(np.concatenate([y[test] for _, test in folds]), np.concatenate(predicted))

    encoders = {"pmt": pmt.PMTEncoder(verbose=False), "pmt, untrained": pmt.PMTEncoder(max_steps=0, verbose=False)}
    results = {name: r2(pmt.PMTRegressor(encoder=encoder.fit(X[:pool])), X) for name, encoder in encoders.items()}
    ridge = make_pipeline(StandardScaler(with_mean=False), RidgeCV(np.logspace(-3, 6, 19)))
    return results | {"MiniRocket": r2(ridge, MiniRocket(n_jobs=2, random_state=0).fit(X[:pool]).transform(X))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, folder = parser.parse_args().data, RESULTS / "test" / "regression"
    results = {f.__name__: cached(folder / f"{f.__name__}.json", measure, *f(data)) for f in (covid, gyroscope, oil)}
    print(pd.DataFrame(results).T.round(1).to_string())


if __name__ == "__main__":
    main()
