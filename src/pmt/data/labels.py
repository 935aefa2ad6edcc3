"""Labels from a separate file: one for each series, or for stretches of a recording."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.dataset import Dataset
from pmt.data.label_checks import one_spelling
from pmt.data.names import group_rank, plain, role_of
from pmt.data.stretches import SETTLE, sample_edges, with_stretches
from pmt.data.table import Table
from pmt.errors import InputError

_EDGES = {"start": ("start", "start_time", "from", "begin", "onset"), "end": ("end", "end_time", "to", "stop", "until")}
_LABELLERS = re.compile("annotat|label|rater|review|expert|author|comment")


def add_labels(data: Dataset, table: Table, group: str | None = None) -> Dataset:
    """`data` (whole series) with the labels of `table` added, and its subjects, from the column `group` if it is given.

    A row with an empty label says nothing, and a `group` of "none" looks for no subjects.
    """
    start, end = (next((name for name in table.names if plain(name) in names), None) for names in _EDGES.values())
    rest = [name for name in table.names if name not in (start, end) and role_of(name) != "index"]
    label = next((name for role in ("label", "outcome") for name in rest if role_of(name) == role), None)
    key = next((name for role in ("id", "key", "group") for name in rest if role_of(name) == role), None)
    subjects = sorted((name for name in rest if role_of(name) == "group" and name != key), key=group_rank)
    subjects += [name for name in rest if role_of(name) == "key" and name != key and _is_whole(table, name, label)]
    if group is None and pd.isna(data.groups.get("subject", [None])).any() and (label or len(rest) > 2):
        if group := next(iter(subjects), None):
            data = data.noting(f"The column {group!r} of {table.source} is taken for the subject; see --group.")
    elif group not in (None, "none", data.columns.get("group")):
        data = replace(data, groups={level: keys for level, keys in data.groups.items() if level != "subject"})
    rest = [name for name in rest if name != group and not (name in subjects and len(rest) > 2)]
    if label is None and len(rest) in (1, 2) and rest[-1] != key:
        label = rest[-1]
    if key is None and len(rest) == 2:
        key = next(name for name in rest if name != label)
    if label is None or (key is None and not (start and end and len(data) == 1)):
        raise InputError(
            f"{table.source} has the columns {cells.quoted(table.names)}; expected id and label, or start, end and "
            "label (and recording, if there are several). Name the columns so."
        )
    data = data.noting(*table.notes)
    if key and group and group != "none":
        data = _with_subjects(data, table, key, group)
    labels = cells.names_of(table.frame[label])
    if (guesses := _guesses(table, labels)).any():
        labels[guesses] = None
        data = data.noting(
            f"{guesses.sum():,} rows of {table.source} are a model's own answers, and are left out. To use one, set "
            "its source to 'given'."
        )
    table.frame = table.frame[pd.notna(labels)]
    labels = np.array([cells.undo_defuse(text) for text in labels[pd.notna(labels)]], dtype=object)
    known = labels_as_text(data)[data.labelled] if data.stretches is None else data.stretches.label
    labels = one_spelling(labels, known)
    if not len(labels):
        return data.noting(f"{table.source} has no label filled in.")
    series = _series(data, table, key) if key else np.zeros(len(labels), int)
    if start and end:
        first, last = sample_edges(data, table, [start, end], series)
        found = {"series": series, "start": first, "end": last, "label": pd.Series(labels, dtype=object)}
        return with_stretches(data, table, pd.DataFrame(found), labels_as_text(data))

    y = labels_as_text(data)
    for row, (case, text) in enumerate(zip(series, labels, strict=True)):
        if y[case] not in (None, text):
            raise InputError(
                f"{table.where(row)} labels {data.ids[case]!r} as {text!r}, but it is already {y[case]!r}. {SETTLE}"
            )
        y[case] = text
    return replace(data, y=y)


def labels_as_text(data: Dataset) -> np.ndarray:
    """Each case's label as a string, or None."""
    return cells.names_of(pd.Series(data.y))


