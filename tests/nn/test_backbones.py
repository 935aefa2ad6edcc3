import numpy as np
import pytest
import torch
from torch import nn

import pmt
from pmt.errors import InputError
from pmt.nn import BACKBONES, Backbone
from pmt.nn.layers import rms_norm
from tests.networks import random_network, small
from tests.samples import QUICK, waves

X, Y = waves()


class Recurrent(Backbone):
    def __init__(self, geometry):
        super().__init__(geometry)
        self.gru = nn.GRU(geometry.width, geometry.width, batch_first=True)

    def forward(self, tokens, valid):
        return tokens + self.gru(tokens.float())[0]


@pytest.mark.parametrize("name", ["transformer-xl", "xlstm", "attention", "gru"])
def test_a_backbone_without_memory_trains_classifies_and_saves(monkeypatch, tmp_path, name):
    monkeypatch.setitem(BACKBONES, "gru", Recurrent)
    model = pmt.PMTClassifier(**QUICK | {"max_steps": 25, "learning_rate": 1e-2}, backbone=name).fit(X, Y)
    first, last = model.history_[:5], model.history_[-5:]
    assert np.mean([r["loss"] for r in last]) < np.mean([r["loss"] for r in first]) - 0.2
    assert {record["pcl"] for record in model.history_} == {0}
    assert model.score(*waves(seed=1)) > 0.9

    model.save(tmp_path)
    encoder = pmt.load(tmp_path).encoder_
    padded, alone = encoder.encode([X[0, :, :27], X[1]]), model.encoder_.encode(X[:1, :, :27])
    np.testing.assert_allclose(padded.summary[0], alone.summary[0], atol=1e-4)
    assert (padded.memory.shape[:2], padded.n_windows.tolist()) == ((2, 0), [0, 0])
    with pytest.raises(InputError, match="A stream needs a memory"):
        encoder.stream()


def test_an_unknown_backbone_is_refused():
    with pytest.raises(InputError, match=r"'lstm'; expected one of 'pma'.*BACKBONES"):
        pmt.PMTEncoder(backbone="lstm").fit(X)


@pytest.mark.parametrize("estimator", [pmt.PMTSegmenter, pmt.PMTAnomalyDetector, pmt.PMTSearch])
def test_recordings_need_a_memory(estimator):
    with pytest.raises(InputError, match="needs a memory"):
        estimator(backbone="attention", **QUICK).fit(X[:, 0].ravel())


def test_transformer_xl_equals_a_loop_over_segments_with_a_cache():
    backbone = random_network(small(backbone="transformer-xl", heads=2, window=3, stride=3, blocks=2)).backbone
    tokens = torch.randn(8, 8, dtype=torch.float64, requires_grad=True)
    caches, outputs = [tokens[:0]] * 2, []
    for segment in tokens.split(3):
        for depth, layer in enumerate(backbone.layers):
            rows, caches[depth] = torch.cat([caches[depth], segment]), segment.detach()
            q, k, v = layer.qkv(rms_norm(rows)).view(-1, 3, 2, 4).unbind(1)
            relative = layer.relative(layer.sinusoids).view(-1, 2, 4)
            attended = []
            for i in range(len(rows) - len(segment), len(rows)):
                content = (q[i] + layer.content_bias.view(2, 4)) * k[: i + 1]
                place = (q[i] + layer.place_bias.view(2, 4)) * relative[: i + 1].flip(0)
                attended.append((((content + place).sum(-1, keepdim=True) / 2).softmax(0) * v[: i + 1]).sum(0))
            segment = layer.finish(segment, torch.stack(attended, 1))
        outputs.append(segment)
    literal, fast = torch.cat(outputs), backbone(tokens[None], None)[0]
    gradients = [torch.autograd.grad(result.square().sum(), tokens) for result in (fast, literal)]
    torch.testing.assert_close([fast, gradients[0]], [literal, gradients[1]])
