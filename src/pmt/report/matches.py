"""The page of `pmt search`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pmt.report import plots
from pmt.report.page import Page

_GROUPS, _CURVES, _CHANNELS = 6, 10, 3


def matches_page(
    name: str,
    table: pd.DataFrame,
    snippets: list[np.ndarray],
    query: np.ndarray | None,
    channels: list[str],
    recording: pd.DataFrame | None,
    indexed: int,
) -> Page:
    """`snippets` are the values of the first rows of `table`, which lists patterns if there is no `query`."""
    title = "Recurring patterns" if query is None else "Matches"
    labels = "Pattern " + table.pattern.astype(str) if query is None else pd.Series("Match", table.index)
    found = f"{labels.nunique():,}", f"with {len(table):,} occurrences"
    page = Page(title, name).headline(
        {title: found if query is None else (f"{len(table):,}", "best first"), "Searched": (f"{indexed:,}", "spans")}
    )
    if table.empty:
        return page.text("Nothing was found. Flat stretches do not count as patterns, and no match overlaps its query.")
    if recording is not None:
        spans = table.assign(label=labels).sort_values("start_sample")
        page.heading("Where they lie").figure(_places(recording, spans, list(labels.unique())), "The spans in time")
    page.heading("What they look like")
    if query is not None:
        page.text("The query is black.")
    groups = {
        label: [snippets[row] for row in rows if row < len(snippets)]
        for label, rows in labels.groupby(labels, sort=False).indices.items()
    }
    page.figure(overlays({label: groups[label] for label in labels.unique()}, query, channels), "The spans, overlaid")
    return page.heading("Spans").table(table)


def _places(recording: pd.DataFrame, spans: pd.DataFrame, labels: list[str]) -> Figure:
    """Markers show the spans that are too short to see."""
    figure = plots.spans(recording, spans, labels)
    top = figure.axes[0]
    for label, colour in zip(labels, plots.colours(len(labels)), strict=True):
        middles = recording.index[((spans.start_sample + spans.end_sample) // 2)[spans.label == label]]
        top.plot(middles, np.ones(len(middles)), "v", color=colour, clip_on=False, transform=top.get_xaxis_transform())
    return figure


def overlays(groups: dict[str, list[np.ndarray]], query: np.ndarray | None, channels: list[str]) -> Figure:
    """A row for each group of (channels, time) snippets, and a column for each of the first channels."""
    rows, columns = min(len(groups), _GROUPS), min(len(channels), _CHANNELS)
    figure = plots.Plot((11, 1.2 + 1.4 * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    for row, (label, snippets), colour in zip(grid, groups.items(), plots.colours(len(groups)), strict=False):
        for channel, axes in enumerate(row):
            for snippet in snippets[:_CURVES]:
                plots.draw_signal(axes, pd.Series(snippet[channel]), colour, linewidth=1, alpha=0.6)
            if query is not None:
                plots.draw_signal(axes, pd.Series(query[channel]), linewidth=1.8)
            axes.spines[["top", "right"]].set_visible(False)
        row[0].set(ylabel=label)
    for top, bottom, name in zip(grid[0], grid[-1], channels, strict=False):
        top.set_title(plots.literal(name), size=10)
        bottom.set(xlabel="Sample")
    return figure
