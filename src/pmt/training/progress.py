"""A progress bar on a terminal, and plain lines elsewhere. Both go to standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

Report = Callable[[dict[str, float], float], None]  # a step's record, and the share of the run that is done


@contextmanager
def progress(verbose: bool, already: float) -> Iterator[Report]:
    started, console = time.monotonic(), Console(stderr=True)

    def describe(record: dict[str, float], done: float) -> str:
        left = (time.monotonic() - started) * (1 - done) / max(done - already, 1e-9)
        figures = " ".join(f"{name} {record[name]:.2f}" for name in ("icl", "hgcl", "pcl", "spread"))
        return f"step {record['step']:.0f}  {figures}  {left:.0f} s left"

    if not verbose:
        yield lambda record, done: None
    elif console.is_terminal:
        with Progress("Pretraining", BarColumn(10), TextColumn("{task.description}"), console=console) as bar:
            task = bar.add_task("", total=1)
            yield lambda record, done: bar.update(task, completed=done, description=describe(record, done))
    else:
        tenths = {int(10 * already)}

        def line(record: dict[str, float], done: float) -> None:
            if int(10 * done) not in tenths:
                tenths.add(int(10 * done))
                print(f"Pretraining {done:4.0%}  {describe(record, done)}", file=sys.stderr, flush=True)

        yield line
