"""The steps that commands share: read the data, load a model, set up training."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pmt
from pmt.cli.options import Reading, Training
from pmt.cli.output import say
from pmt.data.dataset import Dataset
from pmt.errors import InputError
from pmt.training.ranks import current_ranks


def read_data(path: Path, reading: Reading, model: Any = None) -> Dataset:
    """Read DATA, as `model` expects it if there is one, and pass the reader's remarks on."""
    schema = getattr(model, "schema_", None)
    data = pmt.read(path, schema, **asdict(reading))
    say(*data.notes)
    if schema and schema["step"] and not data.timeline:
        say(f"{data.source} states no sampling rate; it is taken to be the model's. Pass --rate if it is not.")
    if schema and reading.window is not None:
        say("--window has no effect: the model sets the window.")
    return data


def load_model(path: Path, device: str | None = None) -> Any:
    """A saved estimator. The folder of a `pmt classify` run stands for the model in it."""
    return pmt.load(path / "model" if (path / "model").is_dir() else path, device or "auto")


def encoder_of(model: Any) -> Any:
    return getattr(model, "encoder_", model)


@contextmanager
def estimator_settings(training: Training, out: Path, force: bool) -> Iterator[dict[str, Any]]:
    """Keyword arguments for any estimator. Its checkpoint lies beside `out` until the block succeeds."""
    checkpoint = out.resolve().with_name(f"{out.resolve().name}.checkpoint")
    ranks = current_ranks()
    unfinished = ranks.collected(any(checkpoint.glob("checkpoint.*")))[0]  # no rank writes before all have checked
    if training.resume and not unfinished:
        raise InputError(f"--resume found no checkpoint at {checkpoint}. Pass the --out of the run that was killed.")
    if unfinished and not (training.resume or ranks.restarted) and ranks.rank == 0:
        if not force:
            raise InputError(f"{checkpoint} holds an unfinished run. Pass --resume to go on, or --force to start anew.")
        _discard(checkpoint)
    chosen = {name: getattr(training, name) for name in ("preset", "max_steps", "max_time", "device")}
    settings = {name: value for name, value in chosen.items() if value is not None}
    yield settings | {"checkpoint_dir": str(checkpoint), "random_state": training.seed, "verbose": not training.quiet}
    if ranks.rank == 0:
        _discard(checkpoint)


def _discard(checkpoint: Path) -> None:
    for path in checkpoint.glob("checkpoint.*"):
        path.unlink()
    with suppress(OSError):
        checkpoint.rmdir()
