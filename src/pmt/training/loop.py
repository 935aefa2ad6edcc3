"""The pretraining loop: its budget, checkpoints and Ctrl-C."""

import hashlib
import json
import signal
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pmt.data.collection import Collection
from pmt.errors import InputError
from pmt.training.checkpoint import Checkpoint
from pmt.training.progress import progress
from pmt.training.trainer import Trainer

CHECKPOINT_SECONDS = 10.0
_HASHED_CELLS = 1 << 27


def pretrain(
    trainer: Trainer, max_time: float | None, checkpoint: Checkpoint | None, verbose: bool
) -> list[dict[str, float]]:
    """Train until the steps or the time run out, or Ctrl-C, and return one record a step."""
    steps, history = trainer.recipe.schedule.steps, []
    run = {"recipe": trainer.recipe.to_dict(), "seed": trainer.seed}
    ranks = trainer.ranks
    if checkpoint or ranks.count > 1:
        run = json.loads(json.dumps(run | {"data": _fingerprint(trainer.crops)}))
    if any(other != run for other in ranks.collected(run)):
        raise InputError("The processes have different data or settings; expected the same command and files in all.")
    # Only the first rank keeps the checkpoint, so the machines need no folder in common.
    checkpoint, verbose = (checkpoint, verbose) if ranks.rank == 0 else (None, False)
    if saved := ranks.agreed(checkpoint and checkpoint.read()):
        if other := [name for name in run if saved[1][name] != run[name]]:
            raise InputError(
                f"{checkpoint.path if checkpoint else 'The checkpoint'} belongs to a run with other "
                f"{' and '.join(other)}; resuming needs the same data and settings. Use another checkpoint folder, or "
                "delete this one."
            )
        trainer.restore(saved[0])
        history = saved[1]["history"]

    def save() -> None:
        if checkpoint:
            checkpoint.write(trainer.tensors(), run | {"history": history})

    save()  # an unwritable folder shows now, not after the work
    started = saved_at = time.monotonic()
    with progress(verbose, len(history) / max(steps, 1)) as report, _deferred_interrupt() as interrupted:
        while len(history) < steps:
            # Whichever budget is further spent sets the learning rate, so that a run cut by time still anneals.
            spent = (time.monotonic() - started) / max_time if max_time else 0.0
            spent = max(ranks.collected(1.0 if interrupted.is_set() else spent))
            if spent >= 1:
                break
            history.append(trainer.step(len(history) + 1, max(spent, (len(history) + 0.5) / steps)))
            report(history[-1], max(spent, len(history) / steps))
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                save()
                saved_at = time.monotonic()
        save()
    if interrupted.is_set():
        warnings.warn(f"Pretraining stopped at step {len(history)} of {steps}; the work so far is kept.", stacklevel=2)
    return history


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Let the first Ctrl-C finish its step, so that the weights are whole. A second one interrupts at once."""
    interrupted, previous = threading.Event(), signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield interrupted
        return

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, previous)

    signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)


def _fingerprint(crops: Collection) -> str:
    """Of the lengths and the values; of a very large collection, the values of series spread evenly through it."""
    digest = hashlib.sha256(crops.lengths.astype(np.int64).tobytes())
    crops = crops.take(np.arange(0, len(crops), 1 + crops.channels * crops.lengths.sum() // _HASHED_CELLS))
    for rows in crops.batches(max(1, (1 << 22) // crops.channels)):
        digest.update(np.nan_to_num(crops.batch(rows)).tobytes())
    return digest.hexdigest()
