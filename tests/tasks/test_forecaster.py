from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from pmt import PMTForecaster, load
from pmt.errors import InputError
from pmt.tasks.forecasting import fitting
from tests.samples import QUICK

H = 6


def table(rows=1300, freq="h", tz=None, seed=0):
    """A daily cycle on a large offset, and sales that follow a known price."""
    rng, t = np.random.default_rng(seed), np.arange(rows)
    price = rng.integers(1, 4, rows).astype(float)
    columns = {
        "load": 1e9 + 10 * np.sin(2 * np.pi * t / 24) + rng.standard_normal(rows),
        "Küche": 50 - 8 * price + np.cumsum(0.1 * rng.standard_normal(rows)),
        "price": price,
    }
    return pd.DataFrame(columns, pd.date_range("2024-03-01", periods=rows, freq=freq, tz=tz, name="when"))


def with_gaps(frame):
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < [0.1, 0.1, 0])
    frame.iloc[1095:1110, :2] = np.nan
    return frame


@cache
def _fitted(preset):
    """With the tokens forced into the blend, so that the tests see them."""

    def half_tokens(products, *_):
        return (np.eye(len(products))[0] + np.eye(len(products))[-1]) / 2, 1.0

    sizes = {"blocks": 1, "heads": 2, "max_steps": 1} if preset == "paper" else {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "blend", half_tokens)
        return PMTForecaster(horizon=H, known="price", preset=preset, **QUICK | sizes).fit(with_gaps(table())[:1050])


@pytest.fixture(params=["auto", "paper"])
def fitted(request, tmp_path):
    _fitted(request.param).save(tmp_path / "model")
    return load(tmp_path / "model")


def linear(horizon=H, **settings):
    return PMTForecaster(horizon=horizon, linear_only=True, **settings)


@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_changing_the_future_changes_no_earlier_forecast(fitted, quantile):
    frame = with_gaps(table())[:1130]
    changed = frame.copy()
    changed.iloc[1100:, :2] = 1e6  # inside a gap, so that filling it from later rows would show
    before, after = (fitted.backtest(x, 1050, quantile) for x in (frame, changed))
    assert fitted.pmt_weight_ > 0
    assert before.shape == (75, H, 2)
    np.testing.assert_array_equal(before[:51], after[:51])
    assert (before[51] != after[51]).all()


def test_update_predict_and_backtest_agree(fitted, tmp_path):
    frame = with_gaps(table())[:1150]
    expected, done = fitted.backtest(frame, 1050), 1050
    for end in (1050, 1051, 1056, 1100, 1112, 1140):
        future = frame[end : end + H][["price"]]
        forecast = fitted.update(frame[done:end]).predict(future=future)
        np.testing.assert_allclose(forecast, expected[end - 1050], atol=1e-3, rtol=0)
        pd.testing.assert_frame_equal(fitted.predict(frame[:end], future), forecast, atol=1e-3, rtol=0)
        fitted.save(tmp_path)
        fitted, done = load(tmp_path), end


def test_a_skipped_row_is_a_missing_value_and_a_refused_update_changes_nothing():
    frame = table(300)[["load"]]
    gappy, blank = (linear().fit(frame[:280]) for _ in range(2))
    for bad in (frame[279:285], frame[280:].shift(freq="10min"), frame[280:] * np.inf, frame[280:].tz_localize("UTC")):
        with pytest.raises(InputError):
            gappy.update(bad)
    gappy.update(frame[283:].reset_index())
    blank.update(frame[280:].mask(np.arange(20)[:, None] < 3))
    pd.testing.assert_frame_equal(gappy.predict(), blank.predict())


def test_forecasts_are_accurate_and_intervals_cover():
    held = {0.8: [], 0.95: []}
    for frame in (table(3000, seed=seed) for seed in range(4)):  # one draw's coverage is off by about 0.04
        model = PMTForecaster(horizon=H, known=["price"], **QUICK).fit(frame[:2000])
        truth = np.lib.stride_tricks.sliding_window_view(frame.to_numpy()[2000:, :2], H, 0).transpose(0, 2, 1)
        assert (np.sqrt(np.mean((model.backtest(frame, 2000) - truth) ** 2, (0, 1))) < [1.1, 0.4]).all()
        for coverage, shares in held.items():
            low, high = (model.backtest(frame, 2000, 0.5 + side * coverage / 2) for side in (-1, 1))
            shares.append(((low <= truth) & (truth <= high)).mean())
    assert np.mean(list(held.values()), 1) == pytest.approx(list(held), abs=0.03)


