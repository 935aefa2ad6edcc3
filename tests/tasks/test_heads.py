import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier

import pmt
from pmt import PMTClassifier, PMTEncoder, PMTRegressor
from pmt.tasks.heads import ClassifierHead, RegressorHead, forest, head, ridge
from pmt.tasks.heads.rows import distances
from tests.samples import QUICK, waves


def blobs(cases, apart=0.5, rare=0.5, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(cases) < rare).astype(int)
    return (rng.standard_normal((cases, 8)) + apart * y[:, None]).astype(np.float32), y


@pytest.mark.parametrize("groups", [np.arange(15), np.arange(15) // 4])
def test_the_ridge_and_its_held_out_predictions_equal_the_textbook(monkeypatch, groups):
    monkeypatch.setattr(ridge, "_PENALTIES", [0.3])
    X, y = blobs(15)
    targets, weights = y[:, None].astype(float), np.linspace(0.5, 2, 15)
    kernel = ridge.kernel(distances(X.astype(float), X.astype(float))).numpy()

    def textbook(rows):
        return kernel[:, rows] @ np.linalg.solve(
            kernel[np.ix_(rows, rows)] + np.diag(0.3 / weights[rows]), targets[rows]
        )

    model, held_out = ridge.fit_ridge(X, targets, weights, weights, groups, [])
    np.testing.assert_allclose(model.predict(X), textbook(np.arange(15)), atol=1e-4)
    np.testing.assert_allclose(
        held_out, [textbook(np.flatnonzero(groups != groups[i]))[i] for i in range(15)], atol=1e-4
    )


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
    assert np.abs(proba - best).mean() < 0.07  # the base rate alone is 0.16 off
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
    classifier = PMTClassifier(max_steps=40, verbose=False).fit(X[:3], y[:3], X_unlabeled=X)
    assert classifier.score(*waves(60, classes=3, seed=1)) > 0.85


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


def test_overlapping_windows_do_not_make_the_rest_of_a_recording_look_new():
    rng = np.random.default_rng(0)
    state = np.arange(4800) // 400 % 2
    x = np.sin(np.cumsum(0.3 + 0.4 * state + 0.02 * rng.standard_normal(12).repeat(400))) + 0.1 * rng.standard_normal(
        4800
    )
    label = np.where((np.arange(4800) < 2400) & (np.arange(4800) % 400 < 250), np.array(["a", "b"])[state], None)
    data = pmt.read(pd.DataFrame({"time": np.arange(4800), "x": x, "label": label}), window=64)
    steady = state[data.windows.start] == state[data.windows.end - 1]
    assert PMTClassifier(**QUICK).fit(data).is_novel(data)[steady].mean() < 0.2


def test_a_files_test_part_is_never_fitted_on(tmp_path):
    X, y = waves()
    np.savez(tmp_path / "split.npz", X_train=X[:20], y_train=y[:20], X_test=X[20:], y_test=y[20:])
    data = pmt.read(tmp_path / "split.npz")
    from_file, from_arrays = PMTClassifier(**QUICK).fit(data), PMTClassifier(**QUICK).fit(X[:20], y[:20])
    np.testing.assert_allclose(from_file.predict_proba(X), from_arrays.predict_proba(X), atol=1e-6)
    np.testing.assert_allclose(PMTEncoder(**QUICK).fit(data).transform(X), from_arrays.encoder_.transform(X), atol=1e-5)


def test_the_part_that_explains_the_labels_gains_weight():
    X, y = blobs(60, apart=np.repeat([0, 3], 4))
    factors = ClassifierHead(parts=np.repeat([0, 1], 4)).fit(X - X.mean(0), y).emphasis_
    assert factors[0] < 0.9 < 1 < factors[-1]


def test_the_pool_moves_a_boundary_into_the_gap_between_clusters():
    def accuracy(seed, with_pool):
        X, y = blobs(1500, apart=1.5, seed=seed)
        X, rows = X - X.mean(0), [np.flatnonzero(y == c)[i] for c in (0, 1) for i in range(2)]
        fitted = ClassifierHead(pool=X[:500] if with_pool else None).fit(X[rows], y[rows])
        return np.mean(ClassifierHead.from_state(fitted.to_state()).predict_proba(X[500:]).argmax(1) == y[500:])

    assert np.mean([accuracy(seed, True) - accuracy(seed, False) for seed in range(6)]) > 0.003


def curve(count=260):
    X = np.random.default_rng(0).standard_normal((count, 4)).astype(np.float32)
    return X, X[:, 0] + 0.5 * X[:, 1]


@pytest.mark.parametrize("slip", [999, -999])
def test_one_wild_target_does_little_harm(slip):
    X, y = curve()
    with pytest.warns(UserWarning, match=f"The target {slip} "):
        predicted = RegressorHead().fit(X[:60], np.append(slip, 5 + y[1:60])).predict(X[60:])
    assert np.mean((predicted - 5 - y[60:]) ** 2) < 0.3 * y.var()


def test_far_targets_that_the_features_explain_are_kept():
    X, y = curve(100)
    X[:3], y = X[:3] / 10 + 6, np.where(np.arange(100) < 3, 0, 100 + y / 2)
    assert RegressorHead().fit(X, y).predict(np.full((1, 4), 6, np.float32))[0] < 10


def test_targets_that_span_decades_are_predicted_in_proportion():
    X, y = curve()
    targets = np.column_stack([np.exp(2 * y), y])
    predicted = RegressorHead().fit(X[:60], targets[:60]).predict(X[60:])
    assert predicted[:, 0].min() > 0 and np.median(np.abs(np.log(predicted[:, 0]) - 2 * y[60:])) < 0.4
    assert np.abs(predicted[:, 1] - y[60:]).mean() < 0.2


@pytest.mark.parametrize("channels", [3, 14])
def test_a_column_moves_only_with_the_channels_that_it_is_said_to_read(channels):
    X = waves(6, channels)[0]
    encoder, other = PMTEncoder(**QUICK).fit(X), X.copy()
    other[:, 1] = X[:, 1, ::-1]  # the same spread, so that the others' own scale stays
    moved, reads = np.abs(encoder.transform(other) - encoder.transform(X)).max(0) > 1e-2, encoder.featurizer_.reads
    np.testing.assert_allclose(reads.sum(1), 1, rtol=1e-5)
    assert not moved[reads[:, 1] == 0].any()
    assert moved[reads[:, 1] > 0.4].mean() > 0.7


def among_idle_channels(cases, seed):
    """Six channels of waves. Only the first one's frequency is the class."""
    X, y = waves(cases, 6, classes=4, seed=seed)
    for channel in range(1, 6):
        X[:, channel] = np.random.default_rng([seed, channel]).permutation(X[:, channel])
    return X, y


def test_the_labels_find_the_channel_that_matters_and_novelty_still_sees_the_rest():
    (X, y), (new, truth) = among_idle_channels(24, 0), among_idle_channels(100, 1)
    classifier = PMTClassifier(**QUICK).fit(X, y)
    assert classifier.score(new, truth) > 0.95
    new[:, 3] = 3 * np.random.default_rng(0).standard_normal((100, 48))
    assert classifier.is_novel(new).mean() > 0.9


def test_a_channel_that_only_tells_groups_apart_gains_no_weight():
    groups, rng = np.arange(80) // 20, np.random.default_rng(0)
    X = np.hstack([rng.standard_normal((4, 30))[groups], rng.standard_normal((80, 30))]).astype(np.float32)
    reads = np.eye(2, dtype=np.float32).repeat(30, 0)
    naive, careful = (ClassifierHead(reads=reads).fit(X, groups % 2, groups=keys).focus_ for keys in (None, groups))
    assert naive[0] > 3 * naive[-1] and careful[0] < 1.5 * careful[-1]


def test_suggestions_reach_a_rare_kind_that_lies_far_away():
    X, y = blobs(600)
    X[-3:] += 8
    assert ClassifierHead().fit(X[:40], y[:40]).suggest(X, 4).max() >= 597


def test_a_pool_of_much_longer_series_is_cut_to_the_labelled_ones():
    (X, y), (pool, truth) = waves(10, 1, 64), waves(20, 1, 1000, seed=1)
    classifier = PMTClassifier(**QUICK).fit(X, y, X_unlabeled=pool)
    assert classifier.encoder_.recipe_.schedule.span <= 64
    assert classifier.score(pool, truth) == 1


def test_labelled_series_past_the_anchors_are_neither_novel_nor_suggested(monkeypatch, tmp_path):
    monkeypatch.setattr(head, "MAX_ANCHORS", 20)
    X, y = waves(120)
    PMTClassifier(class_weight=pd.Series({0: 2.0}), **QUICK).fit(X[:100], y[:100]).save(tmp_path)
    classifier = pmt.load(tmp_path)
    assert not classifier.is_novel(X[:100]).any()
    assert sorted(classifier.suggest(X, 20)) == list(range(100, 120))
