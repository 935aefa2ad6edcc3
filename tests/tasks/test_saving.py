import json
import os
from pathlib import Path

import numpy as np
import pytest

from pmt import PMTClassifier, PMTEncoder, PMTRegressor, load
from pmt.errors import InputError
from tests.samples import QUICK, waves

X, y = waves(12)


@pytest.fixture
def saved(tmp_path):
    PMTClassifier(**QUICK).fit(X, y).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    ("fit", "method"),
    [
        (lambda: PMTEncoder(**QUICK, backbone="spma").fit(X), "transform"),
        (lambda: PMTClassifier(**QUICK, class_weight={0: 2.0}).fit(X, y), "predict_proba"),
        (lambda: PMTClassifier(**QUICK).fit(X, np.array(["007", "Küche"])[y]), "predict"),
        (lambda: PMTClassifier(**QUICK, random_state=np.random.default_rng(0)).fit(X, y > 0), "predict"),
        (lambda: PMTClassifier(encoder=PMTEncoder(**QUICK)).fit(X, y), "novelty"),
        (lambda: PMTRegressor(encoder=PMTEncoder(**QUICK).fit(X)).fit(X, y + 1e9), "predict"),
    ],
)
def test_a_loaded_estimator_gives_the_same_answers(fit, method, tmp_path):
    estimator = fit()
    estimator.save(tmp_path)
    loaded = load(tmp_path)
    np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(estimator, method)(X), strict=True)
    assert loaded.history_ == estimator.history_
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".safetensors"]


def test_saving_again_replaces_the_model_and_nothing_else(saved):
    (saved / "notes.txt").write_text("mine")
    PMTEncoder(**QUICK).fit(X).save(saved)
    assert isinstance(load(saved), PMTEncoder)
    assert sorted(path.suffix for path in saved.iterdir()) == [".json", ".safetensors", ".txt"]


@pytest.mark.parametrize("failing_write", [1, 2])
def test_a_failed_save_leaves_the_earlier_model_whole(saved, monkeypatch, failing_write):
    before, writes = load(saved).predict_proba(X), iter(range(1, 3))

    def fsync(_):
        if next(writes) == failing_write:
            raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        PMTEncoder(**QUICK).fit(X).save(saved)
    np.testing.assert_array_equal(load(saved).predict_proba(X), before)


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.safetensors", Path.unlink),
        ("*.safetensors", lambda path: path.write_bytes(path.read_bytes()[:-1] + b"\x7f")),
        ("*.json", Path.unlink),
        ("*.json", lambda path: path.write_text(path.read_text()[:100])),
        ("*.json", lambda path: path.write_text(path.read_text().replace('"patch": ', '"patch": 1'))),
        ("*.json", lambda path: path.write_text("[]")),
    ],
)
def test_a_damaged_folder_is_refused_by_name(saved, pattern, damage):
    damage(next(saved.glob(pattern)))
    with pytest.raises(InputError, match=r"model is (damaged|not a saved model)"):
        load(saved)


def test_a_newer_format_is_refused(saved):
    (saved / "pmt.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"model has format 99.*Upgrade pmt"):
        load(saved)


def test_a_saved_model_does_not_name_its_checkpoint(tmp_path):
    PMTEncoder(**QUICK, checkpoint_dir=tmp_path / "private place").fit(X).save(tmp_path / "model")
    assert "private place" not in (tmp_path / "model" / "pmt.json").read_text()
