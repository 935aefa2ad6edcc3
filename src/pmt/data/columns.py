"""Decide what each column of a table is for."""

from collections import defaultdict

import numpy as np
import pandas as pd

from pmt.data import cells
from pmt.data.layout import SHORTEST_WIDE, are_dates, is_wide, sequences
from pmt.data.names import group_rank, plain, role_of
from pmt.data.roles import Named, Roles, first_of
from pmt.data.table import Table
from pmt.data.time_column import find_time
from pmt.data.times import looks_dated
from pmt.errors import InputError


def assign_roles(table: Table, continuous: bool = False) -> Roles:
    """Options first, then the usual names, then the contents.

    A `continuous` table is read for its values alone, so a column named `target` is one of them.
    """
    options, frame = table.options, table.frame
    given = {name: _stated(table, name) for name in ("id", "time", "label", "group", "variable", "channels", "ignore")}
    taken = {name for names in given.values() for name in names}
    free = [name for name in table.names if name not in taken]
    numeric = {name for name in free if cells.holds_numbers(frame[name]) and not looks_dated(frame[name])}
    text = [name for name in free if name not in numeric and cells.is_filled(frame[name])]
    _refuse_totals(table)
    named: Named = defaultdict(list)
    for name in free:
        if name in numeric or name in text:
            named[_role(table, name, name in numeric, continuous)].append(name)

    groups = named["group"]
    if len(groups) > 1:
        groups = sorted(groups, key=lambda name: (not table.is_shard and frame[name].nunique() < 2, group_rank(name)))
    roles = Roles(ids=given["id"] or named["id"] + named["key"], group=first_of(given["group"], groups))
    roles.split = first_of([name for name in named["split"] if _is_split(table, name)])
    roles.variable = first_of(given["variable"], [name for name in named["variable"] if name in text])
    if options.time != "none":
        roles.time = given["time"] or find_time(table, roles, named, text, continuous)
    if options.label is None and len(named["label"]) > 1 and not continuous:
        raise InputError(f"{table.source} has the label columns {cells.quoted(named['label'])}. Pick one with --label.")
    if options.label != "none":
        outcomes = sorted(named["outcome"], key=lambda name: name not in text)
        roles.label = first_of(given["label"], named["label"], outcomes, [n for n in named["state"] if n in text])
    used = roles.used
    spare = [name for name in text if name not in used and not looks_dated(frame[name])]
    _find_keys(table, roles, spare + [name for name in named["variable"] if name in numeric and named["value"]])

    # Other clocks, ids and spellings of the label would give the answer away, so they are never channels.
    never = {
        name for role in ("index", "time", "date", "id", "key", "group", "label", "outcome") for name in named[role]
    }
    used = roles.used
    roles.values = given["channels"] or [
        name for name in free if name in numeric and name not in never and name not in used
    ]
    if not roles.values:
        raise InputError(
            f"{table.source} has no column of numbers among {cells.quoted(table.names)}; expected at least one "
            "channel. Name it with --channels, or pass --separator or --header if the columns look wrong."
        )
    guess_label = options.label is None and not continuous
    if guess_label and not table.has_header:
        roles.label = first_of(spare[-1:]) or _bare_label(table, roles.values)
        roles.ids = [name for name in roles.ids if name != roles.label]
    roles.wide = is_wide(table, roles, continuous)
    if guess_label and not roles.label and roles.values[1:]:
        roles.label = first_of([name for name in named["state"] if roles.wide or _is_class(table, roles.ids, name)])
    roles.values = [name for name in roles.values if name != roles.label]
    if roles.wide:
        roles.time = []
        if not given["channels"] and (numbered := sequences(roles.values)) and not are_dates(roles.values):
            roles.values = [name for members in numbered.values() for name in members]

    used = roles.used
    read = used - {roles.label} if continuous and options.label is None else used
    quiet = {n for n in free if role_of(n) == "index" and (n not in numeric or n in table.names[:2])}
    if not given["channels"] and (left := [name for name in free if name not in read | quiet]):
        empty = [name for name in left if name not in numeric and name not in text]
        advice = f" Of those, {cells.quoted(empty)} hold nothing; --channels reads such a one as missing values."
        table.notes.append(f"Columns left out: {cells.quoted(left)}.{advice if empty else ''}")
    return roles


