"""Files that earlier versions saved must open, whole. Never write these again: add a folder for a new format.

Each numbered folder was made from generated series, and holds the answers of the version that made it.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pmt
from pmt.tasks.saving import FORMAT


@pytest.fixture(params=range(1, FORMAT + 1))
def folder(request):
    return Path(__file__).parent / str(request.param)


@pytest.fixture
def recorded(folder):
    return {name: np.array(value) for name, value in json.loads((folder / "recorded.json").read_text()).items()}


def test_a_classifier(folder, recorded):
    classifier = pmt.load(folder / "classifier")
    assert classifier.classes_.tolist() == ["fast", "slow"]
    np.testing.assert_allclose(classifier.predict_proba(recorded["new"]), recorded["probabilities"], atol=1e-3)
    np.testing.assert_allclose(classifier.encoder_.encode(recorded["new"]).summary, recorded["summary"], atol=1e-3)


def test_a_stream(folder, recorded):
    np.testing.assert_allclose(
        pmt.load(folder / "stream").push(recorded["new"][0]).memory, recorded["memory"], atol=1e-3
    )


def test_a_forecaster(folder, recorded):
    forecast = pmt.load(folder / "forecaster").update([1.0]).predict(quantile=0.9)
    assert forecast.index[0] == pd.Timestamp("2024-02-11", tz="Europe/Berlin")
    np.testing.assert_allclose(forecast, recorded["forecast"], atol=1e-3)


def test_a_checkpoint(folder, recorded, tmp_path):
    shutil.copytree(folder / "checkpoint", tmp_path, dirs_exist_ok=True)
    encoder = pmt.load(folder / "classifier").encoder_
    resumed = pmt.PMTEncoder(**encoder.get_params() | {"checkpoint_dir": tmp_path}).fit(recorded["training"])
    assert resumed.history_ == encoder.history_
    np.testing.assert_allclose(resumed.encode(recorded["new"]).summary, recorded["summary"], atol=1e-3)
