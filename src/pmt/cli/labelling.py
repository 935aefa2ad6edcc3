"""Which labels a command trains on, and its answers as tables."""

from typing import Any

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.dataset import Dataset
from pmt.data.labels import as_quantities, labels_as_text
from pmt.data.windows import locate
from pmt.errors import InputError
from pmt.tasks.spans import label_spans


def in_training(data: Dataset) -> np.ndarray:
    """Which cases may be learned from: all but a file's test part."""
    return np.ones(len(data), bool) if data.is_test is None else ~data.is_test


def training_labels(data: Dataset, fraction: float | None, seed: int) -> np.ndarray:
    """Each case's label as text; None if it has none, is in the test part, or is not among the `fraction` drawn."""
    usable = np.flatnonzero(data.labelled & in_training(data))
    labels = labels_as_text(data)
    if fraction is not None and not 0 < fraction <= 1:
        raise InputError(f"--label-fraction is {fraction}; expected a share above 0 and up to 1, such as 0.05.")
    if fraction is not None and fraction < 1 and len(usable):
        rng, y = np.random.default_rng(seed), data.y[usable]
        classes = np.unique(y)
        quota = max(1, round(fraction * len(y) / len(classes)))
        usable = usable[np.concatenate([rng.permutation(np.flatnonzero(y == c))[:quota] for c in classes])]
    chosen = np.full(len(data), None)
    chosen[usable] = labels[usable]
    return chosen


def are_quantities(data: Dataset, labels: np.ndarray, whole: bool = False) -> bool:
    """Whether labels are measurements rather than classes: nearly all numbers, many of them different, and not all
    whole. With `whole`, whole numbers count too if few of them repeat and they do not simply count up."""
    values, bad = as_quantities(data, labels)
    values = values[np.isfinite(values)]
    distinct = len(set(values))
    if len(bad) > len(values) / 10 or distinct <= max(5, len(values) / 5):
        return False
    return bool((values % 1 > 0).any() or (whole and max(10, len(values) / 2) < distinct <= np.ptp(values)))


def check_classes(data: Dataset, labels: np.ndarray) -> None:
    """Refuse labels that no classifier can learn from."""
    classes = sorted(set(labels) - {None}, key=cells.natural)
    if data.windows and (stretches := data.windows.source.stretches) is not None:
        longest = (stretches.end - stretches.start).groupby(stretches.label).max()
        if lost := sorted(set(longest.index) - set(data.y)):
            raise InputError(
                f"The longest stretch labelled {lost[0]!r} has {longest[lost[0]]:,} samples, too few for a window of "
                f"{data.windows.size:,}. Label a longer stretch, or pass a smaller --window."
            )
    if len(classes) < 2:
        found = f"only the label {classes[0]!r}" if classes else "no labels"
        raise InputError(
            f"{data.source} has {found}; expected at least two classes. Name the label column with --label, or pass "
            "a file of labels with --labels. `pmt info` shows how the file was read."
        )


def check_series(data: Dataset) -> None:
    """Refuse data with nothing to contrast."""
    if (count := in_training(data).sum()) < 2:
        raise InputError(f"{data.source} has {count} series to train on; expected at least 2. Pass --window to cut it.")


def case_table(
    data: Dataset, classes: Any, probabilities: np.ndarray, novel: np.ndarray, given: np.ndarray | None = None
) -> pd.DataFrame:
    """One row for each case: its label (the given one, if any), and the model's view of it."""
    codes = probabilities.argmax(1)
    known = np.zeros(len(data), bool) if given is None else pd.notna(given)
    if given is not None:
        codes[known] = pd.Index(classes).get_indexer(given[known])
    answers = {
        "label": np.asarray(classes, dtype=object)[codes],
        "confidence": probabilities[np.arange(len(data)), codes].astype(float).round(4),
        "source": np.where(known, "given", "model"),
        "novel": novel & ~known,
    }
    shares = pd.DataFrame(probabilities.astype(float).round(4), columns=[f"p_{name}" for name in classes])
    return pd.concat([locate(data), pd.DataFrame(answers), shares], axis=1)


def answer_table(
    data: Dataset, classes: Any, probabilities: np.ndarray, novel: np.ndarray, given: np.ndarray | None = None
) -> pd.DataFrame:
    """Labelled spans for recordings, and `case_table` for separate series."""
    if data.windows is None:
        return case_table(data, classes, probabilities, novel, given)
    return label_spans(data, classes, probabilities, novel, keep_given=given is not None)