def test_skewed_errors_give_as_many_misses_above_as_below():
    x = 10 + np.random.default_rng(0).lognormal(size=6000)
    model = linear(1).fit(x[:3000])
    low, high = (model.backtest(x, 3000, quantile).ravel() for quantile in (0.1, 0.9))
    assert [np.mean(x[3000:] < low), np.mean(x[3000:] > high)] == pytest.approx([0.1, 0.1], abs=0.03)


def test_a_target_that_rests_at_zero_stays_above_it_until_it_has_been_below(tmp_path):
    rng = np.random.default_rng(0)
    solar = np.sin(np.arange(720) * np.pi / 12).clip(0).round(6) * rng.uniform(0.5, 1, 720)
    solar[700] = -0.01
    linear(24).fit(solar[:600]).save(tmp_path)
    longer, model = np.append(solar, solar[:24]), load(tmp_path)
    lowest = model.backtest(longer, 600, 0.025).min((1, 2))
    assert (lowest[:101] == 0).all()
    assert (lowest[101:] < 0).all()
    assert model.update(solar[600:700]).predict(quantile=0.025).min() == 0
    assert model.update(solar[700:701]).update(solar[701:]).predict(quantile=0.025).min() < 0


def dated(values, freq="D"):
    return pd.Series(values, pd.date_range("2021-01-01", periods=len(values), freq=freq))


def test_intervals_are_wide_at_noon_and_narrow_at_night():
    solar = np.sin(np.arange(4800) * np.pi / 12).clip(0) * np.random.default_rng(0).uniform(30, 100, 200).repeat(24)
    model = linear(24).fit(solar[:2400])
    low, high = (model.backtest(solar, 2400, quantile)[::24, :, 0] for quantile in (0.1, 0.9))
    noon = solar[2406::24]
    assert np.mean((low[:, 6] <= noon) & (noon <= high[:, 6])) > 0.6  # with one width for all hours, 0.3
    assert (high - low)[:, 18].mean() < (high - low)[:, 6].mean() / 5


@pytest.mark.parametrize(("days", "effect"), [([27], -150), ([27], -800), ([27], 10_000), ([26, 27, 28], -800)])
def test_a_known_holiday_counts_though_the_last_quarter_has_none(days, effect):
    sales = dated(1000 + 20 * np.random.default_rng(0).standard_normal(1095))
    holiday = (sales.index.month == 12) & sales.index.day.isin(days)
    frame = pd.DataFrame({"sales": sales + effect * holiday, "holiday": holiday.astype(float)})
    forecast = linear(known="holiday").fit(frame[:-H]).predict(future=frame[-H:])
    np.testing.assert_allclose(forecast.sales, 1000 + effect * holiday[-H:], atol=50)


def test_new_series_leave_an_old_one_its_season():
    old = dated(100 + 40 * np.sin(np.arange(72) * np.pi / 6) + np.random.default_rng(0).standard_normal(72), "MS")
    forecast = linear(12).fit({"old": old[:60], **{i: old[54:60] / i for i in range(2, 12)}}).predict()
    np.testing.assert_allclose(forecast.loc["old"].iloc[:, 0], old[60:], atol=5)


def test_very_short_series_beside_a_long_one_get_real_intervals():
    noise = 50 + np.random.default_rng(0).standard_normal((61, 506))
    low, high = linear().fit([x[None, 495 * (i > 0) : 500] for i, x in enumerate(noise)]).predict_interval()
    assert np.mean((low[:, 0] <= noise[:, 500:]) & (noise[:, 500:] <= high[:, 0])) == pytest.approx(0.8, abs=0.12)


@pytest.mark.parametrize(
    "times",
    [
        [202401 + month for month in range(12)],
        [f"Q{1 + i % 4} {2020 + i // 4}" for i in range(12)],
        [f"2024-{month:02}-{3 + month % 4:02}" for month in range(1, 13)],
    ],
    ids=["202401", "Q1 2020", "about the 5th"],
)
def test_update_takes_the_times_that_fit_takes(times):
    frame = pd.DataFrame({"month": times, "y": np.arange(12.0)})
    assert linear(1).fit(frame[:10]).update(frame[11:]).predict().index == linear(1).fit(frame).predict().index


@pytest.mark.parametrize(("step", "age", "refitted"), [(50, 10, True), (-20, 10, True), (50, 60, False)])
def test_a_plain_step_is_the_new_level(step, age, refitted):
    level = 100 + 5 * (np.arange(314) % 7 == 0) + step * (np.arange(314) >= 300 - age)
    history = dated(level + np.random.default_rng(0).standard_normal(314))[:300]
    model = linear(14).fit(history if refitted else history[:-age])
    np.testing.assert_allclose(model.predict(history), level[300:], atol=2.5)


