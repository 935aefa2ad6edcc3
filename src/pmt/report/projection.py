"""Features to points on a map, in time and memory that grow linearly with the number of series."""

from collections.abc import Callable

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

ANCHORS = 1200
COMPONENTS = 24


def reducer(sample: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from features to their leading principal components, as found in a standardised `sample`."""
    sample = sample[:ANCHORS]
    mean, scale = sample.mean(0), sample.std(0)
    scale = np.where(scale > 1e-6 * (1 + np.abs(mean)), scale, np.inf)
    with np.errstate(invalid="ignore"):  # identical series have no variance to share out
        axes = PCA(min(COMPONENTS, *sample.shape), random_state=0).fit((sample - mean) / scale).components_
    return lambda features: ((features - mean) / scale).clip(-8, 8) @ axes.T


def project(features: np.ndarray) -> np.ndarray:
    """Points (cases, 2): t-SNE of some anchors, with every other series placed among its nearest anchors."""
    order = np.random.default_rng(0).permutation(len(features))
    anchors, others = order[:ANCHORS], order[ANCHORS:]
    reduced = features if features.shape[1] <= COMPONENTS else reducer(features[anchors])(features)
    points = np.zeros((len(reduced), 2))
    if len(anchors) < 30 or reduced.shape[1] < 2 or not reduced[anchors].std(0).any():
        points[:, : reduced.shape[1]] = reduced[:, :2]
        return points
    layout = TSNE(perplexity=min(30, len(anchors) / 4), max_iter=400, random_state=0)
    points[anchors] = layout.fit_transform(reduced[anchors])
    if len(others):
        distances, nearest = NearestNeighbors(n_neighbors=4).fit(reduced[anchors]).kneighbors(reduced[others])
        around = points[anchors][nearest]
        # An anchor that lies far off on the map would pull the point into the empty space between two clusters.
        close = np.linalg.norm(around - around[:, :1], axis=2) < 0.08 * np.ptp(points)
        weights = close / (distances + 1e-9) ** 2
        points[others] = (around * weights[..., None]).sum(1) / weights.sum(1, keepdims=True)
    return points
