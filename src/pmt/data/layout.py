"""Whether a row of a table is a sample or a whole series."""

import re
from collections import defaultdict

import pandas as pd

from pmt.data import cells
from pmt.data.names import plain
from pmt.data.roles import Roles
from pmt.data.table import Table
from pmt.data.times import looks_dated
from pmt.errors import InputError

SHORTEST_WIDE = 8  # fewer numbered columns than this are channels, unless something else says otherwise
_NUMBERED = re.compile(r"(.*?)[_ .\[]*(\d+(?:\.\d+)?)(?:\]| ?m?s)?")
_CHANNEL_PREFIXES = {"ch", "chan", "channel", "sensor", "emg", "eeg", "acc", "adc", "ai", "electrode", "lead"}


def sequences(names: list[str]) -> dict[str, dict[str, float]]:
    """Numbered columns such as t0, t1, ..., by prefix, each with its number."""
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for name in names:
        if match := _NUMBERED.fullmatch(name):
            found[match[1]][name] = float(match[2])
    return {prefix: members for prefix, members in found.items() if len(members) > 1}


def are_dates(names: list[str]) -> bool:
    return len(names) > 1 and looks_dated(pd.Series(names))


def is_wide(table: Table, roles: Roles, continuous: bool) -> bool:
    """Whether each row is a series. An id that only counts the rows of one recording is dropped from `roles`."""
    layout, frame = table.options.layout, table.frame
    if layout == "wide":
        return True
    one_row_each = bool(roles.keys) and not table.repeats([*roles.keys, roles.variable])
    numbered = {key: names for key, names in sequences(roles.values).items() if plain(key) not in _CHANNEL_PREFIXES}
    length = max(map(len, numbered.values()), default=0)
    if layout is None:
        if are_dates(roles.values) or (one_row_each and length >= (SHORTEST_WIDE if roles.time else 2)):
            return True
        if not (continuous or roles.time or (roles.ids and not one_row_each)):
            ucr = not table.has_header and roles.label == table.names[0]
            bare = table.has_header and roles.label and {plain(key) for key in numbered} in ({""}, {"t"}, {"time"})
            if length >= SHORTEST_WIDE or ucr or bare:
                return True
    if not (one_row_each and roles.ids and len(frame) > 1) or table.options.id:
        return one_row_each and not roles.time and layout is None and len(frame) > 1
    counts_rows = cells.holds_numbers(frame[roles.ids[0]])
    if layout is None and not roles.time:
        if not counts_rows:
            return True
        if not continuous:
            raise InputError(
                f"Each row of {table.source} has its own {roles.ids[0]!r}, and there is no time column. Pass "
                "--layout wide if each row is a series, or --layout recording if each row is a sample."
            )
    roles.ids = [name for name in roles.ids if table.repeats([name])]
    return False
