"""The `pmt` command. A command's module imports NumPy and the rest inside its function, so that help is instant."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from pmt import __version__
from pmt.cli.options import flatten
from pmt.errors import InputError

# Each is the function of that name in the module of that name.
COMMANDS = [
    "demo",
    "info",
    "classify",
    "fit",
    "predict",
    "embed",
    "forecast",
    "anomalies",
    "segment",
    "search",
    "stream",
    "export",
]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"pmt {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Labels, embeddings and forecasts for sensor series. Start with `pmt demo` or `pmt info DATA`."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The exit code is 0, or 2 for a mistake in the input, or 1 if the system refuses something."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # results hold users' labels, whatever the locale
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    for name in COMMANDS:
        app.command(name)(flatten(getattr(import_module(f"pmt.cli.{name}"), name)))
    try:
        app(arguments, prog_name="pmt")
    except SystemExit as stop:
        return int(stop.code or 0)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError, FloatingPointError) as error:
        print(f"pmt: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0
