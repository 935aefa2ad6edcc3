"""Patterns of shops and meters that the last quarter of a history may not show."""

import numpy as np
import pandas as pd
import pytest

from tests.tasks.test_forecaster import linear


@pytest.mark.parametrize("seed", range(3))
def test_a_promotion_counts_though_the_last_quarter_had_none(seed):
    rng, promotion = np.random.default_rng(seed), np.zeros(163)
    promotion[[*rng.choice(115, 8, replace=False), 160]] = 1
    columns = {"sales": rng.normal(100 + 200 * promotion, 5), "promotion": promotion}
    frame = pd.DataFrame(columns, pd.date_range("2020-01-05", periods=163, freq="W"))
    forecast = linear(known="promotion").fit(frame[:157]).predict(future=frame[157:])
    np.testing.assert_allclose(forecast.sales, 100 + 200 * promotion[157:], atol=15)


def test_the_first_of_the_month():
    days = pd.date_range("2022-01-01", "2024-02-27")
    series = pd.Series(np.random.default_rng(0).normal(100 + 200 * (days.day == 1), 5), days)
    np.testing.assert_allclose(linear().fit(series).predict(), [100, 100, 300, 100, 100, 100], atol=20)


def test_office_hours_follow_the_first_change_of_the_clocks():
    hours = pd.date_range("2024-01-01", "2024-04-01 23:00", freq="h", tz="Europe/Oslo")
    usual = pd.Series(10.0 + 20 * hours.hour.isin(range(8, 17)), hours)
    series = usual + np.random.default_rng(0).standard_normal(len(hours))
    model = linear(24).fit(series[:"2024-03-29"]).update(series["2024-03-30":"2024-03-31"])
    np.testing.assert_allclose(model.predict(), usual[-24:], atol=2)


def test_a_silent_meter_goes_on_counting():
    readings = 5e4 + np.random.default_rng(0).gamma(4, 0.25, 1000).cumsum()
    series = pd.Series(readings, pd.date_range("2024", periods=1000, freq="h"))[:-6]
    series.iloc[-24:] = np.nan
    np.testing.assert_allclose(linear().fit(series).predict(), readings[-6:], atol=8)


def test_intervals_widen_while_a_wandering_series_is_silent():
    walk = np.random.default_rng(0).standard_normal(2000).cumsum()
    model = linear().fit(walk)
    before = np.subtract(*model.predict_interval()[::-1])[0]
    low, high = model.update(np.full(24, np.nan)).predict_interval()
    assert 3 < (high - low)[0] / before < 7  # the root of 25
    history = np.r_[walk, np.full(24, np.nan), np.zeros(6)]
    np.testing.assert_allclose(model.backtest(history, 2024, 0.9)[0, :, 0], high, atol=1e-3)


def test_one_old_step_is_no_wandering():
    model = linear().fit(np.random.default_rng(0).normal(20 * (np.arange(2000) > 900), 0.1))
    before = np.subtract(*model.predict_interval())
    np.testing.assert_allclose(np.subtract(*model.update([np.nan] * 3).predict_interval()), before, rtol=0.3)


def test_flat_series_close_no_intervals():
    sales = np.random.default_rng(0).poisson(20, (3, 900)).astype(float)
    model = linear(1).fit(dict(enumerate([*sales[:, :400], *np.zeros((3, 400))])))
    low, high = (model.backtest({0: sales[0]}, 400, q).ravel() for q in (0.1, 0.9))
    assert 0.73 < np.mean((low <= sales[0, 400:]) & (sales[0, 400:] <= high)) < 0.87
    low, high = (bound.loc[3].iloc[0, 0] for bound in model.update({3: sales[1]}).predict_interval())
    assert 8 < high - low < 16  # 11.5 for such counts


def test_a_percentage_stays_under_100_until_it_passes_it():
    humidity = np.random.default_rng(0).normal(95 + 10 * np.sin(np.arange(600) * np.pi / 12), 3).clip(max=100)
    model = linear(24).fit(humidity[:500])
    assert model.predict(quantile=0.99).max() == model.backtest(humidity, 500, 0.99).max() == 100
    assert model.update([101.0]).predict(quantile=0.99).max() > 100


def test_products_that_seldom_sell_leave_a_busy_ones_intervals_alone():
    rng, days = np.random.default_rng(0), pd.date_range("2022-01-01", periods=800)
    sales = {i: pd.Series(rng.poisson(50 if i < 3 else 0.03, len(days)), days) for i in range(15)}
    model = linear(1).fit({i: series[:400] for i, series in sales.items()})
    low, high = (np.ravel(model.backtest({0: sales[0]}, 400, quantile)) for quantile in (0.1, 0.9))
    assert sales[0][400:].between(low, high).mean() == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("seed", range(3))
def test_a_meter_that_was_unread_for_a_week(seed):
    hours = pd.date_range("2022-01-01", periods=2024, freq="h")
    use = (1 + 0.5 * np.sin(hours.hour * np.pi / 12)) * np.random.default_rng(seed).gamma(4, 0.25, len(hours))
    meter = pd.Series(np.cumsum(use), hours)
    forecast = linear(24).fit(meter[:2000].drop(hours[1500:1700])).predict()
    np.testing.assert_allclose(forecast, meter[2000:], atol=9)


@pytest.mark.parametrize(("before", "after", "days"), [(0, 50, 12), (0, 50, 90), (50, 0, 12), (50, 100, 12)])
def test_a_break_is_followed_among_steady_products(before, after, days):
    rng, t = np.random.default_rng(0), np.arange(714)
    week, dates = 1 + 0.3 * np.sin(2 * np.pi * t / 7), pd.date_range("2022", periods=714)
    rates = [np.where(t < 700 - days, before, after), *range(20, 100, 8)]
    sales = pd.DataFrame({f"p{i}": rng.poisson(rate * week) for i, rate in enumerate(rates)}, dates)
    model = linear(14).fit(sales[:600]).update(sales[600:700])
    (low, high), truth = model.predict_interval(), sales.p0[700:]
    assert abs((model.predict().p0 - truth).mean()) < 8
    assert truth.between(low.p0, high.p0).mean() > 0.7


def test_a_burst_of_a_few_days_is_no_break():
    sales = pd.Series(np.random.default_rng(0).poisson(50, 700), pd.date_range("2022", periods=700))
    sales.iloc[-5:] += 50
    assert linear(14).fit(sales[:600]).update(sales[600:]).predict().mean() < 60


def test_intervals_hold_after_a_long_outage():
    x = 10 * np.sin(np.arange(4000) * np.pi / 12) + np.random.default_rng(0).standard_normal((8, 4000))
    x[:, 3600:3900] = np.nan
    model = linear(24).fit(x[:, :3000])
    backtested = model.backtest(x, 3924, 0.9)[0].T
    low, high = model.update(x[:, 3000:3700]).update(x[:, 3700:3924]).predict_interval()
    assert 0.7 < np.mean((low < x[:, 3924:3948]) & (x[:, 3924:3948] < high)) < 0.9
    np.testing.assert_allclose(backtested, high, atol=1e-3)
