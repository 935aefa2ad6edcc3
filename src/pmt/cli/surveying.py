"""One pass of a classifier over all series, in chunks, keeping only what the answers and the report need."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pmt.data.dataset import Dataset
from pmt.report.projection import reducer

CHUNK = 4096  # series at a time; each has several thousand features


@dataclass(frozen=True)
class Survey:
    probabilities: np.ndarray
    novel: np.ndarray
    features: np.ndarray  # of the cases asked for, in their order
    reduced: np.ndarray  # a few numbers for every case, to draw the map from


def survey(classifier: Any, data: Dataset, keep: np.ndarray | None = None, seed: int = 0) -> Survey:
    """Classify `data`. With `keep` (indices), also gather those cases' features and what the map needs."""
    # The map's axes come from the first chunk, so that chunk must be a fair sample.
    order = np.random.default_rng(seed).permutation(len(data))
    wanted = np.full(len(data), -1)
    if keep is not None:
        wanted[keep] = np.arange(len(keep))
    probabilities, novel, kept, reduced, reduce = [], [], [], [], None
    for cases in np.array_split(order, -(-len(data) // CHUNK)):
        features = classifier.encoder_.transform(data.take(cases).X)
        probabilities.append(classifier.head_.predict_proba(features))
        novel.append(classifier.head_.is_novel(features))
        kept.append(features[wanted[cases] >= 0])
        if keep is not None:
            reduce = reduce or reducer(features)
        reduced.append(reduce(features) if reduce else np.zeros((len(cases), 0)))
    back, places = np.argsort(order), wanted[order]
    features = np.concatenate(kept)[np.argsort(places[places >= 0])]
    return Survey(
        np.concatenate(probabilities)[back], np.concatenate(novel)[back], features, np.concatenate(reduced)[back]
    )
