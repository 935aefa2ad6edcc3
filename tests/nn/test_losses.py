import math

import torch
from hypothesis import given
from hypothesis import strategies as st

from pmt.nn import Pairing, hgcl, icl, pcl
from pmt.nn.losses.hgcl import any_in_window
from pmt.nn.losses.negatives import pick_negatives
from tests.networks import assert_same_with_gradients
from tests.reference import losses as reference

lengths = st.lists(st.integers(1, 12), min_size=2, max_size=4)


def draw_negatives(valid, count):
    return pick_negatives(valid, torch.rand(count, generator=torch.Generator().manual_seed(count), dtype=torch.float64))


def rows_and_pairing(lengths, shift, *trailing):
    """Two views of each series, the second `shift` places later where the series is long enough."""
    torch.manual_seed(0)
    lengths = torch.tensor(lengths)
    places = torch.arange(int(lengths.max())) + torch.cat([0 * lengths, (lengths - 1).clamp(max=shift)])[:, None]
    valid = torch.arange(places.shape[1]) < lengths.repeat(2)[:, None]
    rows = torch.randn(*valid.shape, *trailing, dtype=torch.float64, requires_grad=True)
    return rows, Pairing.nearest(places.double(), valid, 0.5)


@given(st.integers(2, 6))
def test_icl_equals_the_literal_loss(batch):
    rows, _ = rows_and_pairing([1] * batch, 0, 5)
    assert_same_with_gradients([icl(rows[:, 0], 0.6)], [reference.icl(rows[:, 0], 0.6)], [rows])


@given(lengths, st.integers(0, 3), st.integers(1, 3))
def test_pcl_equals_the_literal_loss(lengths, shift, slots):
    memory, pairing = rows_and_pairing(lengths, shift, slots, 5)
    arguments = (memory, pairing, draw_negatives(pairing.valid.repeat_interleave(slots, 1), 20), 0.8)
    assert_same_with_gradients([pcl(*arguments)], [reference.pcl(*arguments)], [memory])


@given(lengths, st.integers(0, 3))
def test_hgcl_equals_the_literal_loss(lengths, shift):
    tokens, pairing = rows_and_pairing(lengths, shift, 5)
    negatives = (draw_negatives(pairing.valid, 20), draw_negatives(any_in_window(pairing.valid), 20))
    arguments = (tokens, pairing, negatives, (0.07, 0.14))
    assert_same_with_gradients(hgcl(*arguments), reference.hgcl(*arguments), [tokens])


def test_hgcl_by_hand():
    # Two series of two equal tokens, at right angles to each other: each anchor has one neighbour and one negative.
    tokens = torch.eye(2, dtype=torch.float64).repeat(2, 1)[:, None].expand(4, 2, 2)
    pairing = Pairing.nearest(torch.arange(2.0).expand(4, 2), torch.ones(4, 2, dtype=torch.bool), 0.5)
    token_term, window_term = hgcl(tokens, pairing, (torch.tensor([0, 2]), torch.tensor([0, 1])), (0.5, 0.25))
    q = math.exp(-1 / (2 * 0.8**2))
    assert math.isclose(token_term, -2 + math.log(math.exp(2) + math.exp(2 * q) + 1))
    assert math.isclose(window_term, -4 + math.log(math.exp(4) + 1 + 1))


def test_rows_pair_with_the_same_place_in_the_other_view():
    pairing = Pairing.nearest(torch.tensor([[0.0, 1, 2, 3], [2, 3, 4, 5]]), torch.ones(2, 4, dtype=torch.bool), 0.5)
    assert pairing.paired.tolist() == [[False, False, True, True], [True, True, False, False]]
    assert pairing.partner[pairing.paired].tolist() == [0, 1, 2, 3]


def test_padding_is_never_a_negative():
    valid = torch.tensor([[True, False, False], [True, True, False]])
    assert set(draw_negatives(valid, 200).tolist()) == {0, 3, 4}
