import numpy as np
import pytest
import torch

from pmt.nn.bank import FilterBank
from pmt.tasks.features.banks import _pooled


@pytest.mark.parametrize(("channels", "length"), [(1, 5), (3, 77), (14, 40), (2, 2500)])
def test_the_sweep_equals_pooling_the_responses(channels, length):
    torch.manual_seed(0)
    bank = FilterBank(channels, 24, 30, causal=False, dilations=3)
    bank.calibrate(torch.randn(4, channels, 50))
    x = torch.randn(2, channels, length + sum(bank.context))
    counted, trends = (torch.rand(2, length) < 0.8).float(), torch.randn(2, 3, length)
    over = torch.cat(list(bank.responses(x)), -1).relu() * counted[..., None]
    above = over.clamp(max=1)
    expected = torch.cat([torch.stack([over.amax(1), over.sum(1), above.sum(1)], 1), trends @ above], 1)
    np.testing.assert_allclose(_pooled(bank, x, counted, trends), expected, atol=1e-2, rtol=1e-4)
