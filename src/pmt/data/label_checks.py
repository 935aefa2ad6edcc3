"""What labels may hide: one class typed two ways, and channels that would give them away."""

import re
from collections.abc import Iterable

import numpy as np

from pmt.data.cells import quoted
from pmt.data.conforming import pick_channels
from pmt.data.dataset import Dataset
from pmt.data.wandering import only_drifts


def one_spelling(labels: np.ndarray, known: Iterable[str] = (), subjects: bool = False) -> np.ndarray:
    """`labels` with 1 and 1.0, or Idle and idle, spelled alike: as in `known`, or else as the first is.

    `subjects` always lose their case: to take one for two would flatter the accuracy.
    """
    first: dict[str, str] = {}
    spelled = {
        label: first.setdefault(_essence(label.casefold() if subjects else label), label)
        for label in dict.fromkeys([*known, *labels])
    }
    return np.array([spelled[label] for label in labels], dtype=object)


def _essence(label: str) -> str:
    """Only words lose their case. `A` and `a` are two kinds of heartbeat, and `CM7`, `10 mW` and `AaBb` are codes."""
    words = re.findall(r"[^\W\d_]+", label)
    if max(map(len, words), default=0) > 2 and all(word.isupper() or word[1:] == word[1:].lower() for word in words):
        return label.casefold()
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", label)


def spelling_notes(labels: np.ndarray) -> list[str]:
    """A note on labels that differ only in case or a final stop, and so may be one class typed two ways."""
    seen: dict[str, str] = {}
    names = sorted({label for label in labels.tolist() if isinstance(label, str)})
    pairs = [(seen.setdefault(label.casefold().rstrip("."), label), label) for label in names]
    alike = [f"{one!r} and {other!r}" for one, other in pairs if one != other]
    return [f"{'; '.join(alike[:8])} are separate classes. If a pair is one, spell it alike."] * bool(alike)


def without_label_copies(data: Dataset) -> Dataset:
    """Leave out the channels that spell the label in whole numbers: they would give the answer away."""
    spans = [(case, 0, None, data.y[case]) for case in np.flatnonzero(data.labelled)]
    if data.stretches is not None:
        spans += data.stretches[["series", "start", "end", "label"]].itertuples(index=False)
    suspect, codes = np.ones(len(data.channels), bool), dict[str, np.ndarray]()
    for case, start, end, label in spans:
        values = data.X[case][:, start:end]
        low, high = np.fmin.reduce(values, 1), np.fmax.reduce(values, 1)
        suspect &= (low == high) & (low % 1 == 0) & (low == codes.setdefault(label, low))
        if not suspect.any():
            return data
    subjects = data.groups.get("subject")
    independent = len(spans) if subjects is None else len({(subjects[span[0]], span[-1]) for span in spans})
    if independent < len(codes) + 2:  # too few to tell
        return data
    table = np.array(list(codes.values()))
    suspect &= np.ptp(table, axis=0) > 0
    if suspect.all() or not suspect.any() or len(np.unique(table[:, suspect], axis=0)) < len(codes):
        return data
    return _without(data, suspect, "Left out as copies of the label")


def without_drifts(data: Dataset) -> Dataset:
    """Leave out the channels that only drift, if each class is labelled at just one or two times.

    A battery's level then tells the labels apart perfectly, and says nothing about the rest of the recording.
    """
    if data.stretches is None or data.stretches.label.nunique() < 2:
        return data
    marked = data.stretches.sort_values(["series", "start"])[["series", "label"]]
    if (marked != marked.shift()).any(axis=1).sum() > 2 * marked.label.nunique():
        return data
    values = data.X[max(set(marked.series), key=lambda series: data.X[series].shape[1])]
    drifts = np.array([only_drifts(channel) for channel in values])
    if not drifts.any() or not (np.fmax.reduce(values, 1) > np.fmin.reduce(values, 1))[~drifts].any():
        return data
    return _without(data, drifts, "Left out, as so few labelled stretches cannot tell their drift from the class")


def _without(data: Dataset, left: np.ndarray, reason: str) -> Dataset:
    names = np.array(data.channels)
    note = f"{reason}: {quoted(names[left])}. To use them, list all channels in --channels."
    return pick_channels(data, names[~left].tolist()).noting(note)
