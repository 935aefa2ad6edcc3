"""Classification accuracy beside MiniRocket and QUANT: seven sets with few labels, and twenty with all.

    python -m benchmarks.accuracy ../shared/data [--split dev] [--methods auto untrained large minirocket quant]

Finished cells are kept in benchmarks/results, so a run resumes. Delete that folder after changing the code.
"""

from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure

from benchmarks import ours, peers
from benchmarks.cache import RESULTS, cached, split_parser
from benchmarks.protocol import FEW, PRETRAINING_SEEDS, WIDE, load_task

METHODS = {
    "auto": ours.auto,
    "untrained": ours.untrained,
    "large": ours.large,
    "minirocket": peers.minirocket,
    "quant": peers.quant,
}


def collect(data, split, methods):
    rows = []
    for name in FEW + WIDE:
        task = load_task(data, name, split)
        for method in methods:
            if method == "large" and name not in FEW:
                continue
            for seed in PRETRAINING_SEEDS if method in ("auto", "untrained") and name in FEW else [0]:
                path, cell = RESULTS / split / method / f"{name} {seed}.json", {"set": name, "seed": seed}
                for label, cells in cached(path, METHODS[method], replace(task, seed=seed)).items():
                    rows += [{"method": label, "labels": budget, **cell, **s} for budget, s in cells.items()]
    return pd.DataFrame(rows)


def plot(accuracy, path):
    """Each cell's accuracy, less the mean of the methods on it."""
    figure = Figure((9, 11), layout="constrained")
    axes = figure.subplots()
    for method, marker in zip(accuracy, "oDsv^<>", strict=False):
        axes.plot(accuracy[method] - accuracy.mean(axis=1), [*map(" ".join, accuracy.index)], marker, label=method)
    axes.set(xlabel="Accuracy less the methods' mean, in points")
    axes.grid(axis="y", alpha=0.3)
    axes.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=4)
    figure.savefig(path)


def main():
    parser = split_parser(__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=[m for m in METHODS if m != "large"])
    arguments = parser.parse_args()
    results = collect(arguments.data, arguments.split, arguments.methods)
    accuracy = results.pivot_table("accuracy", ["set", "labels"], "method", sort=False)
    print(accuracy.round(1).to_string(na_rep=""), end="\n\n")
    results["protocol"] = results.labels.map(lambda labels: "all labels" if labels == "all" else "few labels")
    by_seed = results.pivot_table("accuracy", ["protocol", "method"], "seed", sort=False).add_prefix("seed ")
    means = results.drop(columns="seed").groupby(["protocol", "method"], sort=False).mean(numeric_only=True)
    print(means.join(by_seed).round(2).to_string(na_rep=""))
    plot(accuracy, path := RESULTS / arguments.split / "accuracy.png")
    print(f"\nPlot: {path}")


if __name__ == "__main__":
    main()
