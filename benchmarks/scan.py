"""A whole training step on the factored scan, beside the literal method, at the paper's seven geometries.

    python -m benchmarks.scan [--batch 16] [--float32]

Both have the same views, weights, dropout, AdamW and precision: bfloat16 where the hardware has it. Memory is what a
step adds to the weights, with the gradients and the optimiser's state.
"""

import argparse
import gc
from functools import partial

import numpy as np
import pandas as pd
import torch

from benchmarks.paper.sizes import GEOMETRIES, paper_settings
from benchmarks.timing import gpu_peak_gigabytes, median_seconds, peak_gigabytes
from pmt.data.collection import as_collection
from pmt.nn import PMT, Output
from pmt.nn.losses.hgcl import any_in_window
from pmt.nn.losses.negatives import pick_negatives
from pmt.training.recipe import choose_recipe
from pmt.training.trainer import Trainer
from pmt.training.views import make_views
from tests.reference import losses, network


def literal_losses(modules, batch):
    objective, s = modules.objective, modules.objective.settings
    views = make_views(modules.network.scaler(batch["raw"]), batch["lengths"], modules.views, batch)
    with views.x.device, torch.autocast(views.x.device.type, torch.bfloat16, enabled=modules.dtype == torch.bfloat16):
        output = Output(*network.forward(modules.network, views.x, views.lengths), [])
        tokens, windows = objective.pair(output, views.places, views.lengths)
        valid = (tokens.valid, any_in_window(tokens.valid), windows.valid.repeat_interleave(output.memory.shape[2], 1))
        draws = batch["negatives"].split([s.hgcl_negatives, s.hgcl_negatives, s.pcl_negatives])
        *negatives, slots = map(pick_negatives, valid, draws)
        temperatures = (s.token_temperature, s.window_temperature)
        token_term, window_term = losses.hgcl(objective.token_head(output.tokens), tokens, negatives, temperatures)
        parts = {
            "icl": losses.icl(objective.summary_head(output.summary), s.icl_temperature).float(),
            "hgcl": (token_term + s.window_weight * window_term).float(),
            "pcl": losses.pcl(output.memory, windows, slots, s.pcl_temperature).float(),
        }
    loss = sum(getattr(s, f"{name}_weight") * part for name, part in parts.items())
    return parts | {"loss": loss, "spread": torch.zeros_like(loss)}


def training_step(name, batch, float32, device, literal):
    X = np.random.default_rng(0).standard_normal((batch, *GEOMETRIES[name][:2]))
    recipe = choose_recipe("paper", *X.shape[1:], batch, paper_settings(name) | {"batch_size": batch})
    trainer = Trainer(PMT(recipe.geometry), recipe, as_collection(X), 0, torch.device(device))
    if float32:
        trainer.modules.dtype = torch.float32
    if literal:
        trainer.losses, trainer.graph = partial(literal_losses, trainer.modules), None
    return partial(trainer.step, 1, 0.5)


def measure(*job):
    if job[-1] == "cpu":
        times = median_seconds([training_step(*job, literal) for literal in (True, False)])
        memory = [peak_gigabytes(training_step, *job, literal) for literal in (True, False)]
    else:  # one at a time, since the card may not hold both
        times, memory = [], []
        for literal in (True, False):
            step = training_step(*job, literal)
            memory.append(gpu_peak_gigabytes(step))
            times.extend(median_seconds([step], 5, warm_up=4))
            del step
            gc.collect()
    row = {"literal ms": 1000 * times[0], "ms": 1000 * times[1], "times as fast": times[0] / times[1]}
    return row | {"literal GB": memory[0], "GB": memory[1], "share of the memory": memory[1] / memory[0]}


def table(batch, float32, device, sets=GEOMETRIES):
    results = pd.DataFrame({name: measure(name, batch, float32, device) for name in sets}).T
    results.loc["Geometric mean"] = np.exp(np.log(results).mean())
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=16, help="series a step; each gives two views")
    parser.add_argument("--float32", action="store_true")
    parser.add_argument("--sets", nargs="+", choices=GEOMETRIES, default=list(GEOMETRIES))
    given = parser.parse_args()
    print(table(given.batch, given.float32, "cpu", given.sets).round(2).to_string())


if __name__ == "__main__":
    main()
