"""Fitting the default forecast: candidates on the earlier rows, their blend on the held-back ones, then all again."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pmt.tasks.forecasting.intervals import ErrorShape
from pmt.tasks.forecasting.linear import FEWEST_ROWS, Moments, blend, candidates, error_products
from pmt.tasks.forecasting.rows import Sample, unrest
from pmt.tasks.forecasting.tracks import FARTHEST, History, Scaling, filled

_HELD_BACK = 0.25
_WORST = 200  # times the unrest; one track that wakes up must not widen the others' intervals
_GAIN = 1.02  # by how much more regressors must lower the held-back error
_FITTED_ROWS, _SCORED_ROWS = 100_000, 12_000
UNREST_FLOOR = 0.25  # of a track's usual unrest, added so that a quiet spell does not close the intervals


def held_back_from(rows: int) -> int:
    return max(1, rows - max(1, round(_HELD_BACK * rows)))


def draw_origins(histories: list[History], lags: int, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Tracks and origins of each series: all that have `lags` rows before them, or a bounded random share."""
    share = min(1.0, _FITTED_ROWS / sum(history.values.size for history in histories))
    drawn = []
    for history in histories:
        tracks, rows = history.values.shape
        started = np.isnan(history.values).argmin(1)[:, None]
        first = started + np.clip(3 * (held_back_from(rows) - started) // 4, 1, lags)  # a short series' lags are padded
        drawn.append(np.nonzero((np.arange(rows) >= first) & (rng.random((tracks, rows), np.float32) < share)))
    return drawn  # type: ignore[return-value]


@dataclass(frozen=True)
class Fitted:
    matrix: np.ndarray  # (features, horizon)
    token_weight: float
    regressors: int  # how many are in use
    scalings: list[Scaling]
    shape: ErrorShape
    widths: list[np.ndarray]  # (targets, 2) a series: the factor on a track's unrest, and its floor


class Fitting:
    def __init__(self, histories: list[History], samples: list[Sample], lags: int, period: int, horizon: int) -> None:
        self.histories, self.samples, self.lags, self.period, self.horizon = histories, samples, lags, period, horizon
        self.splits = [held_back_from(history.values.shape[1]) for history in histories]
        held = [sample.where(sample.origins >= split) for sample, split in zip(samples, self.splits, strict=True)]
        keep, rng = _SCORED_ROWS / max(1, sum(len(sample.origins) for sample in held)), np.random.default_rng(0)
        self.held = [sample.where(rng.random(len(sample.origins)) < keep) for sample in held]
        # Forecasts that overlap are not independent, and a series' targets only partly so.
        self.trials = sum(
            len(h.values) ** 0.5 * max(1, (h.values.shape[1] - split) / horizon)
            for h, split in zip(histories, self.splits, strict=True)
        )

    def run(self, scalings: list[Scaling], choices: list[int]) -> Fitted:
        """`choices` are the numbers of regressors to try."""
        trials = [self._trial(scalings, used) for used in choices]
        _, used, early, ridges, weights, matrix = min(trials, key=lambda t: t[0] * _GAIN ** choices.index(t[1]))
        shape, widths = self._intervals(early, matrix)
        final = [scaling.with_effects(history, used) for scaling, history in zip(scalings, self.histories, strict=True)]
        matrices = candidates(self._moments(final, early=False), self.lags, self.period, ridges)
        return Fitted(np.tensordot(weights, matrices, 1), float(weights[-1] * ridges), used, final, shape, widths)

    def _trial(
        self, scalings: list[Scaling], used: int
    ) -> tuple[float, int, list[Scaling], bool, np.ndarray, np.ndarray]:
        parts = zip(scalings, self.histories, self.splits, strict=True)
        early = [scaling.with_effects(history.before(split), used) for scaling, history, split in parts]
        moments = self._moments(early, early=True)
        ridges = moments.rows >= FEWEST_ROWS
        matrices = candidates(moments, self.lags, self.period, ridges)
        blocks = (block for i, scaling in enumerate(early) for block in self._held_back(i, scaling))
        products = error_products(matrices, blocks)
        weights, error = blend(products, self.trials, ridges, self.samples[0].tokens.shape[1] > 0)
        return error, used, early, ridges, weights, np.tensordot(weights, matrices, 1)

    def _held_back(self, i: int, scaling: Scaling) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        tracks = scaling.tracks(self.histories[i])
        return self.held[i].examples(filled(tracks, None, self.lags, self.period), tracks, self.lags, self.horizon)

    def _moments(self, scalings: list[Scaling], early: bool) -> Moments:
        moments = Moments(self.lags, self.samples[0].tokens.shape[1], self.horizon)
        for i, (scaling, sample) in enumerate(zip(scalings, self.samples, strict=True)):
            tracks = scaling.tracks(self.histories[i])[:, : self.splits[i] if early else None]
            x = filled(tracks, None, self.lags, self.period)
            sample = sample.where(sample.origins + self.horizon <= tracks.shape[1])
            # A future with a few gaps is fitted on as filled; one that is mostly gaps is not.
            gaps = np.pad(np.isnan(tracks).cumsum(1), [(0, 0), (1, 0)])
            missing = gaps[sample.tracks, sample.origins + self.horizon] - gaps[sample.tracks, sample.origins]
            for block in sample.where(2 * missing < self.horizon).examples(
                x, x[:, self.lags :], self.lags, self.horizon
            ):
                moments.add(*block)
        return moments

    def _intervals(self, scalings: list[Scaling], matrix: np.ndarray) -> tuple[ErrorShape, list[np.ndarray]]:
        """The errors' common shape, and for each series its tracks' factors and floors."""
        errors, floors = zip(*(self._errors(i, scaling, matrix) for i, scaling in enumerate(scalings)), strict=True)
        growth, widths = ErrorShape.fit(np.concatenate(errors), self.trials).growth, []
        for i, sample in enumerate(self.held):
            relative, count = np.abs(errors[i]) / growth, len(floors[i])
            total = np.bincount(sample.tracks, np.nansum(relative, 1), count)
            seen = np.bincount(sample.tracks, (~np.isnan(relative)).sum(1), count)
            # A track's own errors count as far as they come from independent forecasts.
            trials = max(0, (self.histories[i].values.shape[1] - self.splits[i]) / self.horizon - 1)
            factor = 1 + trials / (trials + 3) * np.where(seen > 0, total / seen.clip(1) - 1, 0)
            errors[i][:] /= factor[sample.tracks, None]
            widths.append(np.column_stack([factor, floors[i]]))
        return ErrorShape.fit(np.concatenate(errors), self.trials), widths

    def _errors(self, i: int, scaling: Scaling, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One series' held-back errors in units of unrest, and the floors that later forecasts add to that."""
        tracks, errors, scales = scaling.tracks(self.histories[i]), [np.empty((0, self.horizon))], [np.empty((0, 1))]
        for x, y in self._held_back(i, scaling):
            errors.append(y - x @ matrix)
            scales.append(unrest(x, self.lags, self.period))
        floor = unrest_floor(tracks, self.period)
        earlier = np.maximum(unrest_floor(tracks[:, : self.splits[i]], self.period), floor / 2)
        relative = np.concatenate(errors) / (np.concatenate(scales) + earlier[self.held[i].tracks, None])
        return relative.clip(-_WORST, _WORST), floor


def unrest_floor(tracks: np.ndarray, period: int) -> np.ndarray:
    changes = np.abs(tracks[:, period:] - tracks[:, :-period]).clip(max=FARTHEST)
    least = np.where(np.fmax.reduce(tracks, 1) > np.fmin.reduce(tracks, 1), 1e-3, 1e-9)
    return UNREST_FLOOR * np.nansum(changes, 1) / (~np.isnan(changes)).sum(1).clip(1) + least
