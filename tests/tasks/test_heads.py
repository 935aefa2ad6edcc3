import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from pmt import PMTClassifier, PMTEncoder, PMTRegressor
from pmt.tasks.heads import ClassifierHead, forest, head, ridge
from pmt.tasks.heads.rows import distances
from tests.samples import QUICK, waves


def blobs(cases, apart=0.5, rare=0.5, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(cases) < rare).astype(int)
    return (rng.standard_normal((cases, 8)) + apart * y[:, None]).astype(np.float32), y


def test_the_ridge_and_its_leave_one_out_equal_the_textbook(monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", [0.3])
    X, y = blobs(15)
    targets, weights = y[:, None].astype(float), np.linspace(0.5, 2, 15)
    kernel = ridge._kernel(distances(X.astype(float), X.astype(float))).numpy()

    def textbook(rows):
        return kernel[:, rows] @ np.linalg.solve(
            kernel[np.ix_(rows, rows)] + np.diag(0.3 / weights[rows]), targets[rows]
        )

    model, held_out = ridge.fit_ridge(X, targets, weights, weights, [])
    np.testing.assert_allclose(model.predict(X), textbook(np.arange(15)), atol=1e-4)
    np.testing.assert_allclose(held_out, [textbook(np.delete(np.arange(15), i))[i] for i in range(15)], atol=1e-4)


def test_the_plain_forest_equals_scikit_learns():
    X, y = blobs(60)
    theirs = ExtraTreesClassifier(100, criterion="entropy", max_features=1, random_state=3).fit(X[:40, 2:], y[:40])
    ours = forest.fit_forest(X[:40], 2, y[:40], seed=3)
    np.testing.assert_allclose(ours.predict(X, 2), theirs.predict_proba(X[:, 2:]))


def test_labels_past_the_anchors_count_and_probabilities_are_calibrated(monkeypatch):
    monkeypatch.setattr(head, "MAX_ANCHORS", 300)
    (X, y), (new, truth) = blobs(5000, rare=0.2), blobs(4000, rare=0.2, seed=1)
    proba = ClassifierHead().fit(X, y).predict_proba(new)[:, 1]
    best = 1 / (1 + 4 * np.exp(-(0.5 * new.sum(1) - 1)))
    assert np.abs(proba - best).mean() < 0.05
    assert abs(proba.mean() - truth.mean()) < 0.03


def test_class_weight_raises_the_recall_of_a_rare_class():
    (X, y), (new, truth) = blobs(400, rare=0.08), blobs(1500, rare=0.08, seed=1)
    encoder = PMTEncoder(**QUICK).fit(X)
    plain, balanced = (
        PMTClassifier(encoder=encoder, class_weight=weight).fit(X, y).predict(new)[truth == 1].mean()
        for weight in (None, "balanced")
    )
    assert balanced > plain + 0.25


def test_twenty_series_and_one_label_a_class_are_enough():
    X, y = waves(20, classes=3)
    assert PMTClassifier(**QUICK).fit(X[:3], y[:3], X_unlabeled=X).score(*waves(60, classes=3, seed=1)) > 0.9


def test_a_class_without_labels_is_flagged_and_suggested_first():
    X, y = waves(90, classes=3)
    known = np.flatnonzero(y < 2)[:30]
    classifier = PMTClassifier(**QUICK).fit(X[known], y[known], X_unlabeled=X)
    novel, suggested = classifier.is_novel(X), classifier.suggest(X, 60)
    assert novel[y == 2].all()
    assert novel[y < 2].mean() < 0.15
    assert y[suggested[0]] == 2
    assert sorted([*suggested, *known]) == list(range(90))


def test_the_first_suggestions_cover_every_class():
    X, y = waves(80, classes=4)
    assert sorted(y[PMTEncoder(**QUICK).fit(X).suggest(X, 4)]) == [0, 1, 2, 3]


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1e9)])
def test_regression_answers_in_the_targets_units(scale, offset):
    amplitude = np.random.default_rng(0).uniform(1, 3, 120)
    X, y = waves(120, classes=1)[0] * amplitude[:, None, None], amplitude * scale + offset
    partly = np.where(np.arange(120) < 30, y, np.nan)
    assert PMTRegressor(**QUICK).fit(X, partly).score(X[30:], y[30:]) > 0.9
