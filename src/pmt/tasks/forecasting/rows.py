"""The rows that forecasts are fitted on and made from: a track's lags and token at an origin, and what followed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter

from pmt.tasks.forecasting.fading import recent_levels
from pmt.tasks.forecasting.tracks import FARTHEST
from pmt.tasks.streams.encoding import EncoderStream

_BLOCK_CELLS = 1 << 22
_PUSHED_SAMPLES = 1 << 18


def tokens_at(stream: EncoderStream, signal: np.ndarray, tracks: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Push `signal` (tracks, time) in one causal pass, and keep the token of the sample before each origin."""
    found = np.zeros((len(origins), stream.encoder.geometry_.width), np.float32)
    order = np.argsort(origins, kind="stable")
    wanted, first = origins[order] - 1, -stream.held

    def keep(tokens: np.ndarray) -> int:
        rows = order[slice(*np.searchsorted(wanted, [first, first + tokens.shape[1]]))]
        found[rows] = tokens[tracks[rows], origins[rows] - 1 - first]
        return tokens.shape[1]

    step = max(stream.delay + 1, _PUSHED_SAMPLES // len(signal))
    for start in range(0, signal.shape[1], step):
        first += keep(stream.push(signal[:, None, start : start + step]).tokens)
    keep(stream.peek().tokens)
    return found


def features(lags: np.ndarray, tokens: np.ndarray, period: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows [lags − level, 1, recent levels − level, token], and their levels (rows, 1)."""
    ranges = np.ptp(lags, axis=1)
    if len(wild := np.flatnonzero(ranges > FARTHEST)):
        # A lone spike is replaced; a jump that has lasted two rows stays, and so does the level before it.
        lags, around = lags.copy(), median_filter(lags[wild], (1, 3), mode="mirror")
        lags[wild] = np.where(np.abs(lags[wild] - around) > FARTHEST, around, lags[wild])
    level = lags.mean(1, keepdims=True)
    centred = (lags - level).astype(np.float32)
    rows = np.concatenate([centred, np.ones_like(level), recent_levels(centred, period), tokens], 1, dtype=np.float32)
    if lags.shape[1] > 2:
        rows[ranges == 0] = 0  # a flat track stays flat, whatever the others drift by
    return rows, level


def unrest(rows: np.ndarray, lags: int, period: int) -> np.ndarray:
    """(rows, 1): the usual change over a period, in all the lags and in their last quarter."""
    changes = np.abs(rows[:, period:lags] - rows[:, : lags - period]) if lags > period else np.ones((len(rows), 1))
    recent = changes[:, -max(4, changes.shape[1] // 4) :]
    return (changes.mean(1, keepdims=True) + recent.mean(1, keepdims=True)) / 2


def unrest_floor(tracks: np.ndarray, period: int) -> np.ndarray:
    """(tracks,): added to the unrest, so that a quiet spell does not close the intervals."""
    changes = np.abs(tracks[:, period:] - tracks[:, :-period]).clip(max=FARTHEST)
    least = np.where(np.fmax.reduce(tracks, 1) > np.fmin.reduce(tracks, 1), 1e-3, 1e-9)
    return 0.25 * np.nansum(changes, 1) / (~np.isnan(changes)).sum(1).clip(1) + least


@dataclass(frozen=True)
class Sample:
    """Some origins of one series. Origin `t` predicts rows `t` onward."""

    tracks: np.ndarray
    origins: np.ndarray
    tokens: np.ndarray

    def where(self, mask: np.ndarray) -> "Sample":
        return Sample(self.tracks[mask], self.origins[mask], self.tokens[mask])

    def blocks(
        self, x: np.ndarray, lags: int, period: int, horizon: int
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Yield which of the sample's rows, their features and their levels, from the filled tracks `x`."""
        step = max(1, _BLOCK_CELLS // (lags + 12 * horizon))
        for start in range(0, len(self.origins), step):
            part = slice(start, start + step)
            past = sliding_window_view(x, lags, 1)[self.tracks[part], self.origins[part]]
            yield part, *features(past, self.tokens[part], period)

    def examples(
        self, x: np.ndarray, known: np.ndarray, lags: int, period: int, horizon: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield features and what followed them in `known` (tracks, time), less the level, and NaN past its end."""
        futures = sliding_window_view(np.pad(known, [(0, 0), (0, horizon)], constant_values=np.nan), horizon, 1)
        for part, rows, level in self.blocks(x, lags, period, horizon):
            future = (futures[self.tracks[part], self.origins[part]] - level).astype(np.float32)
            future[(np.abs(rows).max(1) > FARTHEST) | (np.abs(future) > FARTHEST).any(1)] = np.nan
            yield rows, future
