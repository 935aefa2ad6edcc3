"""What choosing the labels wins at the 1% budget, and how well a class without labels is flagged.

python -m benchmarks.labelling ../shared/data [--split dev]
"""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.cache import per_set
from benchmarks.ours import head_for, pretrained
from benchmarks.protocol import FEW, PRETRAINING_SEEDS, SEEDS
from pmt.tasks.heads.selection import choose


def measure(task):
    encoder = pretrained(task)
    features, y, pool = encoder.transform(task.X), task.y, task.candidates
    scored, budget = task.cells["1%"][0][1], round(0.01 * task.pool)

    def fitted(rows):
        return head_for(encoder)().fit(features[rows], y[rows])

    def accuracy(rows):
        head = fitted(rows)
        return 100 * np.mean(head.classes_[head.predict_proba(features[scored]).argmax(1)] == y[scored])

    def in_rounds(seed):
        """Half from `PMTEncoder.suggest`, and two quarters from `PMTClassifier.suggest`."""
        rows = pool[choose(features[pool], budget // 2, seed)]
        for rounds_left in (2, 1):
            rows = np.append(rows, pool[fitted(rows).suggest(features[pool], (budget - len(rows)) // rounds_left)])
        return rows

    result = {
        "random": np.mean([accuracy(np.random.default_rng(seed).permutation(pool)[:budget]) for seed in SEEDS]),
        "suggested at once": np.mean([accuracy(pool[choose(features[pool], budget, seed)]) for seed in range(3)]),
        "suggested in 3 rounds": np.mean([accuracy(in_rounds(seed)) for seed in range(3)]),
    }
    if len(classes := np.unique(y)) > 2:
        rows, scores = task.cells["5%"][0][0], []
        for hidden in classes:
            novelty, new = fitted(rows[y[rows] != hidden]).novelty(features[scored]), y[scored] == hidden
            scores.append([roc_auc_score(new, novelty), np.mean(novelty[new] > 1), np.mean(novelty[~new] > 1)])
        result |= dict(zip(["new class AUC", "new flagged", "known flagged"], 100 * np.mean(scores, 0), strict=True))
    return result


if __name__ == "__main__":
    per_set(__doc__, "labelling", FEW, measure, PRETRAINING_SEEDS)
