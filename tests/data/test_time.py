"""Rows on a regular grid, and continuous frames."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pmt
from pmt.data.reading import read_frame, read_frames
from pmt.errors import InputError
from tests.data.samples import SHARED, needs_shared, written


def series(times, **options):
    return read_frame(pd.DataFrame({"time": times, "x": np.arange(len(times), dtype=float)}), **options)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.sets(st.integers(3, 14), max_size=6), min_size=1, max_size=4), st.sampled_from([1, 0.1, 0.004, 250]))
def test_dropped_and_shuffled_rows_come_back_in_their_places(dropped, step):
    rows = [(f"s{i}", 7 + t * step, t) for i, gone in enumerate(dropped) for t in range(16) if t not in gone]
    data = pmt.read(pd.DataFrame(rows, columns=["id", "time", "x"]).sample(frac=1, random_state=0))
    np.testing.assert_array_equal(data.X[:, 0], [[np.nan if t in gone else t for t in range(16)] for gone in dropped])
    assert data.timeline.step == pytest.approx(step)


@pytest.mark.parametrize(
    "freq", ["20ms", "15min", "h", "D", "B", "W-WED", "2W-SUN", "MS", "ME", "2MS", "QS-JAN", "QE-DEC", "YS", "YE-JUN"]
)
def test_a_dated_file_gets_its_frequency_and_its_gaps(tmp_path, freq):
    expected = pd.DataFrame({"Load (kW)": np.arange(30.0)}, pd.date_range("2001-01-01", periods=30, freq=freq))
    expected.iloc[[3, 17, 18]] = np.nan
    expected.dropna().iloc[::-1].to_csv(tmp_path / "a.csv")
    frame = read_frame(tmp_path / "a.csv")
    pd.testing.assert_frame_equal(frame, expected, check_index_type=False, check_names=False)
    assert frame.index.freq == expected.index.freq


@pytest.mark.parametrize("freq", ["h", "D", "MS", "BME", "bh", "SMS"])
def test_a_frame_keeps_its_zone_and_frequency_across_daylight_saving(freq):
    index = pd.date_range("2024-03-29", periods=80, freq=freq, tz="Europe/Berlin", name="when")
    expected = pd.DataFrame({7: np.arange(80.0), "target": 1.0}, index)
    pd.testing.assert_frame_equal(read_frame(expected), expected)


def test_offsets_that_change_leave_no_gap(tmp_path):
    for freq in ("h", "D"):
        index = pd.date_range("2024-03-30", periods=48, freq=freq, tz="Europe/Berlin")
        pd.DataFrame({"x": np.arange(48.0)}, index).to_csv(tmp_path / "a.csv")
        assert read_frame(tmp_path / "a.csv").x.tolist() == list(range(48))
        assert read_frame(tmp_path / "a.csv", timezone="Europe/Berlin").index.tolist() == index.tolist()


def test_a_time_zone_settles_the_repeated_hour():
    wall = pd.date_range("2024-10-27", periods=6, freq="h", tz="Europe/Berlin").tz_localize(None)
    with pytest.raises(InputError, match="repeats the time 2024-10-27 02:00"):
        series(wall)
    assert series(wall, timezone="Europe/Berlin").x.tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "text",
    [
        "month,x\n2024-01,1\n2024-02,2\n2024-04,3\n",
        "Monat,x\nJan 2024,1\nFeb 2024,2\nApr 2024,3\n",
        "year,month,x\n2024,1,1\n2024,2,2\n2024,4,3\n",
        "year,month,x\n2024,Jan,1\n2024,February,2\n2024,Apr,3\n",
        "Month,x\nJan-24,1\nFeb-24,2\nApr-24,3\n",
        "Month,x\n01/2024,1\n02/2024,2\n04/2024,3\n",
        "date,x\n20240101,1\n20240201,2\n20240401,3\n",
        "month,x\n202401,1\n202402,2\n202404,3\n",
        "date,x\n45292,1\n45323,2\n45383,3\n",
        "Datum;x\n01.01.24;1\n01.02.24;2\n01.04.24;3\n",
        "2024-01-01,1\n2024-02-01,2\n2024-04-01,3\n",
    ],
)
def test_months_in_other_spellings(tmp_path, text):
    frame = read_frame(written(tmp_path, text))
    assert frame.index.tolist() == pd.date_range("2024-01-01", periods=4, freq="MS").tolist()
    np.testing.assert_array_equal(frame.iloc[:, 0], [1, 2, np.nan, 3])


@pytest.mark.parametrize(
    ("text", "first", "freq"),
    [
        ("Year,Quarter,x\n2023,4,1\n2024,1,2\n2024,3,3\n", "2023-10-01", "QS"),
        ("Quarter,Year,x\nQ4,2023,1\nQ1,2024,2\nQ3,2024,3\n", "2023-10-01", "QS"),
        ("Quarter,x\nQ4 2023,1\nQ1 2024,2\nQ3 2024,3\n", "2023-10-01", "QS"),
        ("when,x\n2023Q4,1\n2024Q1,2\n2024Q3,3\n", "2023-10-01", "QS"),
        ("Year,Week,x\n2020,53,1\n2021,1,2\n2021,3,3\n", "2020-12-28", "W-MON"),
        ("Week,x\n2024-W52,1\n2025-W01,2\n2025-W03,3\n", "2024-12-23", "W-MON"),
        ("year_week,x\n202452,1\n202501,2\n202503,3\n", "2024-12-23", "W-MON"),
        ("year,day,x\n2024,366,1\n2025,1,2\n2025,3,3\n", "2024-12-31", "D"),
    ],
)
def test_parts_of_years_go_on_over_the_new_year(tmp_path, text, first, freq):
    frame = read_frame(written(tmp_path, text))
    assert frame.index.tolist() == pd.date_range(first, periods=4, freq=freq).tolist()
    np.testing.assert_array_equal(frame, [[1], [2], [np.nan], [3]])


def test_a_first_row_with_a_bad_cell_is_no_row_of_units(tmp_path):
    with pytest.raises(InputError, match=r"row 2.*#DIV/0!"):
        read_frame(written(tmp_path, "Quarter,x\nQ3 2023,#DIV/0!\nQ4 2023,2\nQ1 2024,3\n"))


def test_a_running_week_is_no_part_of_its_year():
    frame = read_frame(pd.DataFrame({"year": [2023] * 5 + [2024] * 5, "week": range(1, 11), "x": 1.0}))
    assert frame.index.tolist() == list(range(1, 11))


HOURS = pd.date_range("2024-03-01", periods=1500, freq="h")
DAYS = pd.date_range("2023-02-01", periods=1500)


@pytest.mark.parametrize(
    "times",
    [
        HOURS[(HOURS.hour >= 9) & (HOURS.hour < 17)],
        HOURS[(HOURS.hour >= 10) & (HOURS.hour < 18) & (HOURS.day_of_week < 5)],
        HOURS[::6].tz_localize("Europe/Berlin"),
        DAYS[DAYS.day == np.minimum(30, DAYS.days_in_month)],
        DAYS[DAYS.day.isin([1, 15])].delete(7),
        DAYS[(DAYS.day == 15) | DAYS.is_month_end],
        DAYS[::28].delete(2),
        DAYS[14::91][:12].delete(4),
    ],
    ids=["nine to five", "ten to six", "local hours", "the 30th", "1st and 15th", "15th and last", "four weeks", "91"],
)
def test_every_row_keeps_its_own_date(times):
    assert series(times.tolist()).dropna().index.tolist() == times.tolist()


def test_readings_early_in_each_month_stay_in_their_months():
    months = pd.date_range("2015-01-01", periods=100, freq="MS")
    frame = series(months + pd.to_timedelta(np.random.default_rng(0).integers(0, 7, 100), unit="D"))
    assert frame.index.to_period("M").equals(months.to_period("M"))


@pytest.mark.parametrize(
    ("text", "index", "values"),
    [
        ("1.5\n2.5\n\n3.5\n", [0, 1, 2], [1.5, 2.5, 3.5]),
        ("x\n1\nNA\n3\n", [0, 1, 2], [1, np.nan, 3]),
        ("Wert\n1,5\n2,5\n3\n", [0, 1, 2], [1.5, 2.5, 3]),
        ("year,x\n1990,1\n1991,2\n1993,3\n", [1990, 1991, 1992, 1993], [1, 2, np.nan, 3]),
        ("year,day\n1990,101\n1991,97\n1992,108\n", [1990, 1991, 1992], [101, 97, 108]),
        ("week,x\n202100,1\n202101,2\n202102,3\n", [202100, 202101, 202102], [1, 2, 3]),
        ("Time (s),x\n0.1,1\n0.2,2\n0.3,3\n", [0.1, 0.2, 0.3], [1, 2, 3]),
        ("time,x\n23:59:59,1\n00:00:00,2\n00:00:01,3\n", [86399, 86400, 86401], [1, 2, 3]),
    ],
)
def test_undated_files_get_a_numeric_index(tmp_path, text, index, values):
    frame = read_frame(written(tmp_path, text))
    assert frame.index.tolist() == index
    np.testing.assert_array_equal(frame.to_numpy(), np.array(values)[:, None])


@pytest.mark.parametrize(("rate", "jitter"), [(30, 0), (50, 0.15), (50.3, 0.1), (49.6, 0.02)])
def test_a_rounded_or_jittery_clock_makes_no_false_gaps(rate, jitter):
    kept = np.delete(np.arange(3000), range(1000, 1040))
    seconds = ((kept + np.random.default_rng(0).uniform(-jitter, jitter, len(kept))) / rate).round(3)
    frame = series(pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, unit="s"))
    assert np.flatnonzero(frame.x.notna()).tolist() == kept.tolist()
    assert pd.Timedelta(frame.index.freq) / pd.Timedelta("1s") == pytest.approx(1 / rate, rel=1e-3)


def test_measurements_with_the_names_of_roles_stay_channels(tmp_path):
    text = "date,hour,T,index,target\n2024-01-01,0,3.5,100.2,1\n2024-01-01,1,-2,99.7,5\n2024-01-01,2,1,99.9,2\n"
    frame = read_frame(written(tmp_path, text))
    assert (list(frame), frame.index.freqstr) == (["T", "index", "target"], "h")


def test_a_stray_row_does_not_shift_the_others():
    frame = series(np.insert(np.arange(100) * 60, 50, 49 * 60 + 17))
    assert frame.index.tolist() == list(range(0, 6000, 60))
    assert frame.x.iloc[[48, 49, 50]].tolist() == [48, 49.5, 51]


@pytest.mark.parametrize(("repeats", "middle"), [("first", 1), ("last", 2), ("mean", 1.5)])
def test_repeated_times_are_settled_as_asked(repeats, middle):
    assert series([0, 1, 1, 2], repeats=repeats).x.tolist() == [0, middle, 3]


def test_rows_of_a_coarse_clock_can_be_spread():
    frame = series(np.delete(np.arange(2, 39), range(10, 14)) // 4, repeats="spread")
    assert frame.x.dropna().tolist() == list(range(33))
    assert frame.index[frame.x.isna()].tolist() == [3, 3.25, 3.5, 3.75]


def test_series_of_different_rates_are_refused_or_averaged():
    times = [*np.arange(16) / 100, *np.arange(8) / 50]
    table = pd.DataFrame({"id": ["a"] * 16 + ["b"] * 8, "time_s": times, "x": range(24)})
    with pytest.raises(InputError, match=r"'b'.* has 50 Hz, while most rows have 100 Hz.*--step 0.02s"):
        pmt.read(table)
    data = pmt.read(table, step="0.02s")
    assert (data.rate, data.X[:, 0, :2].tolist()) == (50, [[0.5, 2.5], [16, 17]])


def test_uneven_times_are_refused():
    with pytest.raises(InputError, match=r"unevenly spaced.*--step"):
        series(np.random.default_rng(0).exponential(size=500).cumsum())


def test_a_long_table_gives_one_frame_for_each_id():
    table = pd.DataFrame({"unique_id": list("aabb"), "ds": ["2024-01-01", "2024-01-02"] * 2, "y": [1, 2, 3, 4]})
    assert {name: frame.y.tolist() for name, frame in read_frames(table).items()} == {"a": [1, 2], "b": [3, 4]}
    with pytest.raises(InputError, match=r"2 series.*--variable"):
        read_frame(table)
    assert read_frame(table, variable="unique_id").to_dict("list") == {"a": [1, 2], "b": [3, 4]}


@needs_shared
def test_the_public_continuous_files_read():
    ett = read_frame(SHARED / "forecasting" / "ETTh1.csv")
    assert (ett.shape, ett.index.freqstr, ett.columns[-1]) == ((17420, 7), "h", "OT")
    assert read_frame(SHARED / "forecasting" / "electricity_first1000h.csv").shape == (1000, 203)
    for path in (SHARED / "anomaly").glob("*.csv"):
        frame, raw = read_frame(path, repeats="mean"), pd.read_csv(path)
        assert list(frame) == ["value"] and frame.index.freq and frame.value.count() > 0.98 * len(raw)
    for path in [*(SHARED / "anomaly" / "ucr").iterdir(), SHARED / "segmentation" / "Adiac.txt"]:
        np.testing.assert_array_equal(read_frame(path).iloc[:, 0], np.loadtxt(path))
    yearly = read_frames(SHARED / "formats" / "m1_yearly_dataset.tsf")
    assert (len(yearly), yearly["T1"].value["1973-01-01"], yearly["T1"].index.freqstr) == (181, 7700, "YS-JAN")
