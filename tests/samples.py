"""Generated series, and estimators small enough to fit in a moment."""

import numpy as np

QUICK = {"max_steps": 2, "width": 16, "filters": 16, "verbose": False}


def waves(cases=40, channels=2, length=48, classes=2, seed=0):
    """Noisy sines whose frequency is the class."""
    rng = np.random.default_rng(seed)
    y = np.arange(cases) % classes
    phase = rng.uniform(0, 2 * np.pi, (cases, channels, 1))
    X = np.sin(phase + 0.3 * (1 + y[:, None, None]) * np.arange(length))
    return X + 0.1 * rng.standard_normal(X.shape), y
