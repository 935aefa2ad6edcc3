import random

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array

from pmt import PMTClassifier, PMTEncoder, PMTRegressor
from pmt.errors import InputError
from tests.samples import QUICK, waves


def with_gaps(X):
    return np.where(np.random.default_rng(0).random(X.shape) < 0.15, np.nan, X)


def with_outliers(X):
    X = X.copy()
    X[:3, 0, 5] = [1e12, -1e30, 1e300]
    return X


AWKWARD = {
    "tiny": lambda X: X * 1e-9,
    "offset": lambda X: X + 1e9,
    "integer": lambda X: (X * 100).astype(np.int16),
    "float32": lambda X: X.astype(np.float32),
    "2-D": lambda X: X[:, 0],
    "frame": lambda X: pd.DataFrame(X[:, 0]),
    "other units": lambda X: X * [[1e-6], [1e6]],
    "constant channel": lambda X: X * [[1], [0]] + 7,
    "empty channel": lambda X: X * [[1], [np.nan]],
    "gaps on an offset": lambda X: with_gaps(X + 1e9),
    "masked": lambda X: np.ma.masked_invalid(with_gaps(X)),
    "outliers": with_outliers,
    "unequal": lambda X: [x[:, : 24 + i % 25] for i, x in enumerate(X)],
    "list of frames": lambda X: [pd.DataFrame(x.T) for x in X],
}


@pytest.mark.parametrize("change", AWKWARD.values(), ids=AWKWARD)
def test_awkward_series_are_classified(change):
    X, y = waves()
    X = change(X)
    classifier = PMTClassifier(**QUICK).fit(X[:10], y[:10], X_unlabeled=X)
    assert classifier.score(X, y) >= 0.95


@pytest.mark.parametrize("shape", [(2, 1, 1), (2, 1000, 3), (2, 1, 100_000), (3, 40, 2)])
def test_the_corners_of_the_size_limits(shape):
    X = np.random.default_rng(0).standard_normal(shape)
    y = np.arange(len(X))
    assert PMTClassifier(**QUICK).fit(X, y).predict(X).tolist() == y.tolist()


@pytest.mark.parametrize("change", [lambda X, y: X + y, lambda X, y: X * (1 + y)], ids=["level", "scale"])
def test_level_and_scale_can_carry_the_class(change):
    X, y = waves(classes=1)[0], np.arange(40) % 2
    X = change(X, y[:, None, None])
    assert PMTClassifier(**QUICK).fit(X[:4], y[:4], X_unlabeled=X).score(X, y) >= 0.95


def test_units_do_not_change_the_features():
    X, _ = waves()
    plain, other = (
        PMTEncoder(**QUICK | {"max_steps": 0}).fit_transform(x) for x in (X, X * [[1e-9], [1e3]] + [[0], [1e9]])
    )
    np.testing.assert_allclose(plain, other, atol=1e-3)


@pytest.mark.parametrize("sizes", [{}, {"window": 5, "stride": 2}, {"backbone": "spma"}, {"tokenizer": "conv"}])
def test_a_series_does_not_depend_on_batch_mates_or_padding(sizes):
    X, y = waves()
    X = with_gaps(X)
    X[:, :, 28] = 0
    classifier = PMTClassifier(**QUICK | sizes).fit(X, y)
    encoder, short = classifier.encoder_, X[:1, :, :29]
    padded = np.concatenate([np.pad(short, [(0, 0), (0, 0), (0, 19)], constant_values=np.nan), X[1:]])
    np.testing.assert_allclose(encoder.transform(padded)[:1], encoder.transform(short), atol=1e-4)
    np.testing.assert_allclose(classifier.predict_proba(padded)[:1], classifier.predict_proba(short), atol=1e-4)
    np.testing.assert_allclose(
        classifier.predict_proba(padded[::-1])[::-1], classifier.predict_proba(padded), atol=1e-4
    )
    together, alone = encoder.encode(padded), encoder.encode(short)
    tokens, windows = together.n_tokens[0], together.n_windows[0]
    np.testing.assert_allclose(together.tokens[:1, :tokens], alone.tokens, atol=1e-4)
    np.testing.assert_allclose(together.memory[:1, :windows], alone.memory, atol=1e-4)
    assert np.isnan(together.tokens[0, tokens:]).all()
    assert np.isnan(together.memory[0, windows:]).all()


