"""What can reach what, shown by changing an input."""

from dataclasses import replace

import pytest
import torch

from tests.networks import random_network, small


def changed(before, after):
    """Which rows along axis 1 differ."""
    return ((before - after).abs().flatten(2).amax((0, 2)) > 1e-12).tolist()


def bumped(x, axis, index):
    return x.index_add(axis, torch.tensor([index]), torch.randn_like(x.narrow(axis, index, 1)))


def test_the_mask():
    scan = random_network(small(window=5, stride=5)).backbone.blocks[0].scan
    tokens, slots, carry = (torch.randn(*shape, 8, dtype=torch.float64) for shape in [(1, 5), (1, 1, 2), (1, 2)])

    def reached(*inputs):
        before, after = scan(tokens, slots, carry, None), scan(*inputs, None)
        return [changed(a[:, 0], b[:, 0]) for a, b in zip(before, after, strict=True)]

    assert reached(bumped(tokens, 1, 2), slots, carry) == [[False, False, True, True, True], [True, True]]
    assert reached(bumped(tokens, 1, 4), slots, carry) == [[False, False, False, False, True], [True, True]]
    assert reached(tokens, bumped(slots, 2, 0), carry) == [[False] * 5, [True, True]]
    assert reached(tokens, slots, bumped(carry, 1, 0)) == [[True] * 5, [True, True]]


@pytest.mark.parametrize(
    ("sizes", "ahead"),
    [
        ({"window": 4, "stride": 4, "blocks": 3}, 0),
        ({"window": 6, "stride": 2, "blocks": 1}, 3),  # a position and the W − S − 1 after it are in the carry
        ({"window": 7, "stride": 3, "blocks": 1}, 3),
        ({"window": 6, "stride": 6, "blocks": 2, "backbone": "spma"}, 2),
    ],
)
def test_look_ahead_is_bounded(sizes, ahead):
    network, x = random_network(small(**sizes)), torch.randn(1, 1, 40, dtype=torch.float64)
    reach = [t - changed(network(x).tokens, network(bumped(x, 2, t)).tokens).index(True) for t in range(40)]
    assert max(reach) == ahead


@pytest.mark.parametrize("tokenizer", ["bank", "conv"])
def test_causal_filters_see_no_later_patch(tokenizer):
    geometry = small(tokenizer=tokenizer, patch=3, kernel=30, causal=True, filters=32)
    x = torch.randn(1, 1, 60, dtype=torch.float64)
    for causal in (True, False):
        network = random_network(replace(geometry, causal=causal))
        first = changed(network(x).tokens, network(bumped(x, 2, 30)).tokens).index(True)
        assert first == 10 if causal else first < 10


def test_an_early_event_reaches_the_last_window_only_through_the_carry():
    network = random_network(small(window=4, stride=4, blocks=2))
    x = torch.randn(1, 1, 16, dtype=torch.float64)
    with_event = bumped(x, 2, 1)

    def last_memory(series, carry_from):
        state = network(series[..., :8], final=False).state
        donor = network(carry_from[..., :8], final=False).state
        for block in (1, 2):
            state[block]["carry"] = donor[block]["carry"]
        return network(series[..., 8:], state=state).memory[:, -1]

    plain = last_memory(x, x)
    assert not torch.allclose(last_memory(with_event, with_event), plain)
    assert torch.equal(last_memory(with_event, x), plain)


def test_the_worked_example_has_17_windows():
    output = random_network(small(window=100, stride=25, blocks=1))(torch.randn(1, 1, 500, dtype=torch.float64))
    assert (output.tokens.shape, output.memory.shape, output.summary.shape) == ((1, 500, 8), (1, 17, 2, 8), (1, 8))


def test_the_bank_misses_no_sample_at_a_stride_wider_than_its_filters():
    x = torch.zeros(1, 1, 80, dtype=torch.float64)
    seen = {}
    for name in ("bank", "conv"):
        network = random_network(small(tokenizer=name, patch=40, kernel=10, filters=32))
        seen[name] = [any(changed(network(x).tokens, network(bumped(x, 2, t)).tokens)) for t in range(80)]
    assert all(seen["bank"])
    assert sum(seen["conv"]) == 20


@pytest.mark.parametrize("without", [None, "carry"])
def test_the_trace_holds_an_early_level_until_the_carry_is_cut(without):
    sizes = {"tokenizer": "bank", "kernel": 10, "heads": 2, "window": 4, "stride": 4, "trace": True}
    network, x = random_network(small(**sizes, neighbours=0, without=without)), torch.zeros(2, 1, 40).double()
    x[1, :, :4] = 3
    plain, raised = network(x).memory[:, -1, :, -2]
    torch.testing.assert_close(raised - plain, torch.full_like(plain, 0 if without else 3 * 0.1 * 0.9**9))


def test_the_trace_counts_each_sample_once_wherever_the_series_ends():
    network = random_network(small(tokenizer="bank", patch=5, kernel=10, heads=2, window=4, stride=4, trace=True))
    x = torch.zeros(3, 1, 17).double()
    x[1, :, 3] = x[2, :, 16] = 3
    padded = torch.nn.functional.pad(x, (0, 3), value=torch.nan)
    for output in (network(x), network(padded, torch.full((3,), 17))):
        plain, *raised = output.memory[:, 0, 0, -2].tolist()
        assert raised == pytest.approx([plain + 0.1 * 3 / 20] * 2)
