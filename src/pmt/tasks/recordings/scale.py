"""A recording's own time scales."""

import numpy as np
from scipy.signal import find_peaks

from pmt.data.periods import autocorrelation
from pmt.tasks.recordings.excerpts import centred, cut, grid, spread_out

LONGEST = 512  # samples, of a scale that is chosen


def decorrelation_time(values: np.ndarray) -> int:
    """The lag at which the typical piece stops resembling itself. A change of level in a few pieces has no say."""
    found = _correlations(values, int(np.clip(values.shape[1] // 16, 32, 2 * LONGEST)), 2)
    return int(np.median([(correlation <= 0).argmax() for correlation in found])) if found else 0


def period(values: np.ndarray) -> int | None:
    """The shortest lag at which the series repeats about as well as at any, if it repeats."""
    if not (found := _correlations(values, 8 * LONGEST, 4)):
        return None
    correlation = np.mean(found, 0)
    peaks = find_peaks(correlation, height=0.2, prominence=0.2)[0]
    return int(peaks[correlation[peaks] >= 0.8 * correlation[peaks].max()][0]) if len(peaks) else None


def is_smooth(values: np.ndarray) -> bool:
    """Whether, in some piece, each sample says much about the next."""
    return any(correlation[1] > 0.8 for correlation in _correlations(values, 2 * LONGEST, 2))


def _correlations(values: np.ndarray, size: int, fraction: int) -> list[np.ndarray]:
    """The autocorrelation of each of some pieces that move, up to 1 / `fraction` of a piece. Channels count equally."""
    size = min(size, values.shape[1] * fraction // 4)
    pieces = centred(cut(values[:64], spread_out(grid(values.shape[1], size, size // 2), 32), size))
    pieces /= np.abs(pieces).max(-1, keepdims=True).clip(1e-300)
    pieces /= pieces.std(-1, keepdims=True).clip(1e-9)
    return [autocorrelation(piece, size // fraction) for piece in pieces if piece.any()]
