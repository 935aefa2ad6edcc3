"""The work of `pmt stream`: rows in, and one JSON line for each answer out."""

import json
import sys
import time
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import pmt
from pmt.cli.output import claim
from pmt.cli.running import encoder_of, load_model
from pmt.cli.stopping import standard_input
from pmt.data.dataset import numbered
from pmt.data.live import Chunk, LiveReader
from pmt.data.live_clock import WrongRate
from pmt.data.options import ReadOptions
from pmt.errors import InputError
from pmt.tasks.saving import MANIFEST, fingerprint
from pmt.tasks.streams.encoding import EncoderStream

_SAVE_SECONDS = 60


@dataclass
class Rows:
    """The latest rows, as far back as an answer can lag."""

    samples: list[int] = field(default_factory=list)
    times: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)

    def add(self, chunk: Chunk, live: Any) -> None:
        kept = live.capacity + 1
        self.samples = self.samples[-kept:] + (live.samples + chunk.places).tolist()
        absent = [""] * len(chunk.places)
        self.times = self.times[-kept:] + (chunk.times or absent)
        self.ids = self.ids[-kept:] + (chunk.ids or absent)

    def write(self, records: Iterator[dict[str, Any]]) -> None:
        for record in records:
            row = bisect_right(self.samples, record["end"] - 1)
            for name, cells in (("time", self.times), ("id", self.ids)):
                if row and cells[row - 1]:
                    record[name] = cells[row - 1]
            print(json.dumps(record))
        sys.stdout.flush()


def run(path: Path, options: ReadOptions, scale: str | None, state: Path | None, device: str | None) -> None:
    model = load_model(path, device)
    source = encoder_of(model) if scale or not hasattr(model, "stream") else model
    if not hasattr(source, "stream") or not hasattr(source, "schema_"):
        raise InputError(f"{path} holds a {type(model).__name__}; expected an encoder, a classifier or a detector.")
    live = _resumed(source.stream(), state, device) if state else source.stream()
    kept = live._feeder or {"reader": None, "rows": {}}
    names = source.schema_["channels"] if source.schema_ else numbered(live.channels)
    reader, rows = LiveReader(names, source.schema_, options, kept["reader"]), Rows(**kept["rows"])

    def end_series() -> None:
        total = live.samples
        rows.write(_records(live, live.flush(), total, total, scale))
        rows.samples, rows.times, rows.ids = [], [], []

    def save(folder: Path) -> None:
        latest = {name: part[-live.capacity - 1 :] for name, part in vars(rows).items()}
        live._feeder = {"reader": reader.state(), "rows": latest}
        live.save(folder)

    with standard_input() as reads:
        saved = time.monotonic()
        try:
            with suppress(KeyboardInterrupt):
                for chunk in reader.chunks(reads, is_part=bool(state)):
                    if chunk.is_new:
                        end_series()
                    rows.add(chunk, live)
                    before = live.samples
                    rows.write(_records(live, live.push(chunk.values), before, live.samples, scale))
                    if state and time.monotonic() > saved + _SAVE_SECONDS:
                        save(state)
                        saved = time.monotonic()
        except InputError as error:
            if not state and not isinstance(error, WrongRate):
                end_series()
            raise
        finally:
            if state:
                save(state)
        if not state:
            end_series()


def _resumed(fresh: Any, state: Path, device: str | None) -> Any:
    if not (state / MANIFEST).exists():
        if state.is_file() or any(state.glob("*")):
            raise InputError(f"{state} exists already, and holds no stream. Choose another --state.")
        claim([state], force=False)
        return fresh
    live = pmt.load(state, device or "auto")
    if type(live) is not type(fresh) or fingerprint(live._arguments()) != fingerprint(fresh._arguments()):
        raise InputError(f"{state} does not hold a stream of this model and --scale. Choose another --state.")
    return live


def _records(live: Any, update: Any, before: int, total: int, scale: str | None) -> Iterator[dict[str, Any]]:
    """`start` and `end` count samples. The stream had taken `before` of them, and now has taken `total`."""
    if isinstance(live, EncoderStream):
        g, scale = live.encoder.geometry_, scale or "memory"
        step, size = (g.patch, g.patch) if scale == "tokens" else (g.stride * g.patch, g.window * g.patch)
        first = live.final_samples(before) // step
        for i, vector in enumerate(getattr(update, scale), first):
            yield {"start": i * step, "end": min(i * step + size, total), scale: _rounded(vector)}
    elif hasattr(update, "labels"):
        classes = [str(name) for name in live.classifier.classes_]
        for start, end, label, shares in zip(*(part.tolist() for part in vars(update).values()), strict=True):
            known = {} if label is None else dict(zip(classes, _rounded(shares), strict=True))
            yield {"start": start, "end": end, "label": np.asarray(label).item(), "probabilities": known}
    else:
        for i, (score, alarm) in enumerate(zip(_rounded(update.scores), update.alarms, strict=True), update.start):
            yield {"start": i, "end": i + 1, "score": score, "alarm": bool(alarm)}


def _rounded(values: Any) -> Any:
    return np.asarray(values, np.float64).round(5).tolist()
