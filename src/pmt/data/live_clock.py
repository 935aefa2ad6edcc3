"""Put live rows on a model's time grid, without waiting for later ones."""

from typing import Any

import numpy as np

from pmt.data.grid import ticks_of
from pmt.data.table import Table
from pmt.data.timeline import describe_rate
from pmt.data.times import read_times
from pmt.errors import InputError

MAX_GAP = 1_000_000  # samples
_RATE_ROWS = 8  # steps that must be seen before the rate is judged
_MEMORY = 20  # rows that say where the grid lies


class WrongRate(InputError):
    """A fault of all the rows, not of one."""


class LiveClock:
    """`columns` hold the time, and `schema` gives the model's rate."""

    def __init__(self, columns: list[str], schema: dict[str, Any]) -> None:
        self.columns, self.schema = columns, schema
        self.last_tick: Any = None
        self.first_moves: list[float] = []
        self.rows, self.late = 0, 0.0  # by how many steps the last row came after its place

    def places(self, table: Table) -> np.ndarray:
        """The sample that each row becomes, counted from the one after the last row's. A refusal changes nothing."""
        times, unit = read_times(table, self.columns)
        ticks, scale = ticks_of(times)
        step = 1 / (self.schema["rate"] * unit) if unit and self.schema["rate"] else self.schema["step"]
        clock = ticks * scale
        moves = np.diff(clock, prepend=clock[0] - step if self.last_tick is None else self.last_tick) / step
        seen = (self.first_moves + moves[self.last_tick is None :].tolist())[:_RATE_ROWS]
        if len(seen) == _RATE_ROWS and (usual := np.median(seen)) > 0:
            jitter = np.median(np.abs(seen - usual))
            if abs(usual - 1) > 0.1 + 2 * jitter:
                raise WrongRate(
                    f"The rows of {table.source} are {usual:.3g} times as far apart as the model's, which has "
                    f"{describe_rate(self.schema['rate'], self.schema['step'])}. Send that rate, or pass --time none."
                )
        gaps, late = self._gaps(moves.clip(max=MAX_GAP + 2))
        if (odd := (moves <= 0) | (gaps.cumsum() >= MAX_GAP)).any():
            raise InputError(
                f"{table.where(odd.argmax())}: the time moves by {moves[odd.argmax()]:.3g} samples; expected a step "
                f"forward of less than {MAX_GAP:,}. Pass --time none to take the rows as they come."
            )
        self.last_tick, self.first_moves, self.rows, self.late = clock[-1], seen, self.rows + len(moves), late
        return np.cumsum(gaps + 1) - 1

    def _gaps(self, moves: np.ndarray) -> tuple[np.ndarray, float]:
        """The samples missing before each row. An early row and then a late one are jitter, and no gap."""
        gaps, late = [], self.late
        for row, move in enumerate(moves.tolist(), self.rows + 1):
            late += move - 1
            plain = move > 1.85 and abs(move - round(move)) < 0.3
            gaps.append(round(move) - 1 if plain else max(0, round(late - 0.1)) if move > 1.5 else 0)
            late = min(max((late - gaps[-1]) * (1 - 1 / min(row, _MEMORY)), -0.39), 0.39)
        return np.array(gaps), late
