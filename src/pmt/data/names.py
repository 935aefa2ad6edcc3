"""The usual names of columns."""

import re
from functools import lru_cache

SECONDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "μs", "usec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanos", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "mins", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hours"], 3600.0),
}
_UNITS = "|".join(SECONDS)
_KEY = r"(?:_?(?:id|name|no|nr|num|number|code))?"
# The earlier the word, the likelier that cases which share its value are alike.
_GROUPS = ("subject", "participant", "patient", "volunteer", "person", "animal", "user", "machine", "device", "group")

# A name has the first role that it matches. Of two columns that could play one part, the earlier role wins.
_ROLES = {
    "index": r"|unnamed_\d+|index|level_\d|index_level_\d|row|row_?(?:id|no|number)",
    "time": rf"(?:.*timestamp.*|date_?time|time|t|ts|ds|zeit|zeitstempel|epoch|unix_?time|elapsed|elapsed_time)"
    rf"(?:_?(?:{_UNITS}|utc|local))?|(?:seconds|millis|milliseconds|micros)(?:_elapsed)?|time_?(?:step|point)s?"
    r"|time_(?:idx|index)|uhrzeit",
    "date": r"date|datum|fecha",
    "counter": r"step|sample|(?:sample|measurement)_(?:no|number|index|idx)|frame|tick"
    r"|period|quarter|(?:year_?)?(?:week|month)|day|hour|year",
    "id": rf"id|(?:unique|item|sample|window|segment|cycle)_?id|file_?name"
    rf"|(?:series|case|instances?|recording|trial|run|session|sequence|file){_KEY}",
    "group": rf"(?:{'|'.join(_GROUPS)}){_KEY}",
    "label": r"labels?|class|target|klasse",
    "outcome": rf"(?:label|class|target|activity|gesture|category|fault|is_anomaly|anomaly){_KEY}|class_label"
    r"|(?:label|class|target)_?(?:enc|encoded|idx|index|int)|encoded_(?:label|class|target)",
    "state": r"state|status|condition|type|y",
    "variable": r"variable|channel|sensor|signal|metric|feature|axis|dimension|measurement|parameter",
    "value": r"values?|reading|wert",
    "split": r"split|set|subset|partition",
    "key": r".+_id",
}
_PATTERN = re.compile("|".join(f"(?P<{role}>{pattern})" for role, pattern in _ROLES.items()))


def plain(name: object) -> str:
    """A column name without its letter case and punctuation: "Time (ms)" is "time_ms"."""
    return re.sub(r"[\W_]+", "_", str(name).casefold()).strip("_")


@lru_cache(maxsize=4096)
def role_of(name: str) -> str | None:
    """What a column of this name usually holds."""
    match = _PATTERN.fullmatch(plain(name))
    return match.lastgroup if match else None


def group_rank(name: str) -> int:
    return next(rank for rank, word in enumerate(_GROUPS) if plain(name).startswith(word))


def names_a_part(name: str) -> bool:
    """Whether an id of this name usually counts the pieces of something, and so says nothing of their likeness."""
    return bool(re.fullmatch(rf"id|(?:sample|window|segment|cycle|trial|rep|repetition){_KEY}", plain(name)))


def time_unit(name: str) -> float | None:
    """Seconds in the unit that a time column's name states."""
    match = re.search(rf"(?:^|_|time|timestamp)({_UNITS})(?:_elapsed)?$", plain(name))
    return SECONDS[match[1]] if match and plain(name) not in ("times", "timestamps") else None
