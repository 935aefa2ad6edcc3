"""How a file was understood, for `pmt info` and the reports."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from pmt.data.cells import natural, quoted
from pmt.data.chain import Chain
from pmt.data.dataset import Dataset
from pmt.data.labels import labels_as_text
from pmt.data.timeline import describe_rate

_LAYOUTS = {
    "long": "long table, one sample a row",
    "wide": "wide table, one series a row",
    "recording": "continuous recording",
    "folder": "folder, one series a file",
    "shards": "folder of shards",
    "array": "array of series",
}


def summary(data: Dataset) -> dict[str, Any]:
    """The figures, as plain JSON values."""
    whole = data.windows.source if data.windows else data
    classes = Counter(label for label in labels_as_text(data) if label is not None)
    missing, cells = 0, 0
    low, high = np.full((2, len(data.channels)), np.nan)
    for block in _blocks(whole.X):
        gaps = np.isnan(block)
        padding = gaps.all(1)[:, ::-1].argmin(1).sum() * block.shape[1]
        missing, cells = missing + gaps.sum() - padding, cells + block.size - padding
        low, high = np.fmin(low, np.fmin.reduce(block, (0, 2))), np.fmax(high, np.fmax.reduce(block, (0, 2)))
    lengths = np.concatenate([b.shape[2] - np.isnan(b).all(1)[:, ::-1].argmin(1) for b in _blocks(whole.X)])
    return {
        "source": data.source,
        "layout": data.layout,
        "columns": data.columns,
        "series": len(whole),
        "windows": len(data) if data.windows else None,
        "window": data.windows.size if data.windows else None,
        "ids": whole.ids[:5].tolist(),
        "channels": data.channels,
        "ranges": [None if np.isnan(a) else [float(a), float(b)] for a, b in zip(low, high, strict=True)],
        "length": [int(lengths.min()), int(lengths.max())],
        "rate": data.rate,
        "step": data.timeline.step if data.timeline else None,
        "start": str(data.timeline.starts.min()) if data.timeline and data.timeline.dated else None,
        "missing": float(missing / cells),
        "labelled": classes.total(),
        "classes": {name: classes[name] for name in sorted(classes, key=natural)},
        "subjects": pd.Series(data.groups["subject"]).nunique() if "subject" in data.groups else None,
        "test": None if data.is_test is None else int(data.is_test.sum()),
        "notes": list(data.notes),
    }


def _blocks(X: Any) -> list[np.ndarray]:
    """The series as (cases, channels, time) views of modest size."""
    if isinstance(X, np.ndarray):
        return np.array_split(X, min(len(X), X.size // 4_000_000 + 1))
    if isinstance(X, Chain) and X.rows is None:
        return [block for part in X.parts for block in _blocks(part)]
    return [series[None] for series in X]


def in_words(found: dict[str, Any]) -> dict[str, str]:
    """A `summary` as lines for people."""
    shortest, longest = found["length"]
    length = f"{longest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
    channels = [
        f"{name} ({'empty' if span is None else f'{span[0]:.4g} to {span[1]:.4g}'})"
        for name, span in zip(found["channels"][:8], found["ranges"], strict=False)
    ]
    classes = [f"{name} ({count:,})" for name, count in found["classes"].items()]
    cases = f"{found['windows']:,} windows" if found["windows"] else f"{found['series']:,} series"
    lines = {
        "Source": f"{found['source']}: {_LAYOUTS[found['layout']]}",
        "Columns": "; ".join(f"{role}: {name}" for role, name in found["columns"].items()),
        "Series": f"{found['series']:,} of {length} samples ({quoted(found['ids'][:3])}{_more(found['series'], 3)})",
        "Windows": found["windows"] and f"{found['windows']:,} of {found['window']:,} samples, overlapping by half",
        "Channels": f"{len(found['channels']):,}: {', '.join(channels)}{_more(len(found['channels']), 8)}",
        "Sampling": describe_rate(found["rate"], found["step"])
        + (f", from {found['start']}" if found["start"] else ""),
        "Missing": found["missing"] and f"{100 * found['missing']:.3g}% of the values",
        "Labels": f"{found['labelled']:,} of {cases}: {', '.join(classes[:12]) or 'none'}{_more(len(classes), 12)}",
        "Subjects": found["subjects"] and f"{found['subjects']:,}",
        "Test part": found["test"] and f"{found['test']:,} of {cases}, never trained on",
        "Notes": " ".join(found["notes"]),
    }
    return {name: text for name, text in lines.items() if text}


def _more(count: int, shown: int) -> str:
    return ", ..." if count > shown else ""
