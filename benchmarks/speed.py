"""The default model's speed beside TS2Vec and MiniRocket, on FordA. Run it on an idle machine.

python -m benchmarks.speed ../shared/data [--only PART ...]
"""

import argparse
import multiprocessing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import pmt
from benchmarks.ours import head_for
from benchmarks.timing import median_seconds, seconds, status_gigabytes

SETS = ("FordA", "HAR", "ItalyPowerDemand", "LargeKitchenAppliances")


def load(folder, name):
    return np.load(folder / "classification" / f"{name}.npz")


def untrained(X):
    """Weights do not change the time."""
    return pmt.PMTEncoder(max_steps=0, verbose=False).fit(X)


def ts2vec(X):
    from ts2vec import TS2Vec

    return TS2Vec(X.shape[1], device="cpu", batch_size=8)


def peak_gigabytes():
    return status_gigabytes("VmHWM")


def pretraining(folder):
    X = load(folder, "FordA")["X_train"]
    ours = seconds(lambda: pmt.PMTEncoder(verbose=False).fit(X))
    theirs = seconds(lambda: ts2vec(X).fit(X.transpose(0, 2, 1)))
    print(f"Default pretraining: pmt {ours:.0f} s, TS2Vec {theirs:.0f} s, ratio {ours / theirs:.2f}")


def transform(folder):
    from aeon.transformations.collection.convolution_based import MiniRocket

    for name in SETS:
        X = load(folder, name)["X_train"][:1000]
        encoder, rocket, peer = untrained(X), MiniRocket(n_jobs=2).fit(X), ts2vec(X)
        calls = {
            "transform": lambda X=X, encoder=encoder: encoder.transform(X),
            "encode": lambda X=X, encoder=encoder: encoder.encode(X),
            "MiniRocket": lambda X=X, rocket=rocket: rocket.transform(X),
            "TS2Vec": lambda X=X, peer=peer: peer.encode(X.transpose(0, 2, 1), None, "full_series", batch_size=64),
        }
        rates = len(X) / median_seconds(calls.values(), 2)
        shown = ", ".join(f"{call} {rate:,.0f}" for call, rate in zip(calls, rates, strict=True))
        print(f"{name}, series/s: {shown}")


def one_series(folder):
    """Apart from the peers: once Numba's threads share the process, small operations take twice as long."""
    for name in SETS:
        X, y = load(folder, name)["X_train"][:1000], load(folder, name)["y_train"][:1000]
        classifier = pmt.PMTClassifier(encoder=untrained(X)).fit(X[:180], y[:180])
        (spent,) = median_seconds([partial(classifier.predict, X[:1])], 200)
        print(f"{name}: predict on one series {1000 * spent:.1f} ms")


def head(folder):
    X, y = load(folder, "FordA")["X_train"], load(folder, "FordA")["y_train"]
    encoder = untrained(X)
    features, rng = encoder.transform(X), np.random.default_rng(0)
    for count in (2, 200, 2_000, 20_000, 100_000):
        rows = np.argsort(y)[np.linspace(0, len(y) - 1, count).astype(int)]
        labelled = features[rows]
        labelled[:, ::16] += 0.5 * rng.standard_normal(labelled[:, ::16].shape, np.float32)  # no two rows alike
        new = head_for(encoder)()
        print(f"Head on {count:,} labels: {seconds(lambda: new.fit(labelled, y[rows])):.1f} s")  # noqa: B023


def stream(folder):
    X = load(folder, "FordA")["X_train"]
    encoder, signal = untrained(X), X.ravel()
    live, hop = encoder.stream(), encoder.network_.hop
    chunk, window = (median_seconds([lambda n=n: live.push(signal[:n])], 500)[0] for n in (4096, hop))
    print(f"Stream: {4096 / chunk:,.0f} samples/s in chunks of 4,096; {1000 * window:.2f} ms for one window of {hop}")


def long_stream(folder):
    """The same stretch of signal goes in again and again, so its tokens should stay the same."""
    X = load(folder, "FordA")["X_train"]
    encoder = untrained(X)
    live, signal = encoder.stream(), X.ravel()[: 800 * encoder.network_.hop]
    live.push(signal)
    first = live.push(signal).tokens
    for samples in (0, 100_000_000):
        while live.samples < samples:
            live.push(signal)
        (spent,), drift = median_seconds([lambda: live.push(signal)], 9), np.abs(live.push(signal).tokens - first).max()
        print(
            f"At {live.samples:,}: {len(signal) / spent:,.0f} samples/s, {peak_gigabytes():.2f} GB, drift {drift:.0e}"
        )


def forecast(folder):
    frame = pd.read_csv(folder / "forecasting" / "ETTh1.csv")[:11520]
    model = pmt.PMTForecaster(horizon=720, verbose=False)
    print(f"Forecaster's fit on ETTh1 at horizon 720: {seconds(lambda: model.fit(frame)):.0f} s")


def wide_forecast(_):
    rng = np.random.default_rng(0)
    x = np.sin(np.arange(26_000) * np.pi / 12 + rng.uniform(0, 6, (321, 1))) + 0.03 * rng.standard_normal(
        (321, 26_000)
    ).cumsum(1)
    spent = seconds(lambda: pmt.PMTForecaster(horizon=720, verbose=False).fit(x).predict())
    print(f"Forecast, 321 generated channels × 26,000 rows, horizon 720: {spent:.0f} s, peak {peak_gigabytes():.1f} GB")


def many_forecasts(folder):
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS, Theta

    rng, days = np.random.default_rng(0), pd.date_range("2024", periods=300)
    x = rng.normal(size=(2000, 300)).cumsum(1) + rng.normal(100 + days.day_of_week.to_numpy(), 3, (2000, 300))
    table = pd.DataFrame({"unique_id": np.arange(2000).repeat(300), "ds": np.tile(days, 2000), "y": x.ravel()})
    for name, peer in (("Theta", Theta), ("ETS", AutoETS)):
        run = partial(StatsForecast([peer(season_length=7)], "D", n_jobs=2).forecast, 14, table)
        print(f"2,000 generated series of 300 days, {name}: {seconds(run):.0f} s")
    for linear_only in (True, False):
        model = pmt.PMTForecaster(horizon=14, linear_only=linear_only, verbose=False)
        print(f"pmt, {linear_only=}: {seconds(lambda: model.fit(table).predict()):.0f} s")  # noqa: B023


PARTS = {
    part.__name__: part
    for part in (pretraining, transform, one_series, head, stream, long_stream, forecast, wide_forecast, many_forecasts)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    for name in arguments.only:  # a process each, so that each has its own peak memory
        process = multiprocessing.get_context("spawn").Process(target=PARTS[name], args=(arguments.data,))
        process.start()
        process.join()


if __name__ == "__main__":
    main()
