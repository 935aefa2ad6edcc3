import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.base import clone

import pmt
from pmt.errors import InputError
from pmt.tasks.recordings import changes
from tests.samples import QUICK


def regimes(kinds="abac", length=600, seed=0):
    t = np.arange(length)
    shapes = {"a": np.sin(t / 5), "b": np.sign(np.sin(t / 5)), "c": np.sin(t / 2)}
    x = np.concatenate([shapes[kind] for kind in kinds])
    return x + 0.1 * np.random.default_rng(seed).standard_normal(len(x))


@pytest.fixture(scope="module")
def fitted():
    return pmt.PMTSegmenter(**QUICK).fit(regimes())


def test_finds_the_changes_and_the_regime_that_returns(fitted):
    np.testing.assert_allclose(fitted.change_points_, [600, 1200, 1800], atol=25)
    assert fitted.regimes_.tolist() == [0, 1, 0, 2]


def test_a_run_of_fill_values_hides_no_change_of_level():
    x = np.stack([regimes("a", 3000) + 4 * (np.arange(3000) >= 2000), np.random.default_rng(1).normal(size=3000)])
    x[0, 500:530] = -9999
    np.testing.assert_allclose(pmt.PMTSegmenter(**QUICK).fit_predict(x), [2000], atol=25)


@pytest.mark.parametrize(
    "x",
    [
        regimes("a", 2000),
        np.random.default_rng(0).standard_normal(2000),
        np.full(900, 0.1),
        np.sin(np.arange(3000) / 7.96),
    ],
    ids=["wave", "noise", "constant", "exact wave"],
)
def test_a_steady_series_has_no_change(x):
    assert pmt.PMTSegmenter(**QUICK).fit_predict(x).tolist() == []


def test_gaps_are_not_regimes_but_a_constant_stretch_is(fitted):
    x = regimes("aaa")
    x[200:400], x[np.random.default_rng(0).random(len(x)) < 0.05], x[1200:] = np.nan, np.nan, 0.5
    np.testing.assert_allclose(fitted.predict(x), [1200], atol=25)


def test_a_change_in_one_of_several_channels_whatever_their_units():
    x = np.stack([1e9 + 1e4 * regimes("c", 1200, 1), 1e-6 * regimes("ab"), np.zeros(1200)])
    np.testing.assert_allclose(pmt.PMTSegmenter(**QUICK).fit_predict(x), [600], atol=25)


def test_a_long_series_is_read_in_passes_that_miss_and_repeat_nothing(fitted, monkeypatch):
    monkeypatch.setattr(changes, "PASS", 256)
    table = fitted.segments(regimes("abcabcab", 700))
    np.testing.assert_allclose(table.start, np.arange(8) * 700, atol=25)
    assert table.regime.tolist() == [0, 1, 2, 0, 1, 2, 0, 1]


def test_segments_tile_the_series_in_its_own_times(fitted):
    times = pd.date_range("2024-03-30", periods=2401, freq="min", tz="Europe/Berlin")
    table = fitted.segments(pd.Series(regimes(), times[:-1]))
    assert list(table.start) == list(times[[0, *fitted.change_points_]])
    assert list(table.end) == [*table.start[1:], times[-1]]


