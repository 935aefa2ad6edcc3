"""The classification protocol: which sets, which rows get labels, which rows are scored, and how."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupShuffleSplit, KFold

FEW = ["HAR", "Epilepsy", "Wafer", "FordA", "FordB", "PhalangesOutlinesCorrect", "ElectricDevices"]
WIDE = [
    "Adiac", "AllGestureWiimoteX", "ArticularyWordRecognition", "CricketX", "ECG5000", "FaceAll", "FiftyWords",
    "Handwriting", "ItalyPowerDemand", "JapaneseVowels", "LargeKitchenAppliances", "Libras", "MedicalImages",
    "NATOPS", "OSULeaf", "PLAID", "RacketSports", "SwedishLeaf", "TwoPatterns", "UWaveGestureLibrary",
]  # fmt: skip
BUDGETS = {"1%": 0.01, "5%": 0.05}
SEEDS = range(8)
PRETRAINING_SEEDS = range(3)  # for the default and its control, on the seven sets


@dataclass
class Task:
    """Rows of `X` from `pool` on are scored; no method is fitted on them. Development on a wide set has none."""

    name: str
    split: str
    X: np.ndarray
    y: np.ndarray
    pool: int
    candidates: np.ndarray  # the rows that may get a label
    cells: dict[str, list[tuple[np.ndarray, np.ndarray]]]  # budget -> (labelled rows, scored rows) of each draw
    seed: int = 0  # of pretraining


def balanced_draw(y, quota, seed):
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.permutation(np.flatnonzero(y == c))[:quota] for c in np.unique(y)])


def load_task(data: Path, name: str, split: str) -> Task:
    """`split` is "test", to report, or "dev", which scores held-out rows of the training split."""
    arrays = np.load(data / "classification" / f"{name}.npz")
    X, y = arrays["X_train"], arrays["y_train"]
    pool = len(y)
    candidates = np.arange(pool)
    if split == "test":
        X, y = np.concatenate([X, arrays["X_test"]]), np.concatenate([y, arrays["y_test"]])
        scored = np.arange(pool, len(y))
        folds = [(candidates, scored)]
    elif name in FEW:
        groups = arrays.get("subject_train", candidates)
        candidates, scored = next(GroupShuffleSplit(1, test_size=0.3, random_state=0).split(X, groups=groups))
        X, y, pool = X[np.append(candidates, scored)], y[np.append(candidates, scored)], len(candidates)
        candidates, scored = np.arange(pool), np.arange(pool, len(y))
    else:
        folds = list(KFold(3, shuffle=True, random_state=0).split(X))
    if name not in FEW:
        return Task(name, split, X, y, pool, candidates, {"all": folds})
    cells = {}
    for budget, fraction in BUDGETS.items():
        quota = max(1, round(fraction * len(arrays["y_train"]) / len(np.unique(y[:pool]))))
        cells[budget] = [(candidates[balanced_draw(y[candidates], quota, seed)], scored) for seed in SEEDS]
    return Task(name, split, X, y, pool, candidates, cells)


def score(y, classes, proba):
    """Accuracy and macro-F1 in percent, log-loss, and the calibration error over ten bins of confidence."""
    predicted, confidence = classes[proba.argmax(1)], proba.max(1)
    right = predicted == y
    bins = np.minimum((confidence * 10).astype(int), 9)
    truth = (proba * (y[:, None] == classes)).sum(1)
    return {
        "accuracy": 100 * right.mean(),
        "f1": 100 * f1_score(y, predicted, average="macro"),
        "log_loss": float(-np.log(truth.clip(1e-6)).mean()),
        "calibration": 100 * np.abs(np.bincount(bins, right - confidence)).sum() / len(y),
    }


def score_cells(task: Task, features, new_head):
    """Fit `new_head()` on every draw and average each cell's scores."""
    results = {}
    for budget, draws in task.cells.items():
        scores = []
        for labelled, scored in draws:
            head = new_head().fit(features[labelled], task.y[labelled])
            scores.append(score(task.y[scored], head.classes_, head.predict_proba(features[scored])))
        results[budget] = {key: float(np.mean([s[key] for s in scores])) for key in scores[0]}
    return results
