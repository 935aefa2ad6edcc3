"""The reports' plots, as Matplotlib figures. They show in a notebook, and need no display."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pmt.report.projection import project

INK = "#1c2430"
_PALETTE = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#7a5195",
    "#8c6d31",
    "#6b7280",
    "#b5b500",
]
MAX_CLASSES = 30  # in a legend or along an axis


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def panels(rows: int = 1, width: float = 11, height: float = 2.6, **layout: Any) -> tuple[Figure, list[Axes]]:
    """A figure of `rows` plots above one another, with one x axis."""
    figure = Plot((width, height), layout="constrained")
    axes = list(figure.subplots(rows, sharex=True, squeeze=False, **layout)[:, 0])
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    return figure, axes


def colours(count: int) -> list[str]:
    if count <= len(_PALETTE):
        return _PALETTE[:count]
    return [to_hex(colormaps["turbo"](0.05 + 0.9 * (0.618 * index % 1))) for index in range(count)]


def literal(name: object, most: int = 24) -> str:
    """A user's text for a plot: short, free of control characters, and never typeset as a formula."""
    text = re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", str(name))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def outline(values: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `points` positions and values along the last axis that keep every peak: each bin's extremes."""
    length = values.shape[-1]
    if length <= points:
        return np.arange(length), values
    starts = np.arange(points // 2) * length // (points // 2)
    low, high = np.fmin.reduceat(values, starts, axis=-1), np.fmax.reduceat(values, starts, axis=-1)
    ends = np.append(starts[1:], length) - 1
    rising = values[..., starts] <= values[..., ends]
    pairs = np.stack([np.where(rising, low, high), np.where(rising, high, low)], axis=-1)
    return np.stack([starts, (starts + ends + 1) // 2], axis=1).ravel(), pairs.reshape(*values.shape[:-1], -1)


def draw_signal(axes: Axes, series: pd.Series, colour: str = INK, linewidth: float = 0.7, **style: Any) -> None:
    """One channel against its index, in a few thousand points however long it is."""
    at, values = outline(series.to_numpy(float), 2400)
    axes.plot(series.index[at], values, color=colour, linewidth=linewidth, **style)
    if isinstance(series.index, pd.DatetimeIndex):
        locator = AutoDateLocator(tz=series.index.tz)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, tz=series.index.tz))
    axes.margins(x=0)


def _legend(figure: Figure, classes: list[str]) -> None:
    handles = [Patch(color=colour) for colour in colours(len(classes))[:MAX_CLASSES]]
    names = [f" {literal(name)}" for name in classes[:MAX_CLASSES]]  # a leading underscore would hide the entry
    figure.legend(handles, names, loc="outside upper left", ncols=6, frameon=False)


def confusion(matrix: np.ndarray, classes: list[str]) -> Figure:
    """Counts of true (rows) against predicted (columns) classes, shaded by the share of each row."""
    figure, (axes,) = panels(width=5.6, height=4.4)
    shares = matrix / np.maximum(1, matrix.sum(1, keepdims=True))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    axes.set(xlabel="Predicted", ylabel="True")
    axes.spines[:].set_visible(False)
    ticks = range(0, len(classes), -(-len(classes) // MAX_CLASSES))
    names, size = [literal(classes[tick]) for tick in ticks], 10 if len(classes) <= 12 else 7
    axes.set_xticks(ticks, names, rotation=35, ha="right", rotation_mode="anchor", size=size)
    axes.set_yticks(ticks, names, size=size)
    for row, column in np.argwhere(matrix) if len(classes) <= 16 else ():
        colour = "white" if shares[row, column] > 0.55 else INK
        axes.text(column, row, f"{matrix[row, column]:,}", ha="center", va="center", color=colour, size=size)
    return figure


def series_map(features: np.ndarray, labels: Any) -> Figure:
    """Each series as a point, near those with similar `features` (from `transform`), coloured by its label."""
    figure, (axes,) = panels(width=8, height=6)
    codes, classes = pd.factorize(pd.Series(labels), sort=True)
    shades = np.array([*colours(len(classes)), "#c8ccd4"])[codes]
    across, up = project(features).T
    axes.scatter(across, up, c=shades, s=np.clip(8000 / len(codes), 1, 24), linewidths=0, rasterized=True)
    axes.set_axis_off()
    _legend(figure, list(classes))
    return figure


def training_curves(history: list[dict[str, float]]) -> Figure:
    """The losses and the collapse measure of an encoder's `history_`."""
    figure, (losses, spread) = panels(2, width=5.6, height=4.4, height_ratios=[3, 1])
    steps = pd.DataFrame(history, columns=["step", "loss", "icl", "hgcl", "pcl", "spread"]).set_index("step")
    names = {"loss": "total", "icl": "summary (ICL)", "hgcl": "tokens (HGCL)", "pcl": "memory (PCL)"}
    for (key, name), colour in zip(names.items(), [INK, *colours(3)], strict=True):
        draw_signal(losses, steps[key], colour, linewidth=1.2, label=name)
    draw_signal(spread, steps["spread"], linewidth=1.2)
    losses.set(ylabel="Loss")
    losses.legend(frameon=False, fontsize=9)
    spread.set(xlabel="Step", ylabel="Spread", ylim=(0, None))
    return figure


def scales(series: np.ndarray, encoded: Any, geometry: Any, case: int = 0, channels: list[str] | None = None) -> Figure:
    """A (channels, time) series, with case `case` of `encoder.encode(...)` lined up beneath it.

    A token lies under the samples that it covers, and a window's memory under the tokens that it is the first to see.
    """
    series = np.atleast_2d(series)
    length = series.shape[1] - np.isnan(series).all(0)[::-1].argmin()
    tokens, memory = encoded.tokens[case, : encoded.n_tokens[case]], encoded.memory[case, : encoded.n_windows[case]]
    figure, (top, *lower) = panels(3 if len(memory) else 2, height=4.8)
    for at, colour in enumerate(colours(min(3, len(series)))):
        draw_signal(top, pd.Series(series[at, :length]), colour, label=f" {literal(channels[at] if channels else at)}")
    top.set(ylabel="Signal")
    top.legend(frameon=False, fontsize=9, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    window_ends = np.append(0, geometry.window + geometry.stride * np.arange(len(memory)))
    outputs = (("Tokens", tokens, np.arange(len(tokens) + 1)), ("Memory", memory, window_ends))
    for axes, (name, vectors, edges) in zip(lower, outputs, strict=False):
        shades = _leading(vectors.reshape(len(vectors), -1))
        reach = np.abs(shades).max() or 1
        rows, columns = np.arange(len(shades) + 1), np.minimum(edges * geometry.patch, length)
        axes.pcolormesh(columns, rows, shades[::-1], cmap="RdBu_r", vmin=-reach, vmax=reach, rasterized=True)
        axes.set(ylabel=name, yticks=[], xlim=(0, length))
    lower[-1].set(xlabel="Sample")
    return figure


def _leading(vectors: np.ndarray, count: int = 8) -> np.ndarray:
    """(components, time): the directions in which the vectors vary most over time."""
    if len(vectors) == 1:
        return vectors[:, :count].T
    left, sizes, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    return (left * sizes).T[: min(count, len(vectors) - 1)]


def spans(frame: pd.DataFrame, table: pd.DataFrame, classes: list[str] | None = None) -> Figure:
    """A recording's first channels over its spans (start, end, label). A dark bar marks source "given"."""
    shown = frame.iloc[:, :3]
    classes = classes or list(pd.unique(table.label))
    figure, axes = panels(shown.shape[1], height=1 + 1.1 * shown.shape[1])
    # Spans are painted as an image, so that thousands of them cost no more than a few.
    at = frame.index[np.unique(np.linspace(0, len(frame) - 1, 2400).astype(int))]
    owner = pd.Index(table.start).searchsorted(at, "right") - 1
    inside = (owner >= 0) & (at < pd.Index(table.end)[owner])
    for one, name in zip(axes, shown.columns, strict=True):
        draw_signal(one, shown[name], linewidth=0.5)
        one.set(ylabel=literal(name))
        band: dict[str, Any] = {"transform": one.get_xaxis_transform(), "linewidth": 0, "rasterized": True}
        for label, colour in zip(classes, colours(len(classes)), strict=True):
            if (where := inside & (table.label.to_numpy()[owner] == label)).any():
                one.fill_between(at, 0, 1, where | np.append(False, where[:-1]), color=colour, alpha=0.45, **band)
        if one is axes[0] and "source" in table:
            one.fill_between(at, 0.95, 1, inside & (table.source.to_numpy()[owner] == "given"), color=INK, **band)
    _legend(figure, classes)
    return figure
