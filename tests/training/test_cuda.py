"""What a GPU must do as a CPU does. The rest of the suite runs on the GPU too, where there is one."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import pmt
from pmt import PMTEncoder
from pmt.nn import BACKBONES
from pmt.nn.backbones.attention import FullAttention
from pmt.training import trainer
from tests.samples import QUICK, waves
from tests.training.test_devices import RAGGED, VARIANTS, X

pytestmark = [pytest.mark.cuda, pytest.mark.filterwarnings("error:The step cannot be one CUDA graph")]
TRAINED = QUICK | {"max_steps": 10}


@pytest.mark.parametrize("sizes", VARIANTS)
def test_cuda_encodes_as_the_cpu_does(sizes):
    cpu, cuda = (PMTEncoder(**QUICK | sizes | {"max_steps": 0}, device=name).fit(X) for name in ("cpu", "cuda"))
    np.testing.assert_allclose(cuda.transform(RAGGED), cpu.transform(RAGGED), atol=1e-2)
    np.testing.assert_allclose(cuda.encode(RAGGED).tokens, cpu.encode(RAGGED).tokens, atol=1e-4)


@pytest.mark.parametrize("sizes", VARIANTS)
def test_the_cuda_graph_trains_as_the_cpu_does(monkeypatch, sizes):
    monkeypatch.setattr(trainer, "training_dtype", lambda device: torch.float32)
    cpu, cuda = (PMTEncoder(**TRAINED | sizes, device=name).fit(X) for name in ("cpu", "cuda"))
    np.testing.assert_allclose([r["loss"] for r in cuda.history_], [r["loss"] for r in cpu.history_], rtol=0.02)


@pytest.mark.parametrize("sizes", VARIANTS)
def test_one_seed_gives_one_result(sizes):
    first, second = (PMTEncoder(**TRAINED | sizes, dropout=0.1).fit(RAGGED) for _ in range(2))
    np.testing.assert_array_equal(first.transform(X), second.transform(X))


def test_threads_capture_their_graphs_side_by_side():
    def losses(seed):
        return PMTEncoder(**TRAINED, random_state=seed).fit(X).history_

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(losses, range(6))) == list(map(losses, range(6)))


def test_a_detector_from_the_gpu_scores_alike_on_the_cpu(tmp_path):
    x = waves(1, length=3000)[0][0]
    detector = pmt.PMTAnomalyDetector(max_steps=10, verbose=False).fit(x[:, :2000])
    detector.save(tmp_path)
    np.testing.assert_allclose(pmt.load(tmp_path, "cpu").score_samples(x), detector.score_samples(x), atol=1e-2)


def test_a_backbone_that_reads_values_back_trains_without_the_graph(monkeypatch):
    class Reading(FullAttention):
        def forward(self, tokens, valid):
            assert tokens.isfinite().all()
            return super().forward(tokens, valid)

    monkeypatch.setitem(BACKBONES, "reading", Reading)
    graphed = PMTEncoder(**TRAINED, dropout=0.1, backbone="attention").fit(X)
    with pytest.warns(UserWarning, match="cannot be one CUDA graph"):
        eager = PMTEncoder(**TRAINED, dropout=0.1, backbone="reading").fit(X)
    np.testing.assert_allclose(eager.transform(X), graphed.transform(X), atol=1e-3)
    assert torch.rand(2, device="cuda").isfinite().all()  # a failed capture can leave the generator unusable
