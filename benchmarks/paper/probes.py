"""The paper's two probes: a linear SVM on the summary, and a sliding ridge for forecasts.

python -m benchmarks.paper.probes DATA [--only classification forecasting] [--paper-size]
"""

from functools import partial

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.forecasting import HORIZONS, ett_start
from benchmarks.paper.sizes import SMALL_STEPS
from benchmarks.paper.study import Study, show, spread
from benchmarks.protocol import FEW
from pmt import PMTForecaster
from pmt.data.reading import read_frame

VARIANTS = {"PMT": {}, "untrained": {"max_steps": 0}}
_SMALL = {"width": 32, "heads": 2, "blocks": 1, "filters": 64, "learning_rate": 1e-3, "max_steps": SMALL_STEPS}


def classification(study):
    study.compare("A linear SVM on the summary", VARIANTS, FEW, by_budget=True)


def forecast_errors(study, name, seed, variant):
    start = ett_start(study.arguments.split == "dev")
    frame = read_frame(study.arguments.data / "forecasting" / "ETTh1.csv")[: start + 2880]
    frame = frame[["OT"]] if name.endswith("OT") else frame
    frame = (frame - frame[:8640].mean()) / frame[:8640].std(ddof=0)
    settings = ({} if study.paper_size else _SMALL) | variant | {"random_state": seed, "verbose": False}
    # All horizons pretrain the same encoder, so the later ones resume the first one's finished run.
    checkpoint, errors = study.folder / "forecast encoders" / f"{name} {seed} {bool(variant)}", {}
    for horizon in HORIZONS:
        model = PMTForecaster(horizon=horizon, preset="paper", checkpoint_dir=checkpoint, **settings).fit(frame[:start])
        truth = sliding_window_view(frame.to_numpy()[start:], horizon, 0).transpose(0, 2, 1)
        errors[str(horizon)] = np.mean((model.backtest(frame, start) - truth) ** 2)
    return errors | {"Mean": np.mean(list(errors.values()))}


def forecasting(study):
    measure = partial(forecast_errors, study)
    table = {
        (name, label): spread(study.over_seeds("forecast", name, variant, measure), 3)
        for name in study.chosen(["ETTh1", "ETTh1-OT"])
        for label, variant in VARIANTS.items()
    }
    show("The sliding ridge: MSE by horizon", pd.DataFrame(table).T)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (classification, forecasting)}
    study = Study(__doc__, parts)
    for name in study.arguments.only:
        parts[name](study)
