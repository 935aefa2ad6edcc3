"""Two processes on this machine's loopback, started by torchrun."""

import os
import subprocess
import sys

import numpy as np
import torch

import pmt
from pmt.training import trainer
from tests.samples import QUICK, waves
from tests.training.worker import gradients


def torchrun(module, *arguments, restarts=0):
    launch = ["--nproc-per-node=2", f"--max-restarts={restarts}", "--local-addr=127.0.0.1"]
    launch += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    command = [sys.executable, "-m", "torch.distributed.run", *launch, "-m", module, *map(str, arguments)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    done = subprocess.run(command, capture_output=True, text=True, timeout=180, env=environment, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_two_ranks_have_the_gradients_of_one(tmp_path):
    torchrun("tests.training.worker", "gradients", tmp_path)
    for rank in (0, 1):
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), gradients(), atol=1e-5, rtol=1e-3)


def test_fit_goes_on_from_the_checkpoint_after_a_worker_is_killed(tmp_path, monkeypatch):
    X, _ = waves()
    np.save(tmp_path / "X.npy", X)
    fit = ["fit", tmp_path / "X.npy", "--out", tmp_path / "model", "--max-steps", 6, "--device", "cpu"]
    printed = torchrun("tests.training.worker", tmp_path / "steps", *fit, restarts=1)
    assert printed.count("Fitted") == 1
    steps = list(map(int, (tmp_path / "steps").read_text().split()))
    assert steps in ([1, 2, 3, 4, 4, 5, 6], [1, 2, 3, 4, 3, 4, 5, 6])  # the third step's checkpoint may be cut short
    monkeypatch.setattr(trainer, "training_dtype", lambda device: torch.float32)
    shared, alone = pmt.load(tmp_path / "model"), pmt.PMTEncoder(max_steps=6, device="cpu", verbose=False).fit(X)
    np.testing.assert_allclose([r["loss"] for r in shared.history_], [r["loss"] for r in alone.history_], rtol=1e-3)
    assert not (tmp_path / "model.checkpoint").exists()


def test_embed_shares_out_the_shards(tmp_path):
    X, _ = waves()
    (tmp_path / "shards").mkdir()
    for number, part in enumerate(np.array_split(X, 3)):
        np.save(tmp_path / "shards" / f"part-{number}.npy", part)
    encoder = pmt.PMTEncoder(**QUICK).fit(X)
    encoder.save(tmp_path / "model")
    torchrun("pmt", "embed", tmp_path / "model", tmp_path / "shards", "--out", tmp_path / "out.npy")
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), encoder.encode(X).summary, atol=1e-4)