def test_the_evidence_is_the_likelihood_ratio_of_the_table_of_links():
    rng = np.random.default_rng(0)
    links = np.concatenate([rng.integers(0, 36, (30, 4)), rng.integers(24, 70, (40, 4))])
    ratios = {}
    for before in range(8, 63):
        table = pd.crosstab(np.repeat(np.arange(70) < before, 4), links.ravel() < before)
        ratios[before] = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic / 2
    bundles = pd.Series([tuple(sorted((i // 8, j // 8))) for i, row in enumerate(links) for j in row])
    repeats = bundles.map(bundles.value_counts().to_dict()).mean()
    best = max(ratios, key=ratios.get)
    assert changes.best_split(links, 8) == (pytest.approx(ratios[best] / repeats), best)


def test_saving_and_a_given_encoder(fitted, tmp_path):
    fitted.save(tmp_path)
    np.testing.assert_array_equal(pmt.load(tmp_path).predict(regimes()), fitted.change_points_)
    again = clone(pmt.PMTSegmenter(encoder=fitted.encoder_)).fit(regimes())
    assert again.encoder_.network_ is fitted.encoder_.network_
    np.testing.assert_array_equal(again.change_points_, fitted.change_points_)


@pytest.mark.parametrize(
    ("x", "settings", "message"),
    [
        (np.ones(10), {}, "10 samples with values"),
        (np.full(500, np.nan), {}, "0 samples with values"),
        (np.ones((500, 3)), {}, r"pass x\.T"),
        (np.ones((2, 2, 500)), {}, "one series"),
        (np.append(np.ones(99), np.inf), {}, "infinity at channel 0, sample 99"),
        (pd.Series(1.0, pd.date_range("2024", periods=99)[::-1]), {}, "not in order"),
        (np.ones(500), {"scale": 2}, "scale is 2"),
        (np.ones(500), {"threshold": -1}, "threshold is -1"),
        (np.ones(500), {"encoder": "folder"}, "expected a PMTEncoder"),
    ],
)
def test_bad_input_is_refused(x, settings, message):
    with pytest.raises(InputError, match=message):
        pmt.PMTSegmenter(**QUICK, **settings).fit(x)


SIDES = {
    "noise": lambda noise: noise,
    "drift": np.cumsum,
    "sparse": lambda noise: np.where(np.arange(len(noise)) % 50, np.nan, noise),
}


@pytest.mark.parametrize("side", SIDES)
def test_a_channel_without_regimes_hides_none(side):
    x = np.stack([regimes(), SIDES[side](np.random.default_rng(1).standard_normal(2400))])
    segmenter = pmt.PMTSegmenter(**QUICK).fit(x)
    np.testing.assert_allclose(segmenter.change_points_, [600, 1200, 1800], atol=25)
    assert segmenter.regimes_.tolist() == [0, 1, 0, 2]
    np.testing.assert_array_equal(segmenter.predict(x), segmenter.change_points_)


def test_regimes_that_take_many_turns_are_all_found(fitted):
    np.testing.assert_allclose(fitted.predict(regimes("ac" * 8, 400)), np.arange(1, 16) * 400, atol=25)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_short_segments_of_plain_levels_are_found(noise):
    x = np.repeat([0, 1, 0, 2, 1], 150) + noise * np.random.default_rng(0).standard_normal(750)
    segmenter = pmt.PMTSegmenter(**QUICK).fit(x)
    np.testing.assert_allclose(segmenter.change_points_, [150, 300, 450, 600], atol=8)
    assert segmenter.regimes_.tolist() == [0, 1, 0, 2, 1]


def test_a_square_wave_of_many_cycles_is_one_regime():
    assert pmt.PMTSegmenter(**QUICK).fit_predict(np.arange(4000) // 100 % 2).tolist() == []


def wave(period, seed=0):
    return np.sin(2 * np.pi * np.arange(2000) / period) + 0.1 * np.random.default_rng(seed).standard_normal(2000)


def test_the_beat_of_many_steady_channels_is_no_change():
    assert pmt.PMTSegmenter(**QUICK).fit_predict(np.stack([wave(20 + at, at) for at in range(20)])).tolist() == []


def test_a_change_of_relation_is_found_beside_a_change_of_one_channel():
    t = np.arange(2000)
    x = np.stack([wave(25), wave(25, 1) * np.where(t < 1000, 1, -1), np.where(t < 500, wave(20, 2), wave(45, 2))])
    np.testing.assert_allclose(pmt.PMTSegmenter(**QUICK).fit_predict(x), [500, 1000], atol=25)


def test_a_pump_that_switches_at_random_times_is_one_regime():
    rng = np.random.default_rng(1)
    on = np.tile([1, 0], 70).repeat(rng.integers([30, 60], [60, 120], (70, 2)).ravel())
    assert not len(pmt.PMTSegmenter(**QUICK).fit_predict(on * rng.normal(12, 0.3, len(on))))
