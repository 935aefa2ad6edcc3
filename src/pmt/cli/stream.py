"""`pmt stream`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pmt.cli.options import Device, Model
from pmt.data.options import ReadOptions, options_like

Scale = Annotated[
    Literal["memory", "tokens"] | None,
    typer.Option(help="Write the encoder's vectors; memory is the default for a model that gives no labels."),
]
State = Annotated[
    Path | None, typer.Option(help="A folder that keeps the stream when the input ends, and that it goes on from.")
]
Rows = options_like("time", "channels", "missing", "decimal", "separator", "date_order", "timezone", "encoding")


def stream(model: Model, rows: Rows, scale: Scale = None, state: State = None, device: Device = None) -> None:  # type: ignore[valid-type]
    """Read CSV rows on standard input, and write JSON lines as they are ready."""
    from pmt.cli.streaming import run

    run(model, ReadOptions(**vars(rows)), scale, state, device)
