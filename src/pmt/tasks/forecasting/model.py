"""The default forecast: one linear map for all tracks, from their lags and latest tokens, and each one's structure."""

import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pmt.tasks.encoder import PMTEncoder
from pmt.tasks.forecasting.breaks import after_a_break
from pmt.tasks.forecasting.intervals import ErrorShape, kinds_of
from pmt.tasks.forecasting.mixing import Forecast, Mix
from pmt.tasks.forecasting.rows import Reach, Sample, features, in_blocks, tokens_at
from pmt.tasks.forecasting.structure import ROWS, extended, from_structure
from pmt.tasks.forecasting.tracks import Cursor, History, Scaling, filled, silence, smoothed
from pmt.tasks.forecasting.unrest import FLOOR, own_factor, unrest, unrest_floor, wander_of
from pmt.tasks.products import product

_UNLIKE = 4  # times as restless, or as calm


class _Standing(NamedTuple):
    """What a forecast needs of its track beside the features, with a row for each forecast."""

    width: np.ndarray
    kinds: np.ndarray
    lost: np.ndarray
    unseen: np.ndarray
    recent: np.ndarray


@dataclass
class LagModel:
    reach: Reach
    encoder: PMTEncoder | None
    matrix: np.ndarray
    shapes: list[ErrorShape]  # by kind of track
    regressors: int
    token_weight: float
    mix: Mix

    @property
    def horizon(self) -> int:
        return self.reach.horizon

    def to_state(self) -> dict[str, Any]:
        return vars(self) | {"reach": vars(self.reach), "shapes": list(map(vars, self.shapes)), "mix": vars(self.mix)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "LagModel":
        shapes = [ErrorShape(**shape) for shape in state["shapes"]]
        rebuilt: dict[str, Any] = {
            "reach": Reach(**state["reach"]),
            "shapes": shapes,
            "mix": Mix(**state.get("mix", {})),
        }
        return cls(**state | rebuilt)

    def start(self, history: History, fitted: Cursor | None) -> Cursor:
        """A cursor before the first row: with the scaling of the series that was `fitted` under this id, or its own."""
        if fitted is not None and not self._is_another(history, fitted):
            return fitted.rewound()
        scaling = Scaling.fit(history).with_effects(history, self.regressors)
        floor = unrest_floor(scaling.tracks(history), self.reach.period)
        return first_cursor(history, scaling, np.column_stack([np.ones_like(floor), floor]), self.reach)

    def _is_another(self, history: History, fitted: Cursor) -> bool:
        """A series that comes without an id may be any. It counts as another if it plainly moves on another scale,
        and shows enough for effects of its own."""
        rows, period = history.values.shape[1], self.reach.period
        ratio = unrest_floor(fitted.scaling.tracks(history), period) / fitted.width[:, 1]
        moves = np.fmax.reduce(history.values, 1) > np.fmin.reduce(history.values, 1)
        unlike = (moves & ((ratio > _UNLIKE) | (ratio < 1 / _UNLIKE))).any()
        return bool(unlike and rows >= 2 * period + 8 and np.ptp(history.regressors[: self.regressors, :rows], 1).all())

    def advance(self, cursor: Cursor, history: History) -> Cursor:
        after, x, _ = self._read(cursor, history, np.empty(0, int))
        recent = self._extended(cursor, history, x)[:, -ROWS:].copy() if self.mix.share else None
        return replace(after, unseen=self._unseen(cursor, history)[:, -1].copy(), recent=recent)

    def _extended(self, cursor: Cursor, history: History, x: np.ndarray) -> np.ndarray:
        return extended(cursor.recent, history.values, x[:, self.reach.lags :])

    def _read(self, cursor: Cursor, history: History, origins: np.ndarray) -> tuple[Cursor, np.ndarray, Sample]:
        """Read more rows. Returns the cursor after them, the filled tracks, and every track at each of `origins`."""
        x = filled(cursor.scaling.tracks(history), cursor.past, self.reach.lags, self.reach.period)
        count, rows = history.values.shape
        tracks, at = np.tile(np.arange(count), len(origins) + 1), np.append(origins, rows).repeat(count)
        tokens, stream, mean, held = np.empty((len(at), 0), np.float32), None, None, None
        if self.encoder is not None:
            signal, mean, held = encoder_input(cursor, history, self.reach.lags)
            stream = self.encoder.stream() if cursor.stream is None else copy.copy(cursor.stream)
            tokens = tokens_at(stream, signal, tracks, at)
        past, token = x[:, -self.reach.lags :].copy(), tokens[-count:].copy()
        silent = silence(history.values, cursor.silent)[:, -1:].copy()
        after = replace(cursor, past=past, mean=mean, token=token, held=held, stream=stream, silent=silent)
        return after, x, Sample(tracks, at, tokens).where(np.arange(len(at)) < len(at) - count)

    def _unseen(self, cursor: Cursor, history: History) -> np.ndarray:
        """(targets, 1 + time): the share of the lags before each row that is filled in, beyond the usual one."""
        before = np.broadcast_to(cursor.unseen, len(history.values))
        return smoothed(np.isnan(history.values) - cursor.absent, before, max(2, self.reach.lags / 3))

    def at_ends(self, cursors: list[Cursor], quantile: float) -> np.ndarray:
        """Tracks (cursors, horizon, targets) after each cursor."""
        forecasts = [
            self._quantile(lags, tokens, _Standing(*standing), quantile)
            for lags, tokens, *standing in in_blocks(map(_at_end, cursors), self.reach)
        ]
        return np.concatenate(forecasts).reshape(len(cursors), -1, self.horizon).transpose(0, 2, 1)

    def backtest(self, cursor: Cursor, history: History, origins: np.ndarray, quantile: float) -> np.ndarray:
        """Tracks (origins, horizon, targets)."""
        assert cursor.kinds is not None
        _, x, sample = self._read(cursor, history, origins)
        forecasts, done = np.empty((len(sample.origins), self.reach.horizon)), 0
        lost, unseen = _lost(cursor, silence(history.values, cursor.silent)), self._unseen(cursor, history)
        recent, read = (self._extended(cursor, history, x), ROWS) if self.mix.share else (x, 0)
        for part in sample.parts(self.reach):
            tracks, _ = at = part.tracks, part.origins
            standing = _Standing(
                cursor.width[tracks], cursor.kinds[tracks], lost[at], unseen[at], part.windows(recent, read)
            )
            rows, done = slice(done, done + len(tracks)), done + len(tracks)
            forecasts[rows] = self._quantile(part.windows(x, self.reach.lags), part.tokens, standing, quantile)
        return forecasts.reshape(len(origins), len(x), -1).transpose(0, 2, 1)

    def _quantile(self, lags: np.ndarray, tokens: np.ndarray, standing: _Standing, quantile: float) -> np.ndarray:
        """Forecasts (rows, horizon)."""
        rows, level = features(lags, tokens, self.reach)
        width, kinds, unseen = standing.width, standing.kinds, standing.unseen.clip(0)[:, None]
        lately = unrest(rows, self.reach) + unseen * width[:, 1:] / FLOOR  # filled lags are too calm
        growth = np.array([shape.growth for shape in self.shapes])[kinds]
        sizes = np.array([shape.size(quantile) for shape in self.shapes])[kinds, None]
        spread = own_factor(width, lately) * (lately + width[:, 1:]) * growth
        middle, unsure = after_a_break(rows[:, : self.reach.lags], product(rows, self.matrix), self.reach)
        forecast = Forecast(level + middle, np.hypot(spread, unsure) * sizes)
        if self.mix.share:
            own = from_structure(standing.recent, self.reach)
            trust = own.trust * (kinds == 0)[:, None] * (1 - 2 * unseen).clip(0)  # it takes filled rows for real ones
            forecast = self.mix.of(forecast, own._replace(trust=trust), quantile)
        return forecast.middle + np.copysign(np.hypot(forecast.error, standing.lost[:, None] * sizes), quantile - 0.5)


def _at_end(cursor: Cursor) -> tuple[Any, ...]:
    """The tracks' lags, their tokens, and the parts of their `_Standing`."""
    lost, unseen = _lost(cursor, cursor.silent)[:, 0], np.broadcast_to(cursor.unseen, len(cursor.width))
    recent = np.empty((len(lost), 0)) if cursor.recent is None else cursor.recent
    return cursor.past, cursor.token, cursor.width, cursor.kinds, lost, unseen, recent


def first_cursor(history: History, scaling: Scaling, width: np.ndarray, reach: Reach) -> Cursor:
    wander, missing = wander_of(scaling.tracks(history), reach), np.isnan(history.values)
    absent = missing.mean(1, keepdims=True, where=np.arange(missing.shape[1]) >= missing.argmin(1)[:, None])
    return Cursor(scaling, width, wander=wander, kinds=kinds_of(history.values), absent=absent)


def _lost(cursor: Cursor, silent: np.ndarray | int) -> np.ndarray:
    """How far each track has moved unseen, on average, in the rows that it has been `silent` for."""
    wander = np.zeros((len(cursor.width), 2)) if cursor.wander is None else cursor.wander
    return np.sqrt(2 / np.pi * np.minimum(wander[:, :1] * silent, wander[:, 1:]))


def encoder_input(cursor: Cursor, history: History, lags: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What the encoder reads: each track less its recent mean, so that no forecast is tied to the fitted level."""
    plain = (history.values - cursor.scaling.centre) / cursor.scaling.spread
    x = filled(plain, cursor.held, 1, 1)
    means = smoothed(x[:, 1:], x[:, 0] if cursor.mean is None else cursor.mean, max(2, lags // 4))
    return x[:, 1:] - means[:, 1:], means[:, -1].copy(), x[:, -1:].copy()
