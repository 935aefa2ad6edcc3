import json

import numpy as np
import onnxruntime
import pytest

from pmt import PMTEncoder
from pmt.cli import main
from tests.samples import QUICK, waves

pytest.importorskip("onnxscript")


@pytest.mark.parametrize(
    "sizes",
    [{"patch": 4}, {"window": 5, "stride": 3, "patch": 6, "blocks": 1, "tokenizer": "conv"}],
    ids=["auto", "overlap"],
)
def test_onnx_runtime_equals_pytorch(sizes, tmp_path):
    encoder = PMTEncoder(**QUICK | sizes).fit(waves()[0] + 1e9)
    encoder.save(tmp_path / "model")
    assert main(["export", str(tmp_path / "model"), "--out", str(tmp_path)]) == 0
    interface = json.loads((tmp_path / "interface.json").read_text())
    whole, start, step = (
        onnxruntime.InferenceSession(tmp_path / f"{name}.onnx") for name in ("encoder", "stream_start", "stream_step")
    )
    assert not any(b"network.py" in path.read_bytes() for path in tmp_path.glob("*.onnx")), "a path of this machine"
    first, hop = interface["start_samples"], interface["step_samples"]
    for batch in (1, 3):
        x = waves(batch, length=max(48, first + 3 * hop), seed=1)[0] + 1e9
        x[:, 0, [0, 7, 8, first]] = np.nan
        padded = x[..., :48].copy()
        padded[1:2, :, 21:] = np.nan
        expected = encoder.encode(padded)
        for name, found in zip(("tokens", "memory", "summary"), whole.run(None, {"samples": padded}), strict=True):
            wanted = getattr(expected, name)
            np.testing.assert_allclose(found[~np.isnan(wanted)], wanted[~np.isnan(wanted)], atol=1e-4)

        stream, state = encoder.stream(), []
        for i, chunk in enumerate(np.split(x, first + hop * np.arange(4), -1)[:4]):
            feed = dict(zip(interface["state"], state, strict=True)) if i else {}
            tokens, memory, *state = (step if i else start).run(None, {"samples": chunk, **feed})
            update = stream.push(chunk)
            np.testing.assert_allclose(tokens, update.tokens, atol=1e-4)
            np.testing.assert_allclose(memory, update.memory, atol=1e-4)
