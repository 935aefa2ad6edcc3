"""How a series repeats itself."""

import numpy as np
from scipy import fft


def autocorrelation(x: np.ndarray, lags: int) -> np.ndarray:
    """At lags 0 to `lags` − 1, averaged over any leading axes. Missing values count as the mean; all 0 if constant."""
    x = np.atleast_2d(x)
    seen = ~np.isnan(x)
    x = np.where(seen, x - np.nansum(x, -1, keepdims=True) / seen.sum(-1, keepdims=True).clip(1), 0)
    size = fft.next_fast_len(x.shape[-1] + lags, real=True)
    covariance = fft.irfft(np.abs(fft.rfft(x, size)) ** 2, size)[..., :lags].reshape(-1, lags).sum(0)
    return covariance / (covariance[0] or 1)
