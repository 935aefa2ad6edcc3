"""The options and steps that `pmt segment`, `pmt anomalies` and `pmt search` share."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pmt.cli.options import Training
from pmt.data.options import ReadOptions, options_like

if TYPE_CHECKING:
    import pandas as pd

    from pmt.report.page import Page

Rows: Any = options_like(*(one.name for one in fields(ReadOptions) if one.name not in ("window", "labels", "group")))
Scale = Annotated[
    int | None, typer.Option(help="Samples in the excerpts that are compared; chosen from the data if omitted.")
]
Top = Annotated[int, typer.Option(min=1, help="How many spans to list.")]
REPORT, MODEL = "report.html", "model"
_PRINTED = 10  # rows


def claim_folder(
    out: Path | None, stem: str, tables: Iterable[str], force: bool, inputs: Iterable[Any], model: bool = True
) -> Path:
    """The folder for the results, once it is certain that they can be written."""
    from pmt.cli.output import claim, new_folder

    out = out or new_folder(stem)
    claim([out / name for name in (*tables, REPORT, *[MODEL] * model)], force, inputs)
    return out


def read_recording(path: Path, rows: Any) -> "pd.DataFrame":
    from pmt.cli.output import say
    from pmt.data.reading import read_frame

    frame = read_frame(path, **vars(rows))
    say(*frame.attrs["notes"])
    return frame


def given_encoder(training: Training) -> Any:
    from pmt.cli.running import encoder_of, load_model

    return training.encoder and encoder_of(load_model(training.encoder, training.device))


def finish(
    out: Path,
    tables: dict[str, "pd.DataFrame"],
    page: "Page",
    found: str,
    result: dict[str, Any],
    as_json: bool,
    model: bool = True,
) -> None:
    """Write the tables and the report, and print the top of the first table and where everything is."""
    import json

    from pmt.cli.output import show, staged, write_table

    with staged(out) as scratch:
        for name, table in tables.items():
            write_table(table, scratch / name)
        page.save(scratch / REPORT)
    paths = {Path(name).stem: out / name for name in (*tables, REPORT, *[MODEL] * model)}
    first = next(iter(tables.values()))
    as_text = first.astype({name: str for name in first if first[name].dtype.kind in "mM"})
    rows = {"rows": json.loads(as_text.to_json(orient="records"))}
    show(
        {"Found": found} | {name.capitalize(): str(path) for name, path in paths.items()},
        result | rows | paths,
        as_json,
    )
    if len(first) and not as_json:
        print("", first.head(_PRINTED).to_string(index=False, na_rep=""), sep="\n")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
