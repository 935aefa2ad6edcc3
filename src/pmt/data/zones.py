"""Time zones: the one that the user states, and the one that a file's offsets imply."""

from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from pmt.errors import InputError

# Many zones share their rules, so the best-known one of each is tried first.
_USUAL = (
    "Europe/London", "Europe/Berlin", "Europe/Athens", "America/New_York", "America/Chicago", "America/Denver",
    "America/Los_Angeles", "Australia/Sydney", "Pacific/Auckland",
)  # fmt: skip


def in_zone(times: pd.DatetimeIndex, zone: str, summer: bool | None = None) -> pd.DatetimeIndex:
    """`summer` says which of its two meanings a time in the repeated hour has. Otherwise the rows' order does."""
    ambiguous = "infer" if summer is None else summer
    try:
        return times.tz_convert(zone) if times.tz else times.tz_localize(zone, ambiguous=ambiguous)
    except (KeyError, ValueError) as error:
        raise InputError(
            f"The dates cannot be read in --timezone {zone!r}: {error}. Expected a name such as Europe/Berlin, and "
            "rows in time order where the clocks go back."
        ) from error


def implied_zone(instants: pd.DatetimeIndex, wall: pd.DatetimeIndex) -> str | None:
    """A zone whose clocks show `wall` at `instants`."""

    def agrees(zone: str, rows: np.ndarray | slice) -> bool:
        return bool((instants[rows].tz_convert(zone).tz_localize(None) == wall[rows]).all())

    some = np.linspace(0, len(wall) - 1, 16).astype(int)
    zones = (*_USUAL, *sorted(zone for zone in available_timezones() if "/" in zone))
    return next((zone for zone in zones if agrees(zone, some) and agrees(zone, slice(None))), None)
