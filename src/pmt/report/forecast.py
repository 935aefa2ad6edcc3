"""The page and the plot of a forecast."""

from itertools import islice
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pmt.report.page import Page
from pmt.report.plots import colours, draw_signal, literal, panels

MAX_PANELS = 8


def forecast_plot(history: pd.Series, ahead: pd.DataFrame) -> Figure:
    """The end of `history`, the column "forecast" of `ahead`, and a band for each "low_N" and "high_N"."""
    figure, (axes,) = panels(height=2.4)
    (colour,) = colours(1)
    draw_signal(axes, history.iloc[-max(48, 5 * len(ahead)) :])
    axes.plot(ahead.index, ahead["forecast"], color=colour, marker="." if len(ahead) < 30 else "")
    for share in [name[4:] for name in ahead if name.startswith("low_")]:
        axes.fill_between(ahead.index, ahead[f"low_{share}"], ahead[f"high_{share}"], color=colour, alpha=0.17, lw=0)
    axes.set_ylabel(literal(history.name))
    return figure


def forecast_page(source: str, histories: dict[Any, pd.DataFrame], table: pd.DataFrame, pmt_weight: float) -> Page:
    """`table` is forecast.csv: id (for many series), time, target, and then the forecast and its bounds."""
    time = table.columns[table.columns.get_loc("target") - 1]
    parts = (table if "id" in table else table.assign(id=next(iter(histories)))).groupby(["id", "target"], sort=False)
    page = Page("Forecast", source).headline(
        {
            "Horizon": (f"{len(table) // parts.ngroups:,} rows", f"from {table[time].iloc[0]}"),
            "Targets": (f"{table.target.nunique():,}", f"in {len(histories):,} series"),
            "PMT's weight": (f"{pmt_weight:.0%}", "how much held-back rows let it correct the linear path"),
        }
    )
    page.heading("The history and the forecast")
    page.text("The bands should hold 80% and 95% of the outcomes. They come from errors on held-back rows.")
    for (key, target), ahead in islice(parts, MAX_PANELS):
        history = histories[key][target].rename(f"{key}: {target}" if len(histories) > 1 else target)
        page.figure(forecast_plot(history, ahead.set_index(time)), f"The forecast of {history.name}")
    if parts.ngroups > MAX_PANELS:
        page.text(f"These are the first {MAX_PANELS} of {parts.ngroups:,}; forecast.csv has them all.")
    return page.heading("The figures").table(table)
