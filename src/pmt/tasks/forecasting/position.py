"""Where a forecaster stands in one series."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pmt.tasks.encoder import PMTEncoder
from pmt.tasks.forecasting.clock import Clock
from pmt.tasks.forecasting.tracks import Cursor, Scaling


@dataclass(frozen=True)
class Position:
    cursor: Cursor
    clock: Clock
    last_known: np.ndarray  # (known covariates, 1)
    zeros: np.ndarray  # (targets,), from `count_rests`
    fulls: np.ndarray | float = 0.0  # the same at 100

    def to_state(self) -> dict[str, Any]:
        """All series share one encoder, so the stream is saved without it."""
        stream = self.cursor.stream and self.cursor.stream._state()
        cursor = vars(self.cursor) | {"scaling": vars(self.cursor.scaling), "stream": stream}
        return vars(self) | {"cursor": cursor, "clock": self.clock.to_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any], encoder: PMTEncoder | None) -> "Position":
        saved, stream = state["cursor"], encoder.stream() if encoder and state["cursor"]["stream"] else None
        if stream:
            stream._restore(saved["stream"])
        cursor = Cursor(**saved | {"scaling": Scaling(**saved["scaling"]), "stream": stream})
        rebuilt: dict[str, Any] = {"cursor": cursor, "clock": Clock.from_state(state["clock"])}
        return cls(**state | rebuilt)
