"""A forecast from fading averages: of the level, of the period's shape, and of each day's part in the week.

A ridge has a weight for every lag and step ahead, and a year of history holds too few independent weeks to settle them.
Here all places in the period share a few dozen weights, which change smoothly with the step ahead.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from pmt.nn.signal import HUGE

# Half-lives: in rows, in periods, and in weeks of seven periods.
_OF_LEVELS, _OF_CALM_LEVELS = (0.3, 2, 8, 24, 72, 200, 1000), (0.3, 3, 24, 100)
_OF_SHAPES, _OF_WEEKS = (0.5, 2, 6, 20), (1, 8)
_OF_USUAL_SHAPE, _OF_VARIANCE = 20, 10
_ADAPTED = [0, 1, 3, 5]  # the levels that come again, times each of the three traits
_ADAPTED_LEVELS = 3 * len(_ADAPTED)
LEVELS = len(_OF_LEVELS) + len(_OF_CALM_LEVELS) + _ADAPTED_LEVELS
_FITTED_STEPS, _PENALTY = 48, 0.001


def _fading(count: int, *half_lives: float) -> np.ndarray:
    """Weights (count, half-lives) that sum to 1, the newest last."""
    weights = 0.5 ** (np.arange(count)[::-1, None] / np.array(half_lives))
    return np.where(weights > 1e-12, weights / weights.sum(0), 0)


def recent_levels(lags: np.ndarray, period: int) -> np.ndarray:
    """(rows, LEVELS): fading means of the lags less their usual shape.

    In some, each place in the period counts by how calm it has been: a departure at a restless hour says less. Some are
    multiplied by a trait of the row, so that one set of weights can follow a drifting track and average a noisy one.
    """
    count = lags.shape[1] // period

    def weights(size: int, *half_lives: float) -> Tensor:
        return torch.from_numpy(_fading(size, *half_lives)).float()

    x = torch.from_numpy(lags[:, -count * period :]).clamp(-HUGE, HUGE).unflatten(1, (count, period))
    usual = weights(count, _OF_USUAL_SHAPE).T @ x
    departures = x - usual
    variance = weights(count, _OF_VARIANCE).T @ departures.square()
    calm = 1 / (variance + 0.1 * variance.mean(-1, keepdim=True) + 1e-4)
    plain, by_calm = weights(count * period, *_OF_LEVELS), weights(count * period, *_OF_CALM_LEVELS)
    calm_levels = (departures * calm).flatten(1) @ by_calm / (calm[:, 0] @ by_calm.unflatten(0, (count, -1)).sum(0))
    levels = usual.mean(-1) + torch.cat([departures.flatten(1) @ plain, calm_levels], 1)
    seasonal_share = _centred(usual[:, 0]).square().mean(1) / (_centred(x.flatten(1)).square().mean(1) + 1e-9)
    traits = [_persistence(departures.flatten(1)), _persistence(departures.mean(-1)), seasonal_share]
    return torch.cat([levels, *(levels[:, _ADAPTED] * (trait[:, None] - 0.5) for trait in traits)], 1).numpy()


def _centred(x: Tensor) -> Tensor:
    return x - x.mean(1, keepdim=True)


def _persistence(x: Tensor) -> Tensor:
    """The correlation of each row's neighbouring values."""
    x = _centred(x)
    return torch.linalg.vecdot(x[:, 1:], x[:, :-1]) / (torch.linalg.vecdot(x, x) + 1e-9)


def _averages(lags: int, period: int, steps: np.ndarray) -> Iterator[np.ndarray]:
    """Maps (lags + 1 + LEVELS, steps) from a row to each average's value at `steps` ahead."""

    def seasonal(cycle: int, count: int, half_life: float, ahead: np.ndarray = steps) -> np.ndarray:
        """The fading mean of the last `count` lags that lie whole cycles before."""
        matrix = np.zeros((lags + 1 + LEVELS, len(steps)))
        earlier = lags - cycle * np.arange(count, 0, -1)[:, None] + ahead % cycle
        matrix[earlier, np.arange(len(steps))] = _fading(count, half_life)
        return matrix

    def column(index: int) -> np.ndarray:
        return np.eye(lags + 1 + LEVELS, 1, -index).repeat(len(steps), 1)

    count, weeks = lags // period, lags // period // 7
    if period == 1:
        yield column(lags)  # the constant, for a drift
    for half_life in _OF_SHAPES if period > 1 else ():
        shape = seasonal(period, count, half_life)
        if half_life in _OF_SHAPES[::2]:  # how its neighbours differ, to smooth it with
            yield sum(seasonal(period, count, half_life, steps + side) for side in (-1, 1)) / 2 - shape
        shape[lags - count * period : lags] -= _fading(count, half_life).repeat(period, 0) / period
        yield shape
    for half_life in _OF_WEEKS if period > 1 and weeks else ():
        yield seasonal(7 * period, weeks, half_life) - seasonal(period, count, _OF_USUAL_SHAPE)
    yield from map(column, range(lags + 1, lags + 1 + LEVELS))


def fit_fading(xx: np.ndarray, xy: np.ndarray, lags: int, period: int) -> np.ndarray:
    """The matrix (lags + 1 + LEVELS, horizon), from the mean products of such rows with themselves and their futures.

    Each average's weight is piecewise linear in the logarithm of the step ahead.
    """
    horizon = xy.shape[1]
    places = np.log(np.arange(1, horizon + 1))
    knots = np.linspace(0, places[-1], 1 + int(np.ceil(places[-1] / 1.4)))
    curves = np.array([np.interp(places, knots, one) for one in np.eye(len(knots))])  # (knots, horizon)

    steps = np.unique(np.geomspace(1, horizon, _FITTED_STEPS).round().astype(int) - 1)
    averages, at = np.stack(list(_averages(lags, period, steps))), curves[:, steps]
    grams = averages.transpose(2, 0, 1) @ (xx @ averages).transpose(2, 1, 0)
    gram = np.einsum("sij,as,bs->iajb", grams, at, at, optimize=True).reshape(len(averages) * len(knots), -1)
    moment = (averages * xy[:, steps]).sum(1) @ at.T
    variance = np.trace(xx[:lags, :lags]) / lags + 1e-12
    penalty = _PENALTY * variance * np.tile(at.sum(1), (len(averages), 1))
    penalty[-_ADAPTED_LEVELS:] *= 1 + np.exp(knots)  # far ahead, few independent forecasts tell what a trait means
    weights = np.linalg.solve(gram + np.diag(penalty.ravel()), moment.ravel()).reshape(moment.shape) @ curves
    return reduce(np.add, map(np.multiply, _averages(lags, period, np.arange(horizon)), weights))
