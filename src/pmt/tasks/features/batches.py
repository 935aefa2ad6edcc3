"""Encoding a collection in pieces that stay in the processor's cache, several at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from pmt.data.collection import Collection
from pmt.nn import PMT, Output
from pmt.tasks.replay import recorded
from pmt.training.devices import full_precision

_SAMPLES, _CELLS, _TOKEN_CELLS = 1 << 16, 1 << 21, 1 << 18
_ON_A_GPU = 16  # times as much at once
_FEW_HOPS = 16  # a recording spells out the loop over windows
_WORKER_TOKENS = 1400  # that repay one more worker
_MOST_WORKERS = 8  # more would queue for the interpreter


def batch_samples(network: PMT) -> int:
    """How many time steps to encode at once."""
    g = network.geometry
    samples = min(_SAMPLES, _CELLS // g.channels, _TOKEN_CELLS * g.patch // (g.width * g.copies))
    return samples * (_ON_A_GPU if network.cls.is_cuda else 1)


def encode_batch(network: PMT, x: Tensor, lengths: Tensor) -> Output:
    """Series that exceed a batch have one length, and go through in pieces."""
    if lengths.min() < x.shape[-1]:
        return network(x, lengths)
    short = network.geometry.has_memory and x.shape[-1] <= min(_FEW_HOPS * network.hop, batch_samples(network))
    if len(x) == 1 and short and (replay := recorded(network, lambda x: network(x)[:3], x)):
        tokens, memory, summary = replay(x)
        return Output(tokens, memory, summary, [])
    return network.in_pieces(x, batch_samples(network) // len(x))


def for_batches(work: Callable[[np.ndarray, Tensor, Tensor], None], series: Collection, network: PMT) -> None:
    """Call `work` with each batch's rows, their raw values on the network's device, and their lengths.

    The operations are too small to share well among cores, so the cores take whole batches, and `work` must be
    safe in threads.
    """
    device, threads = network.cls.device, torch.get_num_threads()

    @torch.inference_mode()
    def run(rows: np.ndarray) -> None:
        work(rows, torch.from_numpy(series.batch(rows)).to(device), torch.from_numpy(series.lengths[rows]).to(device))

    # The scan's loop over windows costs as much for one series as for several, so long ones share it where they can.
    together = _CELLS // max(network.geometry.channels, network.geometry.width // network.geometry.patch // 2)
    tokens = int(series.lengths.sum()) // network.geometry.patch
    workers = 1 if device.type == "cuda" else min(threads, 1 + tokens // _WORKER_TOKENS, _MOST_WORKERS)
    share = -(-len(series) // workers) * series.longest
    batches = list(series.batches(min(batch_samples(network), share), together))
    if (workers := min(workers, len(batches))) == 1:
        with full_precision(device):
            for rows in batches:
                run(rows)
        return
    try:
        with ThreadPoolExecutor(workers, initializer=_use_threads, initargs=(threads // workers,)) as pool:
            list(pool.map(run, batches))
    finally:
        torch.set_num_threads(threads)  # the workers' count would otherwise pass to the program's later threads


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first call copies the process's setting, so make it before, not after
    torch.set_num_threads(count)