def test_one_seed_gives_one_result_and_the_caller_is_left_alone():
    X, y = waves()
    X = with_gaps(X)
    X.flags.writeable = False

    def global_state():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before = global_state()
    first, again, other, unseeded = (
        PMTClassifier(**QUICK, dropout=0.1, random_state=seed).fit(X, y).predict_proba(X) for seed in (1, 1, 2, None)
    )
    assert global_state() == before
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert not np.array_equal(first, unseeded)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["Küche", "007", None, ""], ["007", "Küche"]),
        (["b", "a", np.nan, np.nan], ["a", "b"]),
        ([1, -1, None, None], [-1, 1]),
        (np.array([1, -1, np.nan, np.nan]), [-1, 1]),
        (pd.array(["NA", "x", pd.NA, pd.NA], dtype="string"), ["NA", "x"]),
    ],
)
def test_only_a_missing_label_means_unlabelled(labels, classes):
    X, _ = waves(4)
    classifier = PMTClassifier(**QUICK).fit(X, labels)
    assert classifier.classes_.tolist() == classes
    assert classifier.predict(X).tolist() == list(labels[:2]) * 2


X, y = waves(6, channels=3, length=20)
INFINITE = np.where(np.arange(20) == 7, np.inf, X)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (INFINITE, y, "infinity at case 0, channel 0, sample 7.*NaN"),
        (X[:0], y[:0], "X is empty"),
        ([], [], "X is empty"),
        (X, y * 0, "one class, 0; expected at least 2"),
        (X, y[:5], r"6 series and y has shape \(5,\)"),
        (X, [None] * 6, "labels 0 sample"),
        (X, y + 0.5, "PMTRegressor"),
        (X, ["a", 1] * 3, "mixes text"),
        (X[0, 0], y, r"pass X\[None\]"),
        (X * np.array([1, 1, np.nan, 1, 1, 1])[:, None, None], y, r"X\[2\] has no values"),
        ([X[0], X[1, :2]], y[:2], r"X\[1\] has 2 channels and X\[0\] has 3"),
        (np.zeros((2, 1001, 3)), y[:2], r"1,001 channels.*transpose\(0, 2, 1\)"),
        (np.zeros((2, 100_001)), y[:2], "limit is 100,000"),
        (pd.DataFrame({"id": [1, 1, 1, 2, 2, 2], "x": range(6)}), y, r"column 'id'.*pmt.read\(X\)"),
        (csr_array(X[:, 0]), y, "sparse"),
        (np.full((6, 4), "high"), y, "not an array of numbers"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises(InputError, match=message):
        PMTClassifier(**QUICK).fit(X, y)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"preset": "big"}, "'auto', 'large', 'paper'"),
        ({"window": 4, "stride": 5}, "at most the window, which is 4"),
        ({"max_steps": -1}, "max_steps is -1"),
        ({"device": "tpu"}, "device is 'tpu'"),
        ({"patch": 0}, "patch is 0"),
        ({"crop": 2}, "crop is 2"),
        ({"optimizer": "sgd"}, "optimizer is 'sgd'"),
        ({"icl_temperature": 0}, "icl_temperature is 0"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(InputError, match=message):
        PMTRegressor(**QUICK | setting).fit(X, y)


def test_other_channels_are_refused_with_the_likely_cause():
    encoder = PMTEncoder(**QUICK).fit(X)
    with pytest.raises(InputError, match=r"20 channels of length 3; expected 3.*X.transpose\(0, 2, 1\)"):
        encoder.transform(X.transpose(0, 2, 1))
    with pytest.raises(InputError, match="2 channels of length 20; expected 3"):
        encoder.transform(X[:, :2])
    with pytest.raises(InputError, match=r"one series, pass X\[None\]"):
        encoder.transform(X[0])


def test_long_series_in_shared_pieces_equal_each_alone(monkeypatch):
    X = waves(5, length=300)[0]
    encoder, series = PMTEncoder(**QUICK).fit(X[..., :48]), [*X[:3], X[3, :, :290], X[4, :, :50]]
    alone = np.concatenate([encoder.transform([one]) for one in series])
    monkeypatch.setattr("pmt.tasks.features.batches._SAMPLES", 100)
    np.testing.assert_allclose(encoder.transform(series), alone, atol=1e-3)


@pytest.mark.parametrize("threads", [2, 4])
def test_batches_shared_among_threads_give_what_one_thread_gives(threads):
    X = [x[:, : 1000 + 500 * (i % 3)] for i, x in enumerate(waves(150, length=2000)[0])]
    encoder, before = PMTEncoder(**QUICK).fit(X[:8]), torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        features, tokens = encoder.transform(X), encoder.encode(X).tokens
        torch.set_num_threads(threads)
        np.testing.assert_allclose(encoder.transform(X), features, atol=1e-4)
        np.testing.assert_allclose(encoder.encode(X).tokens, tokens, atol=1e-4)
        assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
