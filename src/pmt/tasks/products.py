"""Matrix products of arrays, on PyTorch's threads.

NumPy has threads of its own, which spin for a while after a product. A loop that calls both libraries then takes two
or three times as long.
"""

import numpy as np
import torch


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b`."""
    dtype = np.result_type(a, b)
    return torch.matmul(*(torch.from_numpy(np.require(x, dtype, "W")) for x in (a, b))).numpy()