def test_another_series_without_an_id_gets_its_own_scale():
    noise, week = np.random.default_rng(0).standard_normal(400), np.arange(400) % 7
    large, small = dated(1000 + 300 * (week == 2) + 20 * noise), dated(10 + 3 * (week == 5) + 0.2 * noise[::-1])
    for fitted_on, other in ((large, small), (small, large)):
        model = linear().fit(fitted_on)
        np.testing.assert_array_equal(model.predict(other, quantile=0.9), model.predict({"x": other}, None, 0.9)[0])


def test_an_id_names_its_series_as_a_number_or_as_text():
    frame = table(40)[["load"]]
    model = linear().fit(pd.concat({1: frame[:30], 2: frame[:30]}, names=["id"]).reset_index())
    with pytest.raises(InputError, match="inside the 30 fitted rows"):
        model.backtest({1: frame}, 5)
    assert model.update({1: frame[30:32]}).predict().loc["1"].index[0] == frame.index[32]


def test_a_shift_of_level_shifts_the_forecast():
    frame, model = with_gaps(table())[:1080], _fitted("auto")
    future = table()[1080:]
    np.testing.assert_allclose(
        model.predict(frame + np.array([500, 500, 0]), future), model.predict(frame, future) + 500, atol=1e-3, rtol=0
    )


@pytest.mark.parametrize(
    ("freq", "tz"),
    [("MS", None), ("ME", None), ("QS", None), ("B", None), ("D", "Europe/Berlin"), ("12h", "America/New_York"),
     ("W-WED", "UTC"), ("bh", None), (pd.DateOffset(months=2), None), (pd.offsets.CDay(weekmask="Mon Wed Sat"), None),
     ("SMS", None), (pd.DateOffset(months=1, day=30), None), (pd.DateOffset(days=0, hours=6), "America/New_York")],
    ids=str,
)  # fmt: skip
def test_dates_go_on_in_the_tables_own_calendar(freq, tz, tmp_path):
    frame = table(36, freq, tz)
    linear().fit(frame[:29]).save(tmp_path)
    forecast = load(tmp_path).update(frame[29:30]).predict()
    pd.testing.assert_index_equal(forecast.index, frame.index[30:])
    assert list(forecast.columns) == ["load", "Küche", "price"]


def test_a_date_column_with_unsorted_and_absent_rows():
    frame = table(200)
    messy = frame.drop(frame.index[50:53]).reset_index().sample(frac=1, random_state=0)
    expected = (
        linear(targets="load").fit(frame.mask(np.isin(np.arange(200), [50, 51, 52])[:, None].repeat(3, 1))).predict()
    )
    pd.testing.assert_frame_equal(linear(targets="load").fit(messy).predict(), expected, check_freq=False)


def test_a_long_table_of_many_series():
    frames = {name: table(100 + 10 * i, seed=i)[["load"]] * (i + 1) for i, name in enumerate(["007", "b"])}
    long = pd.concat(frames, names=["id"]).reset_index()
    model = linear().fit(long.drop(index=[99, 209])).update(long.loc[[99, 209]])
    forecast = model.predict()
    assert forecast.index.names == ["id", "when"]
    assert forecast.loc["b"].index[0] == frames["b"].index[-1] + pd.Timedelta("1h")
    assert forecast.groupby("id").load.mean().tolist() == pytest.approx([1e9, 2e9], abs=40)
    pd.testing.assert_frame_equal(model.predict(frames), forecast)


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ([3, 3], [3] * 4),
        ([7] * 50, [7] * 4),
        (range(12), [12, 13, 14, 15]),
        (range(11, -1, -1), [-1, -2, -3, -4]),
        (np.arange(200) * 1e-9, np.arange(200, 204) * 1e-9),
        ([1, 5, 2] * 6, [1, 5, 2, 1]),
        ([1, 5, 2] * 60 + [1, np.nan], [2, 1, 5, 2]),
    ],
)
def test_plain_patterns_go_on(history, expected):
    np.testing.assert_allclose(PMTForecaster(horizon=4).fit(np.array(history)).predict(), expected, rtol=0.02)


@pytest.mark.parametrize("rows", [2, 3, 5, 9, 20, 45])
def test_a_history_shorter_than_the_horizon_has_growing_intervals(rows):
    model = PMTForecaster(horizon=30).fit(np.random.default_rng(0).standard_normal(rows).cumsum())
    low, high = model.predict_interval()
    assert (low < model.predict()).all()
    assert (np.diff(high - low) > -1e-9).all()


