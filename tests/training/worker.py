"""What torchrun starts in test_ranks.py."""

import os
import signal
import sys
from pathlib import Path

import torch

from pmt.cli import main
from pmt.data.collection import as_collection
from pmt.nn import PMT
from pmt.training import loop, trainer
from pmt.training.ranks import shared_job
from pmt.training.recipe import choose_recipe
from tests.samples import waves


def gradients():
    """Of one step on 7 series of unequal lengths, which two ranks cannot share evenly."""
    series, found = as_collection([x[:, : 20 + i] for i, x in enumerate(waves()[0])]), []
    for sizes in ({"stride": 3}, {"backbone": "attention"}):
        recipe = choose_recipe("auto", series.channels, 40, len(series), {"batch_size": 7, "width": 16} | sizes)
        torch.manual_seed(0)
        one = trainer.Trainer(PMT(recipe.geometry), recipe, series, 0, torch.device("cpu"))
        one.modules.dtype = torch.float32
        one.losses(one.draw(1))["loss"].backward()
        found.append({name: parameter.grad for name, parameter in one.modules.named_parameters()})
    return found


def fit_and_die_once(log, arguments):
    step = trainer.Trainer.step

    def logged(self, number, done):
        if self.ranks.rank == 1:
            with log.open("a") as file:
                print(number, file=file)
            if number == 4 and not self.ranks.restarted:
                os.kill(os.getpid(), signal.SIGKILL)
        return step(self, number, done)

    loop.CHECKPOINT_SECONDS, trainer.Trainer.step = 0, logged
    trainer.training_dtype = lambda device: torch.float32
    return main(arguments)


def gloo_threads():
    """By Linux's list of threads; none elsewhere."""
    names = (path.read_text() for path in Path("/proc/self/task").glob("*/comm"))
    return [name for name in names if "gloo" in name]


if __name__ == "__main__":
    if sys.argv[1] == "gradients":
        with shared_job() as ranks:
            torch.save(gradients(), Path(sys.argv[2], f"{ranks.rank}.pt"))
    else:
        assert not fit_and_die_once(Path(sys.argv[1]), sys.argv[2:])
    assert not gloo_threads(), "threads that outlive the job can abort the process as it exits"
