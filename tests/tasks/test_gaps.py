import numpy as np
import pytest

from pmt import PMTClassifier, PMTEncoder
from pmt.tasks.gaps import mended
from tests.samples import QUICK, waves

nan = np.nan


def test_short_gaps_follow_a_cubic_exactly():
    whole = (np.arange(20.0)[None] - 7) ** 3 + 1e9
    x = whole.copy()
    x[:, [2, 4, 5, 9, 10, 11, 12, 17]] = nan
    np.testing.assert_allclose(mended(x), whole, rtol=1e-13)


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([nan, 1, nan, 3, 5, 6, nan], [nan, 1, 2, 3, 5, 6, nan]),
        ([0, 0, 0, 0, 0, 1, nan, 1, 1, 1], [0, 0, 0, 0, 0, 1, 1, 1, 1, 1]),
        ([0, 4, 1, nan, 5, 0], [0, 4, 1, 1, 5, 0]),
        ([0, 1, *[nan] * 5, 1, 0], [0, 1, *[nan] * 5, 1, 0]),
        ([nan], [nan]),
    ],
    ids=["ends", "switch", "rough", "long", "empty"],
)
def test_gaps_that_get_no_cubic(x, expected):
    np.testing.assert_array_equal(mended(np.array([x], float)), [expected])


def test_dropouts_do_not_pass_for_a_faint_rattle():
    rng, y, t = np.random.default_rng(0), np.arange(80) % 2, np.arange(200)
    X = np.sin(0.2 * t + rng.uniform(0, 7, (80, 1))) + 0.05 * y[:, None] * rng.standard_normal((80, 200))
    classifier = PMTClassifier(**QUICK).fit(X[:40], y[:40])
    assert classifier.score(np.where(rng.random(X.shape) < 0.15, nan, X)[40:], y[40:]) >= 0.95


def test_a_batch_mate_with_gaps_changes_nothing():
    X = waves()[0]
    encoder, short, gappy = PMTEncoder(**QUICK).fit(X), X[0, :, :41], X[1].copy()
    gappy[:, [0, 5, *range(20, 30)]] = nan
    alone = np.concatenate([encoder.transform([one]) for one in (short, gappy)])
    np.testing.assert_allclose(encoder.transform([short, gappy]), alone, atol=1e-4)


def test_a_fill_value_is_a_gap_but_a_spike_is_news():
    X, y = waves()
    X[:, 1] -= 999
    classifier, changed = PMTClassifier(**QUICK).fit(X, y), X[:1].repeat(5, 0)
    changed[:3, 0, 9], changed[3:, 1, 9] = [-9999, nan, -9000], [-999, -999.0001]
    fill, gap, _, reading, nearly = classifier.encoder_.transform(changed)
    np.testing.assert_allclose(fill, gap, atol=1e-4)
    np.testing.assert_allclose(reading, nearly, atol=0.05)
    assert classifier.is_novel(changed[:3]).tolist() == [False, False, True]
