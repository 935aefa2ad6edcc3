"""The work of `pmt forecast`: from a file to a table of forecasts, a model and a report."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

import pmt
from pmt.cli.options import Reading, Training
from pmt.cli.output import claim, say, show, staged, write_table
from pmt.cli.running import estimator_settings
from pmt.data.cells import quoted
from pmt.data.listing import REPORT
from pmt.data.reading import read_frames
from pmt.errors import InputError

FILES = ("forecast.csv", REPORT, "model")
QUANTILES = {"forecast": 0.5, "low_80": 0.1, "high_80": 0.9, "low_95": 0.025, "high_95": 0.975}


def run(
    path: Path,
    horizon: int,
    reading: Reading,
    training: Training,
    out: Path,
    target_names: list[str] | None,
    known_names: list[str] | None,
    calendar: bool,
    force: bool,
    as_json: bool,
) -> None:
    if training.encoder:
        raise InputError("--encoder cannot be used here: a forecast needs a causal encoder of its own. Leave it out.")
    claim([out / name for name in FILES], force, [path])
    frames = read_frames(path, **asdict(reading))
    first = next(iter(frames.values()))
    say(*first.attrs["notes"])
    known = _columns(first, known_names, "known")
    targets = _columns(first, target_names, "target") or [name for name in first if name not in known]

    histories, futures = frames, {}
    if known:  # the rows after the last target value hold the covariates' future
        ends = {key: len(f) - f[targets].notna().any(axis=1).to_numpy()[::-1].argmax() for key, f in frames.items()}
        histories, futures = ({key: f.iloc[part(ends[key])] for key, f in frames.items()} for part in (slice, _onward))
        for key, future in futures.items():
            if future[known].iloc[:horizon].notna().all(axis=1).sum() < horizon:
                raise InputError(
                    f"Series {key!r} ends in {len(future)} rows with empty targets; expected {horizon}, each with "
                    f"{quoted(known)} filled in. Add those rows, or lower --horizon."
                )
    many = len(frames) > 1

    from pmt.report.forecast import forecast_page  # slow to import, so after the checks

    with estimator_settings(training, out, force) as settings:
        model = pmt.PMTForecaster(horizon=horizon, targets=targets, known=known, calendar=calendar, **settings)
        model.fit(histories if many else next(iter(histories.values())))
        model.save(out / "model")
    ahead = futures or None if many else next(iter(futures.values()), None)
    answers = {name: model.predict(future=ahead, quantile=q) for name, q in QUANTILES.items()}
    table = pd.DataFrame({name: answer.stack() for name, answer in answers.items()})
    time = first.index.name if first.index.name not in (None, "", "id", "target", *QUANTILES) else "time"
    table = table.rename_axis(["id", time, "target"][not many :]).reset_index()

    with staged(out) as scratch:
        write_table(table, scratch / "forecast.csv")
        forecast_page(path.name, histories, table, model.pmt_weight_).save(scratch / REPORT)
    paths = dict(zip(("forecast", "report", "model"), (out / name for name in FILES), strict=True))
    facts = {
        "Answered": f"{horizon:,} rows of {quoted(targets, 4)}" + (f", for {len(frames):,} series" if many else "")
    }
    result = {"horizon": horizon, "targets": targets, "series": len(frames), "pmt_weight": model.pmt_weight_}
    show(facts | {name.capitalize(): str(file) for name, file in paths.items()}, result | paths, as_json)


def _onward(row: int) -> slice:
    return slice(row, None)


def _columns(frame: pd.DataFrame, given: list[str] | None, option: str) -> list[Any]:
    """The columns that an option names, in any letter case."""
    columns = {str(name).casefold(): name for name in frame} | {str(name): name for name in frame}
    names = [part for one in given or [] for part in ([one] if one in columns else one.split(","))]
    if absent := [name for name in names if name not in columns and name.casefold() not in columns]:
        raise InputError(f"--{option} names {quoted(absent)}, but the columns of numbers are {quoted(frame, 20)}.")
    return list(dict.fromkeys(columns.get(name, columns.get(name.casefold())) for name in names))
