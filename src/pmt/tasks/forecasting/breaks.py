"""What to forecast for a track that has broken with its past, as at a launch, a step or a new trend.

A map that was fitted on steady tracks expects every departure to end at once. Most short ones do, so this waits.
"""

import numpy as np

from pmt.tasks.forecasting.rows import Reach

_SHORTEST, _SHORTEST_WITHOUT_PERIOD = 6, 12  # rows in a span
_FEWEST_SPANS, _EARLY_SPANS = 10, 7  # seven days hold a weekend
_DOUBTED = 1.5  # the evidence at which a forecast begins to give way; at 1 more it has
_UNSURE = 0.5  # of the correction, a span ahead


def after_a_break(lags: np.ndarray, forecasts: np.ndarray, reach: Reach) -> tuple[np.ndarray, np.ndarray]:
    """The forecasts (rows, horizon), and an error to add to theirs.

    One gives way to the last span's mean period if it would leave that by more than the track moves from span to
    span, and the track has stayed well outside its early levels.
    """
    period, steps, unsure = reach.period, np.arange(reach.horizon), np.zeros_like(forecasts)
    span = period * -(-max(_SHORTEST if period > 1 else _SHORTEST_WITHOUT_PERIOD, reach.horizon // 4) // period)
    if reach.lags < _FEWEST_SPANS * span:
        return forecasts, unsure
    spans = lags[:, reach.lags % span :].reshape(len(lags), -1, span)
    latest = spans[:, -1].reshape(len(lags), -1, period).mean(1)[:, steps % period]
    gap = (latest - forecasts)[:, :span].mean(1)
    means = spans[..., : max(_SHORTEST, reach.horizon)].mean(-1)
    large_move = np.sort(np.abs(np.diff(means)))[:, -3] + 0.05 * np.ptp(means, axis=1) + 1e-6  # a step makes two
    if not len(rows := np.flatnonzero(np.abs(gap) > _DOUBTED * large_move)):
        return forecasts, unsure
    size = np.abs(gap[rows])
    evidence = np.minimum(size / large_move[rows], _beyond(spans[rows] * np.sign(gap[rows, None, None]), size))
    share, forecasts = (evidence - _DOUBTED).clip(0, 1)[:, None], forecasts.copy()
    forecasts[rows] += share * (latest - forecasts)[rows]
    unsure[rows] = _UNSURE * np.sqrt(share) * size[:, None] * ((steps + 1) / span).clip(max=1)
    return forecasts, unsure


def _beyond(spans: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """How far each of the last three half spans lies above all the early spans, in halves of their range."""
    early = spans[:, : max(_EARLY_SPANS, spans.shape[1] // 4)]
    usual = early.mean(1, keepdims=True)
    away = (spans[:, -2:] - usual).reshape(len(spans), -1)[:, spans.shape[2] // 2 :]
    lasting = np.min([np.median(half, 1) for half in np.array_split(away, 3, 1)], 0)
    levels = (early - usual).mean(-1)
    return 2 * (lasting - levels.max(1)) / (np.ptp(levels, axis=1) + 0.05 * gap)
