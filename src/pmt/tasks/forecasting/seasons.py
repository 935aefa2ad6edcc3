"""The cycles of a series: the calendar's, as regressors, and the main period, in rows."""

import numpy as np
import pandas as pd

from pmt.data.periods import autocorrelation

_DAY = 86_400
_CYCLES = {"day": (_DAY, 12), "week": (7 * _DAY, 20), "year": (365.25 * _DAY, 6)}  # seconds, and most harmonics
_FEWEST_MONTHS = 5
MONTH_DAYS = 31  # regressors: the first thirty days of a month, and its last


def usual_rows(lengths: list[int]) -> int:
    """The length that sizes a model for several series. It leans to the long ones: those show the cycles, and the
    short ones borrow them."""
    return int(np.quantile(lengths, 0.5, weights=np.square(lengths, dtype=float), method="inverted_cdf"))


def calendar_cycles(seconds: float | None, rows: int) -> dict[str, int]:
    """The harmonics of each cycle that rows `seconds` apart resolve, and that the history holds 3 times."""
    if seconds is None:
        return {}
    steps = {name: length / seconds for name, (length, _) in _CYCLES.items()}
    return {name: min(_CYCLES[name][1], int(n / 2 + 0.1)) for name, n in steps.items() if 1.9 <= n <= rows / 2.9}


def calendar_features(index: pd.Index, cycles: dict[str, int], monthly: bool) -> np.ndarray:
    """Sines and cosines (features, time) of the local time of day, week and year."""
    waves = [np.empty((0, len(index)))]
    if not cycles:
        return waves[0]
    wall = index.tz_localize(None).to_numpy()  # pandas' own date arithmetic is slow for many short series
    days, months, years = (wall.astype(f"datetime64[{unit}]") for unit in "DMY")
    day, new_year = (wall - days) / np.timedelta64(1, "D"), years.astype(days.dtype)
    year = (months - years).astype(int) / 12 if monthly else (wall - new_year) / ((years + 1) - new_year)
    phases = {"day": day, "week": ((days.astype(int) + 3) % 7 + day) / 7, "year": year}  # 1970 began on a Thursday
    for name, harmonics in cycles.items():
        angles = 2 * np.pi * np.arange(1, harmonics + 1)[:, None] * phases[name]
        waves += [np.sin(angles), np.cos(angles)]
    return np.concatenate(waves)


def holds_months(seconds: float | None, rows: int) -> bool:
    """Whether the rows are days or business days, over enough months to show a payday."""
    return seconds is not None and 0.9 < seconds / _DAY < 1.5 and rows * seconds > _FEWEST_MONTHS * 30 * _DAY


def month_days(index: pd.DatetimeIndex) -> np.ndarray:
    """(MONTH_DAYS, time). The last day counts as that alone, whatever its number."""
    return np.eye(MONTH_DAYS)[:, np.where(index.is_month_end, MONTH_DAYS, index.day) - 1]


def awaits_a_shift(index: pd.Index) -> bool:
    """Whether the rows' zone moves its clocks in the next months, but has not done so among them."""
    if not isinstance(index, pd.DatetimeIndex) or index.tz is None:
        return False
    offsets = index.tz_localize(None) - index.tz_convert(None)
    later = (index[-1] + pd.Timedelta(days=days) for days in (60, 120, 180, 240))
    return offsets.nunique() == 1 and any(time.utcoffset() != offsets[0] for time in later)


def paper_calendar(index: pd.Index) -> np.ndarray:
    """The paper's seven covariates (7, time)."""
    parts = [getattr(index, name) for name in ("minute", "hour", "day_of_week", "day", "day_of_year", "month")]
    return np.array([*parts, index.isocalendar().week], float)


def main_period(tracks: list[np.ndarray], seconds: float | None, longest: int) -> int:
    """The shortest calendar cycle that fits, or else the best lag of the tracks' changes; 1 if there is none."""
    if seconds is not None:
        for length, _ in _CYCLES.values():
            if 2 <= round(length / seconds) <= longest and abs(length / seconds / round(length / seconds) - 1) < 0.03:
                return round(length / seconds)
    correlation = np.mean([autocorrelation(np.diff(track), longest + 2) for track in tracks], 0)
    inner = correlation[2:-1]
    peaks = np.flatnonzero((inner > 0.25) & (inner >= correlation[1:-2]) & (inner >= correlation[3:]))
    return int(peaks[inner[peaks] >= 0.9 * inner[peaks].max()][0]) + 2 if len(peaks) else 1


def follows_the_week(tracks: list[np.ndarray], day: int) -> bool:
    """Whether a week ago is a far better guess than a day ago, as with shifts and opening hours."""
    errors = np.zeros(2)
    for x in tracks if day > 1 else ():
        week = 7 * day
        both = np.abs([x[:, week:] - x[:, : max(0, x.shape[1] - week)], x[:, week:] - x[:, week - day : -day]])
        errors += both[:, ~np.isnan(both).any(0)].sum(1)
    return bool(errors[0] < 0.5 * errors[1])
