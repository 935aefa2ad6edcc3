"""Standard input that Ctrl-C or a service manager can end without cutting off the work on what has been read."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def standard_input() -> Iterator[Iterator[bytes]]:
    """The bytes as they arrive. A signal raises KeyboardInterrupt at the next wait for more; a second, at once."""
    waiting = asked = False

    def stop(*_: object) -> None:
        nonlocal asked
        asked, again = True, asked
        if waiting or again:
            raise KeyboardInterrupt

    def reads() -> Iterator[bytes]:
        nonlocal waiting
        while True:
            waiting = True
            if asked:
                raise KeyboardInterrupt
            data, waiting = sys.stdin.buffer.read1(1 << 20), False  # type: ignore[union-attr]
            if not data:
                return
            yield data

    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, stop))
        yield reads()
