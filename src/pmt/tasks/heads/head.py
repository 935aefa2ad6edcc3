"""What the classification and the regression head share."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from pmt.tasks.heads.emphasis import emphasis
from pmt.tasks.heads.focus import focus
from pmt.tasks.heads.forest import Forest, fit_forest
from pmt.tasks.heads.ridge import KernelRidge, fit_ridge
from pmt.tasks.heads.rows import Rows, blocks, distances, map_blocks
from pmt.tasks.heads.selection import choose

MAX_ANCHORS = 2048
_NOVEL_QUANTILE = 0.95
_MARKS, _SAME_MARK = 8, 1e-4


class Head:
    """`tree_columns` is the first column that the trees read; the ridge reads all. `parts` numbers each column's
    part, and the labels decide how much each part counts; likewise each channel, if `reads` gives the columns' shares
    of them. `pool` holds the features of some unlabelled series."""

    marks_ = np.empty((0, _MARKS), np.float32)  # of the labelled rows that are no anchors

    def __init__(
        self,
        tree_columns: int = 0,
        parts: np.ndarray | None = None,
        seed: int = 0,
        pool: np.ndarray | None = None,
        reads: np.ndarray | None = None,
    ) -> None:
        self.tree_columns, self.parts, self.seed, self.pool, self.reads = tree_columns, parts, seed, pool, reads

    @classmethod
    def on(cls, encoder: Any, seed: int = 0) -> Self:
        """A head for the features of a fitted `PMTEncoder`."""
        featurizer = encoder.featurizer_
        return cls(featurizer.groups["learned"].start, featurizer.kinds, seed, encoder.pool_, featurizer.reads)

    def _fit(
        self,
        features: Rows,
        y: np.ndarray,
        targets: Callable[[np.ndarray], np.ndarray],
        weights: np.ndarray,
        groups: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the anchors' rows, the weight that each stands for, and their predictions with their group left
        out. Rows of one group, such as overlapping windows, are no evidence about each other."""
        strata = y if y.dtype.kind == "i" else np.zeros(len(y), int)
        rng = np.random.default_rng(self.seed)
        rows = _stratified(strata, rng)
        weights = weights / weights.mean()
        stands_for = (
            weights[rows] * (np.bincount(strata, weights) / np.bincount(strata[rows], weights[rows]))[strata[rows]]
        )
        anchors = np.ascontiguousarray(features[rows], np.float32)
        parts = np.zeros(anchors.shape[1]) if self.parts is None else self.parts
        self.focus_ = np.ones(anchors.shape[1], np.float32)
        if self.reads is not None and self.reads.shape[1] > 1:
            self.focus_ = focus(anchors, targets(y[rows]), groups[rows], self.reads, rng)
        self.emphasis_ = self.focus_ * emphasis(anchors * self.focus_, targets(y[rows]), parts, rng)
        self.forest_ = fit_forest(anchors, self.tree_columns, y[rows], self.seed)
        anchors = anchors * self.emphasis_
        rest = np.setdiff1d(np.arange(len(y)), rows)
        marks = [self.marks_[:0]]

        def others() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
            for block in blocks(rest):
                marks.append(_marks(x := features[block]))
                yield x * self.emphasis_, targets(y[block]), weights[block]

        self.ridge_, held_out = fit_ridge(anchors, targets(y[rows]), weights[rows], stands_for, groups[rows], others())
        self.marks_ = np.concatenate(marks)

        anchors = anchors / self.focus_  # something new may show in any channel
        apart = distances(anchors, anchors).numpy()
        strangers = (apart > 1e-4) & (groups[rows, None] != groups[rows])  # a duplicate is no neighbour either
        nearest = np.where(strangers, apart, np.inf).min(1)
        self.usual_distance_ = float(np.quantile(np.nan_to_num(nearest, posinf=2), _NOVEL_QUANTILE, method="higher"))
        return rows, stands_for, held_out

    def _scores(self, features: np.ndarray) -> np.ndarray:
        linear = self.ridge_.predict(features * self.emphasis_)
        # Trees help most where the classes or the labels are few.
        share = min(0.5, max(0.15, 1 / linear.shape[1], 30 / len(self.ridge_.anchors)))
        return (1 - share) * linear + share * self._votes(features, linear.shape[1])

    def _votes(self, features: np.ndarray, outputs: int) -> np.ndarray:
        return self.forest_.predict(features, outputs)

    def _doubt(self, features: np.ndarray) -> np.ndarray:
        return np.ones(len(features))

    def novelty(self, features: Rows) -> np.ndarray:
        """The distance to the nearest labelled series, where 1 is as far as 95% of those lie from each other."""
        factors, anchors = self.emphasis_ / self.focus_, self.ridge_.anchors / self.focus_
        is_marked = self._marked()
        nearest = map_blocks(lambda x: distances(x * factors, anchors).amin(1).numpy() * ~is_marked(x), features)
        return np.sqrt(nearest / self.usual_distance_)

    def _marked(self) -> Callable[[np.ndarray], np.ndarray]:
        """A test of which rows were labelled, though they are no anchors."""
        tree = KDTree(self.marks_)
        return lambda x: tree.query(_marks(x), distance_upper_bound=_SAME_MARK)[0] < np.inf

    def is_novel(self, features: Rows) -> np.ndarray:
        return self.novelty(features) > 1

    def suggest(self, features: Rows, n: int) -> np.ndarray:
        """The rows to label next, best first."""
        anchors = self.ridge_.anchors / self.emphasis_
        return choose(features, n, self.seed, anchors, self._doubt, self.usual_distance_, self._marked())

    def to_state(self) -> dict[str, Any]:
        return vars(self) | {"ridge_": vars(self.ridge_), "forest_": vars(self.forest_), "pool": None, "reads": None}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        head = cls()
        vars(head).update(state, ridge_=KernelRidge(**state["ridge_"]), forest_=Forest(**state["forest_"]))
        return head


def _marks(features: np.ndarray) -> np.ndarray:
    """A few numbers that tell one row from another. Unlike a hash, they survive rounding."""
    return np.stack([features[:, first::_MARKS].sum(1) for first in range(_MARKS)], 1) * _MARKS / features.shape[1]


def _stratified(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """At most MAX_ANCHORS rows, taken from the strata in turn, so that a rare class keeps all of its own."""
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    turn = np.arange(len(order)) - np.searchsorted(strata[order], strata[order])
    return np.sort(order[np.argsort(turn, kind="stable")[:MAX_ANCHORS]])
