import numpy as np
import pytest

from pmt.tasks.forecasting.fading import recent_levels
from pmt.tasks.forecasting.linear import Moments
from pmt.tasks.forecasting.rows import Reach, features


def errors(tracks, lags, period, horizon):
    """Fit on the first half of the origins, and return the errors (tracks, origins, horizon) on the last third."""
    windows = np.lib.stride_tricks.sliding_window_view(tracks, lags + horizon, 1)

    def examples(part):
        part = part.reshape(-1, lags + horizon)
        rows, level = features(part[:, :lags], np.empty((len(part), 0)), Reach(lags, period, horizon))
        return rows, (part[:, lags:] - level).astype(np.float32)

    moments, count = Moments(lags, 0, horizon, None), windows.shape[1]
    moments.add(*examples(windows[:, : count // 2]))
    rows, future = examples(windows[:, -count // 3 :])
    return (rows @ moments.fading(period) - future).reshape(len(tracks), -1, horizon)


@pytest.mark.parametrize(("lags", "period", "cycle"), [(50, 6, 6), (90, 6, 42), (7, 6, 6)])
def test_a_repeated_period_or_week_goes_on(lags, period, cycle):
    tracks = np.tile(np.random.default_rng(0).standard_normal((5, cycle)), 840 // cycle)
    assert np.abs(errors(tracks, lags, period, 100)).max() < 0.05


def test_one_model_follows_a_walk_and_averages_noise():
    steps = np.random.default_rng(0).standard_normal((2, 6000))
    missed = errors(np.stack([steps[0].cumsum(), steps[1]]), 100, 1, 1)
    assert (missed.std((1, 2)) < 1.08).all()  # 1 is the best possible; the last value gives 1.41 on the noise


def test_a_departure_at_a_restless_hour_counts_for_less():
    restless = np.arange(161) % 8 == 0
    track = (np.where(restless, 2, 0.1) * np.random.default_rng(0).standard_normal(161)).astype(np.float32)
    lags = np.stack([track[1:], track[:-1]])  # the first row ends at a restless hour, and the second at a calm one
    lags[:, -1] = 1.5
    plain, by_calm = recent_levels(lags, 8)[:, [0, 7]].T  # both with a half-life of 0.3 rows
    assert (plain > 0.8).all()
    assert by_calm[0] < 0.5 < 0.8 < by_calm[1]
