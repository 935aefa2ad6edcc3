import pytest
import torch

from pmt.nn.bank import TAPS, FilterBank


@pytest.mark.parametrize("short", [0, 4096])
@pytest.mark.parametrize(("channels", "causal"), [(1, False), (3, True), (14, False)])
def test_responses_equal_each_filters_own_taps(monkeypatch, channels, causal, short):
    monkeypatch.setattr("pmt.nn.bank._SHORT", short)
    torch.manual_seed(0)
    bank = FilterBank(channels, 6, 30, causal, dilations=3)
    bank.calibrate(torch.randn(4, channels, 50))
    x, before = torch.randn(2, channels, 5 + sum(bank.context)), bank.context[0]
    for group, (dilation, found) in enumerate(zip(bank.dilations, bank.responses(x), strict=True)):
        source = bank.mix[group] @ x if channels > 12 else x
        source = source - source.roll(1, -1) if group % 2 else source
        for t in range(5):
            taps = source[..., before + t + dilation * (torch.arange(TAPS) - (TAPS - 1 if causal else TAPS // 2))]
            expected = taps.flatten(1) @ bank.weight[group, :-1] + bank.weight[group, -1]
            torch.testing.assert_close(found[:, t], expected, atol=1e-3, rtol=1e-4)
