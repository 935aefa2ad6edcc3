import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

from pmt import PMTEncoder
from pmt.errors import InputError
from pmt.training import loop, trainer
from pmt.training.checkpoint import Checkpoint
from pmt.training.trainer import Trainer, TrainingDiverged
from tests.samples import QUICK, waves

X, _ = waves()
SETTINGS = QUICK | {"max_steps": 8, "dropout": 0.1, "batch_size": 16}


def before_step(monkeypatch, number, action):
    step = Trainer.step

    def wrapped(self, current, done):
        if current == number:
            action(self)
        return step(self, current, done)

    monkeypatch.setattr(Trainer, "step", wrapped)


def assert_resumes_to_the_same_weights(folder):
    resumed, straight = PMTEncoder(**SETTINGS, checkpoint_dir=folder).fit(X), PMTEncoder(**SETTINGS).fit(X)
    assert resumed.history_ == straight.history_
    torch.testing.assert_close(resumed.network_.state_dict(), straight.network_.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_training_lowers_each_loss_without_collapse(monkeypatch, dtype):
    monkeypatch.setattr(trainer, "training_dtype", lambda device: dtype)
    history = PMTEncoder(**QUICK | {"max_steps": 100, "learning_rate": 1e-2}).fit(X).history_
    assert [record["step"] for record in history] == list(range(1, 101))
    for name in ("icl", "hgcl", "pcl"):
        assert np.mean([r[name] for r in history[-5:]]) < np.mean([r[name] for r in history[:5]]) - 0.2
    assert history[-1]["spread"] > 0.5


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    script = f"""
import os, pytest, torch
from tests.training.test_loop import *
torch.set_num_threads({torch.get_num_threads()})
loop.CHECKPOINT_SECONDS = 0
before_step(pytest.MonkeyPatch(), 5, lambda _: os._exit(9))
PMTEncoder(**SETTINGS, checkpoint_dir={str(tmp_path)!r}).fit(X)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert len(Checkpoint(tmp_path).read()[1]["history"]) == 4
    assert_resumes_to_the_same_weights(tmp_path)


def test_ctrl_c_keeps_the_work_so_far(tmp_path, monkeypatch):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="step 3 of 8"):
        before_step(patch, 3, lambda _: os.kill(os.getpid(), signal.SIGINT))
        encoder = PMTEncoder(**SETTINGS, checkpoint_dir=tmp_path).fit(X)
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler
    assert len(encoder.history_) == 3
    assert np.isfinite(encoder.transform(X)).all()
    assert_resumes_to_the_same_weights(tmp_path)


def test_a_non_finite_loss_stops_and_is_never_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    before_step(monkeypatch, 4, lambda self: self.network.cls.data.fill_(torch.nan))
    encoder = PMTEncoder(**SETTINGS, checkpoint_dir=tmp_path)
    with pytest.raises(TrainingDiverged, match=r"step 4.*learning_rate"):
        encoder.fit(X)
    tensors, facts = Checkpoint(tmp_path).read()
    assert len(facts["history"]) == 3
    assert all(value.isfinite().all() for value in tensors.values())
    assert not hasattr(encoder, "history_")


def test_a_checkpoint_of_another_run_is_refused(tmp_path):
    PMTEncoder(**QUICK, checkpoint_dir=tmp_path).fit(X)
    with pytest.raises(InputError, match="other data"):
        PMTEncoder(**QUICK, checkpoint_dir=tmp_path).fit(X + 1)
    with pytest.raises(InputError, match="other recipe"):
        PMTEncoder(**QUICK, slots=3, checkpoint_dir=tmp_path).fit(X)
    Checkpoint(tmp_path).path.write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        PMTEncoder(**QUICK, checkpoint_dir=tmp_path).fit(X)


def test_max_time_ends_the_run(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(loop.time, "monotonic", lambda: clock[0])
    before_step(monkeypatch, 3, lambda _: clock.insert(0, 61.0))
    assert len(PMTEncoder(**SETTINGS, max_time=60).fit(X).history_) == 3


@pytest.mark.parametrize("terminal", ["0", "1"])
def test_progress_goes_to_standard_error(capsys, monkeypatch, terminal):
    monkeypatch.setenv("TTY_COMPATIBLE", terminal)
    monkeypatch.setenv("COLUMNS", "120")
    PMTEncoder(**QUICK | {"verbose": True}).fit(X)
    out, err = capsys.readouterr()
    assert not out
    assert all(word in err for word in ("icl", "hgcl", "pcl", "spread", "s left"))
    assert ("\x1b[" in err) == (terminal == "1")
