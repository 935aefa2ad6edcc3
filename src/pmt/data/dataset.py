"""What `pmt.read` returns: series with their labels, ids, channel names and sampling rate."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pmt.data.chain import widths

if TYPE_CHECKING:
    import pandas as pd

    from pmt.data.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Windows:
    """Where each case was cut from: window `i` is `source.X[series[i]][:, start[i]:end[i]]`."""

    source: Dataset
    size: int
    series: np.ndarray
    start: np.ndarray
    end: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Series read from a file. The estimators take it wherever they take `X`.

    Attributes:
        X: `(cases, channels, time)`, or a list of `(channels, time)` where the lengths differ. Shards
            give a `Chain`, which is indexed like that list.
        y: one label a case; None (or NaN among numbers) where it is unlabelled.
        ids: one string a case.
        channels: one name a channel; "0", "1", ... where the file names none.
        timeline: when the samples were taken, where the file says.
        groups: by level ("subject" or a shared id's name, "recording", "stretch"; coarsest first), one key a case.
            Cases that share a key are not independent, so they belong on one side of a split.
        is_test: which cases are in the test part, where the file carries a split.
        stretches: the labelled stretches of whole recordings: series, start, end (in samples) and label.
        windows: where the cases came from, if they were cut from recordings.
        decimal, missing: how the file writes numbers, for labels that are quantities.
        addressing: the columns that name each row's series and time, and the order of day and month.
        source, layout, columns, notes: how the file was understood, as `pmt info` shows it.
    """

    X: Any
    y: np.ndarray
    ids: np.ndarray
    channels: list[str]
    timeline: Timeline | None = None
    groups: dict[str, np.ndarray] = field(default_factory=dict)
    is_test: np.ndarray | None = None
    stretches: pd.DataFrame | None = None
    windows: Windows | None = None
    source: str = "data"
    layout: str = "array"
    columns: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    addressing: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Dataset {self.source}: {len(self)} series, {self.labelled.sum()} labelled, channels {self.channels}>"

    @property
    def labelled(self) -> np.ndarray:
        """Which cases have a label."""
        return np.array([label is not None and label == label for label in self.y.tolist()], dtype=bool)

    @property
    def lengths(self) -> np.ndarray:
        """Samples in each case."""
        return widths(self.X)

    @property
    def continuous(self) -> bool:
        """Whether these are whole recordings, not yet cut into windows."""
        return self.windows is None and (self.stretches is not None or self.layout == "recording")

    @property
    def rate(self) -> float | None:
        """Samples a second, where the file gives its time in known units."""
        return self.timeline.rate if self.timeline else None

    def noting(self, *notes: str) -> Dataset:
        """The same data with more remarks on how it was read."""
        return replace(self, notes=(*self.notes, *notes))

    def take(self, cases: Any) -> Dataset:
        """The cases at some indices, or under a mask."""
        cases = np.flatnonzero(cases) if np.asarray(cases).dtype == bool else np.asarray(cases, dtype=int)
        windows, timeline = self.windows, self.timeline
        if windows:
            windows = replace(windows, series=windows.series[cases], start=windows.start[cases], end=windows.end[cases])
        elif timeline:
            timeline = timeline.take(cases)
        return replace(
            self,
            X=[self.X[case] for case in cases] if isinstance(self.X, list) else self.X[cases],
            y=self.y[cases],
            ids=self.ids[cases],
            timeline=timeline,
            groups={level: keys[cases] for level, keys in self.groups.items()},
            is_test=None if self.is_test is None else self.is_test[cases],
            windows=windows,
        )

    def schema(self) -> dict[str, Any]:
        """What a model must remember to read later files the same way, as plain JSON values."""
        return {
            "channels": list(self.channels),
            "rate": self.rate,
            "step": self.timeline.step if self.timeline else None,
            "workday": self.timeline.workday if self.timeline else None,
            "window": self.windows.size if self.windows else None,
            "length": int(np.median(self.lengths)),
            "longest": int(self.lengths.max()),
        }

    def conform(self, schema: dict[str, Any] | None) -> Dataset:
        """This data with the channels, sampling rate and window of `schema`. Refuses data that cannot have them."""
        from pmt.data.conforming import conform

        return self if schema is None else conform(self, schema)


def numbered(count: int) -> list[str]:
    """Names for cases or channels that the file does not name."""
    return [str(index) for index in range(count)]


def stacked(series: list[np.ndarray]) -> Any:
    """One array where the lengths agree, and the list otherwise."""
    return np.stack(series) if len({one.shape for one in series}) == 1 else series


def unnamed(X: Any, y: np.ndarray | None = None, **fields: Any) -> Dataset:
    """Series from a format that names neither cases nor channels."""
    labels = np.full(len(X), None) if y is None else y
    return Dataset(X, labels, np.array(numbered(len(X)), dtype=object), numbered(len(X[0])), **fields)
