"""pmt under the classification protocol. Pretrained encoders are kept beside the results, and reused."""

import numpy as np

import pmt
from benchmarks.cache import RESULTS
from benchmarks.protocol import score_cells
from pmt.tasks.heads import ClassifierHead


def pretrained(task, **settings):
    """The encoder of a task's training split, which the development and test runs share."""
    folder = RESULTS / "encoders" / " ".join([task.name, *(f"{key}={value}" for key, value in settings.items())])
    if not (folder / "pmt.json").exists():
        pmt.PMTEncoder(verbose=False, **settings).fit(task.X[: task.pool]).save(folder)
    return pmt.load(folder)


def head_for(encoder):
    """The head that `PMTClassifier` fits. Using it directly encodes each series once, not once a draw."""
    return lambda: ClassifierHead(encoder.feature_groups_["learned"].start, encoder.featurizer_.kinds)


def score_groups(task, encoder, features, groups):
    """Score the head on some of the feature groups, scaled as the whole is. The trees read the last of them."""
    parts = [features[:, encoder.feature_groups_[group]] for group in groups]
    chosen = np.concatenate(parts, 1)
    chosen /= np.sqrt(chosen[: task.pool].var(0).mean() / features[: task.pool].var(0).mean())
    kinds = np.concatenate([encoder.featurizer_.kinds[encoder.feature_groups_[group]] for group in groups])
    return score_cells(task, chosen, lambda: ClassifierHead(chosen.shape[1] - parts[-1].shape[1], kinds))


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
