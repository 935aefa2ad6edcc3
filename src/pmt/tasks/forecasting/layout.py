"""Which columns of a user's frame play which part, and the regressors that its dates give."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pmt.errors import InputError
from pmt.tasks.forecasting.clock import Clock
from pmt.tasks.forecasting.fitting import Choices
from pmt.tasks.forecasting.histories import addressing_of, column_values
from pmt.tasks.forecasting.seasons import (
    MONTH_DAYS,
    awaits_a_shift,
    calendar_cycles,
    calendar_features,
    holds_months,
    month_days,
    paper_calendar,
    usual_rows,
)
from pmt.tasks.forecasting.tracks import History, filled


@dataclass(frozen=True)
class Layout:
    targets: list[Any]
    known: list[Any]
    known_centre: np.ndarray  # (known, 1); stands in before a covariate's first value
    seconds: float | None  # between rows, if they are dated
    cycles: dict[str, int]
    paper: bool  # the paper's calendar covariates, in place of the cycles
    addressing: dict[str, Any] = field(default_factory=dict)
    months: bool = False  # whether the days of the month follow the cycles

    @classmethod
    def choose(cls, by_id: dict[Any, pd.DataFrame], targets: Any, known: Any, calendar: bool, paper: bool) -> "Layout":
        frames = list(by_id.values())
        known, columns = _names(known), list(frames[0].columns)
        targets = _names(targets) or [name for name in columns if name not in known]
        if not targets or set(targets) & set(known):
            raise InputError(f"targets is {targets} and known is {known}; expected some targets, none of them known.")
        values = np.concatenate([column_values(frame, known, "The history") for frame in frames], 1)
        centre = np.nansum(values, 1, keepdims=True) / (~np.isnan(values)).sum(1, keepdims=True).clip(1)
        seconds = Clock.of(frames[0].index).seconds
        pace = seconds if calendar else None, usual_rows([len(frame) for frame in frames])
        paper = paper and pace[0] is not None
        return cls(
            targets, known, centre, seconds, calendar_cycles(*pace), paper, addressing_of(by_id), holds_months(*pace)
        )

    def choices(self, frames: list[pd.DataFrame]) -> Choices:
        """Until the clocks have changed once, held-back rows cannot show what local time is worth. Habits follow it."""
        known = len(self.known)
        cycles = known + 2 * sum(self.cycles.values())
        unshifted = "day" in self.cycles and all(awaits_a_shift(frame.index) for frame in frames)
        return Choices(
            known, sorted({known, cycles, cycles + MONTH_DAYS * self.months}), cycles if unshifted else known
        )

    def history(self, frame: pd.DataFrame, what: str, last_known: np.ndarray | None = None) -> History:
        return History(column_values(frame, self.targets, what), self.regressors(frame, what, last_known))

    def regressors(self, frame: pd.DataFrame, what: str, last_known: np.ndarray | None = None) -> np.ndarray:
        """A missing covariate keeps its last value."""
        known = column_values(frame, self.known, what) - self.known_centre
        known = filled(known, np.zeros_like(self.known_centre) if last_known is None else last_known, 1, 1)[:, 1:]
        if self.paper:
            return np.concatenate([known, paper_calendar(frame.index)])
        waves = calendar_features(frame.index, self.cycles, (self.seconds or 0) > 27 * 86_400)
        return np.concatenate([known, waves, *([month_days(pd.DatetimeIndex(frame.index))] if self.months else [])])

    def require_step(self, clock: Clock, what: str) -> None:
        found, fitted = clock.seconds, self.seconds
        if (found is None) != (fitted is None) or (found and fitted and not 0.8 < found / fitted < 1.25):
            steps = [f"rows {pd.Timedelta(seconds=round(s, 6))} apart" if s else "no dates" for s in (found, fitted)]
            raise InputError(f"{what} has {steps[0]}; the fitted history has {steps[1]}. Resample it to match.")


def _names(given: Any) -> list[Any]:
    return [] if given is None else list(given) if pd.api.types.is_list_like(given) else [given]
