"""What a network takes from the training data before any step: channel scales and filter thresholds."""

import numpy as np
import torch
from torch import Tensor

from pmt.data.collection import Collection
from pmt.nn import PMT

_SAMPLE_CELLS = 1 << 22


def calibrate(network: PMT, crops: Collection, rng: np.random.Generator) -> Tensor:
    """Fit the scaler and the tokenizer to a sample of the crops, and return a smaller one, in raw values."""
    order, longest = rng.permutation(len(crops)), int(crops.lengths.max())
    sample = crops.batch(order[: max(2, _SAMPLE_CELLS // (crops.channels * longest))])
    for channel in range(crops.channels):
        values = sample[:, channel][~np.isnan(sample[:, channel])]
        if not len(values) or values.min() == values.max():  # a channel that is rarely present, or rarely moves
            values = _rare_values(crops, channel)
        network.scaler.centre[channel], network.scaler.spread[channel] = centre_and_spread(values)
    smaller = torch.from_numpy(sample[: max(8, (1 << 15) // longest)])
    network.tokenizer.calibrate(network.scaler(smaller))
    return smaller


def centre_and_spread(values: np.ndarray) -> tuple[float, float]:
    """The median, and the standard deviation with the tails clipped, so that a few huge outliers do not set it."""
    if not len(values):
        return 0.0, 1.0
    centre = float(np.median(values))
    moved = np.abs(values[values != centre] - centre)
    if not len(moved):
        return centre, abs(centre) or 1.0
    limit = 2 * float(np.quantile(moved, 0.95, method="lower"))
    return centre, limit * float(np.std(np.clip(values - centre, -limit, limit) / limit))


def _rare_values(crops: Collection, channel: int) -> np.ndarray:
    if isinstance(crops.series, np.ndarray):
        low, high = (f.reduce(crops.series[:, channel], axis=1) for f in (np.fmin, np.fmax))
    else:
        low, high = (np.array([f.reduce(x[channel]) for x in crops.series]) for f in (np.fmin, np.fmax))
    values = np.concatenate([low, high]).astype(np.float64)
    return values[~np.isnan(values)]
