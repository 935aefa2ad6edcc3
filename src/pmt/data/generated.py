"""Generated vibration of a rotating machine, for the demo and the tests. No part of it was measured."""

import numpy as np
import pandas as pd

CONDITIONS = ("healthy", "imbalance", "misalignment", "bearing fault")
RATE = 1000  # samples a second


def vibration(condition: str, length: int, rng: np.random.Generator) -> np.ndarray:
    """Radial and axial acceleration, (2, length), at a random speed, load and severity."""
    seconds = np.arange(length) / RATE
    angle = 2 * np.pi * rng.uniform(22, 32) * seconds + rng.uniform(0, 2 * np.pi)
    severity = rng.uniform(0.45, 1.2)
    orders = np.array([[0.5, 0.15, 0.08], [0.2, 0.1, 0.05]]) * rng.uniform(0.8, 1.2, (2, 3))  # 1×, 2×, 3× the shaft
    if condition == "imbalance":
        orders[0, 0] += severity
    if condition == "misalignment":
        orders[:, 1] += severity * np.array([0.5, 0.7])
    signal = orders @ np.sin(np.arange(1, 4)[:, None] * angle + rng.uniform(0, 2 * np.pi, (3, 1)))
    if condition == "bearing fault":  # each ball that passes the flaw rings the housing
        strikes = np.diff(np.floor(3.57 * angle / (2 * np.pi)), prepend=np.floor(3.57 * angle[0] / (2 * np.pi)))
        ring = np.exp(-seconds[:16] / 0.003) * np.cos(2 * np.pi * 310 * seconds[:16])
        signal += 1.3 * severity * np.convolve(strikes, ring)[:length] * np.array([[1.0], [0.4]])
    return rng.uniform(0.85, 1.15) * signal + rng.normal(0, 0.2, signal.shape)


def machine_log(series: int = 400, length: int = 256, labels_each: int = 6, seed: int = 0) -> tuple[pd.DataFrame, dict]:
    """A long table in which only `labels_each` series of each condition are labelled, and every id's condition."""
    rng = np.random.default_rng(seed)
    ranks = rng.permutation(series)
    truth = {f"run-{case + 1:03d}": CONDITIONS[rank % len(CONDITIONS)] for case, rank in enumerate(ranks)}
    values = np.concatenate([vibration(condition, length, rng) for condition in truth.values()], axis=1).round(3)
    labels = np.where(ranks < labels_each * len(CONDITIONS), list(truth.values()), "")
    table = {"id": np.repeat(list(truth), length), "time_s": np.tile(np.arange(length) / RATE, series)}
    return pd.DataFrame(table | {"radial": values[0], "axial": values[1], "label": np.repeat(labels, length)}), truth
