"""Filter and pool in one compiled loop.

As tensors, the responses of a thousand filters at every sample would be written once and read five times. Here one
filter's stay in the processor's nearest cache, and the channels that it does not read cost nothing.
"""

from contextlib import suppress

import numba
import numpy as np

from pmt.nn.bank import TAPS

_STRETCH = 1024  # samples
_ZERO, _ONE, _NEVER = np.float32(0), np.float32(1), np.float32(-1e30)


@numba.njit(nogil=True, fastmath=True)
def sweep(source: np.ndarray, dilation: int, weight: np.ndarray, counted: np.ndarray, trends: np.ndarray) -> np.ndarray:
    """Each filter's peak and total excess over its threshold, its time above it, and three trends of that: [B, 6, F].

    `source` is [B, inputs, reach + T], `weight` [inputs × taps + 1, F], `counted` [B, T] and `trends` [B, 3, T].
    The indices are unsigned and the peak is compared as an integer, or the loops would not be vectorised.
    """
    pooled = np.zeros((len(source), 6, weight.shape[1]), np.float32)
    response = np.empty(_STRETCH, np.float32)
    for b in range(len(source)):
        for start in range(0, counted.shape[1], _STRETCH):
            size = min(_STRETCH, counted.shape[1] - start)
            for f in range(weight.shape[1]):
                bias = weight[-1, f]
                for t in range(size):
                    response[t] = bias if counted[b, np.uint64(start + t)] else _NEVER
                for c in range(source.shape[1]):
                    if weight[c * TAPS, f] or weight[c * TAPS + 1, f]:
                        for t in range(size):
                            total = response[t]
                            for k in range(TAPS):
                                tap = source[b, c, np.uint64(start + t + k * dilation)]
                                total += weight[np.uint64(c * TAPS + k), f] * tap
                            response[t] = total
                peak = np.int32(0)
                excess = share = first = second = third = _ZERO
                for t in range(size):
                    over, at = max(response[t], _ZERO), np.uint64(start + t)
                    above = min(over, _ONE)
                    peak = np.int32(max(peak, np.float32(over).view(np.int32)))
                    excess, share = excess + over, share + above
                    first += above * trends[b, 0, at]
                    second += above * trends[b, 1, at]
                    third += above * trends[b, 2, at]
                pooled[b, 0, f] = max(pooled[b, 0, f], np.int32(peak).view(np.float32))
                for row, total in enumerate((excess, share, first, second, third), 1):
                    pooled[b, row, f] += total
    return pooled


with suppress(RuntimeError):  # with no folder to write to, each process compiles it anew
    sweep.enable_caching()
