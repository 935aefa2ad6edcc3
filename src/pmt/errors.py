"""The error for a user's mistake."""

import math
from typing import Any


class InputError(ValueError):
    """Input that pmt cannot use. The message says what was found, what was expected and what to do."""


def require(holds: object, name: str, found: object, expected: str) -> None:
    """Refuse the setting `name` unless `holds`."""
    if not holds:
        raise InputError(f"{name} is {found!r}; expected {expected}.")


def require_whole(name: str, found: Any, least: int, most: float = math.inf) -> int:
    """`found`, which must be a whole number in this range."""
    expected = f"a whole number from {least:,} " + ("up" if most == math.inf else f"to {most:,}")
    require(hasattr(found, "__index__") and least <= found <= most, name, found, expected)
    return int(found)
