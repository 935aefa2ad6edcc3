"""The options of `pmt.read`. The command line offers each one under the same name."""

# ruff: noqa: RUF009 (`option` makes a dataclass field)
from dataclasses import dataclass, field, fields, make_dataclass
from typing import Any

from pmt.errors import InputError


def option(text: str, *choices: str, many: bool = False, default: Any = None) -> Any:
    """A dataclass field with the help text and choices of its command-line option."""
    return field(default=default, metadata={"help": text, "choices": choices, "many": many})


@dataclass
class ReadOptions:
    """What to do where a file does not speak for itself. Options that take a list also take one value."""

    layout: str | None = option(
        "One sample a row, one series a row, or rows to cut into windows.", "long", "wide", "recording"
    )
    id: list[str] | None = option("Column that tells series apart; repeat for several.", many=True)
    time: str | None = option("Time column, or 'none' for the order of the rows.")
    label: str | None = option("Label column, or 'none'.")
    group: str | None = option("Column of subjects or machines, each kept on one side of the accuracy estimate.")
    variable: str | None = option("Column that names each row's channel.")
    channels: list[str] | None = option("Columns to use as channels, separated by commas.", many=True)
    ignore: list[str] | None = option("Columns to leave out, separated by commas.", many=True)
    labels: list[str] | None = option("File of labels: id,label or start,end,label; repeat for several.", many=True)
    window: str | None = option("Cut recordings into windows of this many samples (128) or this long (2s).")
    rate: float | None = option("Samples a second, for a file that does not say.")
    step: str | None = option("Average the rows into steps of this size (10ms, 5min, 0.5).")
    repeats: str | None = option("What to make of rows with the same time.", "first", "last", "mean", "spread")
    date_order: str | None = option("How to read a date such as 01/02/03.", "dmy", "mdy", "ymd")
    timezone: str | None = option("Time zone of the dates, such as Europe/Berlin.")
    missing: list[str] | None = option("Text or number that means a missing value; repeat for several.", many=True)
    decimal: str | None = option("Decimal mark.", ".", ",")
    separator: str | None = option("Field separator: one character, 'tab' or 'space'.")
    header: int | None = option("Row that holds the column names, counted from 1; 0 for none.")
    encoding: str | None = option("Text encoding, if not UTF-8 (cp1252, utf-16).")
    sheet: str | None = option("Sheet of a workbook.")

    def __post_init__(self) -> None:
        for one in fields(self):
            value, choices = getattr(self, one.name), one.metadata["choices"]
            if value is None:
                continue
            if choices and value not in choices:
                flag = one.name.replace("_", "-")
                raise InputError(f"--{flag} is {value!r}; expected one of {', '.join(map(repr, choices))}.")
            if one.metadata["many"]:
                setattr(self, one.name, list(value) if isinstance(value, list | tuple) else [value])
        if self.rate is not None and not 0 < self.rate < float("inf"):
            raise InputError(f"--rate is {self.rate}; expected a positive number of samples a second.")


def options_like(*names: str) -> type:
    """A dataclass with only these of the options, for a command that has no use for the rest."""
    chosen = [one for one in fields(ReadOptions) if one.name in names]
    return make_dataclass("Options", [(f.name, f.type, field(default=f.default, metadata=f.metadata)) for f in chosen])
