"""Which series have a label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.collection import Collection
from pmt.data.dataset import Dataset, numbered
from pmt.errors import InputError
from pmt.tasks.base import collect


@dataclass(frozen=True)
class Labelled:
    pool: Collection  # all the training series
    series: Collection  # those with a label
    labels: np.ndarray
    groups: np.ndarray | None  # integer keys; series that share one are not independent


def labels_for(X: Any, y: Any, cases: int) -> tuple[np.ndarray, np.ndarray]:
    """Each case's label or targets, and which cases have any. A `Dataset` gives its own if `y` is None."""
    labels = np.asarray(y if not isinstance(X, Dataset) else X.y if y is None else _by_id(y, X))
    if labels.dtype.kind in "US" and isinstance(y, list | tuple):
        labels = np.array(y, dtype=object)  # or NumPy spells a NaN among strings "nan"
    if np.ma.is_masked(y):
        labels = np.where(y.mask, None, labels)  # type: ignore[call-overload]
    if labels.shape[:1] != (cases,):
        raise InputError(
            f"X has {cases} series and y has shape {labels.shape}; expected one label a series. "
            "Use None or NaN for a series that has none."
        )
    missing = pd.isna(labels)
    if labels.dtype.kind in "OU":
        missing |= np.where(missing, "", labels) == ""
    if labels.dtype == object:
        labels = np.where(missing, None, labels)  # type: ignore[call-overload]
    return labels, ~missing.reshape(cases, -1).all(1)


def typed(labels: np.ndarray) -> np.ndarray:
    """Numbers that were held as objects, beside None, as numbers again."""
    is_text = labels.dtype != object or any(isinstance(label, str) for label in labels.flat)
    return labels if is_text else np.array(labels.tolist())


def split_labelled(X: Any, y: Any, schema: dict[str, Any] | None) -> Labelled:
    """A `Dataset` gives its groups, and its test cases are left out. It must fit `schema` already."""
    data, series = X if isinstance(X, Dataset) else None, collect(X, schema)
    labels, known = labels_for(data, y, len(series))
    training = np.ones(len(series), bool) if data is None or data.is_test is None else ~data.is_test
    rows = np.flatnonzero(training & known)
    if len(rows) < 2:
        raise InputError(f"y labels {len(rows)} sample(s) of {len(series)}; expected at least 2. Label more series.")
    levels = [pd.factorize(keys[rows], use_na_sentinel=False)[0] for keys in data.groups.values()] if data else []
    groups = levels[-1] if levels and levels[-1].any() else None
    pool = series if training.all() else series.take(np.flatnonzero(training))
    return Labelled(pool, series.take(rows), typed(labels[rows]), groups)


def _by_id(y: Any, data: Dataset) -> Any:
    """A pandas object that is indexed by the ids of `data`, in their order; pandas sorts "10" before "2"."""
    if not hasattr(y, "iloc") or (y.index.name is None and y.index.dtype.kind in "iu"):
        return y
    if "id" not in data.columns and data.ids.tolist() == numbered(len(data)):
        return y
    ids = pd.Index(["/".join(map(cells.name, key if isinstance(key, tuple) else [key])) for key in y.index])
    known = ids.isin(data.ids)
    if not ids.is_unique or known.sum() <= min(len(ids), len(data)) / 2:
        return y
    if known.sum() < min(len(ids), len(data)):
        raise InputError(f"y labels {ids[~known][0]!r}, which is no id of {data.source}. Correct it, or leave it out.")
    return y.set_axis(ids).astype(object).reindex(data.ids)
