"""The two sizes of every experiment: our own model with a short pretraining, and the paper's settings."""

SMALL_STEPS = 200
_SIZES = ("blocks", "window", "stride", "slots", "kernel", "patch", "readout_layers", "neighbours")
GEOMETRIES = {  # channels, length, and then _SIZES
    "HAR": (9, 128, 9, 26, 13, 1, 3, 1, 3, 13),
    "Epilepsy": (1, 178, 6, 12, 6, 2, 7, 3, 1, 6),
    "Wafer": (1, 152, 6, 10, 5, 3, 5, 3, 1, 5),
    "FordA": (1, 500, 4, 20, 16, 2, 62, 9, 8, 5),
    "FordB": (1, 500, 4, 20, 16, 2, 62, 9, 6, 5),
    "PhalangesOutlinesCorrect": (1, 80, 5, 6, 3, 2, 10, 3, 6, 3),
    "ElectricDevices": (1, 96, 6, 3, 2, 3, 6, 6, 6, 5),
}
_TUNED = (
    "icl_weight", "hgcl_weight", "pcl_weight", "icl_temperature", "pcl_temperature", "token_temperature",
    "window_temperature", "window_weight", "learning_rate", "noise",
)  # fmt: skip
_RELEASE = {  # the authors' settings, where they are known; the other sets keep the preset's
    "HAR": (1, 0.01, 1, 0.6, 0.6, 0.07, 0.14, 0.05, 2e-4, 0.8),
    "Wafer": (0.5, 1, 1, 0.6, 0.8, 0.1, 0.25, 1.25, 1e-4, 0.8),
    "FordA": (1, 0.5, 1, 0.8, 0.9, 0.07, 0.14, 1, 2e-4, 0.8),
    "PhalangesOutlinesCorrect": (0.5, 0.25, 0.5, 0.5, 0.7, 0.055, 0.09, 0.05, 1e-4, 0.01),
}


def small_settings(length):
    """The default's layers and views on 24 tokens, so that windows can overlap by half, and in smaller batches."""
    return {"patch": -(-length // 24), "window": 6, "batch_size": 32, "learning_rate": 3e-3, "max_steps": SMALL_STEPS}


def paper_settings(name):
    """The paper's model and recipe for one of its sets. They serve only to check the paper."""
    tuned = dict(zip(_TUNED, _RELEASE[name], strict=True)) if name in _RELEASE else {}
    return {"preset": "paper", **dict(zip(_SIZES, GEOMETRIES[name][2:], strict=True)), **tuned}
