"""The arguments and options that commands share, so that each is spelled one way."""

# ruff: noqa: RUF009 (`option` makes a dataclass field)
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from pmt.data.options import ReadOptions, option

Data = Annotated[Path, typer.Argument(metavar="DATA", help="A data file, or a folder of them.", show_default=False)]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model's folder.", show_default=False)]
OutFolder = Annotated[Path | None, typer.Option("--out", "-o", help="Folder for the results; a new one if omitted.")]
OutFile = Annotated[
    Path | None, typer.Option("--out", "-o", help="A .csv or .parquet file; standard output if omitted.")
]
Force = Annotated[bool, typer.Option("--force", help="Overwrite earlier results.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or cuda:N; a GPU is used if there is one.")]
LabelFraction = Annotated[
    float | None, typer.Option(help="Use only this share of the labels, drawn equally from each class.")
]


@dataclass
class Training:
    """The options of every command that trains."""

    encoder: Path | None = option("A saved model whose pretrained encoder to reuse.")
    preset: str | None = option("Model size.", "auto", "large", "paper")
    max_steps: int | None = option("Pretraining steps; 0 leaves the encoder untrained.")
    max_time: float | None = option("Stop pretraining after this many seconds.")
    device: str | None = option("cpu, cuda or cuda:N; a GPU is used if there is one.")
    seed: int = option("Seed of everything random.", default=0)
    resume: bool = option("Go on from the checkpoint of a run that was killed.", default=False)
    quiet: bool = option("Show no progress.", default=False)


Reading = ReadOptions


def flatten(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of a command's dataclass parameters (`Reading`, `Training`) as an option of its own."""
    parameters = inspect.signature(command).parameters
    bundles: dict[str, Any] = {name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)}
    flat = [p.replace(kind=p.KEYWORD_ONLY) for name, p in parameters.items() if name not in bundles]
    for bundle in bundles.values():
        for field in fields(bundle):
            choices = "|".join(field.metadata["choices"]) or ("<str>" if field.metadata["many"] else None)
            flag = typer.Option(f"--{field.name.replace('_', '-')}", help=field.metadata["help"], metavar=choices)
            kind = Annotated[field.type, flag]  # type: ignore[name-defined]
            flat.append(
                inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=kind)
            )

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def run(**given: Any) -> None:
        packed = {name: kind(**{f.name: given.pop(f.name) for f in fields(kind)}) for name, kind in bundles.items()}
        command(**given, **packed)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
