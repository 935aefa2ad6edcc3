"""The paper's probe: a ridge from the last token of each origin's own 201 samples to all targets' futures."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import Ridge

from pmt.data.collection import Collection
from pmt.errors import InputError
from pmt.tasks.encoder import PMTEncoder
from pmt.tasks.forecasting.folds import quarter_start
from pmt.tasks.forecasting.intervals import ErrorShape
from pmt.tasks.forecasting.tracks import Cursor, History, Scaling, filled

_CONTEXT, _CROP, _BATCH = 201, 512, 64
_PENALTIES = np.geomspace(0.1, 1000, 13)
_ENCODER = {
    "patch": 1, "kernel": 1, "width": 512, "blocks": 3, "window": 102, "stride": 51, "slots": 4, "batch_size": 8,
    "hgcl_weight": 1.0, "pcl_weight": 0.1, "icl_weight": 0.0, "mask": 0.5,
}  # fmt: skip


@dataclass
class PaperProbe:
    encoder: PMTEncoder
    matrix: np.ndarray  # (width + 1, horizon · targets)
    shape: ErrorShape
    token_weight: float = 1.0

    @property
    def horizon(self) -> int:
        return len(self.shape.growth)

    def to_state(self) -> dict[str, Any]:
        return vars(self) | {"shape": vars(self.shape)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "PaperProbe":
        rebuilt: dict[str, Any] = {"shape": ErrorShape(**state["shape"])}
        return cls(**state | rebuilt)

    def start(self, history: History, fitted: Cursor | None) -> Cursor:
        return Cursor(Scaling.fit(history), np.empty(0)) if fitted is None else fitted.rewound()

    def advance(self, cursor: Cursor, history: History) -> Cursor:
        return replace(cursor, past=_inputs(cursor, history)[:, -_CONTEXT:].copy())

    def at_ends(self, cursors: list[Cursor], quantile: float) -> np.ndarray:
        pasts = (cursor.past for cursor in cursors if cursor.past is not None)
        return self._forecast(np.concatenate([_last_tokens(self.encoder, x, np.array([0])) for x in pasts]), quantile)

    def backtest(self, cursor: Cursor, history: History, origins: np.ndarray, quantile: float) -> np.ndarray:
        return self._forecast(_last_tokens(self.encoder, _inputs(cursor, history), origins), quantile)

    def _forecast(self, tokens: np.ndarray, quantile: float) -> np.ndarray:
        offset = self.shape.size(quantile) * self.shape.growth[:, None]
        return (tokens @ self.matrix[:-1] + self.matrix[-1]).reshape(len(tokens), len(offset), -1) + offset


def _inputs(cursor: Cursor, history: History) -> np.ndarray:
    rows = history.values.shape[1]
    return filled(
        np.concatenate([cursor.scaling.tracks(history), history.regressors[:, :rows]]), cursor.past, _CONTEXT, 1
    )


def _last_tokens(encoder: PMTEncoder, x: np.ndarray, origins: np.ndarray) -> np.ndarray:
    windows = sliding_window_view(x, _CONTEXT, 1).transpose(1, 0, 2)
    batches = np.array_split(origins, -(-len(origins) // _BATCH))
    return np.concatenate([encoder.encode(windows[batch]).tokens[:, -1].copy() for batch in batches]).astype(np.float64)


def fit_paper_probe(
    histories: list[History], horizon: int, new_encoder: Callable[[dict[str, Any]], PMTEncoder]
) -> tuple[PaperProbe, list[Cursor]]:
    rows = histories[0].values.shape[1]
    split, targets = quarter_start(rows, 3), len(histories[0].values)
    if len(histories) > 1 or rows - split <= horizon:
        raise InputError(
            f"The history has {len(histories)} series, the first of {rows} rows; preset='paper' takes one series of "
            f"more than 4 × horizon = {4 * horizon} rows. Use the default preset."
        )
    cursor = Cursor(Scaling.fit(histories[0].before(split)), np.empty(0))
    x = _inputs(cursor, histories[0])
    crops = Collection([x[:, _CONTEXT : _CONTEXT + split]], np.array([split])).crops(min(_CROP, split // 2))
    encoder = new_encoder(_ENCODER).fit(crops)
    encoder.pool_ = None

    origins = np.arange(1, rows - horizon + 1)
    tokens = _last_tokens(encoder, x, origins)
    futures = sliding_window_view(x[:targets, _CONTEXT:], horizon, 1)[:, origins].transpose(1, 2, 0)
    early, held = origins + horizon <= split, origins >= split
    ridges = (Ridge(penalty).fit(tokens[early], futures[early].reshape(early.sum(), -1)) for penalty in _PENALTIES)

    def errors(ridge: Ridge) -> np.ndarray:
        return ridge.predict(tokens[held]).reshape(futures[held].shape) - futures[held]

    best = min(ridges, key=lambda ridge: np.mean(errors(ridge) ** 2))
    shape = ErrorShape.fit(errors(best).transpose(0, 2, 1).reshape(-1, horizon), (rows - split) / horizon)
    probe = PaperProbe(encoder, np.vstack([best.coef_.reshape(-1, tokens.shape[1]).T, best.intercept_]), shape)
    return probe, [probe.advance(cursor, histories[0])]
