"""The classical peers: aeon's transforms, fitted on the whole training split, with their usual heads."""

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.protocol import score_cells


class SoftmaxRidge(RidgeClassifierCV):
    """A ridge has no probabilities of its own; these are the softmax of its scores."""

    def predict_proba(self, X):
        scores = self.decision_function(X)
        return softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores, axis=1)


def minirocket(task):
    from aeon.transformations.collection.convolution_based import MiniRocket

    X = np.nan_to_num(task.X)
    features = MiniRocket(n_jobs=2, random_state=0).fit(X[: task.pool]).transform(X)
    alphas = np.logspace(-3, 3, 10)
    return {
        "MiniRocket": score_cells(
            task, features, lambda: make_pipeline(StandardScaler(with_mean=False), SoftmaxRidge(alphas=alphas))
        )
    }


def quant(task):
    from aeon.transformations.collection.interval_based import QUANTTransformer

    X = np.nan_to_num(task.X)
    features = np.asarray(QUANTTransformer().fit(X[: task.pool]).transform(X))
    options = {"n_estimators": 200, "max_features": 0.1, "criterion": "entropy", "n_jobs": 2, "random_state": 0}
    return {"QUANT": score_cells(task, features, lambda: ExtraTreesClassifier(**options))}
