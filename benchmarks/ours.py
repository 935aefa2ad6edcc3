"""pmt under the classification protocol. Pretrained encoders are kept beside the results, and reused."""

import joblib
import numpy as np

import pmt
from benchmarks.cache import RESULTS
from benchmarks.protocol import score_cells
from pmt.tasks.heads import ClassifierHead


def pretrained(task, for_heads=True, **settings):
    """The encoder of a task's pool. Unless it is `for_heads`, the pool's features are not kept: they are large."""
    encoder = pmt.PMTEncoder(verbose=False, **{"random_state": task.seed} | settings)
    key = joblib.hash(repr([for_heads, encoder.get_params()]))[:12]
    folder = RESULTS / task.split / "encoders" / f"{task.name} {key}"
    if not (folder / "pmt.json").exists():
        encoder.fit(task.X[: task.pool])
        encoder.pool_ = encoder.pool_ if for_heads else None
        encoder.save(folder)
    return pmt.load(folder)


def head_for(encoder):
    """The head that `PMTClassifier` fits. Using it directly encodes each series once, not once a draw."""
    return lambda: ClassifierHead.on(encoder)


def score_groups(task, encoder, features, groups):
    """Score the head on some of the feature groups, scaled as the whole is. The trees read the last of them."""
    parts = [features[:, encoder.feature_groups_[group]] for group in groups]
    chosen = np.concatenate(parts, 1)
    pool = np.concatenate([encoder.pool_[:, encoder.feature_groups_[group]] for group in groups], 1).astype(np.float32)
    scale = np.sqrt(encoder.pool_.astype(np.float32).var(0).mean() / pool.var(0).mean())
    columns = np.r_[*(encoder.feature_groups_[group] for group in groups)]
    kinds, reads = encoder.featurizer_.kinds[columns], encoder.featurizer_.reads[columns]
    first = chosen.shape[1] - parts[-1].shape[1]
    return score_cells(task, chosen * scale, lambda: ClassifierHead(first, kinds, pool=pool * scale, reads=reads))


def auto(task):
    encoder = pretrained(task)
    features = encoder.transform(task.X)
    return {
        "pmt": score_cells(task, features, head_for(encoder)),
        "frozen features alone": score_groups(task, encoder, features, ["bank", "profile"]),
        "learned outputs alone": score_groups(task, encoder, features, ["learned"]),
    }


def untrained(task):
    encoder = pretrained(task, max_steps=0)
    return {"pmt, untrained": score_cells(task, encoder.transform(task.X), head_for(encoder))}


def large(task):
    encoder = pretrained(task, preset="large")
    return {"pmt, large": score_cells(task, encoder.transform(task.X), head_for(encoder))}
