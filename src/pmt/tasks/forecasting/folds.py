"""One split of the sampled origins: a stretch of every series is held back, and the rest is fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pmt.tasks.forecasting.linear import Moments
from pmt.tasks.forecasting.rows import Reach, Sample, examples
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
        r = self.problem.reach
        moments = Moments(r.lags, self.problem.samples[0].tokens.shape[1], r.horizon, first_fit)
        for block in examples(self._fitted_parts(scalings, every), r):
            moments.add(*block)
        return moments

    def _fitted_parts(self, scalings: list[Scaling], every: int) -> Iterator[tuple[np.ndarray, ...]]:
        p, r, rng = self.problem, self.problem.reach, np.random.default_rng(0)
        for history, scaling, sample, (start, end) in zip(p.histories, scalings, p.samples, self.bounds, strict=True):
            tracks, ends = scaling.tracks(history), sample.origins + r.horizon
            sample = sample.where((ends <= start) | ((sample.origins >= end) & (ends <= tracks.shape[1])))
            sample = sample.where(rng.random(len(sample.origins)) * every < 1)
            x = filled(tracks, None, r.lags, r.period)
            for part in sample.parts(r):
                # A future with a few gaps is fitted on as filled; one that is mostly gaps is not.
                part = part.where(2 * np.isnan(part.windows(tracks, r.horizon)).sum(1) < r.horizon)
                both = part.windows(x, r.lags + r.horizon)
                yield both[:, : r.lags], part.tokens, both[:, r.lags :]

    def held_back(self, scalings: list[Scaling]) -> Iterator[tuple[Sample, np.ndarray, np.ndarray]]:
        """Each series' held-back origins, its tracks to the end of that stretch, and those filled."""
        p, r = self.problem, self.problem.reach
        for history, scaling, held, (_, end) in zip(p.histories, scalings, self.held, self.bounds, strict=True):
            tracks = scaling.tracks(history)[:, :end]
            yield held, tracks, filled(tracks, None, r.lags, r.period)

    def examples(self, scalings: list[Scaling]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The held-back rows of all series in turn, and their futures as far as those are held back too."""
        r = self.problem.reach
        parts = ((part, tracks, x) for held, tracks, x in self.held_back(scalings) for part in held.parts(r))
        return examples(((p.windows(x, r.lags), p.tokens, p.futures(tracks, r.horizon)) for p, tracks, x in parts), r)

    def errors(self, scalings: list[Scaling], matrix: np.ndarray) -> list[np.ndarray]:
        """Each series' held-back errors, in units of the unrest that was known when each forecast was made."""
        p, r, parts = self.problem, self.problem.reach, []
        for history, scaling, held, (start, _) in zip(p.histories, scalings, self.held, self.bounds, strict=True):
            tracks = scaling.tracks(history)
            floor = np.maximum(unrest_floor(tracks[:, :start], r.period), unrest_floor(tracks, r.period) / 2)
            parts.append((floor[held.tracks, None].astype(np.float32), _spread_known(tracks, held)))
        floors, known = map(np.concatenate, zip(*parts, strict=True))
        errors, done = np.empty((len(floors), r.horizon), np.float32), 0
        for x, y in self.examples(scalings):
            part, done = slice(done, done + len(x)), done + len(x)
            y[~x.any(1)] = np.nan  # a flat track's errors say nothing about one that moves
            x[:, r.lags] *= known[part]
            errors[part] = (y - product(x, matrix.astype(np.float32))) / (unrest(x, r) + floors[part])
        return np.split(
            errors.clip(-_WORST, _WORST), np.cumsum([len(held.origins) for held in self.held[:-1]], dtype=int)
        )


def _spread_known(tracks: np.ndarray, sample: Sample) -> np.ndarray:
    """The share of its track's spread that was known at each origin.

    A drift is in units of that spread, which tells how far a short series moved later, and so flatters held-back
    forecasts. Histories that have tokens are long, and there the rows' constant centres those.
    """
    if sample.tokens.shape[1]:
        return np.ones(len(sample.origins))
    so_far = pd.DataFrame(tracks.T).expanding().std(ddof=0).to_numpy().T
    return np.nan_to_num(so_far[sample.tracks, sample.origins - 1] / (so_far[sample.tracks, -1] + 1e-12))
