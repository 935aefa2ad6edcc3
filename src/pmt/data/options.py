"""The options of `pmt.read`. The command line offers each one under the same name."""

from dataclasses import dataclass, field, fields
from typing import Any

from pmt.errors import InputError


def _option(text: str, *choices: str, many: bool = False) -> Any:
    return field(default=None, metadata={"help": text, "choices": choices, "many": many})


@dataclass
class ReadOptions:
    """What to do where a file does not speak for itself. Options that take a list also take one value."""

    layout: str | None = _option(
        "One sample a row, one series a row, or rows to cut into windows.", "long", "wide", "recording"
    )
    id: list[str] | None = _option("Column that tells series apart; repeat for several.", many=True)
    time: str | None = _option("Time column, or 'none' for the order of the rows.")
    label: str | None = _option("Label column, or 'none'.")
    group: str | None = _option("Column of subjects or machines, each kept on one side of the accuracy estimate.")
    variable: str | None = _option("Column that names each row's channel.")
    channels: list[str] | None = _option("Columns to use as channels, separated by commas.", many=True)
    ignore: list[str] | None = _option("Columns to leave out, separated by commas.", many=True)
    labels: list[str] | None = _option("File of labels: id,label or start,end,label; repeat for several.", many=True)
    window: str | None = _option("Cut recordings into windows of this many samples (128) or this long (2s).")
    rate: float | None = _option("Samples a second, for a file that does not say.")
    step: str | None = _option("Average the rows into steps of this size (10ms, 5min, 0.5).")
    repeats: str | None = _option("What to make of rows with the same time.", "first", "last", "mean", "spread")
    date_order: str | None = _option("How to read a date such as 01/02/03.", "dmy", "mdy", "ymd")
    timezone: str | None = _option("Time zone of the dates, such as Europe/Berlin.")
    missing: list[str] | None = _option("Text or number that means a missing value; repeat for several.", many=True)
    decimal: str | None = _option("Decimal mark.", ".", ",")
    separator: str | None = _option("Field separator: one character, 'tab' or 'space'.")
    header: int | None = _option("Row that holds the column names, counted from 1; 0 for none.")
    encoding: str | None = _option("Text encoding, if not UTF-8 (cp1252, utf-16).")
    sheet: str | None = _option("Sheet of a workbook.")

    def __post_init__(self) -> None:
        for option in fields(self):
            value, choices = getattr(self, option.name), option.metadata["choices"]
            if value is None:
                continue
            if choices and value not in choices:
                flag = option.name.replace("_", "-")
                raise InputError(f"--{flag} is {value!r}; expected one of {', '.join(map(repr, choices))}.")
            if option.metadata["many"]:
                setattr(self, option.name, list(value) if isinstance(value, list | tuple) else [value])
        if self.rate is not None and not 0 < self.rate < float("inf"):
            raise InputError(f"--rate is {self.rate}; expected a positive number of samples a second.")
