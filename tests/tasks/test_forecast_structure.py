"""The forecast from a track's own level, trend and season."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from pmt import load
from pmt.tasks.forecasting import structure
from pmt.tasks.forecasting.rows import Reach
from tests.tasks.test_forecaster import dated, linear


def padded(values):
    return np.append(np.full(structure.ROWS - len(values), np.nan), values)


def literal_mean(values, period, horizon):
    """Each process's best guess from the changes between rows, weighted by its likelihood with the noise unknown."""
    seasons = structure._SEASONS if period > 1 else structure._SEASONS[:1]
    settings = np.array([(*level, *season) for level in structure._LEVELS for season in seasons])
    times, changes = np.arange(len(values) + horizon), np.diff(values)
    count, guesses, evidence = len(changes), [], []
    for by_distance in structure._covariances(times, period, *settings.T[..., None]):
        covariance = np.diff(np.diff(by_distance[np.abs(times[:, None] - times)], axis=0), axis=1)
        solved = np.linalg.solve(covariance[:count, :count], changes)
        guesses.append(values[-1] + np.cumsum(covariance[count:, :count] @ solved))
        evidence.append(-(np.linalg.slogdet(covariance[:count, :count])[1] + count * np.log(changes @ solved)) / 2)
    return softmax(evidence) @ guesses


@pytest.mark.parametrize("period", [1, 7])
def test_histories_of_any_length_share_a_batch_and_match_the_literal_method(period):
    rng = np.random.default_rng(0)
    histories = [rng.normal(size=n).cumsum() / 3 + np.sin(np.arange(n)) for n in (5, 23, structure.ROWS)]
    found = structure.from_structure(np.stack([padded(x) for x in histories]), Reach(0, period, 9))
    np.testing.assert_allclose(found.means, [literal_mean(x, period, 9) for x in histories], atol=1e-6)


def test_a_random_walk_has_its_own_deviations():
    walks = np.random.default_rng(0).normal(size=(50, structure.ROWS)).cumsum(1) / 4
    found = structure.from_structure(walks, Reach(0, 1, 9))
    np.testing.assert_allclose(found.deviations.mean(0), np.sqrt(np.arange(1, 10)) / 4, rtol=0.1)


def test_too_few_values_flat_ones_and_a_jump_are_not_trusted():
    noise = np.random.default_rng(0).normal(size=100) / 4
    windows = [padded(x) for x in ([1.0], [1.0, 2.0], np.ones(50), np.append(noise, 3), noise)]
    found = structure.from_structure(np.stack(windows), Reach(0, 7, 3))
    assert found.trust[:, 0].tolist() == [0, 0, 0, 0, 1]
    assert np.isfinite(found.means).all() and np.isfinite(found.deviations).all()


@pytest.mark.parametrize(("fitted", "most"), [(250, 7), (365, 4)])
def test_a_new_trend_is_carried_on(fitted, most):
    days, misses = np.arange(379), []
    expected = 100 + (days - 305).clip(0) + 8 * np.sin(2 * np.pi * days / 7)
    for seed in range(4):
        series = dated(np.random.default_rng(seed).normal(expected, 4))
        misses.append(np.mean(expected[365:] - linear(14).fit(series[:fitted]).predict(series[:365])))
    assert np.abs(misses).mean() < most  # the last week's values would miss by 10.5


def test_it_sees_no_future_and_goes_on_after_saving(tmp_path):
    rng, days = np.random.default_rng(0), np.arange(230)
    values = (rng.normal(size=(230, 2)).cumsum(0).cumsum(0) / 20 + rng.normal(size=(230, 2))) + (days % 7)[:, None]
    values[rng.random(values.shape) < 0.05] = values[:9, 1] = np.nan
    frame = pd.DataFrame(values, pd.date_range("2024", periods=230), ["flow", "level"])
    model = linear().fit(frame[:60])
    assert model.model_.mix.share > 0
    forecasts = model.backtest(frame, 60, 0.9)
    changed = frame + 50 * (days >= 100)[:, None]
    np.testing.assert_allclose(model.backtest(changed, 60, 0.9)[:41], forecasts[:41], atol=1e-9)
    for done, end in ((60, 61), (61, 150), (150, 220)):
        model.update(frame[done:end]).save(tmp_path / str(end))
        model = load(tmp_path / str(end))
        np.testing.assert_allclose(model.predict(quantile=0.9), forecasts[end - 60], atol=1e-3)


@pytest.mark.parametrize("rows", [30, 60, 120])
def test_a_short_meter_that_was_reset_goes_on_counting(rows):
    readings = np.random.default_rng(0).uniform(8, 12, rows).cumsum()
    readings[rows // 4 :] -= readings[rows // 4]
    np.testing.assert_allclose(linear().fit(dated(readings)).predict(), readings[-1] + 10 * np.arange(1, 7), atol=12)


def test_three_days_of_minutes_go_on_from_where_they_stand():
    rng, minutes = np.random.default_rng(0), pd.date_range("2024", periods=1100, freq="5min")
    series = pd.Series(rng.normal(size=1100).cumsum().cumsum() / 50 + rng.normal(size=1100), minutes)
    forecasts = linear().fit(series[:800]).backtest(series, 800)[..., 0]
    outcomes = np.lib.stride_tricks.sliding_window_view(series[800:], 6)
    assert np.abs(forecasts - outcomes).mean() < 1.3  # the noise alone gives 0.8


def test_a_long_history_takes_it_only_for_a_clear_gain():
    rng, hours = np.random.default_rng(0), np.arange(3024)
    steady = dated(rng.normal(10 * np.sin(2 * np.pi * hours / 24), 2), "h")
    rising = steady + 0.2 * (hours - 2800).clip(0)
    assert linear(24).fit(steady[:3000]).model_.mix.share == 0
    assert abs((linear(24).fit(rising[:3000]).predict() - rising[3000:]).mean()) < 2.5  # without it, 4.2
