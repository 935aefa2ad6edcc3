"""Extra trees, fitted by scikit-learn and kept as plain arrays, so that they save without pickle."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

_TREES, _CANDIDATES = 100, 200
_ROUNDING = 1e-2  # a column that varies less holds only rounding errors, which differ from batch to batch


@dataclass
class Forest:
    """All trees' nodes in one table. A leaf is its own child."""

    roots: np.ndarray
    children: np.ndarray  # (nodes, 2)
    column: np.ndarray
    threshold: np.ndarray
    value_starts: np.ndarray  # the leaves' values, as a sparse (nodes, outputs) table
    value_outputs: np.ndarray
    values: np.ndarray

    def predict(self, features: np.ndarray, outputs: int) -> np.ndarray:
        rows, trees = np.arange(len(features))[:, None], len(self.roots)
        nodes = np.broadcast_to(self.roots, (len(features), trees))
        while True:
            goes_right = features[rows, self.column[nodes]] > self.threshold[nodes]
            nodes, before = self.children[nodes, goes_right.view(np.uint8)], nodes
            if np.array_equal(nodes, before):
                break
        ends = self.value_starts[nodes + 1].ravel()
        counts = ends - self.value_starts[nodes].ravel()
        entries = np.arange(counts.sum()) + (ends - counts.cumsum()).repeat(counts)
        cells = rows.repeat(trees).repeat(counts) * outputs + self.value_outputs[entries]
        return np.bincount(cells, self.values[entries], len(features) * outputs).reshape(-1, outputs) / trees


def fit_forest(features: np.ndarray, first_column: int, y: np.ndarray, seed: int) -> Forest:
    """Integer `y` are class codes, and float `y` are targets. The trees read the columns from `first_column` on."""
    features = np.array(features[:, first_column:], order="F")
    features[:, np.ptp(features, axis=0) < _ROUNDING] = 0
    options = {
        "max_features": max(1, min(_CANDIDATES, features.shape[1] // 8)),
        "n_jobs": -1 if len(y) > 200 else None,
        "random_state": seed,
    }
    if y.dtype.kind == "f":
        model = ExtraTreesRegressor(_TREES, min_samples_leaf=1 + len(y) // 500, **options)
    else:
        model = ExtraTreesClassifier(_TREES, criterion="entropy", **options)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # one label a class is ordinary here
        trees = [estimator.tree_ for estimator in model.fit(features, y).estimators_]

    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
    leaf = children[:, 0] < 0
    children = np.where(leaf[:, None], np.arange(len(leaf))[:, None], children + np.repeat(roots, sizes)[:, None])
    table = vstack([csr_array(t.value.reshape(t.node_count, -1) * (t.children_left < 0)[:, None]) for t in trees])
    column = np.concatenate([tree.feature for tree in trees]).clip(0) + first_column
    threshold = np.concatenate([tree.threshold for tree in trees])
    return Forest(roots, children, column, threshold, table.indptr, table.indices, table.data)
