"""New and future rows, matched to the fitted series. They may be too few to show which column is the id, or whether
the day comes first, so they are read as the history was: by its `addressing`."""

from typing import Any

import numpy as np
import pandas as pd

from pmt.data.cells import quoted
from pmt.data.keys import joined
from pmt.data.names import role_of
from pmt.data.options import ReadOptions
from pmt.data.table import Table, from_frame
from pmt.data.times import read_times
from pmt.errors import InputError
from pmt.tasks.forecasting.histories import ONLY, array_frame, by_name


def later_rows(data: Any, keys: list[Any], columns: list[Any], addressing: dict[str, Any]) -> dict[Any, pd.DataFrame]:
    """The rows of each series, for a `Clock` to place."""
    fitted = by_name(keys) | ({addressing["id"]: ONLY} if keys == [ONLY] and addressing else {})
    if isinstance(data, dict) and set(columns) <= data.keys() and not fitted.keys() & set(map(str, data)):
        data = pd.DataFrame(data if any(map(np.ndim, data.values())) else [data])
    elif isinstance(data, list) and data and isinstance(data[0], dict):
        data = pd.DataFrame(data)
    if isinstance(data, pd.Series | pd.DataFrame) and (keys == [ONLY] or data.ndim == 2 or _is_row(data, columns)):
        parts = _by_series(_rows(data, columns), fitted, columns, addressing)
    elif keys == [ONLY] and not isinstance(data, dict):
        parts = {ONLY: data}
    else:
        parts = data if isinstance(data, dict) else dict(enumerate(data))
    if unknown := [key for key in parts if str(key) not in fitted]:
        raise InputError(f"The series {quoted(unknown, 4)} were not fitted on. Forecast them with predict(history).")
    frames = {fitted[str(key)]: _rows(rows, columns) for key, rows in parts.items()}
    return {key: frame for key, frame in frames.items() if len(frame)}


def _by_series(
    frame: pd.DataFrame, fitted: dict[str, Any], columns: list[Any], addressing: dict[str, Any]
) -> dict[Any, Any]:
    if frame.empty or (ONLY in fitted and not addressing):
        return {ONLY: frame} if ONLY in fitted else {}
    table = from_frame(frame, ReadOptions(date_order=addressing.get("date_order")), "The table")
    stated: list[list[str]] = [addressing.get(role, []) for role in ("ids", "time")]
    ids, time = (names if set(names) <= set(table.names) else [] for names in stated)
    if ONLY not in fitted:
        ids = ids or [_id_column(table, fitted, columns)]
    elif not _is_filled(table, ids):
        ids = []
    if levels := [at for at in range(frame.index.nlevels) if frame.index.nlevels > 1 and table.names[at] not in ids]:
        frame = frame.set_axis(frame.index.get_level_values(levels[-1]))
    if time:
        names = [table.original[name] for name in time]
        frame = frame.drop(columns=names, errors="ignore").set_axis(read_times(table, time)[0].rename(names[0]))
    if not ids:
        return {ONLY: frame}
    codes, keys = joined([table.keys(name) for name in ids])
    return {keys[code]: rows for code, rows in frame.groupby(codes)}


def _id_column(table: Table, fitted: dict[str, Any], columns: list[Any]) -> str:
    """For series that came as a dict or a list."""
    others = [name for name in table.names if table.original[name] not in columns and _is_filled(table, [name])]
    found = [name for name in others if role_of(name) != "index" and set(table.keys(name)[1]) <= fitted.keys()]
    found = found or [name for name in others if role_of(name) in ("id", "key", "group")]  # to name the unknown ids
    if len(chosen := [name for name in found if role_of(name) == "id"] or found) != 1:
        raise InputError(
            f"{'More than one' if chosen else 'No'} column of {quoted(chosen or table.names)} holds the fitted ids, "
            f"such as {next(iter(fitted))!r}. Give the table one such column, or pass a dict of rows by id."
        )
    return chosen[0]


def _is_filled(table: Table, names: list[str]) -> bool:
    return all(name in table.frame and table.frame[name].notna().all() for name in names)


def _is_row(rows: Any, columns: list[Any]) -> bool:
    """As `frame.iloc[i]` is."""
    return isinstance(rows, pd.Series) and set(columns) <= set(rows.index) and isinstance(columns[0], str)


def _rows(rows: Any, columns: list[Any]) -> pd.DataFrame:
    if isinstance(rows, pd.Series):
        return rows.to_frame().T.infer_objects() if _is_row(rows, columns) else rows.to_frame(columns[0])
    if isinstance(rows, pd.DataFrame):
        return rows
    x = np.atleast_1d(rows)
    frame = array_frame(x[:, None] if x.ndim == 1 and len(columns) > 1 else x)
    return frame.set_axis(columns, axis=1) if frame.shape[1] == len(columns) and isinstance(columns[0], str) else frame
