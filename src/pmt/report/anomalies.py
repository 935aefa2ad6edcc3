"""The page of `pmt anomalies`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pmt.report import plots
from pmt.report.page import MAX_ROWS, Page

_ALARM, _QUIET = "#d55e00", "#9aa3b2"
_CLOSE_UPS = 4


def anomalies_page(
    name: str, frame: pd.DataFrame, scores: np.ndarray, spans: pd.DataFrame, threshold: float, scale: int
) -> Page:
    alarmed = int((scores < threshold).sum())
    page = Page("Anomalies", name).headline(
        {
            "Alarms": (f"{spans.alarm.sum():,}", f"among the {len(spans):,} most abnormal spans"),
            "Samples in alarm": (f"{alarmed / len(scores):.2%}", f"{alarmed:,} of {len(scores):,}"),
            "Threshold": (f"{threshold:.2f}", "lower scores are alarms"),
        }
    )
    page.heading("The recording").text("Orange spans are alarms. Grey ones are the next most abnormal.")
    page.figure(overview(frame, scores, spans, threshold), "The recording above its scores")
    if len(spans):
        page.heading("The worst spans, close up").figure(close_ups(frame, spans, scale), "The most abnormal spans")
        page.heading("Spans").table(spans)
    return page


def overview(frame: pd.DataFrame, scores: np.ndarray, spans: pd.DataFrame, threshold: float) -> Figure:
    """Up to three channels, the responsible ones first, above the scores."""
    shown = list(dict.fromkeys([*(_column(frame, name) for name in spans.channel), *range(frame.shape[1])]))[:3]
    figure, axes = plots.panels(len(shown) + 1, height=2.2 + 1.1 * len(shown))
    for one, at in zip(axes, shown, strict=False):
        plots.draw_signal(one, frame.iloc[:, at], linewidth=0.5)
        one.set(ylabel=plots.literal(frame.columns[at], 14))
    plots.draw_signal(axes[-1], pd.Series(scores, frame.index), plots.colours(1)[0], linewidth=1)
    axes[-1].axhline(threshold, color=_ALARM, linestyle="--", linewidth=1)
    axes[-1].set(ylabel="Score")
    for row in spans.head(MAX_ROWS).itertuples():
        for one in axes:
            _shade(one, row.start, row.end, row.alarm)
    return figure


def close_ups(frame: pd.DataFrame, spans: pd.DataFrame, scale: int) -> Figure:
    """The responsible channel around each of the first spans."""
    rows = spans.head(_CLOSE_UPS)
    figure = plots.Plot((11, 0.3 + 1.5 * len(rows)), layout="constrained")
    for rank, row in enumerate(rows.itertuples(), 1):
        axes, margin = figure.add_subplot(len(rows), 1, rank), max(3 * scale, row.end_sample - row.start_sample)
        around = slice(max(0, row.start_sample - margin), row.end_sample + margin)
        plots.draw_signal(axes, frame.iloc[around, _column(frame, row.channel)], linewidth=1)
        _shade(axes, row.start, row.end, row.alarm)
        axes.set(ylabel=f"{rank}. {plots.literal(row.channel, 12)}")
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _column(frame: pd.DataFrame, channel: str) -> int:
    return [str(name) for name in frame.columns].index(channel)


def _shade(axes: Axes, start: float, end: float, alarm: bool) -> None:
    axes.axvspan(
        start, end, color=_ALARM if alarm else _QUIET, alpha=0.35, linewidth=1
    )  # the edge keeps a spike visible
