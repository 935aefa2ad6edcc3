"""How accurate a classifier is, and how sure that figure is."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student
from sklearn.metrics import confusion_matrix, f1_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

FOLDS = 5
_Z = 1.959964


@dataclass(frozen=True)
class Estimate:
    """Accuracy with its 95% interval. `confusion[i, j]` counts cases of `classes[i]` predicted as `classes[j]`."""

    accuracy: float
    low: float
    high: float
    macro_f1: float
    cases: int
    method: str
    classes: list[str]
    confusion: np.ndarray

    def summary(self) -> dict[str, Any]:
        figures = {"accuracy": self.accuracy, "interval": [self.low, self.high], "macro_f1": self.macro_f1}
        return figures | {"cases": self.cases, "method": self.method}


def score(truth: np.ndarray, predicted: np.ndarray, method: str, groups: np.ndarray | None = None) -> Estimate:
    """Compare labels. The interval is Wilson's, widened where cases come in `groups` that are not independent."""
    classes = pd.Index(np.union1d(truth, predicted))
    truth, predicted = classes.get_indexer(truth), classes.get_indexer(predicted)
    accuracy = float(np.mean(truth == predicted))
    independent = len(truth) if groups is None else _effective_count(truth == predicted, groups)
    low, high = _wilson(accuracy, independent)
    with warnings.catch_warnings(action="ignore"):  # of a single class, or of many with one case each
        matrix = confusion_matrix(truth, predicted)
        macro_f1 = float(f1_score(truth, predicted, average="macro"))
    return Estimate(accuracy, low, high, macro_f1, len(truth), method, list(map(str, classes)), matrix)


def _effective_count(right: np.ndarray, groups: np.ndarray) -> float:
    """How many independent cases would be as informative, judged by how much the groups' accuracies differ.

    It lies between the number of groups and the number of cases. Without errors, it is the number of groups.
    """
    share = right.mean()
    excess = np.bincount(pd.factorize(groups, use_na_sentinel=False)[0], right - share)
    count, variance = len(excess), (excess**2).sum() / len(right) ** 2
    if count < 2 or share in (0, 1):
        return count
    effective = min(len(right), share * (1 - share) * (count - 1) / (count * variance + 1e-12))
    return max(count, effective * (_Z / student.ppf(0.975, count - 1)) ** 2)


def _wilson(share: float, count: float) -> tuple[float, float]:
    z2 = _Z**2 / count
    centre, half = share + z2 / 2, np.sqrt(z2 * share * (1 - share) + z2**2 / 4)
    return max(0.0, float(centre - half) / (1 + z2)), min(1.0, float(centre + half) / (1 + z2))


def cross_validate(
    new_head: Callable[[], Any], features: np.ndarray, labels: np.ndarray, groups: dict[str, np.ndarray], seed: int = 0
) -> Estimate | None:
    """Cross-validate a head, with each group on one side of every split.

    `groups` has a key for each case by level, coarsest first. The first level at which two classes each occur in
    two groups is used; None is returned if there is none. A class that occurs in one group only is learned from,
    but cannot be scored.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    for level, keys in (groups or {"series": np.arange(len(labels))}).items():  # noqa: B007
        group = pd.factorize(keys, use_na_sentinel=False)[0]
        spread = pd.Series(group).groupby(codes).nunique().to_numpy()
        if (spread > 1).sum() > 1:
            break
    else:
        return None

    scored = np.flatnonzero(spread[codes] > 1)
    folds = min(FOLDS, spread.max())
    single = len(set(group)) == len(group)
    splitter = (StratifiedKFold if single else StratifiedGroupKFold)(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # of classes with fewer cases than folds
        splits = list(splitter.split(scored, codes[scored], group[scored]))
    predicted = np.zeros(len(codes), int)
    finest = pd.factorize(list(groups.values())[-1], use_na_sentinel=False)[0] if groups else group
    for held in (scored[test] for _, test in splits if len(test)):
        train = ~np.isin(group, group[held])
        present, dense = np.unique(codes[train], return_inverse=True)
        head = new_head().fit(features[train], dense, groups=finest[train]) if len(present) > 1 else None
        guess = head and head.predict_proba(features[held])
        predicted[held] = present[0 if guess is None else guess.argmax(1)]
    method = f"{folds}-fold cross-validation" + ("" if level == "series" else f", each {level} kept on one side")
    if (spread == 1).any():
        method += f"; not scored, as labelled in one {level} only: {', '.join(map(str, classes[spread == 1][:8]))}"
    return score(labels[scored], classes[predicted[scored]], method, group[scored])
