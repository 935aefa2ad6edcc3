"""The factored scan beside the literal method, at three of the paper's geometries, in float32.

    python -m benchmarks.scan [--batch 16]

Both use the same weights, dropout and AdamW. "network" leaves the losses out, to show what the scan alone wins.
"""

import argparse
from functools import partial

import pandas as pd
import torch

from benchmarks.timing import median_seconds
from pmt.nn import PMT, Objective, Output
from pmt.nn.losses.hgcl import any_in_window
from pmt.nn.losses.negatives import draw_negatives
from pmt.training.recipe import choose_recipe
from tests.reference import losses, network

SIZES = ("blocks", "window", "stride", "slots", "kernel", "patch", "readout_layers", "neighbours")
GEOMETRIES = {  # the length, then SIZES
    "Wafer": (152, 6, 10, 5, 3, 5, 3, 1, 5),
    "FordA": (500, 4, 20, 16, 2, 62, 9, 8, 5),
    "Phalanges": (80, 5, 6, 3, 2, 10, 3, 6, 3),
}


def literal_loss(objective, output, places, lengths):
    s, (tokens, windows) = objective.settings, objective.pair(output, places, lengths)
    negatives = [draw_negatives(valid, s.hgcl_negatives) for valid in (tokens.valid, any_in_window(tokens.valid))]
    slots = draw_negatives(windows.valid.repeat_interleave(objective.geometry.slots, 1), s.pcl_negatives)
    temperatures = (s.token_temperature, s.window_temperature)
    return (
        losses.icl(objective.summary_head(output.summary), s.icl_temperature)
        + sum(losses.hgcl(objective.token_head(output.tokens), tokens, negatives, temperatures))
        + losses.pcl(output.memory, windows, slots, s.pcl_temperature)
    )


def measure(batch, length, *sizes):
    recipe = choose_recipe("paper", 1, length, batch, dict(zip(SIZES, sizes, strict=True)))
    model, objective = PMT(recipe.geometry), Objective(recipe.geometry, recipe.losses)
    optimizer = torch.optim.AdamW([*model.parameters(), *objective.parameters()], 1e-4, fused=True)
    x, lengths = torch.randn(2 * batch, 1, length), torch.full((2 * batch,), length)
    places = torch.arange(float(length)).expand(2 * batch, -1)
    forwards = (lambda: Output(*network.forward(model, x, lengths), []), lambda: model(x))

    def step(forward, loss):
        optimizer.zero_grad()
        loss(forward()).backward()
        optimizer.step()

    def total(output):
        return sum(part.mean() for part in output[:3])

    both = (
        lambda output: literal_loss(objective, output, places, lengths),
        lambda output: objective(output, places, lengths)["loss"],
    )
    times = {
        "training step": median_seconds([partial(step, *pair) for pair in zip(forwards, both, strict=True)]),
        "network alone": median_seconds([partial(step, forward, total) for forward in forwards]),
    }
    model.eval()
    with torch.inference_mode():
        times["encoding"] = median_seconds(forwards)
    return {work: {"literal s": slow, "fast s": fast, "ratio": slow / fast} for work, (slow, fast) in times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=16, help="series a step; each gives two views")
    batch = parser.parse_args().batch
    results = {name: pd.DataFrame(measure(batch, *sizes)).T for name, sizes in GEOMETRIES.items()}
    print(pd.concat(results).round(2).to_string())


if __name__ == "__main__":
    main()
