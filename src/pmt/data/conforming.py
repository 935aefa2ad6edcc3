"""Bring new data to the channels, sampling rate and window that a model was fitted on."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from pmt.data.cells import quoted
from pmt.data.dataset import Dataset, numbered
from pmt.data.mapping import converted, is_mapped
from pmt.data.timeline import describe_rate
from pmt.data.windows import cut
from pmt.errors import InputError

SAME_RATE = 0.02  # clocks of one nominal rate differ by about this much


def conform(data: Dataset, schema: dict[str, Any]) -> Dataset:
    """`data` itself if it already fits."""
    picks, ratio, size = (
        match_channels(data.source, data.channels, schema["channels"]),
        _ratio(data, schema),
        schema["window"],
    )
    in_order = picks == list(range(len(data.channels)))
    if data.windows and ratio == 1 and size == data.windows.size:
        return data if in_order else _picked(data, picks)
    whole = data.windows.source if data.windows else data
    whole = whole if in_order else _picked(whole, picks)
    whole = whole if ratio == 1 else slowed(whole, ratio)
    if size is None and (data.windows or whole.continuous):
        # The model knows whole series: a recording of about their length is one, and a longer one is cut to it.
        if whole.lengths.max() <= 1.5 * schema["longest"]:
            return _as_series(whole)
        size = schema["length"]
    if size is None:
        return whole
    return data if data.windows and whole is data.windows.source and size == data.windows.size else cut(whole, size)


def _as_series(data: Dataset) -> Dataset:
    y = data.y.copy()
    if data.stretches is not None:
        only = data.stretches.drop_duplicates(["series", "label"]).drop_duplicates("series", keep=False)
        y[only.series] = only.label
    return replace(data, y=y, stretches=None, layout="long")


def pick_channels(data: Dataset, names: list[str]) -> Dataset:
    """Only the named channels."""
    if unknown := [name for name in names if name not in data.channels]:
        raise InputError(f"--channels names {quoted(unknown)}, but {data.source} has {quoted(data.channels)}.")
    return _picked(data, [data.channels.index(name) for name in names])


def _picked(data: Dataset, picks: list[int]) -> Dataset:
    in_memory = isinstance(data.X, np.ndarray) and not is_mapped(data.X)
    X = data.X[:, picks] if in_memory else converted(data.X, lambda series: series[picks])
    windows = data.windows and replace(data.windows, source=_picked(data.windows.source, picks))
    return replace(data, X=X, channels=[data.channels[pick] for pick in picks], windows=windows)


def match_channels(source: str, found: list[str], wanted: list[str]) -> list[int]:
    """Where each wanted channel is: by name, or by position if one side has no names."""
    places = {name.casefold(): at for at, name in enumerate(found)}
    places |= {name: at for at, name in enumerate(found)}
    picks = [places.get(name, places.get(name.casefold(), -1)) for name in wanted]
    nameless = numbered(len(wanted)) == wanted or numbered(len(found)) == found
    if nameless and len(wanted) == len(found) and min(picks) < 0:
        return list(range(len(wanted)))
    if min(picks) < 0 or (nameless and len(wanted) != len(found)):
        raise InputError(
            f"{source} has the channels {quoted(found)}; the model was fitted on {quoted(wanted)}. "
            "Give the file those channels, under those names."
        )
    return picks


def _ratio(data: Dataset, schema: dict[str, Any]) -> float:
    """The model's rate over the data's."""
    step = data.timeline.step if data.timeline else None
    if step is None or schema["step"] is None:
        return 1
    known = data.rate is not None and schema["rate"] is not None
    ratio = schema["rate"] / data.rate if known else step / schema["step"]
    if abs(ratio - 1) <= SAME_RATE:
        return 1
    if known and ratio < 1:
        return ratio
    advice = "A slower file lacks detail that the model relies on: fit on data at this rate (--step lowers a rate)."
    if not known:
        advice = "State the file's rate with --rate, when fitting too; or pass --time none if the rates are the same."
    raise InputError(
        f"{data.source} has {describe_rate(data.rate, step)}; the model was fitted on "
        f"{describe_rate(schema['rate'], schema['step'])}. {advice}"
    )


def slowed(data: Dataset, ratio: float) -> Dataset:
    """Whole series at `ratio` times their rate."""
    assert data.timeline is not None
    timeline = replace(data.timeline, steps=data.timeline.steps / ratio, freq=None)
    stretches = data.stretches
    if stretches is not None:
        stretches = stretches.assign(**{end: np.ceil(stretches[end] * ratio).astype(int) for end in ("start", "end")})
    X = converted(data.X, lambda series: resample(series, ratio))
    note = f"Resampled from {describe_rate(data.rate, None)} to {describe_rate(timeline.rate, None)}."
    return replace(data, X=X, timeline=timeline, stretches=stretches).noting(note)


def resample(series: np.ndarray, ratio: float) -> np.ndarray:
    """(channels, time) at `ratio` < 1 times its rate, with an anti-alias filter. Missing values stay missing."""
    from scipy.signal import resample_poly

    down = Fraction(1 / ratio).limit_denominator(1000)
    at, missing = np.arange(series.shape[1]), np.isnan(series)
    bridged = np.zeros(series.shape)
    for channel, gaps in enumerate(missing):
        if not gaps.all():
            bridged[channel] = np.interp(at, at[~gaps], series[channel, ~gaps])
    level = bridged.mean(1, keepdims=True)  # or the filter's ripple would scale with a large offset
    result = level + resample_poly(bridged - level, down.denominator, down.numerator, axis=1, padtype="edge")
    nearest = np.minimum(np.rint(np.arange(result.shape[1]) * float(down)).astype(int), len(at) - 1)
    return np.where(missing[:, nearest], np.nan, result)
