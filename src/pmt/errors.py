"""The error for a user's mistake."""


class InputError(ValueError):
    """Input that pmt cannot use. The message says what was found, what was expected and what to do."""
