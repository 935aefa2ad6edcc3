"""`PMTForecaster`: the next rows of one series or many, with intervals."""

from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from pmt.errors import InputError, require, require_whole
from pmt.tasks.base import PMTEstimator, parameters
from pmt.tasks.forecasting.bounds import FULL, bounded, count_rests
from pmt.tasks.forecasting.building import fit_lag_model
from pmt.tasks.forecasting.clock import Clock
from pmt.tasks.forecasting.histories import (
    ONLY,
    addressing_of,
    as_answer,
    as_frames,
    by_name,
    column_values,
    require_values,
)
from pmt.tasks.forecasting.later import later_rows
from pmt.tasks.forecasting.layout import Layout
from pmt.tasks.forecasting.model import LagModel
from pmt.tasks.forecasting.paper import PaperProbe, fit_paper_probe
from pmt.tasks.forecasting.position import Position
from pmt.tasks.forecasting.tracks import Cursor, History

MAX_HORIZON = 10_000
_CAUSAL = {"patch": 1, "causal": True, "backbone": "pma", "stride": None}  # what one causal pass needs


@parameters
class PMTForecaster(PMTEstimator):
    """Forecasts `horizon` rows of the `targets` (default: every column that is not `known`).

    `known` names covariates whose future the caller knows. `calendar` lets the time of day, week and year count.
    `linear_only` leaves the encoder out. After `fit`, `pmt_weight_` says how much held-back rows made its features
    count, from 0 to 1.
    """

    horizon: int = 1
    targets: Any = None
    known: Any = None
    calendar: bool = True
    linear_only: bool = False

    def fit(self, history: Any, y: None = None) -> Self:
        """`history` is a pandas object with time down the rows, a long table with an id column, a dict of series by
        id, or an array: (time,), (channels, time), or a list of those."""
        self._check_parameters()
        frames, form = as_frames(history)
        paper = self.preset == "paper"
        layout = Layout.choose(frames, self.targets, self.known, self.calendar, paper)
        histories = [self._history(layout, key, frame, len(frame)) for key, frame in frames.items()]
        if max(map(len, frames.values())) < 2:
            each = f"{len(frames):,} series, such as {next(iter(frames))!r}, each of " if len(frames) > 1 else ""
            advice = " If those are times, write them as dates such as 2024-01-31." if each else ""
            raise InputError(f"The history has {each}1 row; expected at least 2.{advice}")
        model: LagModel | PaperProbe
        if paper:
            model, cursors = fit_paper_probe(histories, self.horizon, self._new_encoder)
        else:
            new_encoder = None if self.linear_only else self._new_encoder
            large, choices = self.preset == "large", layout.choices(list(frames.values()))
            model, cursors = fit_lag_model(
                histories, self.horizon, layout.seconds, choices, new_encoder, large, self._seed()
            )
        self.layout_, self.model_, self.form_ = layout, model, form
        parts = zip(frames.items(), cursors, histories, strict=True)
        self.positions_ = {key: self._position(cursor, Clock.of(f.index), h) for (key, f), cursor, h in parts}
        self.fitted_until_ = {key: position.clock for key, position in self.positions_.items()}
        self.fitted_rows_ = {key: len(frame) for key, frame in frames.items()}
        return self

    def predict(self, history: Any = None, future: Any = None, quantile: float = 0.5) -> Any:
        """The rows after the fitted history and its updates, or after another `history`, in the form that it had.

        `future` holds the `known` columns for those rows. `quantile` picks a quantile in place of the forecast.
        """
        check_is_fitted(self)
        _check_quantile(quantile)
        positions, form, addressing = self.positions_, self.form_, self.layout_.addressing
        if history is not None:
            frames, form = as_frames(history)
            fitted, addressing = by_name(self.positions_), addressing_of(frames)
            positions = {key: self._read_whole(fitted.get(str(key), key), frame) for key, frame in frames.items()}
        futures = {} if future is None else later_rows(future, list(positions), self.layout_.known, addressing)
        forecasts, ends = {}, self.model_.at_ends([position.cursor for position in positions.values()], quantile)
        for (key, position), tracks in zip(positions.items(), ends, strict=True):
            ahead = self._ahead(position, futures.get(key))
            regressors = self.layout_.regressors(ahead, "future", position.last_known)
            values = position.cursor.scaling.restore(tracks[None], regressors)
            values = bounded(values, *np.atleast_2d(position.zeros, position.fulls))
            forecasts[key] = pd.DataFrame(values[0], ahead.index, self.layout_.targets)
        return as_answer(forecasts, form)

    def predict_interval(self, history: Any = None, future: Any = None, coverage: float = 0.8) -> tuple[Any, Any]:
        """The lower and upper bounds that should hold the share `coverage` of the outcomes."""
        _check_quantile(coverage, "coverage")
        return self.predict(history, future, (1 - coverage) / 2), self.predict(history, future, (1 + coverage) / 2)

    def backtest(self, history: Any, start: int, quantile: float = 0.5) -> np.ndarray:
        """(origins, horizon, targets): forecast `k` covers rows `start + k` onward, and uses only earlier rows.

        `history` is one series. For one of several that were fitted, pass `{id: series}`.
        """
        check_is_fitted(self)
        _check_quantile(quantile)
        frames, _ = as_frames(history)
        if len(frames) > 1:
            raise InputError(f"The history has {len(frames)} series; backtest takes one. Pass {{id: series}}.")
        ((key, frame),) = frames.items()
        key, last = by_name(self.positions_).get(str(key), key), len(frame) - self._horizon
        require_whole("start", start, 1, last)
        self._refuse_fitted_rows(key, frame, start)
        whole = self._history(self.layout_, key, frame, start)
        cursor = self._rewound(key, whole.before(start))
        tracks = self.model_.backtest(cursor, whole.before(last), np.arange(start, last + 1), quantile)
        values = cursor.scaling.restore(tracks, whole.regressors[:, start:])
        return bounded(values, *(count_rests(room)[start : last + 1] for room in (whole.values, FULL - whole.values)))

    def update(self, new_rows: Any) -> Self:
        """Move on by the rows that follow the history, at a cost that does not grow with it. Nothing is refitted."""
        check_is_fitted(self)
        layout, moved = self.layout_, {}
        columns = [*layout.targets, *layout.known]
        for key, rows in later_rows(new_rows, list(self.positions_), columns, layout.addressing).items():
            position = self.positions_[key]
            frame = position.clock.place(rows, "new_rows")
            history = layout.history(frame, "new_rows", position.last_known)
            cursor = self.model_.advance(position.cursor, history)
            moved[key] = self._position(cursor, position.clock.after(frame), history, position)
        self.positions_.update(moved)
        return self

    @property
    def pmt_weight_(self) -> float:
        return self.model_.token_weight

    @property
    def history_(self) -> list[dict[str, float]]:
        return self.model_.encoder.history_ if self.model_.encoder else []

    @property
    def _horizon(self) -> int:
        """As fitted; the parameter may have been set since."""
        return self.model_.horizon

    def _check_parameters(self) -> None:
        require_whole("horizon", self.horizon, 1, MAX_HORIZON)
        self._overrides()
        for name, needed in _CAUSAL.items() if self.preset != "paper" else ():
            value = getattr(self, name)
            require(value in (None, needed), name, value, f"{needed}, or a token would see the future")

    @staticmethod
    def _history(layout: Layout, key: Any, frame: pd.DataFrame, rows_with_values: int) -> History:
        what = "The history" if key == ONLY else f"Series {key!r}"
        layout.require_step(Clock.of(frame.index), what)
        history = layout.history(frame, what)
        require_values(history.values[:, :rows_with_values], layout.targets, what)
        return history

    def _position(self, cursor: Cursor, clock: Clock, history: History, before: Position | None = None) -> Position:
        last_known = history.regressors[: len(self.layout_.known), -1:].copy()
        zeros, fulls = (count_rests(room)[-1] for room in (history.values, FULL - history.values))
        if before is not None:
            zeros, fulls = zeros + before.zeros, fulls + before.fulls
        return Position(cursor, clock, last_known, zeros, fulls)

    def _rewound(self, key: Any, history: History) -> Cursor:
        return self.model_.start(history, self.positions_[key].cursor if key in self.positions_ else None)

    def _read_whole(self, key: Any, frame: pd.DataFrame) -> Position:
        history = self._history(self.layout_, key, frame, len(frame))
        return self._position(self.model_.advance(self._rewound(key, history), history), Clock.of(frame.index), history)

    def _ahead(self, position: Position, future: pd.DataFrame | None) -> pd.DataFrame:
        known, index = self.layout_.known, position.clock.ahead(self._horizon)
        if not known:
            return pd.DataFrame(index=index)
        ahead = None if future is None else position.clock.place(future, "future")[: len(index)]
        if ahead is None or len(ahead) < len(index) or np.isnan(column_values(ahead, known, "future")).any():
            raise InputError(
                f"The forecast needs the known columns {known} in each of the {len(index)} rows from {index[0]} on. "
                "Pass them as `future`; in a file, add those rows with their targets left empty."
            )
        return ahead

    def _refuse_fitted_rows(self, key: Any, frame: pd.DataFrame, start: int) -> None:
        fitted_ids = [key] if key in self.positions_ else []
        if not fitted_ids and ONLY in (key, *self.positions_):  # a series without an id may be any other
            fitted_ids = list(self.positions_)
        for fitted in fitted_ids:
            end = self.fitted_until_[fitted]
            timed = end.dated or (end.name is not None and frame.index.name == end.name)
            if frame.index[start] <= end.last if timed else start < self.fitted_rows_[fitted]:
                raise InputError(
                    f"start is {start}, inside the {self.fitted_rows_[fitted]} fitted rows that end at {end.last}; "
                    "the model has seen those outcomes. Start after them, or fit on fewer rows."
                )

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "layout_": vars(self.layout_),
            "model_": self.model_.to_state(),
            "positions_": {key: p.to_state() for key, p in self.positions_.items()},
            "fitted_until_": {key: clock.to_state() for key, clock in self.fitted_until_.items()},
        }

    def _restore(self, state: dict[str, Any]) -> None:
        model = (LagModel if "reach" in state["model_"] else PaperProbe).from_state(state["model_"])
        rebuilt = {
            "layout_": Layout(**state["layout_"]),
            "model_": model,
            "positions_": {key: Position.from_state(p, model.encoder) for key, p in state["positions_"].items()},
            "fitted_until_": {key: Clock.from_state(clock) for key, clock in state["fitted_until_"].items()},
        }
        super()._restore(state | rebuilt)


def _check_quantile(value: float, name: str = "quantile") -> None:
    require(isinstance(value, Real) and 0 < value < 1, name, value, "a share between 0 and 1")
