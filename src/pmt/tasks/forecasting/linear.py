"""Candidate forecasts that are all linear in one row of features, and their blend.

A row is [lags, 1, recent levels, token], with the level (the lags' mean) taken from the lags and from the future that
it predicts. A candidate is a matrix (features, horizon), so any blend of candidates is one too.
"""

from collections.abc import Iterable

import numpy as np
import torch
from scipy.optimize import nnls

from pmt.tasks.forecasting.fading import LEVELS, fit_fading

_STRENGTHS = (1.0, 1e-4, 0.01, 0.1, 10.0)  # of the ridge; the first is the usual one
_TOKEN_PENALTY = 0.3
_SHORTEST_SPAN = 200  # ridges on several spans of lags are averaged; a seasonal series needs long ones
FEWEST_ROWS = 8


class Moments:
    """Sums over the rows whose whole future is known, taken block by block.

    A row counts for less the more `first_fit` misses its future by or, without one, the more restless its lags are.
    """

    def __init__(self, lags: int, tokens: int, horizon: int, first_fit: np.ndarray | None) -> None:
        features = lags + 1 + LEVELS + tokens
        self.first_fit = None if first_fit is None else torch.from_numpy(first_fit).float()
        self.xx, self.xy = np.zeros((features, features)), np.zeros((features, horizon))
        self.lags, self.rows = lags, 0

    def add(self, x: np.ndarray, y: np.ndarray) -> None:
        whole = ~np.isnan(y).any(1)
        features, future = torch.from_numpy(x[whole]), torch.from_numpy(y[whole])
        size = features[:, : self.lags] if self.first_fit is None else future - features @ self.first_fit
        root = _root_weights(size)
        features, future = features * root, future * root
        self.xx += (features.T @ features).numpy()
        self.xy += (features.T @ future).numpy()
        self.rows += len(features)

    def means(self) -> tuple[np.ndarray, np.ndarray]:
        weight = self.xx[self.lags, self.lags] or 1
        return self.xx / weight, self.xy / weight

    def fading(self, period: int) -> np.ndarray:
        (xx, xy), used = self.means(), self.lags + 1 + LEVELS
        return np.pad(fit_fading(xx[:used, :used], xy[:used], self.lags, period), [(0, len(xx) - used), (0, 0)])


def _root_weights(misses: torch.Tensor) -> torch.Tensor:
    return (misses.square().mean(1, keepdim=True) + 0.1) ** -0.25


