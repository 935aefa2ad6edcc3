"""From a label for each window to labelled spans of time."""

from typing import Any

import numpy as np
import pandas as pd

from pmt.data.dataset import Dataset
from pmt.data.windows import span_columns


def label_spans(
    data: Dataset, classes: Any, probabilities: np.ndarray, novel: np.ndarray | None = None, keep_given: bool = False
) -> pd.DataFrame:
    """Spans of one label for the windows of `data`: recording, start, end, label, confidence, source and novel.

    A sample takes the label of the window whose centre is nearest, after each window's probabilities are averaged
    with those of the windows that overlap it. With `keep_given`, the labelled stretches outside a test part stay as
    they are. No span covers a gap in time of half a window or more.
    """
    windows = data.windows
    if windows is None:
        raise ValueError("Spans need windows cut from a recording; read it with a window.")
    names = pd.Index(classes, dtype=object)
    novel = np.zeros(len(data), bool) if novel is None else novel
    stretches = windows.source.stretches if keep_given else None
    marked = {} if stretches is None else dict(list(stretches.groupby("series")))
    tested = np.zeros(len(windows.source), bool) if windows.source.is_test is None else windows.source.is_test
    parts = []
    for series, rows in pd.Series(windows.series).groupby(windows.series).indices.items():
        start, end = windows.start[rows], windows.end[rows]
        smooth = _smoothed(probabilities[rows], start[1:] < end[:-1])
        owner = _owners(start, end, windows.source.X[series], windows.size)
        code, given = np.where(owner < 0, -1, smooth.argmax(1)[owner]), np.zeros(len(owner), bool)
        for stretch in marked[series].itertuples() if series in marked and not tested[series] else ():
            if stretch.label in names:
                code[stretch.start : stretch.end] = names.get_loc(stretch.label)
                given[stretch.start : stretch.end] = True
        code[owner < 0] = -1
        first = np.flatnonzero(np.append(True, (code[1:] != code[:-1]) | (given[1:] != given[:-1])))
        sizes = np.diff(first, append=len(code))
        runs = {"series": series, "from": first, "to": first + sizes, "code": code[first], "given": given[first]}
        runs["confidence"] = np.add.reduceat(smooth[owner, code], first) / sizes
        runs["novel"] = 2 * np.add.reduceat(novel[rows][owner], first, dtype=int) > sizes
        parts.append(pd.DataFrame(runs))
    spans = pd.concat(parts).query("code >= 0").reset_index(drop=True)
    return span_columns(windows.source, *(spans[name].to_numpy() for name in ("series", "from", "to"))).assign(
        label=names[spans.code],
        confidence=spans.confidence.round(4),
        source=np.where(spans.given, "given", "model"),
        novel=spans.novel & ~spans.given,
    )


def _smoothed(probabilities: np.ndarray, overlaps_next: np.ndarray) -> np.ndarray:
    total = probabilities.astype(float)
    total[1:] += 0.5 * overlaps_next[:, None] * probabilities[:-1]
    total[:-1] += 0.5 * overlaps_next[:, None] * probabilities[1:]
    return total / total.sum(1, keepdims=True)


def _owners(start: np.ndarray, end: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """For each sample, the window that speaks for it; -1 in a gap."""
    samples = np.arange(values.shape[1])
    centres = (start + end) / 2
    owner = np.searchsorted((centres[1:] + centres[:-1]) / 2, samples, "right")
    owner[(samples < start[owner]) | (samples >= end[owner])] = -1
    missing = np.isnan(values).all(0)
    run = np.cumsum(~missing)
    owner[missing & (np.bincount(run, missing)[run] >= max(2, size // 2))] = -1
    return owner
