"""Fitting the default forecast: candidates on the earlier rows, their blend on the held-back ones, then all again."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pmt.tasks.forecasting.folds import Fold, Problem, quarter_start
from pmt.tasks.forecasting.intervals import ErrorShape, kinds_of, shapes_by_kind
from pmt.tasks.forecasting.linear import FEWEST_ROWS, blend, candidates, error_products
from pmt.tasks.forecasting.mixing import Mix, fit_mix
from pmt.tasks.forecasting.tracks import USUAL_WAITS, History, Scaling, silence
from pmt.tasks.forecasting.unrest import unrest_floor

_GAIN = 1.02  # by how much each step away from the usual choice of regressors must lower the held-back error
_FITTED_ROWS = 100_000
_SHORT_GAP = 8


def draw_origins(
    histories: list[History], lags: int, period: int, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Tracks and origins of each series: all that have `lags` rows before them, or a bounded random share.

    None lies deep in a gap. Its error would be the filling's, and the blend would bend every forecast to mend it.
    """
    share = min(1.0, _FITTED_ROWS / sum(history.values.size for history in histories))
    drawn = []
    for history in histories:
        tracks, rows = history.values.shape
        started = np.isnan(history.values).argmin(1)[:, None]
        first = started + np.clip(
            3 * (quarter_start(rows, 3) - started) // 4, 1, lags
        )  # a short series' lags are padded
        wait = (rows - started) / (~np.isnan(history.values)).sum(1, keepdims=True).clip(1)
        awake = silence(history.values, 0)[:, :-1] <= np.maximum(max(_SHORT_GAP, period), USUAL_WAITS * wait)
        drawn.append(np.nonzero(awake & (np.arange(rows) >= first) & (rng.random((tracks, rows), np.float32) < share)))
    return drawn  # type: ignore[return-value]


@dataclass(frozen=True)
class Fitted:
    matrix: np.ndarray  # (features, horizon)
    token_weight: float
    regressors: int  # how many are in use
    scalings: list[Scaling]
    shapes: list[ErrorShape]  # by kind of track
    widths: list[np.ndarray]  # (targets, 2) a series: the factor on a track's unrest, and its floor
    mix: Mix


class Choices(NamedTuple):
    """How many of the regressors may be used. The first `known` are the user's."""

    known: int
    counts: list[int]
    usual: int  # the count that wins a tie


class Trial(NamedTuple):
    """A blend, fitted without the last quarter and scored on it."""

    error: float
    scored: int  # values; wild rows are left out
    regressors: int
    scalings: list[Scaling]
    ridges: bool
    weights: np.ndarray
    matrix: np.ndarray


def fit_blend(problem: Problem, scalings: list[Scaling], choices: Choices) -> Fitted:
    last, reach = Fold(problem, 3), problem.reach
    counts = {0, *choices.counts} if _can_judge(last, choices.known) else choices.counts
    trials = [_trial(last, scalings, used) for used in sorted(counts)]
    # Without a covariate, the rows that it explains are wild, and so would not count against leaving it out.
    trials = [trial for trial in trials if trial.scored >= 0.99 * max(other.scored for other in trials)]
    ranks = {used: rank for rank, used in enumerate(sorted(counts))}
    best = min(trials, key=lambda trial: trial.error * _GAIN ** abs(ranks[trial.regressors] - ranks[choices.usual]))

    def refit(fold: Fold, scalings: list[Scaling]) -> np.ndarray:
        matrices = candidates(fold.moments(scalings), reach.lags, reach.period, best.ridges)
        return np.tensordot(best.weights, matrices, 1)

    # One quarter is often one season. Where there are rows to spare, the two before it are held back in turn too.
    matrices = {last: best.matrix}
    if best.ridges and np.median(np.diff(last.bounds)) >= max(50, reach.lags + reach.horizon):
        matrices |= {fold: refit(fold, best.scalings) for fold in (Fold(problem, 1), Fold(problem, 2))}
    shapes, widths = _intervals(problem, best.scalings, matrices)

    final = [s.with_effects(h, best.regressors) for s, h in zip(scalings, problem.histories, strict=True)]
    token_weight = float(best.weights[-1] * best.ridges)
    mix = fit_mix(last, best.scalings, best.matrix)
    return Fitted(refit(Fold(problem, 4), final), token_weight, best.regressors, final, shapes, widths, mix)


def _can_judge(fold: Fold, known: int) -> bool:
    """Whether each covariate that ever moves does so in the held-back rows. Those may hold no holiday."""
    parts = zip(fold.problem.histories, fold.bounds, strict=True)
    moves = [[np.ptp(h.regressors[:known, first:end], 1) > 0 for first in (0, start - 1)] for h, (start, end) in parts]
    ever, lately = np.any(moves, 0)
    return bool((lately >= ever).all())


def _trial(fold: Fold, scalings: list[Scaling], used: int) -> Trial:
    p = fold.problem
    parts = zip(scalings, p.histories, fold.bounds, strict=True)
    early = [scaling.with_effects(history.before(start), used) for scaling, history, (start, _) in parts]
    moments = fold.moments(early)
    ridges = moments.rows >= FEWEST_ROWS
    matrices = candidates(moments, p.reach.lags, p.reach.period, ridges)
    products, scored = error_products(matrices, fold.examples(early))
    weights, error = blend(products, fold.trials, ridges, p.samples[0].tokens.shape[1] > 0)
    return Trial(error, scored, used, early, ridges, weights, np.tensordot(weights, matrices, 1))


def _intervals(
    problem: Problem, scalings: list[Scaling], matrices: dict[Fold, np.ndarray]
) -> tuple[list[ErrorShape], list[np.ndarray]]:
    """The errors' shape for each kind of track, and for each series its tracks' factors and floors."""
    errors = list(map(np.concatenate, zip(*(fold.errors(scalings, m) for fold, m in matrices.items()), strict=True)))
    trials = sum(fold.trials for fold in matrices)
    held = [np.concatenate([fold.held[i].tracks for fold in matrices]) for i in range(len(errors))]
    kinds = [kinds_of(history.values)[tracks] for history, tracks in zip(problem.histories, held, strict=True)]
    shapes, widths = shapes_by_kind(np.concatenate(errors), np.concatenate(kinds), trials), []
    growth = np.array([shape.growth for shape in shapes], np.float32)
    for i, (scaling, history, tracks) in enumerate(zip(scalings, problem.histories, held, strict=True)):
        relative = np.abs(errors[i]) / growth[kinds[i]]
        total = np.bincount(tracks, np.nansum(relative, 1), len(history.values))
        seen = np.bincount(tracks, (~np.isnan(relative)).sum(1), len(history.values))
        # A track's own errors count as far as they come from independent forecasts.
        own = max(0, sum(fold.horizons[i] for fold in matrices) - 1)
        factor = 1 + own / (own + 3) * np.where(seen > 0, total / seen.clip(1) - 1, 0)
        errors[i] /= factor[tracks, None]
        widths.append(np.column_stack([factor, unrest_floor(scaling.tracks(history), problem.reach.period)]))
    return shapes_by_kind(np.concatenate(errors), np.concatenate(kinds), trials), widths