def _refuse_totals(table: Table) -> None:
    """A spreadsheet's last row may sum up the others. Past its first cell, the word may also be a label or a note."""
    last = dict(zip(table.names, table.frame.iloc[-1], strict=True))
    filled = [name for name, cell in last.items() if pd.notna(cell) and plain(cell) and role_of(name) != "index"]
    for name in filled:
        is_total = plain(last[name]) in ("total", "totals", "grand_total", "sum", "summe")
        if is_total and role_of(name) != "variable" and (table.frame[name] == last[name]).sum() == 1:
            columns = (cells.parse_numbers(table.frame[other], table.decimal, [])[0] for other in filled)
            if name == filled[0] or any(x[-1] and np.isclose(np.nansum(x[:-1]), x[-1], rtol=0.01) for x in columns):
                raise InputError(
                    f"{table.where(-1)} looks like a row of totals. Delete it, or rename it if it is data."
                )


def _stated(table: Table, option: str) -> list[str]:
    """The columns that an option names."""
    value = getattr(table.options, option)
    wanted = value if isinstance(value, list) else [] if value in (None, "none") else [value]
    parts = [part for one in wanted for part in ([one] if str(one) in table.frame else str(one).split(","))]
    return [table.find(part, option) for part in parts]


def _role(table: Table, name: str, numeric: bool, continuous: bool) -> str | None:
    """The role of a column's name, unless its contents speak against it: `T` and `index` are often measurements."""
    role = role_of(name)
    if not numeric or role in (None, "time", "date", "counter"):
        return "counter" if plain(name) == "t" and numeric else role
    if continuous and plain(name) == "target":
        return None
    if plain(name) == "id" or plain(name).startswith("unnamed") or (role == "label" and not continuous):
        return role
    values = cells.parse_numbers(cells.some_text(table.frame[name]), table.decimal, [])[0]
    measured = (values % 1 > 0).any() and role in ("index", "id", "group", "label", "outcome")
    return None if measured else role


def _is_constant(table: Table, keys: list[str], name: str) -> bool:
    """Whether a column varies, but never within a series."""
    if not keys or table.frame[name].nunique() < 2:
        return False
    return bool(table.frame.groupby(keys, observed=True)[name].nunique().max() == 1)


def _find_keys(table: Table, roles: Roles, spare: list[str]) -> None:
    """Give a column of an unusual name, such as `store`, the part that it plainly plays."""
    keys = [name for name in (*roles.keys, roles.variable, *roles.time) if name]
    guessed = roles.variable and not (roles.keys or table.options.variable)
    if guessed and roles.variable and roles.label and _is_constant(table, [roles.variable], roles.label):
        roles.ids, roles.variable = [roles.variable], None  # `sensor` names series here, and not channels
    elif roles.time and spare and table.frame[keys].duplicated().mean() > 0.25:
        settling = [name for name in spare if not table.repeats([*keys, name])]
        if len(settling) != 1:
            return
        role = role_of(settling[0])
        if role != "group" and (role == "variable" or roles.ids) and not roles.variable:
            roles.variable = settling[0]
        elif table.frame[settling[0]].nunique() <= len(table.frame) / 2:
            roles.ids = [*roles.ids, *settling]
    elif not (roles.time or roles.ids) and spare and spare[0] in table.names[:2] and len(table.frame) > 1:
        roles.ids = [] if table.repeats([spare[0], roles.variable]) else spare[:1]


def _is_class(table: Table, ids: list[str], name: str) -> bool:
    one_class = table.is_shard and table.frame[name].nunique() == 1
    return (one_class or _is_constant(table, ids, name)) and _are_codes(table, name)


def _is_split(table: Table, name: str) -> bool:
    parts = {part.lower() for part in cells.factorize(table.frame[name])[1]}
    return parts <= {"train", "test"} and (len(parts) == 2 or table.is_shard)


def _are_codes(table: Table, name: str) -> bool:
    """Whether a column holds a few whole numbers, as classes and channel numbers do."""
    values = cells.parse_numbers(table.frame[name], table.decimal, [])[0]
    values = values[~np.isnan(values)]
    return bool(len(values)) and (values % 1 == 0).all() and len(np.unique(values)) <= max(2, len(values) // 2)


def _bare_label(table: Table, values: list[str]) -> str | None:
    """The label column of a wide table without a header: the first in the UCR archive's .tsv, and often the last."""
    ends = [values[0], values[-1]]
    if ".tsv" in table.source.lower() and len(values) > 3 and (np.nan_to_num(table.numbers(ends[0])) % 1 == 0).all():
        return ends[0]
    if len(values) <= SHORTEST_WIDE or _are_codes(table, values[len(values) // 2]):
        return None
    codes = [name for name in ends if _are_codes(table, name) and table.frame[name].nunique() > 1]
    if len(codes) == 2:
        raise InputError(
            f"{table.source} has no header, and both its first and its last column could be the label. "
            f"Pass --label {ends[0]}, --label {ends[1]} or --label none."
        )
    return first_of(codes)
