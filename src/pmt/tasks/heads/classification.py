"""Calibrated class probabilities."""

from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from pmt.tasks.heads.head import Head
from pmt.tasks.heads.pool import ask_student, fit_student
from pmt.tasks.heads.rows import Rows, map_blocks

_TRUST = 2.0
_TEACHER_SHARPNESS = 12.0
_STUDENT_SHARE = 0.4  # with no labels; it falls to 0 as they grow to the pool's number


class ClassifierHead(Head):
    student_: np.ndarray | None = None

    def fit(
        self, features: Rows, y: np.ndarray, weights: np.ndarray | None = None, groups: np.ndarray | None = None
    ) -> Self:
        """`weights` are positive, and `groups` are integer keys; both have one entry a row."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        indicators = np.eye(len(self.classes_)) - 1 / len(self.classes_)
        weights = np.ones(len(y)) if weights is None else weights
        groups = np.arange(len(y)) if groups is None else groups
        rows, stands_for, held_out = self._fit(features, codes, indicators.__getitem__, weights, groups)
        self.vote_weights_ = np.bincount(codes[rows], stands_for) / np.bincount(codes[rows])
        # Leaving out the only group of a class says nothing about how sure to be.
        groups_of_class = np.bincount(np.unique(np.stack([codes, groups]), axis=1)[0])
        informative = (groups_of_class[codes[rows]] > 1) * stands_for / stands_for.mean()
        self.sharpness_ = _fit_sharpness(held_out, codes[rows], informative)
        self.student_ = None
        if self.pool is not None and len(y) < len(self.pool):
            pool = self.pool.astype(np.float32)
            self.student_share_ = _STUDENT_SHARE * (1 - len(y) / len(pool))
            student = fit_student(pool * self.focus_, softmax(_TEACHER_SHARPNESS * self._scores(pool), axis=1))
            self.student_ = student * np.append(self.focus_, np.float32(1))[:, None]
        return self

    def predict_proba(self, features: Rows) -> np.ndarray:
        return softmax(self.sharpness_ * map_blocks(self._scores, features), axis=1)

    def _scores(self, features: np.ndarray) -> np.ndarray:
        scores = super()._scores(features)
        if self.student_ is None:
            return scores
        return (1 - self.student_share_) * scores + self.student_share_ * ask_student(self.student_, features)

    def _votes(self, features: np.ndarray, outputs: int) -> np.ndarray:
        """Pure leaves ignore weights, and the anchors favour rare classes; so both are put right in the votes."""
        votes = super()._votes(features, outputs) * self.vote_weights_
        return votes / votes.sum(1, keepdims=True)

    def _doubt(self, features: np.ndarray) -> np.ndarray:
        return 1 - self.predict_proba(features).max(1)


def _fit_sharpness(scores: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> float:
    """The inverse temperature with the least held-out log-loss, drawn to the usual one where labels are few."""

    usual = 3 + 2.5 * np.log(scores.shape[1])

    def cost(change: float) -> float:
        likelihood = log_softmax(usual * np.exp(change) * scores, axis=1)[np.arange(len(codes)), codes]
        return _TRUST * change**2 - weights @ likelihood

    return float(usual * np.exp(minimize_scalar(cost, bounds=(-4, 3), method="bounded").x))
