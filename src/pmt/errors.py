"""The error for a user's mistake."""


class InputError(ValueError):
    """Input that pmt cannot use. The message says what was found, what was expected and what to do."""


def require(holds: object, name: str, found: object, expected: str) -> None:
    """Refuse the setting `name` unless `holds`."""
    if not holds:
        raise InputError(f"{name} is {found!r}; expected {expected}.")
