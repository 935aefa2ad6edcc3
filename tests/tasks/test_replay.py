"""Small calls that come often are recorded, and then give the same results."""

import os
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from pmt import PMTEncoder
from pmt.tasks import replay
from tests.samples import QUICK, waves

KINDS = {
    "auto": {},
    "shifted": {"backbone": "spma", "blocks": 3},
    "overlap": {"window": 5, "stride": 2, "causal": True, "tokenizer": "conv"},
}


def fitted(kind="auto", channels=2):
    return PMTEncoder(**QUICK | KINDS[kind], device="cpu").fit(series(4, 48, channels))


def series(count, length, channels=2):
    return waves(count, length=length, seed=3)[0][:, np.arange(channels) % 2] + 1e9


def graphs(module):
    return sum(graph is not None for graph in replay._known[module].graphs.values())


@pytest.mark.parametrize(("hops", "recordings"), [(1, 1), (9.7, 2)])
@pytest.mark.parametrize("kind", KINDS)
def test_recorded_steps_equal_the_whole_and_fill_later_gaps(kind, hops, recordings):
    encoder = fitted(kind)
    stream, size = encoder.stream(), int(hops * encoder.network_.hop)
    x = series(1, 45 * size)
    x[..., 41 * size : 43 * size + 1] = np.nan
    updates = [stream.push(chunk) for chunk in np.split(x[0], 45, -1)]
    assert graphs(encoder.network_) == recordings
    updates.append(pickle.loads(pickle.dumps(stream)).flush())
    np.testing.assert_allclose(np.concatenate([u.tokens for u in updates]), encoder.encode(x).tokens[0], atol=1e-4)


@pytest.mark.parametrize(("kind", "channels"), [("auto", 1), ("auto", 14), ("shifted", 2), ("overlap", 2)])
def test_recorded_single_series_equal_their_batch(kind, channels):
    encoder, X = fitted(kind, channels), series(25, 41, channels)
    X[-2:, :, 5:12] = X[-1, 0, 40:] = np.nan
    alone = np.concatenate([encoder.transform(x[None]) for x in X])
    assert graphs(encoder.network_) == 1
    np.testing.assert_allclose(alone, encoder.transform(X), atol=2e-3)


def test_a_change_of_weights_drops_the_recording():
    encoder, X = fitted(), series(2, 41)
    before = [encoder.encode(X[:1]).summary for _ in range(21)][-1]
    assert graphs(encoder.network_) == 1
    with torch.no_grad():
        encoder.network_.cls += torch.arange(16)
    after = encoder.encode(X[:1]).summary
    assert np.abs(after - before).max() > 0.1
    np.testing.assert_allclose(after, encoder.encode(X).summary[:1], atol=1e-5)


@pytest.mark.parametrize("fault", [lambda *_: 1 / 0, lambda *_: lambda x: (x + 1,)])
def test_a_recording_that_fails_or_errs_is_not_used(fault, monkeypatch):
    monkeypatch.setattr(replay, "_record", fault)
    module = torch.nn.Identity().eval()
    assert [replay.recorded(module, lambda x: (x,), torch.ones(3)) for _ in range(25)] == [None] * 25


def test_threads_record_side_by_side_and_leave_warnings_on():
    encoder, filters = fitted(), list(warnings.filters)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda length: [encoder.encode(series(1, length)) for _ in range(21)], (20, 21, 22)))
    assert graphs(encoder.network_) == 3
    assert warnings.filters == filters


def test_onnx_runtime_starts_without_its_telemetry(tmp_path):
    script = """
import os, sys, torch, pmt.cli, pmt.tasks.replay as replay
assert "onnxruntime" not in sys.modules
module = torch.nn.Identity().eval()
assert [replay.recorded(module, lambda x: (x + 1,), torch.ones(3)) for _ in range(20)][-1]
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    subprocess.run([sys.executable, "-c", script], env=kept | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("Microsoft"))  # where it would keep the machine's id
