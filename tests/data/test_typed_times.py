import pandas as pd
import pytest

from pmt.data.typed_times import typed_time, year_first
from pmt.errors import InputError

MARCH = pd.date_range("2024-03-01 20:00", "2024-03-09", freq="h", tz="Europe/Berlin")


@pytest.mark.parametrize(
    "text", ["2024-03-06", "06.03.2024 00:00", "6/3/24", "3/6/2024", "6 March 2024", "20240306", "1709679600"]
)
def test_a_date_is_read_in_any_spelling_that_has_one_reading_in_the_recording(text):
    assert typed_time(text, MARCH) == pd.Timestamp("2024-03-06", tz="Europe/Berlin")


def test_a_time_of_day_is_on_the_day_that_has_it():
    assert typed_time("3:00", MARCH[:12]) == pd.Timestamp("2024-03-02 03:00", tz="Europe/Berlin")
    assert typed_time("10:08:20", pd.RangeIndex(36000, 40000)) == 36500
    assert typed_time("0:10", pd.RangeIndex(86000, 90000)) == 87000


@pytest.mark.parametrize(("text", "message"), [("23:00", "several"), ("3/6/2024", "several"), ("soon", "not a time")])
def test_an_unclear_time_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        typed_time(text, pd.date_range("2024-01-01", "2024-12-31"))


def test_a_stated_order_settles_a_date():
    assert year_first("3/6/2024 8:30", "dmy") == "2024-06-03 08:30:00"
    assert typed_time("2021", pd.date_range("2019", periods=5, freq="YS")) == pd.Timestamp("2021-01-01")
