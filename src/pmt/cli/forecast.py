"""`pmt forecast`."""

from typing import Annotated

import typer

from pmt.cli.options import AsJson, Data, Force, OutFolder, Reading, Training

Horizon = Annotated[int, typer.Option(help="How many rows to forecast.", show_default=False)]
Target = Annotated[list[str] | None, typer.Option(help="Columns to forecast, separated by commas; all if omitted.")]
Known = Annotated[
    list[str] | None,
    typer.Option(help="Columns whose future is known. Add those rows to the file, with the targets left empty."),
]
Calendar = Annotated[bool, typer.Option(help="Let the time of day, week and year count.")]


def forecast(
    data: Data,
    horizon: Horizon,
    reading: Reading,
    training: Training,
    out: OutFolder = None,
    target: Target = None,
    known: Known = None,
    calendar: Calendar = True,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Forecast the next rows of DATA, with 80% and 95% intervals.

    Writes forecast.csv, report.html and model/. DATA is one series, or many with an id column.
    """
    from pmt.cli.forecasting import run
    from pmt.cli.output import new_folder

    run(data, horizon, reading, training, out or new_folder("pmt-forecast"), target, known, calendar, force, as_json)
