"""Ten labels a class, on series with one channel and then with three more that have no bearing on the label.

python -m benchmarks.idle_channels ../shared/data [--split dev]

The added channels are generated noise, a generated random walk, and the set's own series in another order.
"""

from dataclasses import replace

import numpy as np

from benchmarks import ours, peers
from benchmarks.cache import per_set
from benchmarks.protocol import SEEDS, balanced_draw, score_cells

SETS = ["CricketX", "ECG5000", "FaceAll", "OSULeaf", "SwedishLeaf"]


def measure(task):
    candidates, scored = task.cells["all"][0]
    draws = [(candidates[balanced_draw(task.y[candidates], 10, seed)], scored) for seed in SEEDS]
    rng, results = np.random.default_rng(0), {}
    noise, steps = rng.standard_normal((2, *task.X.shape))
    others = np.concatenate([rng.permutation(part) for part in np.split(task.X, [task.pool])])
    wider = np.concatenate([task.X, noise, steps.cumsum(-1), others], 1)
    for count, one in ((1, task), (4, replace(task, name=f"{task.name} idle", X=wider))):
        one = replace(one, cells={"ten": draws})
        encoder = ours.pretrained(one)
        found = {"pmt": score_cells(one, encoder.transform(one.X), ours.head_for(encoder))} | peers.minirocket(one)
        results |= {f"{method}, {count}": cells["ten"]["accuracy"] for method, cells in found.items()}
    return results


if __name__ == "__main__":
    per_set(__doc__, "idle_channels", SETS, measure)
