import pytest
import torch

from pmt.nn import PMT
from pmt.training.muon import orthogonalise
from pmt.training.recipe import choose_recipe
from pmt.training.views import ViewSettings, draw_chance, make_views


def views_of_a_ramp(settings):
    ramp = torch.arange(40.0).repeat(2, 1, 1)
    ramp[1, :, 20:] = torch.nan
    return make_views(
        ramp, torch.tensor([40, 20]), settings, draw_chance(ramp.shape, settings, torch.Generator().manual_seed(0))
    )


def test_a_view_shows_the_places_that_it_reports():
    views = views_of_a_ramp(ViewSettings(noise=0, time_warp=2, magnitude_warp=0, crop=0.5, speed=0.2, weak=False))
    assert views.lengths.tolist() == [20, 10, 20, 10]
    for x, places, length in zip(views.x[:, 0], views.places, views.lengths, strict=True):
        torch.testing.assert_close(x[:length], places[:length])
        assert x[length:].isnan().all()


def test_the_weak_view_is_not_warped_and_the_strong_one_is():
    x = views_of_a_ramp(ViewSettings(noise=0, time_warp=0.15, magnitude_warp=0.1)).x[:, 0]
    assert x[0].tolist() == list(range(40))
    assert 0.01 < (x[2] / x[0])[5:].std() < 0.3


@pytest.mark.parametrize(
    (
        "channels",
        "length",
        "blocks",
        "window",
        "stride",
        "slots",
        "kernel",
        "patch",
        "layers",
        "neighbours",
        "millions",
    ),
    [
        (9, 128, 9, 26, 13, 1, 3, 1, 3, 13, 25.5),
        (1, 178, 6, 12, 6, 2, 7, 3, 1, 6, 15.8),
        (1, 152, 6, 10, 5, 3, 5, 3, 1, 5, 15.8),
        (1, 500, 4, 20, 16, 2, 62, 9, 8, 5, 19.6),
        (1, 500, 4, 20, 16, 2, 62, 9, 6, 5, 17.2),
        (1, 80, 5, 6, 3, 2, 10, 3, 6, 3, 19.6),
        (1, 96, 6, 3, 2, 3, 6, 6, 6, 5, 22.0),
    ],
)
def test_the_paper_preset_has_the_papers_sizes(
    channels, length, blocks, window, stride, slots, kernel, patch, layers, neighbours, millions
):
    sizes = {"blocks": blocks, "window": window, "stride": stride, "slots": slots, "kernel": kernel, "patch": patch}
    sizes |= {"readout_layers": layers, "neighbours": neighbours}
    with torch.device("meta"):
        network = PMT(choose_recipe("paper", channels, length, 1000, sizes).geometry)
    assert sum(p.numel() for p in network.parameters()) / 1e6 == pytest.approx(millions, abs=0.15)


@pytest.mark.parametrize("shape", [(2, 16, 48), (2, 48, 16)])
def test_muon_evens_out_singular_values(shape):
    values = torch.linalg.svdvals(orthogonalise(torch.randn(shape, generator=torch.Generator().manual_seed(0)) * 1e-3))
    assert 0.6 < values.min() <= values.max() < 1.3


def test_a_remounted_view_keeps_its_shape_and_its_padding():
    x = views_of_a_ramp(ViewSettings(0, 0, 0, gain=0.5, offset=1.0)).x[:, 0]
    slopes = x[:, :20].diff()
    torch.testing.assert_close(slopes, slopes[:, :1].expand(-1, 19), atol=1e-4, rtol=1e-4)
    assert slopes[:, 0].min() > 0
    assert slopes[:, 0].std() > 0.1
    assert x.isnan().sum(1).tolist() == [0, 20, 0, 20]
