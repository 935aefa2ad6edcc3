"""Put live rows on a model's time grid, without waiting for later ones."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pmt.data.grid import ticks_of
from pmt.data.table import Table
from pmt.data.timeline import describe_rate
from pmt.data.times import read_times
from pmt.data.zones import in_zone
from pmt.errors import InputError

MAX_GAP = 1_000_000  # samples
_RATE_ROWS = 8  # steps that must be seen before the rate is judged
_MEMORY = 20  # rows that say where the grid lies
_HASTY, _MOST_AHEAD = 0.8, 20  # shorter steps than the first may add up to the second


class WrongRate(InputError):
    """A fault of all the rows, not of one."""


@dataclass(frozen=True)
class LiveClock:
    """What the rows so far have shown. The last one is read again with the next, so that it makes no difference
    how they are cut into chunks."""

    last: list[str] = field(default_factory=list)  # its time, as it was written
    repeated: bool = False  # whether it lay in the second run of the hour that is repeated in autumn
    first_moves: list[float] = field(default_factory=list)
    rows: int = 0
    late: float = 0.0  # by how many steps it came after its place
    ahead: float = 0.0  # by how many steps the rows have lately outrun the model's rate
    skipped: list[float] = field(default_factory=lambda: [0.0, 0.0])  # how many steps ago a gap began, and ended

    def after(self, table: Table, columns: list[str], schema: dict[str, Any]) -> tuple["LiveClock", np.ndarray]:
        """The clock after the rows, and the sample that each becomes, counted from the one after the last row's."""
        moves, repeated, _ = self._moves(table, columns, schema)
        seen = (self.first_moves + moves[not self.last :].tolist())[:_RATE_ROWS]
        if len(self.first_moves) < len(seen) == _RATE_ROWS:
            _require_rate(np.array(seen), table.source, schema)
        gaps, late = self._gaps(moves.clip(max=MAX_GAP + 2))
        if (odd := (moves <= 0) | (gaps.cumsum() >= MAX_GAP)).any():
            raise InputError(
                f"{table.where(odd.argmax())}: the time moves by {moves[odd.argmax()]:.3g} samples; expected a step "
                f"forward of less than {MAX_GAP:,}. Send each row once, pass --timezone if the clocks went back, or "
                "pass --time none to take the rows as they come. If an earlier row's time was wrong, start again from "
                "this one."
            )
        gained = self.ahead + np.cumsum(_HASTY - moves)
        ahead = gained - np.minimum.accumulate(gained.clip(max=0))
        if ahead.max() > _MOST_AHEAD:
            raise InputError(
                f"{table.where((ahead > _MOST_AHEAD).argmax())}: the rows now come faster than the model's, which "
                f"has {describe_rate(schema['rate'], schema['step'])}. Send that rate, or pass --time none."
            )
        last = [table.frame[name].iloc[-1] for name in columns]
        clock = LiveClock(last, repeated, seen, self.rows + len(moves), late, ahead[-1], self._skipped(moves))
        return clock, np.cumsum(gaps + 1) - 1

    def restarted(self, row: Table, columns: list[str], schema: dict[str, Any]) -> "LiveClock | None":
        """The clock of a new series, if the first row after a pause begins one. It does if the pause is too long to
        fill, if a clock without dates has started again, or if it lies in a gap, which a wrong time must have made."""
        (move,), _, dated = self._moves(row, columns, schema)
        if move >= MAX_GAP:
            return LiveClock(skipped=[move - 1, -1.0])
        began, ended = self.skipped
        return LiveClock() if move <= 0 and (not dated or ended + 0.5 < -move < began - 0.5) else None

    def _skipped(self, moves: np.ndarray) -> list[float]:
        """The gap that the true time would take longest to leave, if the time after it were wrong."""
        began = moves[::-1].cumsum()[::-1]
        gaps = np.vstack([began[0] + self.skipped, np.column_stack([began, began - moves])])
        return gaps[(gaps @ [1, -2]).argmax()].tolist()

    def breaks(self, table: Table, columns: list[str], schema: dict[str, Any]) -> np.ndarray:
        """Which rows do not come one step after the row before."""
        return np.abs(self._moves(table, columns, schema)[0] - 1) > 0.7

    def _moves(self, table: Table, columns: list[str], schema: dict[str, Any]) -> tuple[np.ndarray, bool, bool]:
        """The steps from the row before to each row, the next `repeated`, and whether the times are dates.

        Where the day may come first or second, the reading whose steps are nearest the model's counts.
        """
        frame = table.frame[columns]
        if len(self.last) == len(columns):
            frame = pd.concat([pd.DataFrame([self.last], frame.index[:1], columns, frame.dtypes.iloc[0]), frame])

        def read(order: str | None) -> tuple[np.ndarray, bool, bool]:
            options = replace(table.options, date_order=order, timezone=None)
            times, unit = read_times(replace(table, frame=frame, options=options), columns)
            step, repeated = 1 / (schema["rate"] * unit) if unit and schema["rate"] else schema["step"], False
            if (dated := isinstance(times, pd.DatetimeIndex)) and table.options.timezone:
                times, repeated = _localised(times, table.options.timezone, self.repeated)
            ticks, scale = ticks_of(_at_work(times, schema["workday"]) if dated and schema.get("workday") else times)
            return np.append(1, np.diff(ticks) * scale / step)[-len(table.frame) :], repeated, dated

        try:
            return read(table.options.date_order)
        except InputError:
            readings = []
            for order in () if table.options.date_order else ("dmy", "mdy", "ymd"):
                with suppress(InputError):
                    readings.append(read(order))
            if not readings:
                raise
        return min(readings, key=lambda reading: np.abs(np.log(reading[0].clip(1e-30))).sum())

    def _gaps(self, moves: np.ndarray) -> tuple[np.ndarray, float]:
        """The samples missing before each row. An early row and then a late one are jitter, and no gap."""
        gaps, late = [], self.late
        for row, move in enumerate(moves.tolist(), self.rows + 1):
            late += move - 1
            plain = move > 1.85 and abs(move - round(move)) < 0.3
            gaps.append(round(move) - 1 if plain else max(0, round(late - 0.1)) if move > 1.5 else 0)
            late = min(max((late - gaps[-1]) * (1 - 1 / min(row, _MEMORY)), -0.39), 0.39)
        return np.array(gaps), late


