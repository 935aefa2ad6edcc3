"""Sizing the default forecast for the histories, pretraining its encoder, and putting the fitted parts together."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pmt.data.collection import Collection
from pmt.tasks.encoder import PMTEncoder
from pmt.tasks.forecasting.fading import LEVELS
from pmt.tasks.forecasting.fitting import Choices, draw_origins, fit_blend
from pmt.tasks.forecasting.folds import Problem, quarter_start
from pmt.tasks.forecasting.model import LagModel, encoder_input, first_cursor
from pmt.tasks.forecasting.rows import Reach, Sample, tokens_at
from pmt.tasks.forecasting.seasons import follows_the_week, main_period, usual_rows
from pmt.tasks.forecasting.tracks import Cursor, History, Scaling
from pmt.training.recipe import SENSITIVE

_LAGS, _LONGEST_PERIOD, _LONGEST_WEEK = 672, 1440, 2016
_SPAN = 192  # samples in a series that the encoder pretrains on
_TOGETHER = 1 << 16  # samples of short series, which share a pass of the encoder
_FEWEST_SAMPLES = 2000  # below this there is nothing for an encoder to add
_ENCODER = {
    "patch": 1,
    "kernel": 96,
    "causal": True,
    "filters": 64,
    "width": 48,
    "window": 24,
    "batch_size": 16,
    "max_steps": 300,
    **SENSITIVE,
}
_LARGE = {"filters": 128, "width": 96, "batch_size": 32, "max_steps": 1500}


def fit_lag_model(
    histories: list[History],
    horizon: int,
    seconds: float | None,
    choices: Choices,
    new_encoder: Callable[[dict[str, Any]], PMTEncoder] | None,
    large: bool,
    seed: int,
) -> tuple[LagModel, list[Cursor]]:
    """`new_encoder` makes an encoder with the given defaults."""
    rng, scalings = np.random.default_rng(seed), [Scaling.fit(history) for history in histories]
    early = quarter_start(usual_rows([history.values.shape[1] for history in histories]), 3)
    long = [(s, h) for s, h in zip(scalings, histories, strict=True) if h.values.shape[1] >= early]
    some = [scaling.tracks(history)[:16, -20_000:] for scaling, history in long[:64]]
    period = main_period(some, seconds, min(_LONGEST_PERIOD, max(1, 2 * early // 3)))
    reach_back = min(_LAGS, 7 * (early - horizon) // 10)
    if reach_back < 14 * period and 7 * period <= min(_LONGEST_WEEK, early) and follows_the_week(some, period):
        period *= 7  # the lags would hold too few weeks to show it as a second cycle
    lags = max(reach_back, min(2 * min(period, _LONGEST_PERIOD) + 2, early), period + 1, min(early, 4))

    encoder, drawn = None, draw_origins(histories, lags if period > 1 else -(-lags // 2), period, rng)
    tokens = [np.empty((len(origins), 0), np.float32) for _, origins in drawn]
    if new_encoder and sum(history.values.size for history in histories) >= _FEWEST_SAMPLES and early >= _SPAN // 4:
        signals = [encoder_input(Cursor(s, np.empty(0)), h, lags)[0] for s, h in zip(scalings, histories, strict=True)]
        tracks = [track[None] for signal in signals for track in signal]
        crops = Collection(tracks, np.array([track.shape[1] for track in tracks])).crops(_SPAN)
        encoder = new_encoder(_ENCODER | _LARGE if large else _ENCODER).fit(crops)
        encoder.pool_ = None
        tokens = _tokens(encoder, signals, drawn)

    samples = [Sample(*at, found) for at, found in zip(drawn, tokens, strict=True)]
    reach = Reach(lags, period, horizon)
    fitted = fit_blend(Problem(histories, samples, reach), scalings, choices)
    used = encoder if fitted.token_weight else None
    matrix = fitted.matrix if used else fitted.matrix[: lags + 1 + LEVELS]
    model = LagModel(reach, used, matrix, fitted.shapes, fitted.regressors, fitted.token_weight, fitted.mix)
    parts = zip(histories, fitted.scalings, fitted.widths, strict=True)
    return model, [model.advance(first_cursor(h, scaling, width, reach), h) for h, scaling, width in parts]


def _tokens(
    encoder: PMTEncoder, signals: list[np.ndarray], drawn: list[tuple[np.ndarray, np.ndarray]]
) -> list[np.ndarray]:
    """Each series' tokens at its drawn tracks and origins. The pass is causal, so padding at the end changes none."""
    longest_first = sorted(range(len(signals)), key=lambda i: -signals[i].size)
    found: dict[int, np.ndarray] = {}
    while len(found) < len(signals):
        targets, rows = signals[longest_first[len(found)]].shape
        group = longest_first[len(found) :][: max(1, _TOGETHER // (targets * rows))]
        padded = np.concatenate([np.pad(signals[i], [(0, 0), (0, rows - signals[i].shape[1])]) for i in group])
        tracks = np.concatenate([place * targets + drawn[i][0] for place, i in enumerate(group)])
        tokens = tokens_at(encoder.stream(), padded, tracks, np.concatenate([drawn[i][1] for i in group]))
        found |= dict(zip(group, np.split(tokens, np.cumsum([len(drawn[i][0]) for i in group])[:-1]), strict=True))
    return [found[i] for i in range(len(signals))]