def candidates(moments: Moments, lags: int, period: int, ridges: bool) -> np.ndarray:
    """(candidates, features, horizon). With `ridges`, the first is the usual forecast, halfway between the fading
    averages and the usual ridge, and the last adds the tokens to it."""
    simple = [np.pad(w, [(0, len(moments.xx) - lags), (0, 0)]) for w in _rules(lags, period, moments.xy.shape[1])]
    if not ridges:
        return np.stack(simple)
    xx, xy = moments.means()
    shortest = 2 if period == 1 else max(_SHORTEST_SPAN, 2 * period)
    spans = [lags, *(lags // part for part in (2, 3) if lags // part >= shortest)]
    fitted = [
        np.mean(same, 0) for same in zip(*(_ridges(xx, xy, lags, span, period == 1) for span in spans), strict=True)
    ]
    fading = moments.fading(period)
    fitted = [(fading + fitted[0]) / 2, fading, *fitted]
    return np.stack([*fitted, *simple, fitted[0] + _from_tokens(xx, xy - xx @ fitted[0], lags)])


def _rules(lags: int, period: int, horizon: int) -> list[np.ndarray]:
    """Seasonal naive, the mean of the last few seasons, the last value, the mean, and seasonal naive with drift."""
    steps, pick = np.arange(horizon), np.eye(lags)
    seasons = [pick[:, lags - back * period + steps % period] for back in range(1, min(7, lags // period) + 1)]
    earlier = (lags - 1) % period
    slope = (pick[:, -1:] - pick[:, earlier : earlier + 1]) / max(lags - 1 - earlier, 1)
    drift = seasons[0] + slope * period * (steps // period + 1)
    return [seasons[0], np.mean(seasons, 0), pick[:, -1:].repeat(horizon, 1), np.zeros((lags, horizon)), drift]


def _ridges(xx: np.ndarray, xy: np.ndarray, lags: int, span: int, drift: bool) -> list[np.ndarray]:
    """Ridges on the last `span` lags less their own mean. Older lags cost more. `drift` is an intercept."""
    mean = np.zeros((len(xx), 1))
    mean[lags - span : lags] = 1 / span
    inputs = np.eye(len(xx))[:, lags - span : lags + 1]
    inputs[:, :-1] -= mean
    gram, moment = inputs.T @ xx @ inputs, inputs.T @ (xy - xx @ mean)
    variance = np.trace(xx[:lags, :lags]) / lags + 1e-12
    penalty = np.append(variance * (0.005 + 6 * np.arange(span)[::-1] / lags), 1.0 if drift else 1e12)
    return [mean + inputs @ np.linalg.solve(gram + np.diag(strength * penalty), moment) for strength in _STRENGTHS]


def _from_tokens(xx: np.ndarray, rest: np.ndarray, lags: int) -> np.ndarray:
    """A ridge from the centred tokens to what the lags left unexplained."""
    inputs = np.eye(len(xx))[:, lags + 1 + LEVELS :]
    inputs[lags] = -xx[lags, lags + 1 + LEVELS :]
    gram = inputs.T @ xx @ inputs
    penalty = _TOKEN_PENALTY * np.trace(gram) / max(len(gram), 1) + 1e-9
    return inputs @ np.linalg.solve(gram + penalty * np.eye(len(gram)), inputs.T @ rest)


def error_products(matrices: np.ndarray, blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, int]:
    """The mean products (candidates, candidates) of the errors on held-back rows, and the number of errors.

    As in `Moments`, a row counts for less the more the first candidate misses it by.
    """
    weights = torch.from_numpy(matrices).float()
    total, count = np.zeros((len(matrices), len(matrices))), 0
    for x, y in blocks:
        errors = (torch.from_numpy(x) @ weights - torch.from_numpy(y)).nan_to_num_()
        errors = errors.mul_(_root_weights(errors[0])).flatten(1).double()
        total, count = total + (errors @ errors.T).numpy(), count + int(np.count_nonzero(~np.isnan(y)))
    return total / max(count, 1), count


def blend(products: np.ndarray, trials: float, ridges: bool, tokens: bool) -> tuple[np.ndarray, float]:
    """Weights for the candidates, and their held-back error.

    The rules join the fitted ones only for a clear gain: a small one belongs to the held-back weeks, and does not last.
    """
    everything = np.arange(len(products) - (ridges and not tokens))
    fitted = np.append(np.arange(2 + len(_STRENGTHS)), everything[-1:] if tokens else []).astype(int)
    results = []
    for chosen, handicap in [(fitted, 1.0), (everything, 1.1)] if ridges else [(everything, 1.0)]:
        weights = np.zeros(len(products))
        weights[chosen] = _best_mix(products[np.ix_(chosen, chosen)], trials)
        results.append((weights, handicap * float(weights @ products @ weights)))
    return min(results, key=lambda result: result[1])


def _best_mix(products: np.ndarray, trials: float) -> np.ndarray:
    """Weights that sum to 1 and give the least error. With few independent `trials` they stay near the first."""
    scaled = products / (products.diagonal().min() + 1e-12 * products.max() + 1e-30)
    away = np.eye(len(products)) - np.eye(len(products))[:, :1]
    values, vectors = np.linalg.eigh(scaled + 0.5 / trials * away.T @ away)
    root = np.sqrt(values.clip(0))[:, None] * vectors.T
    weights = nnls(np.vstack([root, np.ones(len(root))]), np.eye(len(root) + 1)[-1])[0]
    return weights / weights.sum()