def _require_rate(moves: np.ndarray, source: str, schema: dict[str, Any]) -> None:
    """Where some steps are right, the long ones are dropouts."""
    moves = moves[moves < 1.5] if np.count_nonzero(np.abs(moves - 1) < 0.1) >= 2 else moves
    usual = np.median(moves)
    if usual > 0 and abs(usual - 1) > 0.1 + 2 * np.median(np.abs(moves - usual)):
        raise WrongRate(
            f"The rows of {source} are {usual:.3g} times as far apart as the model's, which has "
            f"{describe_rate(schema['rate'], schema['step'])}. Send that rate, or pass --time none."
        )


def _localised(wall: pd.DatetimeIndex, zone: str, repeated: bool) -> tuple[pd.DatetimeIndex, bool]:
    """A time that occurs twice is the earlier one until the clock has stepped back."""
    early, late = (in_zone(wall, zone, summer) for summer in (True, False))
    second = np.zeros(len(wall), bool)
    for at in np.flatnonzero(early != late):
        second[at] = second[at - 1] or wall[at] <= wall[at - 1] if at else repeated
    return early.where(~second, late), bool(second[-1])


def _at_work(times: pd.DatetimeIndex, workday: float) -> pd.Index:
    """Seconds on a clock that skips weekends, and runs for `workday` seconds on other days."""
    wall = times.tz_localize(None)
    days = wall.to_numpy().astype("datetime64[D]")
    return np.busday_count(days[0], days) * workday + (wall - wall.normalize()).total_seconds()
