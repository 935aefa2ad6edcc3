"""The page of `pmt segment`."""

import pandas as pd
from matplotlib.figure import Figure

from pmt.report import plots
from pmt.report.page import Page

_SHOWN = 6  # regimes with a close-up


def regimes_page(name: str, frame: pd.DataFrame, segments: pd.DataFrame, scale: int) -> Page:
    page = Page("Regimes", name).headline(
        {
            "Changes": (f"{len(segments) - 1:,}", f"in {len(frame):,} samples"),
            "Regimes": (f"{segments.regime.nunique():,}", "kinds of segment"),
            "Scale": (f"{scale:,}", "samples in the excerpts compared"),
        }
    )
    table = segments.assign(label="Regime " + segments.regime.astype(str))
    page.heading("The recording").figure(plots.spans(frame, table), "The recording, coloured by regime")
    page.heading("Each regime, close up").figure(close_ups(frame, segments, scale), "A stretch of each regime")
    page.heading("Segments").text("Evidence is for the change at a segment's start. The higher, the surer.")
    return page.table(segments)


def close_ups(frame: pd.DataFrame, segments: pd.DataFrame, scale: int) -> Figure:
    """The first channel in the middle of each regime's longest segment, on common axes."""
    lengths = segments.end_sample - segments.start_sample
    longest = segments.loc[lengths.groupby(segments.regime).idxmax()]
    rows = longest.head(_SHOWN)
    figure, axes = plots.panels(len(rows), height=0.6 + 0.9 * len(rows))
    for one, row, colour in zip(axes, rows.itertuples(), plots.colours(len(longest)), strict=False):
        first = max(row.start_sample, (row.start_sample + row.end_sample) // 2 - 10 * scale)
        values = frame.iloc[first : min(row.end_sample, first + 20 * scale), 0]
        plots.draw_signal(one, values.reset_index(drop=True), colour, linewidth=1)
        one.set(ylabel=f"Regime {row.regime}")
        if one is not axes[0]:
            one.sharey(axes[0])
    axes[0].autoscale()
    axes[-1].set(xlabel=f"Samples of channel {plots.literal(frame.columns[0])}")
    return figure
