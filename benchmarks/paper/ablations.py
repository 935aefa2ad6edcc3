"""The losses, the gates and the aggregator left out in turn, and the sweeps of stride, patch and window.

python -m benchmarks.paper.ablations DATA [--only losses gates sweeps] [--paper-size]
"""

from itertools import combinations

from benchmarks.paper.study import Study

LOSSES = ("icl", "hgcl", "pcl")


def losses(study):
    variants = {
        " + ".join(kept).upper(): {f"{name}_weight": 0 for name in LOSSES if name not in kept}
        for count in (3, 2, 1)
        for kept in combinations(LOSSES, count)
    }
    sets = ["FordA", "HAR", "PhalangesOutlinesCorrect", "Wafer"]
    study.compare("Losses", variants | {"untrained": {"max_steps": 0}}, sets)


def gates(study):
    overlap = {} if study.paper_size else {"stride": 3}  # the small size's windows are disjoint, with no aggregator
    parts = ("memory_gate", "token_gate", "aggregator_gate", "aggregator", "carry")
    variants = {"PMA, overlapping": overlap} | {f"without {part}": overlap | {"without": part} for part in parts}
    variants |= {"sPMA": {"backbone": "spma"}, "without carry_gate": {"backbone": "spma", "without": "carry_gate"}}
    study.compare("Gates and aggregator", variants, ["FordA"], by_budget=True)


def sweeps(study):
    """The paper's stride is our `patch`, and its patch length is our `kernel`."""
    strides = {
        f"{tokenizer}, stride {stride}": {"tokenizer": tokenizer, "kernel": 62, "patch": stride}
        for tokenizer in ("conv", "bank")
        for stride in (6, 16, 31, 62)
    }
    study.compare("Stride, with filters of 62 samples", strides, ["FordA"], by_budget=True)
    lengths = {f"conv, length {n}": {"tokenizer": "conv", "kernel": n, "patch": 16} for n in (16, 31, 62, 124)}
    study.compare("Patch length, at a stride of 16", lengths, ["FordA"], by_budget=True)
    tokens = 128 if study.paper_size else 22
    windows = {f"{share} of the series": round(share * tokens) for share in (0.1, 0.2, 0.3, 1)}
    overlap = 2 if study.paper_size else 1
    variants = {label: {"window": size, "stride": size // overlap} for label, size in windows.items()}
    study.compare("Window", variants, ["HAR"], by_budget=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (losses, gates, sweeps)}
    study = Study(__doc__, parts)
    for name in study.arguments.only:
        parts[name](study)
