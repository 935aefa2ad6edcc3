from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from sklearn.base import clone

from pmt import PMTEncoder, PMTRegressor
from pmt.errors import InputError
from tests.samples import QUICK


@pytest.fixture(scope="module")
def waves():
    """An encoder, series, and their amplitudes and frequencies."""
    rng = np.random.default_rng(0)
    y = rng.uniform(1, 4, (200, 2))
    X = y[:, :1] * np.sin(y[:, 1:] * np.arange(64) / 4 + rng.uniform(0, 7, (200, 1)))
    return PMTEncoder(**QUICK).fit(X), X, y


def test_each_target_learns_from_all_its_own_labels(waves):
    encoder, X, y = waves
    given = y.copy()
    given[:100, 0] = given[100:, 1] = np.nan
    model = PMTRegressor(encoder=encoder).fit(X, given)
    hidden = np.where(np.isnan(given), y, np.nan)
    assert model.score(X, hidden) > 0.95
    given[1:, 1] = np.nan
    with pytest.raises(InputError, match="Column 1 of y has 1 value"):
        model.fit(X, given)


def test_a_masked_target_is_no_target(waves):
    encoder, X, y = waves
    masked = np.ma.masked_equal(np.where(np.arange(200) % 2, y[:, 0], -999), -999)
    fits = [PMTRegressor(encoder=encoder).fit(X, given).predict(X) for given in (masked, masked.filled(np.nan))]
    np.testing.assert_array_equal(*fits)


def test_counts_stay_above_zero(waves):
    encoder, X, y = waves
    assert PMTRegressor(encoder=encoder).fit(X[:60], (y[:60, 0] - 2).round().clip(0)).predict(X).min() == 0


def test_a_search_cannot_vary_a_fitted_encoder(waves):
    model = PMTRegressor(encoder=waves[0])
    with pytest.raises(InputError, match="already fitted"):
        clone(model).set_params(encoder__width=8)
    assert clone(model).set_params(**model.get_params()).encoder.width == QUICK["width"]


def test_fits_in_threads_give_what_they_give_alone(waves):
    def weights(seed):
        return PMTEncoder(**QUICK | {"random_state": seed}).fit(waves[1][:20]).transform(waves[1][:2])

    state = torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(weights, range(3)))
    np.testing.assert_allclose(together, [weights(seed) for seed in range(3)], atol=0.05)
    assert torch.equal(state, torch.get_rng_state())
