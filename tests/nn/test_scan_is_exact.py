import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pmt.nn.layers import Linear
from tests.networks import assert_same_with_gradients, geometries, random_network, random_series, small
from tests.reference import network as reference


def real_rows(geometry, lengths, tokens, memory, summary):
    counts = [geometry.token_count(n) for n in lengths.tolist()]
    return [
        torch.cat([x[:k] for x, k in zip(tokens, counts, strict=True)]),
        torch.cat([x[: geometry.window_count(k)] for x, k in zip(memory, counts, strict=True)]),
        summary,
    ]


@settings(max_examples=60)
@given(geometries(), st.lists(st.integers(1, 45), min_size=1, max_size=3), st.sampled_from([0.0, 0.3]))
@example(small(window=4, stride=4), [16, 16], 0.0)  # S = W
@example(small(window=7, stride=3), [30, 11], 0.3)  # S does not divide W; padding; missing values
@example(small(window=7, stride=2), [3], 0.0)  # shorter than a window
@example(small(window=4, stride=2, slots=1), [70, 9], 0.0)  # one slot; several blocks of local attention
@example(small(window=5, stride=5, backbone="spma", blocks=4), [23, 10, 1], 0.3)
def test_outputs_and_gradients_equal_the_literal_method(geometry, lengths, missing):
    network = random_network(geometry)
    x, lengths = random_series(geometry.channels, lengths, missing)
    fast = network(x, lengths if len(set(lengths.tolist())) > 1 else None)[:3]
    literal = reference.forward(network, x, lengths)
    assert_same_with_gradients(
        real_rows(geometry, lengths, *fast), real_rows(geometry, lengths, *literal), list(network.parameters())
    )


@given(geometries(), st.integers(1, 30))
def test_padding_and_batch_mates_do_not_change_a_series(geometry, length):
    network = random_network(geometry)
    x, lengths = random_series(geometry.channels, [length, 50], missing=0.2)
    together = [value[:1] for value in network(x, lengths)[:3]]
    alone = network(x[:1, :, :length])[:3]
    torch.testing.assert_close(real_rows(geometry, lengths[:1], *together), [alone[0][0], alone[1][0], alone[2]])


@settings(max_examples=80)
@example(small(window=4, stride=2, blocks=3), [1, 2], 0)  # nothing is left for the last call
@example(small(window=4, stride=4), [2], 0)
@given(geometries(), st.lists(st.integers(1, 3), min_size=1, max_size=4), st.integers(0, 12))
def test_chunks_with_state_equal_the_whole(geometry, hops, rest):
    network = random_network(geometry)
    sizes = [network.lag + network.hop * hops[0], *(network.hop * n for n in hops[1:]), rest]
    x, _ = random_series(geometry.channels, [sum(sizes)] * 2, missing=0.2)
    state, parts, shapes = None, [], []
    for i, chunk in enumerate(x.split(sizes, -1)):
        parts.append(network(chunk, state=state, final=i == len(hops)))
        state = parts[-1].state
        shapes.append([{name: value.shape for name, value in stage.items()} for stage in state])
    whole = network(x)
    torch.testing.assert_close(torch.cat([part.tokens for part in parts], 1), whole.tokens)
    torch.testing.assert_close(torch.cat([part.memory for part in parts], 1), whole.memory)
    assert all(shape == shapes[0] for shape in shapes[:-1])


@given(geometries(), st.integers(1, 120), st.integers(1, 30))
def test_encoding_in_pieces_equals_encoding_at_once(geometry, length, piece):
    network = random_network(geometry)
    x, _ = random_series(geometry.channels, [length, length], missing=0.1)
    torch.testing.assert_close(network.in_pieces(x, piece)[:3], network(x)[:3], atol=1e-8, rtol=1e-8)


def test_large_products_equal_plain_ones(monkeypatch):
    monkeypatch.setattr("pmt.nn.layers._AVX512", True)
    layer, x = Linear(64, 24), torch.randn(3, 200, 64, requires_grad=True)
    results = [layer(x), x @ layer.weight.T + layer.bias]
    gradients = [torch.autograd.grad(result.square().sum(), [x, *layer.parameters()]) for result in results]
    torch.testing.assert_close([results[0], *gradients[0]], [results[1], *gradients[1]], atol=1e-3, rtol=1e-4)
