"""The work of `pmt stream`: rows in, and one JSON line for each answer out."""

import json
import sys
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import pmt
from pmt.cli.output import claim
from pmt.cli.running import encoder_of, load_model
from pmt.data.dataset import numbered
from pmt.data.live import LiveReader
from pmt.data.options import ReadOptions
from pmt.errors import InputError
from pmt.tasks.saving import MANIFEST, fingerprint
from pmt.tasks.streams.encoding import EncoderStream


def run(path: Path, options: ReadOptions, scale: str | None, state: Path | None, device: str | None) -> None:
    model = load_model(path, device)
    source = encoder_of(model) if scale or not hasattr(model, "stream") else model
    if not hasattr(source, "stream") or not hasattr(source, "schema_"):
        raise InputError(f"{path} holds a {type(model).__name__}; expected an encoder, a classifier or a detector.")
    live = source.stream()
    if state and (state / MANIFEST).exists():
        live, fresh = pmt.load(state, device or "auto"), live
        if type(live) is not type(fresh) or fingerprint(live._arguments()) != fingerprint(fresh._arguments()):
            raise InputError(f"{state} does not hold a stream of this model and --scale. Choose another --state.")
    elif state:
        claim([state], force=False)

    names = source.schema_["channels"] if source.schema_ else numbered(live.channels)
    samples: list[int] = []
    times: list[str] = []

    def write(records: Iterator[dict[str, Any]]) -> None:
        for record in records:
            if (row := bisect_right(samples, record["end"] - 1)) and times:
                record["time"] = times[row - 1]
            print(json.dumps(record))
        sys.stdout.flush()

    try:
        with suppress(KeyboardInterrupt):
            for chunk in LiveReader(names, source.schema_, options).chunks(sys.stdin.buffer):  # type: ignore[arg-type]
                before, kept = live.samples, live.capacity + 1
                samples, times = samples[-kept:] + (before + chunk.places).tolist(), times[-kept:] + chunk.times
                write(_records(live, live.push(chunk.values), before, live.samples, scale))
    finally:
        if state:
            live.save(state)
    if not state:
        total = live.samples
        write(_records(live, live.flush(), total, total, scale))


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