def test_answers_take_the_form_of_the_history():
    x = table(60).to_numpy().T
    assert linear().fit(x).update(x[:, 0]).predict().shape == (3, H)
    assert linear().fit([x[:2], x[1:, :40]]).predict().shape == (2, 2, H)
    assert linear().fit(table(60).load).predict().name == "load"
    assert clone(linear(targets=["load"])).fit(table(60)).predict().columns.tolist() == ["load"]


@pytest.mark.parametrize("row", [100, 1100, 1290, 1299, slice(700, 730), slice(1250, 1253)], ids=str)
def test_huge_outliers_do_not_spoil_the_forecast(row):
    frame = table()[["load"]] - 1e9
    spoiled = frame.copy()
    spoiled.iloc[row] = 1e8
    np.testing.assert_allclose(linear().fit(spoiled).predict(), linear().fit(frame).predict(), atol=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.backtest(table(), 99), "inside the 100 fitted rows"),
        (lambda m: m.backtest({"other": table()}, 99), "inside the 100 fitted rows"),
        (lambda m: m.backtest(table(), 1299), "start is 1299"),
        (lambda m: m.predict(), "known columns.*6 rows from 2024-03-05 04:00"),
        (lambda m: m.predict(future=table()[100:103]), "known columns"),
        (lambda m: m.predict(table(50, "D")), "rows 1 days.*apart"),
        (lambda m: m.predict(table()[["load", "price"]]), "no column 'Küche'"),
        (lambda m: m.predict(quantile=95), "quantile is 95"),
        (lambda m: m.fit(table().assign(load=np.nan)), "no value of 'load'"),
        (lambda m: m.set_params(horizon=0).fit(table()), "horizon is 0"),
        (lambda m: m.set_params(patch=4).fit(table()), "see the future"),
        (lambda m: m.fit(np.ones((2000, 2))), "transpose"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call(linear(known="price").fit(table(100)))


def test_a_run_of_huge_values_leaves_the_forecast_finite():
    history = np.sin(np.arange(300) / 4)
    history[150:152] = 1e20
    assert np.isfinite(PMTForecaster(horizon=H, verbose=False).fit(history).predict()).all()


def test_one_odd_series_does_not_spoil_the_others():
    rng = np.random.default_rng(0)
    rising = np.arange(100) + rng.standard_normal(100)
    frame = pd.DataFrame({"rising": rising, "flat": 1000.0, "late": [np.nan] * 97 + [5, 5, 6]})
    low, high = linear(2).fit(frame).predict_interval()
    np.testing.assert_allclose([low.flat, high.flat], 1000, atol=1e-3)
    np.testing.assert_allclose([low.rising, high.rising], [[100, 101]] * 2, atol=6)
    np.testing.assert_allclose([low.late, high.late], 6, atol=6)


def test_rows_without_dates_follow_a_dated_history():
    frame = table(100)
    dated, bare = (linear().fit(frame[:98]).update(rows).predict() for rows in (frame[98:], frame[98:].to_numpy().T))
    pd.testing.assert_frame_equal(dated, bare)


def plain_forecast(y, horizon, freq="h"):
    history = pd.Series(y[:-horizon], pd.date_range("2024-01-01", periods=len(y) - horizon, freq=freq))
    return np.ravel(PMTForecaster(horizon=horizon, linear_only=True, verbose=False).fit(history).predict())


def test_a_tall_pulse_that_comes_regularly_is_forecast():
    y = 5.0 + 100 * (np.arange(1000) % 50 == 7)
    forecast = plain_forecast(y + np.random.default_rng(0).normal(0, 0.5, 1000), 50)
    np.testing.assert_allclose(forecast, y[-50:], atol=3)


def test_a_meter_that_was_reset_goes_on_counting():
    y = np.cumsum(2 + np.random.default_rng(0).random(1000))
    y[700:] -= y[700]
    np.testing.assert_allclose(plain_forecast(y, 48), y[-48:], atol=12)


def test_two_weeks_of_shifts_show_the_weekend():
    t = np.arange(3 * 168)
    y = 10.0 + 40 * ((t // 24 % 7 < 5) & (t % 24 >= 8) & (t % 24 < 17))
    np.testing.assert_allclose(plain_forecast(y + np.random.default_rng(0).normal(size=len(t)), 168), y[-168:], atol=5)


def test_intervals_far_ahead_widen_once_a_track_begins_to_wander():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=3000)
    model = linear(48).fit(noise)
    widths = [np.ptp(model.predict_interval(x), axis=0) for x in (noise, np.sqrt(2) * noise.cumsum())]
    assert widths[1][0] < 1.3 * widths[0][0] and widths[1][-1] > 1.7 * widths[0][-1]
