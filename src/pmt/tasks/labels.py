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


def split_labelled(X: Any, y: Any, schema: dict[str, Any] | None) -> Labelled:
    """A `Dataset` gives its groups, and its own labels if `y` is None. Its test cases are left out."""
    data = X.conform(schema) if isinstance(X, Dataset) else None
    series = collect(X, schema) if data is None else collect(data)
    labels = np.asarray(y if data is None else data.y if y is None else _by_id(y, data))
    if labels.dtype.kind in "US" and isinstance(y, list | tuple):
        labels = np.array(y, dtype=object)  # or NumPy spells a NaN among strings "nan"
    if labels.shape[:1] != (len(series),):
        raise InputError(
            f"X has {len(series)} series and y has shape {labels.shape}; expected one label a series. "
            "Use None or NaN for a series that has none."
        )
    missing = pd.isna(labels)
    if labels.dtype.kind in "OU":
        missing |= np.where(missing, "", labels) == ""
    training = np.ones(len(series), bool) if data is None or data.is_test is None else ~data.is_test
    rows = np.flatnonzero(training & ~missing.reshape(len(labels), -1).any(1))
    if len(rows) < 2:
        raise InputError(f"y labels {len(rows)} sample(s) of {len(series)}; expected at least 2. Label more series.")
    labels = labels[rows]
    if labels.dtype == object and not any(isinstance(label, str) for label in labels.flat):
        labels = np.array(labels.tolist())

    levels = [pd.factorize(keys[rows], use_na_sentinel=False)[0] for keys in data.groups.values()] if data else []
    groups = levels[-1] if levels and levels[-1].any() else None
    pool = series if training.all() else series.take(np.flatnonzero(training))
    return Labelled(pool, series.take(rows), labels, groups)


def _by_id(y: Any, data: Dataset) -> Any:
    """A pandas object that is indexed by the ids of `data`, in their order; pandas sorts "10" before "2"."""
    if not hasattr(y, "iloc") or (y.index.name is None and y.index.dtype.kind in "iu"):
        return y
    if "id" not in data.columns and data.ids.tolist() == numbered(len(data)):
        return y
    ids = pd.Index(["/".join(map(cells.name, key if isinstance(key, tuple) else [key])) for key in y.index])
    known = ids.isin(data.ids)
    return y.set_axis(ids).reindex(data.ids) if ids.is_unique and known.sum() == min(len(ids), len(data)) else y
