import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from pmt import PMTClassifier, PMTEncoder, PMTRegressor
from tests.samples import QUICK, waves

EXCEPTIONS = {
    "check_methods_subset_invariance": "asks for 1e-7, and float32 sums round differently in batches of another "
    "size; test_inputs.py holds the same property to 1e-4",
}


@parametrize_with_checks(
    [kind(**QUICK) for kind in (PMTEncoder, PMTClassifier, PMTRegressor)], expected_failed_checks=lambda _: EXCEPTIONS
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_encoder_in_a_pipeline():
    X, y = waves()
    assert cross_val_score(make_pipeline(PMTEncoder(**QUICK), RidgeClassifier()), X, y, cv=2).min() == 1


def test_grid_search_over_a_list_of_unequal_series():
    X, y = waves()
    search = GridSearchCV(PMTClassifier(**QUICK), {"slots": [1, 3]}, cv=2)
    search.fit([x[:, : 30 + i % 7] for i, x in enumerate(X)], y)
    assert search.best_score_ == 1
    assert search.best_estimator_.encoder_.geometry_.slots == search.best_params_["slots"]


def test_a_fitted_encoder_is_reused_through_clone_and_is_reset_when_cloned_itself():
    X, y = waves()
    encoder = PMTEncoder(**QUICK).fit(X)
    assert clone(PMTClassifier(encoder=encoder)).fit(X[:4], y[:4]).encoder_.network_ is encoder.network_
    with pytest.raises(NotFittedError):
        clone(encoder).transform(X)


def test_refitting_the_encoder_leaves_its_classifier_alone():
    X, y = waves()
    encoder = PMTEncoder(**QUICK).fit(X)
    classifier = PMTClassifier(encoder=encoder).fit(X[:4], y[:4])
    before = classifier.predict_proba(X)
    encoder.fit(waves(channels=3, seed=1)[0])
    np.testing.assert_array_equal(classifier.predict_proba(X), before)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(classifier)).predict_proba(X), before)
