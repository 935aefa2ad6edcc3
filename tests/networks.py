"""Small random networks and inputs."""

import torch
from hypothesis import strategies as st

from pmt.nn import PMT, Geometry

WITHOUT = [None] * 6 + ["carry", "memory_gate", "token_gate", "carry_gate", "aggregator", "aggregator_gate"]


@st.composite
def geometries(draw):
    shifted = draw(st.integers(0, 3)) == 0
    window = draw(st.integers(2 if shifted else 1, 7))
    heads = draw(st.integers(1, 3))
    return Geometry(
        channels=draw(st.integers(1, 3)), patch=draw(st.integers(1, 4)), kernel=draw(st.integers(1, 20)),
        tokenizer=draw(st.sampled_from(["bank", "conv"])), filters=8, causal=draw(st.booleans()), width=4 * heads,
        heads=heads, blocks=draw(st.integers(1, 3)), window=window,
        stride=window if shifted else draw(st.integers(1, window)), slots=draw(st.integers(1, 3)),
        backbone="spma" if shifted else "pma", trace=draw(st.booleans()), without=draw(st.sampled_from(WITHOUT)),
        readout_layers=draw(st.integers(1, 2)), neighbours=draw(st.integers(0, 5)),
    )  # fmt: skip


def small(**sizes):
    return Geometry(**{"channels": 1, "patch": 1, "kernel": 1, "tokenizer": "conv", "filters": 8, "width": 8} | sizes)


def random_network(geometry, seed=0):
    """In float64, with every parameter moved off its initial value, since many start at zero."""
    torch.manual_seed(seed)
    network = PMT(geometry).double().eval()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.3 * torch.randn_like(parameter)
    return network


def random_series(channels, lengths, missing=0.0):
    lengths = torch.tensor(lengths)
    x = torch.randn(len(lengths), channels, int(lengths.max()), dtype=torch.float64)
    absent = (torch.rand_like(x) < missing) | (torch.arange(x.shape[-1]) >= lengths[:, None, None])
    return x.masked_fill(absent, torch.nan), lengths


def assert_same_with_gradients(fast, literal, inputs):
    weights = [torch.randn_like(value) for value in fast]
    gradients = [
        torch.autograd.grad(
            sum((value * w).sum() for value, w in zip(values, weights, strict=True)), inputs, materialize_grads=True
        )
        for values in (fast, literal)
    ]
    torch.testing.assert_close([*fast, *gradients[0]], [*literal, *gradients[1]], atol=1e-8, rtol=1e-8)