def as_quantities(data: Dataset, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels as numbers in the spelling of `data`, with NaN for none; and the labels that are no numbers."""
    values, bad = cells.parse_numbers(pd.Series(labels), data.decimal, list(data.missing))
    return values, labels[bad]


def quantities(data: Dataset, labels: np.ndarray) -> np.ndarray:
    values, bad = as_quantities(data, labels)
    if len(bad):
        raise InputError(
            f"{data.source} has the label {bad[0]!r}; expected numbers to regress on. Correct it, or pass --missing "
            f"{bad[0]!r} to read it as no label, or --decimal if the comma is unclear."
        )
    return values


def _guesses(table: Table, labels: np.ndarray) -> np.ndarray:
    """The rows of a predictions.csv that a model wrote, and in which nobody has changed the label."""
    if not {"source", "confidence"} <= set(table.names):
        return np.zeros(len(labels), bool)
    guessed = cells.as_text(table.frame["source"]).str.lower().eq("model").to_numpy(bool) & pd.notna(labels)
    if columns := [name for name in table.names if name.startswith("p_")]:
        shares = np.column_stack([table.numbers(name) for name in columns])
        places = {spell(name[2:]): at for spell in (_as_shown, str) for at, name in enumerate(columns)}
        typed = (cells.undo_defuse(label or "") for label in labels)
        own = np.array([places.get(label, places.get(_as_shown(label), -1)) for label in typed], int)
        guessed &= (own >= 0) & (shares[np.arange(len(own)), own] >= shares.max(1))
    return guessed


def _as_shown(label: str) -> str:
    """A spreadsheet writes True as TRUE, and 01 and 1.0 as 1."""
    return str(float(label)) if re.fullmatch(cells.NUMBER["."], label) else label.upper()


def _is_whole(table: Table, name: str, label: str | None) -> bool:
    """Whether an id such as `bearing_id` may name what the series came from, and not who labelled them, or as what."""
    pairs = table.frame[[name, label or name]].mask(lambda cell: cell == "").dropna().drop_duplicates()
    is_code = label is not None and len(pairs) == pairs.nunique().min() == table.frame[name].nunique()
    return table.frame[name].nunique() > 2 and not is_code and not _LABELLERS.search(plain(name))


def _with_subjects(data: Dataset, table: Table, key: str, group: str) -> Dataset:
    named = table.frame[pd.notna(cells.names_of(table.frame[group])) & pd.notna(cells.names_of(table.frame[key]))]
    if named.empty:
        return data
    series, subjects = _series(data, replace(table, frame=named), key, strict=False), np.full(len(data), None)
    known = data.groups.get("subject", subjects)
    spelled = one_spelling(cells.names_of(named[group]), known[pd.notna(known)], subjects=True)
    subjects[series[series >= 0]] = spelled[series >= 0]
    subjects = np.where(pd.isna(known), subjects, known)
    finer = {level: keys for level, keys in data.groups.items() if level != "subject"}
    return replace(data, groups={"subject": subjects} | finer, columns=data.columns | {"group": group})


def _series(data: Dataset, table: Table, key: str, strict: bool = True) -> np.ndarray:
    """Each row's series, or -1. An id may have gained a file suffix, or lost its leading zeros in a spreadsheet."""

    def loose(text: str) -> str:
        return text.lstrip("0") if text.isdigit() else text

    known: dict[str, int] = {}
    for case, text in enumerate(data.ids):
        known[loose(text)] = -1 if loose(text) in known else case
    known |= {text: case for case, text in enumerate(data.ids)}
    codes, names = table.keys(key)
    cases = []
    for code, text in enumerate(map(cells.undo_defuse, names)):
        path = PurePosixPath(text.replace("\\", "/"))
        spellings = (text, loose(text), str(path).removesuffix(path.suffix), path.stem)[
            : 4 if data.layout == "folder" else 2
        ]
        cases.append(next((known[one] for one in spellings if known.get(one, -1) >= 0), -1))
        if strict and cases[-1] < 0:
            raise InputError(
                f"{table.where((codes == code).argmax())} labels {text!r}, but the ids of {data.source} are "
                f"{cells.quoted(data.ids, 4)}. Correct the id, or delete the row."
            )
    return np.array(cases)[codes]
