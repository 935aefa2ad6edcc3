"""Small files for the reading tests, and the real ones where they are present."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pmt
from pmt.data.generated import RATE, vibration

SHARED = Path(__file__).parents[3] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data in ../shared/data is absent")

CLEAN = """id,time,x,y,label
007,2024-01-31 13:00:00,1.5,-1000.25,Küche
007,2024-01-31 13:00:01,2.5,20,Küche
007,2024-01-31 13:00:02,3.5,30,Küche
NA,2024-02-01 13:00:00,4.5,40,-1
NA,2024-02-01 13:00:01,5.5,50,-1
NA,2024-02-01 13:00:02,6.5,60,-1
10,2024-02-02 13:00:00,7.5,70,
10,2024-02-02 13:00:01,8.5,80,
10,2024-02-02 13:00:02,9.5,90,
"""
VALUES = [[[1.5, 2.5, 3.5], [-1000.25, 20, 30]], [[7.5, 8.5, 9.5], [70, 80, 90]], [[4.5, 5.5, 6.5], [40, 50, 60]]]


def assert_is_clean(data):
    np.testing.assert_array_equal(data.X, VALUES)
    assert data.ids.tolist() == ["007", "10", "NA"]
    assert data.y.tolist() == ["Küche", None, "-1"]
    assert [name.lower() for name in data.channels] == ["x", "y"]


def written(folder, text, name="data.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def read_text(folder, text, name="data.csv", **options):
    return pmt.read(written(folder, text, name), **options)


def recording(conditions, labelled, length=512, seed=0):
    """A generated recording with one stretch of `length` for each condition; those at `labelled` carry their label."""
    rng = np.random.default_rng(seed)
    values = np.concatenate([vibration(condition, length, rng) for condition in conditions], axis=1).round(3)
    labels = [condition if at in labelled else "" for at, condition in enumerate(conditions)]
    times = pd.date_range("2024-05-01 08:00", periods=values.shape[1], freq=pd.Timedelta(seconds=1 / RATE))
    return pd.DataFrame({"time": times, "radial": values[0], "axial": values[1], "label": np.repeat(labels, length)})
