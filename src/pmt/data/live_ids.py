"""Follow the id columns of live rows. One series may follow another, but not take turns with it."""

from dataclasses import dataclass, field

from pmt.data.names import plain, role_of
from pmt.data.table import Table
from pmt.errors import InputError

_MOST_IDS = 1000  # that are remembered


def holds_ids(name: str) -> bool:
    """Not the number of a message, packet or cycle: those count within one series, and wrap around."""
    if role_of(name) == "key":
        return plain(name).startswith(("sensor", "meter", "station", "asset", "node"))
    return role_of(name) in ("id", "group") and not plain(name).startswith(("sequence", "sample", "cycle"))


@dataclass(frozen=True)
class LiveIds:
    recent: dict[str, list[str]] = field(default_factory=dict)  # each column's latest values
    lasting: list[str] = field(default_factory=list)  # the columns whose last value has filled two rows or more

    def after(self, table: Table, names: list[str]) -> tuple["LiveIds", list[int]]:
        """What is known after the rows, and which of them begin a new series. A value that lasts one row only is
        a row's number, and ends none."""
        seen = {name: dict.fromkeys(self.recent.get(name, [])) for name in names}
        lasting, firsts = set(self.lasting), []
        for at, row in enumerate(table.frame[names].to_numpy(object) if names else ()):
            cells = {name: cell for name, cell in zip(names, row, strict=True) if cell}
            moved = [name for name, cell in cells.items() if cell != next(reversed(seen[name]), None)]
            back = [name for name in moved if cells[name] in seen[name]]
            if lasting.intersection(moved).difference(back):
                firsts.append(at)
                seen |= {name: {} for name in back}  # each subject has a first trial
            elif back:
                raise InputError(
                    f"{table.where(at)}: {back[0]} {cells[back[0]]!r} comes back after another; expected one series "
                    "at a time. Start a stream for each, or list the channels in --channels to take the rows as one "
                    "series."
                )
            for name in moved:
                seen[name][cells[name]] = None
            lasting = lasting.union(cells).difference(moved)
        return LiveIds({name: list(ids)[-_MOST_IDS:] for name, ids in seen.items()}, sorted(lasting)), firsts
