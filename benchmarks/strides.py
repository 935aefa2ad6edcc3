"""FordA with 5% of its labels, over the paper's sweep of strides, for both tokenizers.

    python -m benchmarks.strides ../shared/data [--split dev]

The head reads the learned outputs alone, since the wide banks have no stride.
"""

from dataclasses import replace

from benchmarks.cache import per_set
from benchmarks.ours import pretrained, score_groups

KERNEL = 62
STRIDES = (6, 16, 31, 62)


def measure(task):
    task, result = replace(task, cells={"5%": task.cells["5%"]}), {}
    for tokenizer in ("conv", "bank"):
        for stride in STRIDES:
            encoder = pretrained(task, tokenizer=tokenizer, kernel=KERNEL, patch=stride, max_steps=400)
            scores = score_groups(task, encoder, encoder.transform(task.X), ["learned"])
            result[f"{tokenizer} {stride}"] = scores["5%"]["accuracy"]
    return result


if __name__ == "__main__":
    per_set(__doc__, "strides", ["FordA"], measure)
