"""The rows that forecasts are fitted on and made from: a track's lags and token at an origin, and what followed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pmt.tasks.forecasting.fading import recent_levels
from pmt.tasks.forecasting.shocks import without_shocks
from pmt.tasks.forecasting.tracks import FARTHEST
from pmt.tasks.streams.encoding import EncoderStream

_BLOCK_CELLS, _FEWEST_CELLS = 1 << 22, 200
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


@dataclass(frozen=True)
class Reach:
    """How far a forecast looks, in rows."""

    lags: int
    period: int
    horizon: int

    @property
    def block(self) -> int:
        """How many forecasts to work on at once."""
        return max(1, _BLOCK_CELLS // (max(self.lags, _FEWEST_CELLS) + 12 * self.horizon))


def features(lags: np.ndarray, tokens: np.ndarray, reach: Reach) -> tuple[np.ndarray, np.ndarray]:
    """The rows [lags − level, 1, recent levels − level, token], and their levels (rows, 1)."""
    lags = without_shocks(lags, reach.period, reach.horizon)
    level = lags.mean(1, keepdims=True)
    centred = (lags - level).astype(np.float32)
    parts = [centred, np.ones_like(level), recent_levels(centred, reach.period), tokens]
    rows = np.concatenate(parts, 1, dtype=np.float32)
    if lags.shape[1] > 2:
        rows[np.ptp(lags, axis=1) == 0] = 0  # a flat track stays flat, whatever the others drift by
    return rows, level


@dataclass(frozen=True)
class Sample:
    """Some origins of one series. Origin `t` predicts rows `t` onward."""

    tracks: np.ndarray
    origins: np.ndarray
    tokens: np.ndarray

    def where(self, mask: np.ndarray | slice) -> "Sample":
        return Sample(self.tracks[mask], self.origins[mask], self.tokens[mask])

    def parts(self, reach: Reach) -> Iterator["Sample"]:
        """In order, and small enough to work on at once."""
        return (self.where(slice(start, start + reach.block)) for start in range(0, len(self.origins), reach.block))

    def windows(self, x: np.ndarray, rows: int) -> np.ndarray:
        """So many values of `x` (tracks, time), from each origin's column on."""
        return sliding_window_view(x, rows, 1)[self.tracks, self.origins]

    def futures(self, tracks: np.ndarray, horizon: int) -> np.ndarray:
        """What followed each origin, and NaN past the end."""
        return self.windows(np.column_stack([tracks, np.full((len(tracks), horizon), np.nan)]), horizon)


def in_blocks(parts: Iterable[tuple[np.ndarray, ...]], reach: Reach) -> Iterator[tuple[np.ndarray, ...]]:
    """Join the rows of successive `parts`, since a call on a short series' few costs as much as on a thousand."""
    waiting: list[tuple[np.ndarray, ...]] = []
    rows = 0
    for part in parts:
        if rows and rows + len(part[0]) > reach.block:
            yield tuple(map(np.concatenate, zip(*waiting, strict=True)))
            waiting, rows = [], 0
        waiting.append(part)
        rows += len(part[0])
    if rows:
        yield tuple(map(np.concatenate, zip(*waiting, strict=True)))


def examples(parts: Iterable[tuple[np.ndarray, ...]], reach: Reach) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """From lags, tokens and futures, yield features and those futures less the level. A wild row's are NaN."""
    for lags, tokens, futures in in_blocks(parts, reach):
        rows, level = features(lags, tokens, reach)
        futures = (futures - level).astype(np.float32)
        futures[(np.abs(rows).max(1) > FARTHEST) | (np.abs(futures) > FARTHEST).any(1)] = np.nan
        yield rows, futures
