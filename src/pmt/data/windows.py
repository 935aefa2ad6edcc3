"""Cut recordings into windows that overlap by half."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pmt.data.collection import MAX_LENGTH
from pmt.data.dataset import Dataset, Windows, stacked
from pmt.data.limits import check_size
from pmt.data.times import parse_duration
from pmt.errors import InputError

COVERAGE = 0.75  # the share of a window that one label must cover


def window_size(data: Dataset, stated: object = None) -> int:
    """Samples in a window. The default is a power of two near 2 seconds, or less if the labels come in short runs."""
    if stated is None:
        size = 2 ** np.clip(np.rint(np.log2(2 * data.rate)), 6, 10) if data.rate else 128
        room = data.lengths.max() / 8
        if data.stretches is not None and len(data.stretches):
            room = min(room, _usual_stretches(data.stretches).min() / 2)
        return int(min(size, 2 ** np.floor(np.log2(max(room, 4)))))
    size, in_seconds = parse_duration(stated, "window")
    if in_seconds and data.rate is None:
        raise InputError(
            f"--window is {stated!r}, but {data.source} does not say how fast it was sampled. "
            "Give the window in samples, or pass --rate."
        )
    samples = round(size * (data.rate or 1) if in_seconds else size)
    if not 2 <= samples <= min(MAX_LENGTH, data.lengths.max()):
        raise InputError(
            f"--window {stated} is {samples:,} samples; expected 2 to {min(MAX_LENGTH, data.lengths.max()):,} for "
            f"{data.source}."
        )
    return samples


def window_notes(data: Dataset, stated: object) -> list[str]:
    """A note if one label's short stretches have made the window small for all the others."""
    if stated is not None or data.stretches is None or not len(data.stretches):
        return []
    shortest = _usual_stretches(data.stretches).idxmin()
    size, without = window_size(data), window_size(replace(data, stretches=data.stretches.query("label != @shortest")))
    note = f"Windows have {size} samples, not {without}, for the short stretches of {shortest!r}. --window sets them."
    return [note] * (4 * size <= without)


def _usual_stretches(stretches: pd.DataFrame) -> pd.Series:
    return (stretches.end - stretches.start).groupby(stretches.label).median()


def cut(data: Dataset, size: int) -> Dataset:
    """One case for each window that holds values. A series shorter than a window is one case."""
    check_size(data.source, len(data.channels), *[2 * data.lengths.sum() * len(data.channels)] * 2)
    marked = {} if data.stretches is None else dict(list(data.stretches.groupby("series")))
    labelled = data.labelled
    parts = []
    for series, values in enumerate(data.X):
        seen = ~np.isnan(values).all(0)
        length = len(seen) - seen[::-1].argmax()
        starts = np.unique(np.append(np.arange(0, length - size, max(1, size // 2)), max(0, length - size)))
        ends = np.minimum(starts + size, length)
        counts = _within(seen, starts, ends)
        starts, ends = (edge[counts >= max(1, counts.max() / 4)] for edge in (starts, ends))
        whole = pd.DataFrame({"start": 0, "end": length, "label": data.y[[series] if labelled[series] else []]})
        labels, stretch = _labels(marked.get(series, whole), seen, starts, ends)
        parts.append((np.full(len(starts), series), starts, ends, labels, stretch))
    origin, starts, ends, y, stretch = (np.concatenate(column) for column in zip(*parts, strict=True))
    groups = {level: keys[origin] for level, keys in data.groups.items()}
    return replace(
        data,
        X=stacked([data.X[series][:, start:end] for series, start, end in zip(origin, starts, ends, strict=True)]),
        y=y,
        ids=data.ids[origin] + "@" + starts.astype(str).astype(object),
        groups=groups | {"recording": origin, "stretch": origin * (stretch.max() + 1) + stretch},
        is_test=None if data.is_test is None else data.is_test[origin],
        stretches=None,
        windows=Windows(data, size, origin, starts, ends),
    )


def _within(mask: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    total = np.append(0, np.cumsum(mask))
    return total[ends] - total[starts]


def _labels(
    stretches: pd.DataFrame, seen: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each window's label, and a number shared by the windows of one stretch and by any that overlap them."""
    labels, numbers = np.full(len(starts), None), np.zeros(len(starts), int)
    if stretches.empty:
        return labels, numbers
    owner = np.full(len(seen), -1)
    for index, (start, end) in enumerate(zip(stretches.start, stretches.end, strict=True)):
        owner[start:end] = index
    codes, names = pd.factorize(stretches.label)
    marks = np.where(seen, np.append(codes, -1)[owner], -1)
    spans = np.minimum(starts[:, None] + np.arange((ends - starts).max(initial=1)), len(seen) - 1)
    inside = marks[spans]
    code = inside.max(1)
    covered = _within(marks >= 0, starts, ends)
    pure = ((inside == code[:, None]) | (inside < 0)).all(1)
    chosen = np.flatnonzero(pure & (covered >= COVERAGE * _within(seen, starts, ends)))
    labels[chosen] = names.to_numpy(object)[code[chosen]]
    stretch = owner[spans[chosen]].max(1)
    apart = (stretch[1:] != stretch[:-1]) & (starts[chosen][1:] >= ends[chosen][:-1])
    numbers[chosen] = np.append(1, apart).cumsum()[: len(chosen)]
    return labels, numbers


def edges(data: Dataset, series: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The time of each (series, sample) of whole recordings, or the sample's number where there is no clock."""
    if data.timeline is None:
        return samples
    times = np.empty(len(series), object)
    for one, at in pd.Series(series).groupby(series).indices.items():
        times[at] = data.timeline.index(one, samples[at].max() + 1)[samples[at]].astype(object)
    return times


def locate(data: Dataset) -> pd.DataFrame:
    """Columns that say which case is which: its id, or a window's recording, start and end."""
    if (windows := data.windows) is None:
        return pd.DataFrame({"id": data.ids})
    return span_columns(windows.source, windows.series, windows.start, windows.end)


def span_columns(source: Dataset, series: np.ndarray, start: np.ndarray, end: np.ndarray) -> pd.DataFrame:
    """Recording, start and end of some spans. The end is the time of the first sample after the span."""
    times = {"start": edges(source, series, start), "end": edges(source, series, end)}
    return pd.DataFrame({"recording": source.ids[series], **times}).infer_objects()
