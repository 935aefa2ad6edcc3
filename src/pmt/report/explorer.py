"""The data behind the clickable map, packed into a fixed number of bytes however many series there are."""

import base64
import json
from typing import Any

import numpy as np
import pandas as pd

from pmt.data.dataset import Dataset
from pmt.report.plots import colours, outline

MAX_POINTS = 100_000
BUDGET = 8_000_000  # characters, of a page's 10 MB
MAX_CHANNELS = 6
MAX_DETAIL = 600  # points a channel


def choose(count: int, needed: np.ndarray) -> np.ndarray:
    """The cases to show, in order: all, or `MAX_POINTS` at random, among them the `needed`."""
    priority = np.random.default_rng(0).random(count)
    priority[needed] = -1
    return np.sort(np.argsort(priority)[:MAX_POINTS])


def pack(data: Dataset, cases: pd.DataFrame, points: np.ndarray, classes: list[str]) -> dict[str, Any]:
    """`cases` has each series' label, confidence, source and novel. With many series, each is drawn more coarsely."""
    codes = pd.Index(classes).get_indexer(cases.label)
    spread = np.ptp(points, axis=0)
    payload: dict[str, Any] = {
        "ids": _shortened(data.ids.tolist(), BUDGET // 2),
        "classes": _shortened(classes, BUDGET // 40),
        "colours": colours(len(classes)),
        "counts": np.bincount(codes, minlength=len(classes)).tolist(),
        "xy": _text(np.where(spread > 0, (points - points.min(0)) / (spread + 1e-30), 0.5) * 65535, "<u2"),
        "codes": _text(codes, "<u2"),
        "confidence": _text(np.rint(100 * cases.confidence), "u1"),
        "flags": _text((cases.source == "given") + 2 * cases.novel, "u1"),
    }
    room = (BUDGET - _size(payload)) * 3 // 4 // len(data)  # bytes for each series; a channel's range takes 8
    channels = int(np.clip(room // 56, 1, min(MAX_CHANNELS, len(data.channels))))
    detail = int(min(room // channels - 8, MAX_DETAIL, data.lengths.max()))
    detail -= int(detail % 2 and detail < data.lengths.max())  # an outline comes in pairs
    traces = np.stack([_trace(series[:channels], detail) for series in data.X])
    low, high = np.fmin.reduce(traces, axis=2), np.fmax.reduce(traces, axis=2)
    heights = np.where((high > low)[..., None], (traces - low[..., None]) / (high - low + 1e-300)[..., None], 0.5)
    # Ranges are stored as distances from the channel's level, as float32 cannot hold a signal on a large offset.
    levels, widths = np.nan_to_num(np.fmin.reduce(low)), np.nan_to_num(np.fmax.reduce(high - low))
    digits = 3 + np.log10(1 + np.abs(levels) / np.where(widths > 0, widths, np.inf))
    return payload | {
        "channels": _shortened(data.channels[:channels], 1000),
        "points": detail,
        "traces": _text(np.where(np.isnan(traces), 255, np.rint(254 * heights)), "u1"),
        "ranges": _text(np.stack([low - levels, high - levels], axis=2), "<f4"),
        "levels": levels.tolist(),
        "digits": digits.clip(3, 15).astype(int).tolist(),
    }


def _trace(series: np.ndarray, detail: int) -> np.ndarray:
    """(channels, detail) across the series' own length."""
    series = series[:, : series.shape[1] - np.isnan(series).all(0)[::-1].argmin()].astype(float)
    values = outline(series, detail)[1]
    if values.shape[1] == detail:
        return values
    at = np.linspace(0, values.shape[1] - 1, detail)
    return np.stack([np.interp(at, np.arange(values.shape[1]), channel) for channel in values])


def _text(values: Any, dtype: str) -> str:
    return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def _size(content: Any) -> int:
    """Characters in the page, where JSON also escapes what means something in HTML."""
    text = json.dumps(content, separators=(",", ":"))
    return len(text) + 5 * sum(map(text.count, "<>&'"))


def _shortened(names: list[str], budget: int) -> list[str]:
    """The names, cut to their ends if they would not fit."""
    keep = 200
    while _size(short := [name if len(name) <= keep else f"…{name[-keep:]}" for name in names]) > budget and keep > 1:
        keep = keep * 2 // 3
    return short
