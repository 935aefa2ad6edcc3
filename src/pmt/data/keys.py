"""Which series each row belongs to, and what is known of each series: its id, subject, split and label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.dataset import Dataset
from pmt.data.label_checks import one_spelling
from pmt.data.names import names_a_part, role_of
from pmt.data.roles import Roles
from pmt.data.table import Table
from pmt.data.timeline import Timeline
from pmt.errors import InputError


@dataclass(frozen=True)
class Keys:
    codes: np.ndarray  # each row's series, numbered in natural id order
    ids: np.ndarray
    groups: dict[str, np.ndarray]
    is_test: np.ndarray | None
    named_by: tuple[str, ...] = ()  # the columns that the ids are joined from

    def dataset(
        self, table: Table, roles: Roles, X: Any, y: np.ndarray, channels: list[str], timeline: Timeline | None
    ) -> Dataset:
        """These series with their values, and with how the table was understood."""
        read_as: dict[str, Any] = {"source": table.source, "layout": "wide" if roles.wide else "long"}
        read_as |= {"columns": roles.described(), "notes": tuple(table.notes), "decimal": table.decimal}
        read_as["addressing"] = {"ids": list(self.named_by), "time": roles.time, "date_order": table.date_order}
        return Dataset(X, y, self.ids, channels, timeline, self.groups, self.is_test, **read_as)


def series_keys(table: Table, roles: Roles, default: np.ndarray | None = None) -> Keys:
    """Number the series. A table without ids is one series, unless `default` numbers its rows."""
    columns = {name: table.keys(name) for name in roles.keys}
    named_by = roles.keys if default is None else []
    if default is not None:
        codes, ids = default, np.arange(default.max() + 1).astype(str).astype(object)
    elif not columns:
        name = table.source.split(".")[0] if "." in table.source else "0"
        return Keys(np.zeros(len(table.frame), np.int8), np.array([name], dtype=object), {}, None)
    else:
        codes, ids = joined(list(columns.values()))
    row = np.zeros(len(ids), int)
    row[codes] = np.arange(len(codes))
    of_series = {name: names[column[row]] for name, (column, names) in columns.items()}
    if default is None and len(columns) > 1 and roles.ids:
        own, short = joined([columns[name] for name in roles.ids])
        if len(short) == len(ids):  # the id alone is enough, so it stays as typed
            of_series = {name: values[np.argsort(own[row])] for name, values in of_series.items()}
            codes, ids, named_by = own, short, roles.ids
    if roles.group:
        groups = {"subject": one_spelling(of_series[roles.group], subjects=True)}
    else:
        groups = _implied(table, roles, of_series)
    is_test = np.array([part.lower() == "test" for part in of_series[roles.split]]) if roles.split else None
    return Keys(codes, ids, groups, is_test, tuple(named_by))


def _implied(table: Table, roles: Roles, of_series: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Without a subject, an id that several series share stands for one: `bearing_id` or `session` beside `trial`."""
    wholes = [] if table.is_shard or table.options.group else [name for name in roles.ids if not names_a_part(name)]
    shared = [name for name in wholes if 1 < len(set(of_series[name])) < len(of_series[name])]
    return {name: of_series[name] for name in sorted(shared, key=lambda name: role_of(name) == "id")[:1]}


def joined(columns: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """The codes and names of several key columns as one: "store/item"."""
    codes, names = columns[0]
    for more, parts in columns[1:]:
        codes, pairs = pd.factorize(codes.astype(np.int64) * len(parts) + more, sort=True)
        names = names[pairs // len(parts)] + "/" + parts[pairs % len(parts)]
    return codes, names


def stretches_of(table: Table, label: str | None, order: np.ndarray | None, first: np.ndarray) -> pd.DataFrame:
    """Runs of sorted rows with one label: series, start and end (rows), label, and the first row's place."""
    if label is None:
        return pd.DataFrame({name: np.zeros(0, int) for name in ("series", "start", "end", "label", "row")})
    codes, names = cells.factorize(table.frame[label])
    same, spelled = pd.factorize(one_spelling(names))
    if len(spelled) < len(names):
        codes, names = np.append(same, -1)[codes], spelled
    codes = codes if order is None else codes[order]
    starts = np.union1d(first, np.flatnonzero(codes[1:] != codes[:-1]) + 1)
    ends, kept = np.append(starts[1:], len(codes)), codes[starts] >= 0
    starts = starts[kept]
    runs: dict[str, Any] = {"series": np.searchsorted(first, starts, "right") - 1, "start": starts, "end": ends[kept]}
    runs["label"] = pd.Series(names[codes[starts]], dtype=object)
    return pd.DataFrame(runs | {"row": starts if order is None else order[starts]})


def one_label_each(table: Table, stretches: pd.DataFrame, ids: np.ndarray) -> np.ndarray:
    """Each series' label, from any of its rows."""
    distinct = stretches.drop_duplicates(["series", "label"])
    if (second := distinct.series.duplicated().to_numpy()).any():
        one, other = distinct.iloc[second.argmax() - 1], distinct.iloc[second.argmax()]
        raise InputError(
            f"Series {ids[one.series]!r} has two labels: {one.label!r} ({table.where(one.row)}) and {other.label!r} "
            f"({table.where(other.row)}); expected one. Correct one of them, or pass --layout recording if the label "
            "changes over time."
        )
    labels = np.full(len(ids), None)
    labels[distinct.series] = distinct.label
    return labels
