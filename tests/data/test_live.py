"""Rows from a pipe get the timeline that they would have in a file."""

import io

import numpy as np
import pandas as pd
import pytest

from pmt.data.live import LiveReader
from pmt.data.options import ReadOptions
from pmt.errors import InputError

ROWS = [f"{at / 50},{at},{-at}" for at in range(30)]


def streamed(lines, **options):
    reader = LiveReader(["ax", "ay"], {"rate": 50.0, "step": 0.02}, ReadOptions(**options))
    return np.concatenate([chunk.values for chunk in reader.chunks(io.BytesIO("\n".join(lines).encode()))], 1)


@pytest.mark.parametrize(
    "lines",
    [
        ["Pump log,,", "TIME,AX,AY", *ROWS],
        ["Rate,50,Hz", "Gain,1,2", "time,ax,ay", *ROWS],
        ["time,ax,ay", *(f"{row}," for row in ROWS)],
        ["time,ax,ay,", *(f"{row}," for row in ROWS)],
        ["id,time,ax,ay", *(f"{at // 10},{row}" for at, row in enumerate(ROWS))],
        ["ax,ay,sequence,firmware", *(f"{at},{-at},{at % 8},1.2.10" for at in range(30))],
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
