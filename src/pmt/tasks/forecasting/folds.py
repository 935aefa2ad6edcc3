"""One split of the sampled origins: a stretch of every series is held back, and the rest is fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pmt.tasks.forecasting.linear import Moments
from pmt.tasks.forecasting.rows import Reach, Sample
from pmt.tasks.forecasting.tracks import History, Scaling, filled
from pmt.tasks.forecasting.unrest import unrest, unrest_floor
from pmt.tasks.products import product

_FIRST_ROWS, _SCORED_ROWS = 10_000, 12_000
_WORST = 200  # times the unrest; one track that wakes up must not widen the others' intervals


def quarter_start(rows: int, quarter: int) -> int:
    """The first row of quarter 1, 2 or 3, counted from 0; 4 is the end."""
    return rows if quarter >= 4 else max(1, rows - max(1, round((4 - quarter) * rows / 4)))


@dataclass(frozen=True)
class Problem:
    histories: list[History]
    samples: list[Sample]
    reach: Reach


class Fold:
    """Holds back one quarter of each series. Quarter 4 holds back nothing."""

    def __init__(self, problem: Problem, quarter: int) -> None:
        self.problem = problem
        self.bounds = [[quarter_start(h.values.shape[1], q) for q in (quarter, quarter + 1)] for h in problem.histories]
        pairs = zip(problem.samples, self.bounds, strict=True)
        held = [sample.where((start <= sample.origins) & (sample.origins < end)) for sample, (start, end) in pairs]
        keep, rng = _SCORED_ROWS / max(1, sum(len(sample.origins) for sample in held)), np.random.default_rng(0)
        self.held = [sample.where(rng.random(len(sample.origins)) < keep) for sample in held]
        # Forecasts that overlap are not independent, and a series' targets only partly so.
        self.horizons = np.diff(self.bounds)[:, 0] / problem.reach.horizon
        self.trials = float(np.sqrt([len(h.values) for h in problem.histories]) @ self.horizons.clip(1))

    def moments(self, scalings: list[Scaling]) -> Moments:
        """Of the rows whose future lies outside the held-back stretch. A first fit on some of them weighs all."""
        p = self.problem
        some = self._moments(scalings, 1 + sum(len(sample.origins) for sample in p.samples) // _FIRST_ROWS, None)
        return self._moments(scalings, 1, some.fading(p.reach.period))

    def _moments(self, scalings: list[Scaling], every: int, first_fit: np.ndarray | None) -> Moments:
        p, r, rng = self.problem, self.problem.reach, np.random.default_rng(0)
        moments = Moments(r.lags, p.samples[0].tokens.shape[1], r.horizon, first_fit)
        for history, scaling, sample, (start, end) in zip(p.histories, scalings, p.samples, self.bounds, strict=True):
            tracks, ends = scaling.tracks(history), sample.origins + r.horizon
            sample = sample.where((ends <= start) | ((sample.origins >= end) & (ends <= tracks.shape[1])))
            sample = sample.where(rng.random(len(sample.origins)) * every < 1)
            # A future with a few gaps is fitted on as filled; one that is mostly gaps is not.
            gaps = np.pad(np.isnan(tracks).cumsum(1), [(0, 0), (1, 0)])
            missing = gaps[sample.tracks, sample.origins + r.horizon] - gaps[sample.tracks, sample.origins]
            x = filled(tracks, None, r.lags, r.period)
            for block in sample.where(2 * missing < r.horizon).examples(x, x[:, r.lags :], r):
                moments.add(*block)
        return moments

    def examples(self, i: int, scaling: Scaling) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The held-back rows of series `i`, and their futures as far as those are held back too."""
        r, tracks = self.problem.reach, scaling.tracks(self.problem.histories[i])[:, : self.bounds[i][1]]
        return self.held[i].examples(filled(tracks, None, r.lags, r.period), tracks, r)

    def errors(self, i: int, scaling: Scaling, matrix: np.ndarray) -> np.ndarray:
        """The held-back errors of series `i`, in units of the unrest that was known when each forecast was made."""
        r, tracks = self.problem.reach, scaling.tracks(self.problem.histories[i])
        floor = np.maximum(unrest_floor(tracks[:, : self.bounds[i][0]], r.period), unrest_floor(tracks, r.period) / 2)
        floors, known = floor[self.held[i].tracks, None].astype(np.float32), _spread_known(tracks, self.held[i])
        errors, done = [np.empty((0, r.horizon), np.float32)], 0
        for x, y in self.examples(i, scaling):
            part, done = slice(done, done + len(x)), done + len(x)
            y[~x.any(1)] = np.nan  # a flat track's errors say nothing about one that moves
            x[:, r.lags] *= known[part]
            errors.append((y - product(x, matrix.astype(np.float32))) / (unrest(x, r) + floors[part]))
        return np.concatenate(errors).clip(-_WORST, _WORST)


def _spread_known(tracks: np.ndarray, sample: Sample) -> np.ndarray:
    """The share of its track's spread that was known at each origin.

    A drift is in units of that spread, which tells how far a short series moved later, and so flatters held-back
    forecasts. Histories that have tokens are long, and there the rows' constant centres those.
    """
    if sample.tokens.shape[1]:
        return np.ones(len(sample.origins))
    so_far = pd.DataFrame(tracks.T).expanding().std(ddof=0).to_numpy().T
    return np.nan_to_num(so_far[sample.tracks, sample.origins - 1] / (so_far[sample.tracks, -1] + 1e-12))
