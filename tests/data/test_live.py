"""Rows from a pipe get the timeline that they would have in a file."""

import numpy as np
import pandas as pd
import pytest

import pmt
from pmt.data.live import LiveReader
from pmt.data.options import ReadOptions
from pmt.errors import InputError

ROWS = [f"{at / 50},{at},{-at}" for at in range(30)]


def streamed(lines, schema=None, singly=False, **options):
    reader = LiveReader(["ax", "ay"], schema or {"rate": 50.0, "step": 0.02}, ReadOptions(**options))
    text = "\n".join(lines).encode()
    return np.concatenate([chunk.values for chunk in reader.chunks(text.splitlines(True) if singly else [text])], 1)


@pytest.mark.parametrize(
    "lines",
    [
        ["Pump log,,", "TIME,AX,AY", *ROWS],
        ["Rate,50,Hz", "Gain,1,2", "time,ax,ay", *ROWS],
        ["time,ax,ay", *(f"{row}," for row in ROWS)],
        ["time,ax,ay,", *(f"{row}," for row in ROWS)],
        ["id,time,ax,ay", *(f"{at // 10},{row}" for at, row in enumerate(ROWS))],
        ["ax,ay,sequence,firmware", *(f"{at},{-at},{at % 8},1.2.10" for at in range(30))],
        ["id,time,ax,ay", *(f"{at},{row}" for at, row in enumerate(ROWS))],
        ["time,ax,ay", *ROWS[:9], "\ufefftime,ax,ay", *ROWS[9:]],
        ["msg_id,time,ax,ay", *(f"{at // 2 % 4},{row}" for at, row in enumerate(ROWS))],
        ["date,time,ax,ay", *(f"2024-01-01,2024-01-01 00:00:{at / 50:05.2f},{at},{-at}" for at in range(30))],
        ["ay,ax,", *(f"{-at},{at}" for at in range(30))],
        ["ay,ax,note", *(f"{-at},{at}" for at in range(30))],
        ["ay,ax", *(f"{at + 1},{-at},{at}" for at in range(30))],
        ["# ay ax", *(f"{-at} {at}" for at in range(30))],
        [f"{at},{-at}," for at in range(30)],
        [f"2024-01-01 00:00:{at / 50:05.2f},{at},{-at}" for at in range(30)],
    ],
)
def test_titles_and_spare_commas_change_nothing(lines):
    np.testing.assert_array_equal(streamed(lines), [np.arange(30), -np.arange(30)])


def test_text_in_the_first_rows_is_no_title():
    lines = ["ax,ay", "ERR,1", "ERR,2", "3,3"]
    np.testing.assert_array_equal(streamed(lines, missing="ERR"), [[np.nan, np.nan, 3], [1, 2, 3]])
    with pytest.raises(InputError, match="row 2: column 'ax' holds 'ERR'"):
        streamed(lines)


def test_dates_under_any_name_show_a_gap():
    times = pd.date_range("2024-01-01 00:00:00.02", periods=30, freq="20ms").delete([12, 13])
    values = streamed(["created_at,ax,ay", *(f"{time},1,2" for time in times)])
    assert np.flatnonzero(np.isnan(values[0])).tolist() == [12, 13]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("speed", [0.98, 1, 1.02])
def test_jitter_makes_no_gaps_and_hides_none(seed, speed):
    kept = np.delete(np.arange(400), [100, 101, 102, 300, 301])
    times = (kept * speed + np.random.default_rng(seed).uniform(-0.3, 0.3, len(kept)) * (0.5 + 0.5 * (speed == 1))) / 50
    values = streamed(["time,ax,ay", *(f"{time},{at},0" for time, at in zip(times, kept, strict=True))])
    np.testing.assert_array_equal(np.flatnonzero(~np.isnan(values[0])), kept)


def test_devices_that_take_turns_are_refused():
    lines = ["device,ax,ay", *(f"{'AB'[at % 2]},1,2" for at in range(9))]
    with pytest.raises(InputError, match="row 4: device 'A' comes back"):
        streamed(lines)
    assert streamed(lines, channels="ax,ay").shape == (2, 9)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["ay,ax", "1\t2"], "does not fit the rows"),
        (["1710460800,1,2"], "no header, and 3 columns"),
        (["ax;ay", "20;1.593", "20,5;1.600"], "'1.593' in an earlier row"),
        (["time,sensor_id,ax,ay", *(f"{at / 50},{at % 2},1,2" for at in range(9))], "'0' comes back"),
        (["time,ax,ay", *ROWS, *(f"{0.6 + at / 100},1,2" for at in range(99))], "now come faster"),
    ],
)
def test_rows_that_would_be_misread_are_refused(lines, message):
    with pytest.raises(InputError, match=message):
        streamed(lines, singly=True)


def test_a_decimal_comma_is_remembered():
    np.testing.assert_array_equal(streamed(["ax;ay", "2,5;7", "2;1.593"], singly=True), [[2.5, 2], [7, 1593]])


def test_first_rows_without_values_are_samples():
    np.testing.assert_array_equal(streamed(["ax,ay", "NaN,NA", "1,2"]), [[np.nan, 1], [np.nan, 2]])


def test_early_dropouts_are_no_other_rate():
    assert streamed(["time,ax,ay", *ROWS[:10:2], *ROWS[10:]]).shape == (2, 30)


def test_a_new_id_ends_no_series_while_the_time_runs_on():
    lines = "run,time,ax,ay\n" + "".join(f"{at // 5},{at % 20 / 50},1,2\n" for at in range(30))
    chunks = LiveReader(["ax", "ay"], {"rate": 50.0, "step": 0.02}, ReadOptions()).chunks([lines.encode()])
    assert [(len(chunk.places), chunk.is_new) for chunk in chunks] == [(20, False), (10, True)]


def test_each_subject_has_a_first_trial():
    lines = "subject,trial,ax,ay\n" + "".join(f"{at // 6},{at // 3 % 2},1,2\n" for at in range(12))
    chunks = LiveReader(["ax", "ay"], None, ReadOptions()).chunks([lines.encode()])
    assert [(set(c.ids), c.is_new) for c in chunks] == [({id}, id != "0/0") for id in ("0/0", "0/1", "1/0", "1/1")]


@pytest.mark.parametrize("singly", [False, True])
@pytest.mark.parametrize(
    ("start", "freq", "spelling", "zone"),
    [
        ("2024-10-26 22:00", "15min", "%Y-%m-%d %H:%M", "Europe/Berlin"),
        ("2024-10-26 22:00", "h", "%Y-%m-%d %H:%M", "Europe/Berlin"),
        ("2024-03-30 23:59:50", "s", "%H:%M:%S", None),
        ("2024-03-30", "6h", "%d/%m/%Y %H:%M", None),
        ("2024-01-01", "6h", "%m/%d/%Y %H:%M", None),
        ("2024-01-01", "B", "%d/%m/%Y", None),
        ("2024-01-01 09:00", "bh", "%Y-%m-%d %H:%M", None),
    ],
)
def test_a_clock_shows_its_one_gap_however_the_rows_arrive(start, freq, spelling, zone, singly):
    times = pd.date_range(start, periods=32, freq=freq, tz=zone)
    schema = pmt.read(pd.DataFrame({"time": times, "ax": range(32), "ay": 0.5})).schema()
    lines = ["time,ax,ay", *(f"{time},1,2" for time in times.delete(28).strftime(spelling))]
    values = streamed(lines, schema, singly, timezone=zone)
    np.testing.assert_array_equal(np.isnan(values[0]), np.arange(32) == 28)
