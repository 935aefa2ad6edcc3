"""Many series are worked on together, yet each gets what it would get alone."""

import numpy as np
import pytest

from pmt import PMTEncoder
from pmt.tasks.forecasting import building, rows
from pmt.tasks.forecasting.rows import tokens_at
from tests.tasks.test_forecaster import linear


def test_series_that_share_a_pass_get_their_own_tokens(monkeypatch):
    monkeypatch.setattr(building, "_TOGETHER", 500)
    rng = np.random.default_rng(0)
    signals = [rng.normal(size=(2, length)) for length in (30, 300, 1, 100, 90, 100)]
    drawn = [np.nonzero((rng.random(x.shape) < 0.5) & (np.arange(x.shape[1]) > 0)) for x in signals]
    encoder = PMTEncoder(**building._ENCODER | {"max_steps": 0}, verbose=False).fit(signals[1])
    for found, signal, at in zip(building._tokens(encoder, signals, drawn), signals, drawn, strict=True):
        np.testing.assert_allclose(found, tokens_at(encoder.stream(), signal, *at), atol=1e-4)


@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_the_size_of_a_block_changes_no_forecast(quantile, monkeypatch):
    rng = np.random.default_rng(0)
    series = [rng.normal(size=(2, length)).cumsum(1) for length in (2, 40, 90, 9, 90, 60)]
    model = linear().fit(series)
    together = model.predict(quantile=quantile)
    monkeypatch.setattr(rows, "_BLOCK_CELLS", 1000)
    np.testing.assert_allclose(model.predict(quantile=quantile), together, atol=1e-4)
    np.testing.assert_allclose(linear().fit(series).predict(quantile=quantile), together, atol=1e-2)
