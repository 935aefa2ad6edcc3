"""Quantiles of the forecast error, from held-back errors."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm
from sklearn.isotonic import isotonic_regression

_LEVELS = 1 - np.geomspace(1, 1e-3, 100)
_EVEN_TRIALS = 10
_IDLE_SHARES = (0.2, 0.5, 0.8, 0.93)  # between the kinds of track
_FEWEST_ERRORS = 30


@dataclass(frozen=True)
class ErrorShape:
    """|error| = the series' current unrest × `growth` at that step ahead × a draw from the `sizes` of its side."""

    growth: np.ndarray  # (horizon,)
    sizes: np.ndarray  # (2, levels): quantiles at _LEVELS, below the forecast and above it

    @classmethod
    def fit(cls, errors: np.ndarray, trials: float) -> "ErrorShape":
        """From errors (rows, horizon) in units of unrest, NaN where unknown, worth `trials` independent forecasts."""
        counts, steps = (~np.isnan(errors)).sum(0), np.arange(1, errors.shape[1] + 1)
        normal = norm.ppf(0.5 + _LEVELS / 2) * np.sqrt(np.pi / 2)
        if not counts.any():
            return cls(np.sqrt(steps), np.tile(normal, (2, 1)))
        known = counts > 0
        means = np.nansum(np.abs(errors[:, known]), 0, dtype=np.float64) / counts[known]
        growth = np.interp(steps, steps[known], isotonic_regression(means, sample_weight=counts[known]))
        # Past the known steps errors grow as they have so far: from a random walk's square root to a trend's line.
        last = steps[known][-1]
        power = np.clip(np.log((growth[last - 1] + 1e-12) / (growth[0] + 1e-12)) / np.log(max(last, 2)), 0.5, 1)
        growth = growth * np.maximum(steps / last, 1) ** power + 1e-12
        draws = errors[:: 1 + errors.size // 2_000_000] / growth
        sides = np.stack([np.nanquantile(side * draws, 0.5 + _LEVELS / 2) for side in (-1, 1)]).clip(0)
        # Few forecasts may all have erred to one side by chance.
        seen = (trials * sides + _EVEN_TRIALS * np.nanquantile(np.abs(draws), _LEVELS)) / (trials + _EVEN_TRIALS)
        # Few errors say little about the tails, and understate them.
        trust = counts.sum() / (counts.sum() + _FEWEST_ERRORS)
        return cls(growth, (trust * seen + (1 - trust) * normal) * np.sqrt(1 + 1 / trials))

    def size(self, quantile: float) -> float:
        """The signed error at a quantile, in units of the mean absolute one."""
        return np.sign(quantile - 0.5) * np.interp(abs(2 * quantile - 1), _LEVELS, self.sizes[int(quantile > 0.5)])


def kinds_of(values: np.ndarray) -> np.ndarray:
    """(tracks,): 0 for a busy track, and more the oftener it rests at its lowest value. The errors of a product that
    seldom sells are mostly tiny and rarely huge, so they say nothing about a busy one's. The time before
    its launch does not count."""
    lowest = np.fmin.reduce(values, 1)[:, None]
    launched = np.maximum.accumulate(values > lowest, 1) & ~np.isnan(values)
    return np.searchsorted(_IDLE_SHARES, (((values == lowest) & launched).sum(1) - 1) / launched.sum(1).clip(1))


def shapes_by_kind(errors: np.ndarray, kinds: np.ndarray, trials: float) -> list[ErrorShape]:
    """A shape for each kind, given the kind of each row of `errors`. One with too few errors gets that of all."""
    counts = np.bincount(kinds, (~np.isnan(errors)).sum(1), len(_IDLE_SHARES) + 1)
    common = ErrorShape.fit(errors, trials)
    return [
        ErrorShape.fit(errors[kinds == kind], max(1, trials * count / counts.sum()))
        if _FEWEST_ERRORS <= count < counts.sum()
        else common
        for kind, count in enumerate(counts)
    ]
