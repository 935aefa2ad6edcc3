"""Forecast errors and interval coverage, beside seasonal naive, a plain ridge and our linear path alone.

    python -m benchmarks.forecasting ../shared/data [--split dev]

`dev` moves everything back so that no test row is read.
"""

import joblib
import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.cache import RESULTS, cached, split_parser
from pmt import PMTForecaster
from pmt.data.reading import read_frame, read_frames

HORIZONS = (24, 48, 168, 336, 720)
OURS = {"linear path alone": {"linear_only": True}, "untrained": {"max_steps": 0}, "pmt": {}}


def plain_ridge(tracks, lags, horizon):
    """One ridge for all tracks on mean-removed lags. The last quarter of each track chooses its penalty."""

    def rows(first, last):
        parts = [x[max(0, int(first * len(x)) - lags) : int(last * len(x))] for x in tracks]
        windows = np.concatenate([sliding_window_view(x, lags + horizon) for x in parts if len(x) >= lags + horizon])
        windows = windows - windows[:, :lags].mean(1, keepdims=True)
        return windows[:, :lags], windows[:, lags:]

    def solve(x, y, penalties):
        gram, moment = x.T @ x, x.T @ y
        return [np.linalg.solve(gram + penalty * np.eye(lags), moment) for penalty in penalties]

    penalties, (x, y) = np.logspace(-1, 5, 7), rows(0.75, 1)
    best = np.argmin([np.mean((x @ w - y) ** 2) for w in solve(*rows(0, 0.75), penalties)])
    (weights,) = solve(*rows(0, 1), penalties[[best]])
    return lambda past: (past - past.mean(-1, keepdims=True)) @ weights + past.mean(-1, keepdims=True)


def run_ours(fit_on, horizon, forecast, truth, errors):
    """`forecast(model, quantile)` has the shape of `truth`."""
    results, fingerprint = {}, joblib.hash(fit_on if isinstance(fit_on, list) else fit_on.to_numpy().tobytes())
    for name, settings in OURS.items():
        # All horizons of a set pretrain the same encoder, so the later ones resume the first one's finished run.
        checkpoint = RESULTS / "encoders" / f"forecasting {name} {fingerprint}"
        model = PMTForecaster(horizon=horizon, checkpoint_dir=checkpoint, verbose=False, **settings).fit(fit_on)
        results[name] = errors(forecast(model, 0.5)) | {"weight": model.pmt_weight_}
        for share in (80, 95):
            low, high = (forecast(model, 0.5 + side * share / 200) for side in (-1, 1))
            results[name][f"{share}%"] = 100 * np.mean((low <= truth) & (truth <= high))
    return results


def table_cell(frame, scaled_by, start, horizon):
    frame = (frame - frame[:scaled_by].mean()) / frame[:scaled_by].std(ddof=0).replace(0, 1)
    x = frame.to_numpy().T
    windows = sliding_window_view(x, 336 + horizon, 1)[:, start - 336 :]
    past, truth = windows[..., :336], windows[..., 336:].transpose(1, 2, 0)

    def errors(forecast):
        return {"MSE": np.mean((forecast - truth) ** 2), "MAE": np.mean(np.abs(forecast - truth))}

    lags, hours = min(336, start // 2), np.arange(horizon) % 24
    peers = {
        "seasonal naive": past[..., -24:][..., hours],
        "hourly mean of a week": past[..., -168:].reshape(*past.shape[:2], 7, 24).mean(2)[..., hours],
        "ridge": plain_ridge(x[:, :start], lags, horizon)(past[..., -lags:]),
    }
    results = {name: errors(forecast.transpose(1, 2, 0)) for name, forecast in peers.items()}
    return results | run_ours(frame[:start], horizon, lambda m, q: m.backtest(frame, start, q), truth, errors)


def yearly_cell(series):
    past, truth = [x[:-6] for x in series], np.array([x[-6:] for x in series])
    usual_change = np.array([np.abs(np.diff(x)).mean() for x in past])[:, None]

    def errors(forecast):
        return {"MASE": np.mean(np.abs(forecast - truth) / usual_change)}

    lags = max(2, min(map(len, past)) - 6)
    ridge = plain_ridge([x / scale for x, scale in zip(past, usual_change, strict=True)], lags, 6)
    results = {
        "seasonal naive": errors(np.array([x[-1:] for x in past])),
        "ridge": errors(ridge(np.array([x[-lags:] for x in past]))),
    }
    return results | run_ours(past, 6, lambda m, q: m.predict(quantile=q)[:, 0], truth, errors)


def ett_start(dev):
    """The first row that is forecast."""
    return 8640 if dev else 11520


def cells(data, dev):
    """Yield a set's name, a horizon, and the function and arguments that score it."""
    start = ett_start(dev)
    for name in ("ETTh1", "ETTh2"):
        frame = read_frame(data / "forecasting" / f"{name}.csv")[: start + 2880]
        for label, columns in ((name, frame), (f"{name} OT", frame[["OT"]])):
            yield from ((label, horizon, table_cell, columns, 8640, start, horizon) for horizon in HORIZONS)
    start = 600 if dev else 800
    frame = read_frame(data / "forecasting" / "electricity_first1000h.csv")[: start + 200]
    yield "electricity", 24, table_cell, frame, start, start, 24
    series = [f.to_numpy()[:, 0] for f in read_frames(data / "formats" / "m1_yearly_dataset.tsf").values()]
    yield "yearly", 6, yearly_cell, [x[:-6] for x in series if len(x) >= 21] if dev else series


def main():
    parser = split_parser(__doc__)
    arguments = parser.parse_args()
    results = {}
    for name, horizon, *call in cells(arguments.data, arguments.split == "dev"):
        cell = cached(RESULTS / arguments.split / "forecasting" / f"{name} {horizon}.json", *call)
        results |= {(name, horizon, method): scores for method, scores in cell.items()}
    table = pd.DataFrame(results).T.rename_axis(["set", "horizon", "method"])
    for shown in (table, table.groupby(["set", "method"], sort=False).mean()):
        print(shown.round(3).to_string(na_rep=""), end="\n\n")


if __name__ == "__main__":
    main()
