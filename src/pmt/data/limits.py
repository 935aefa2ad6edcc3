"""How large a data set may be. Checked before its array is made."""

from pmt.data.collection import MAX_CHANNELS
from pmt.errors import InputError

MAX_CELLS = 1_000_000_000  # 8 GB of float64
FREE_CELLS = 20_000_000  # up to here, any share of the cells may be gaps
MAX_FILL = 50  # beyond it, at most this many cells for each value in the file


def check_size(source: str, channels: int, cells: float, values: float, advice: str = "") -> None:
    """Refuse `cells` cells in all, of which the file supplies `values`."""
    if channels > MAX_CHANNELS:
        raise InputError(
            f"{source} has {channels:,} channels; the limit is {MAX_CHANNELS:,}. Pick some with --channels, or pass "
            "--layout wide if each row is a series."
        )
    if cells > max(FREE_CELLS, MAX_FILL * values) or cells > MAX_CELLS >= values:
        raise InputError(
            f"{source} has {values:,.0f} values, which would be {cells:,.0f} cells with the gaps in time filled; the "
            f"limit is {MAX_FILL} cells a value and {MAX_CELLS:,} in all. {advice}"
        )
    if cells > MAX_CELLS:
        raise InputError(f"{source} has {cells:,.0f} cells; the limit is {MAX_CELLS:,}. Save it as .npy, or as shards.")
