"""Which series `pmt classify` measures its accuracy on, and which of them belong on one side of a split."""

from typing import Any

import numpy as np
import pandas as pd

from pmt.cli.labelling import in_training
from pmt.data.dataset import Dataset
from pmt.data.labels import labels_as_text
from pmt.data.overlaps import chains
from pmt.tasks.estimate import Estimate, cross_validate, score


def estimate_accuracy(
    model: Any,
    data: Dataset,
    given: np.ndarray,
    predicted: np.ndarray,
    checked: np.ndarray,
    features: np.ndarray,
    seed: int,
) -> tuple[Estimate | None, str]:
    """The estimate and its name: on the test part, else on labels left undrawn, else by cross-validation.

    That runs on the labelled cases `checked`, whose `features` are at hand.
    """
    truth, used, labelled = labels_as_text(data), pd.notna(given), np.flatnonzero(data.labelled)
    chain = np.arange(len(data))
    if data.windows is None:  # or else the stretches say which overlap
        chain[labelled] = labelled[chains(data.X, labelled, truth[labelled])]
    test, seen = data.labelled & ~in_training(data), np.isin(chain, chain[used])
    if test.any():
        method = f"the file's test part of {test.sum():,} series{_shared(data, test, used, seen)}"
        groups = next(iter(_levels(data, test).values()), None)
        return score(truth[test], predicted[test], method, groups), "Test accuracy"
    hidden = data.labelled & ~seen
    if hidden.sum() > (data.labelled & ~used).sum() / 2 and not _levels(data, data.labelled):
        method = f"{hidden.sum():,} labels that were not drawn"
        method += ", and share no samples with one that was" if (seen > used).any() else ""
        return score(truth[hidden], predicted[hidden], method, chain[hidden]), "Held-out accuracy"
    levels = _levels(data, checked)
    if not {"subject", "recording", "stretch"} & set(levels):
        overlap = len(set(chain[checked])) < len(checked)
        levels["set of copies or overlapping series" if overlap else "series"] = chain[checked]
    return cross_validate(model.new_head, features, given[checked], levels, seed), "Estimated accuracy"


def _shared(data: Dataset, test: np.ndarray, used: np.ndarray, seen: np.ndarray) -> str:
    """How the test part resembles what was trained on more than new data will."""
    remarks = [f"{(test & seen).sum():,} series share samples"] * bool((test & seen).any())
    if (subjects := _levels(data, data.labelled).get("subject")) is not None:
        both = set(subjects[test[data.labelled]]) & set(subjects[used[data.labelled]])
        remarks += [f"{len(both):,} subjects are shared"] * bool(both)
    return f", in which {' and '.join(remarks)} with the training part" if remarks else ""


def _levels(data: Dataset, cases: np.ndarray) -> dict[str, np.ndarray]:
    """The cases' groups, at the levels that tell any series apart."""
    return {level: keys[cases] for level, keys in data.groups.items() if level == "stretch" or (keys != keys[0]).any()}
