"""Twenty training series and one label a class, beside MiniRocket.

python -m benchmarks.small_pools ../shared/data [--split dev]
"""

from dataclasses import replace

import numpy as np

from benchmarks import ours, peers
from benchmarks.cache import per_set
from benchmarks.protocol import SEEDS, balanced_draw, score_cells

SETS = ["HAR", "Epilepsy", "FordA", "RacketSports", "OSULeaf"]


def measure(task):
    candidates, scored = task.cells["all"][0] if "all" in task.cells else (task.candidates, task.cells["1%"][0][1])
    pool = np.random.default_rng(0).permutation(candidates[balanced_draw(task.y[candidates], 10, 0)])[:20]
    rows = np.append(pool, scored)
    draws = [(balanced_draw(task.y[pool], 1, seed), np.arange(20, len(rows))) for seed in SEEDS]
    name = f"{task.name} pool {pool.sum()}"
    task = replace(task, name=name, X=task.X[rows], y=task.y[rows], pool=20, cells={"one": draws})
    encoder = ours.pretrained(task)
    results = {"pmt": score_cells(task, encoder.transform(task.X), ours.head_for(encoder))}
    results |= ours.untrained(task) | peers.minirocket(task)
    return {method: cells["one"]["accuracy"] for method, cells in results.items()}


if __name__ == "__main__":
    per_set(__doc__, "small_pools", SETS, measure)
