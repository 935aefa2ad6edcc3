"""Small calls of the network on a CPU, recorded once and replayed without Python, which halves their time.

TorchScript is deprecated, but the only tracer that needs no compiler and takes well under a second. Without it, the
network runs as it is.
"""

import threading
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from pmt.nn import PMT, Output
from pmt.nn.flat import Step, flattened, nested
from pmt.nn.layers import State

_WORTH_IT = 20  # calls of one shape before tracing, so that a few do not pay for it
_MOST_TRACES = 4  # of a network and a kind
_allowance = threading.Semaphore(24)  # for the process, since PyTorch never frees a trace's 20 MB
_tracing = threading.Lock()  # the tracer and the warnings' filters are global
_Known = WeakKeyDictionary[PMT, tuple[Counter[torch.Size], dict[torch.Size, Any]]]  # calls and traces, by shape
_windows, _series = _Known(), _Known()


def one_window(network: PMT, samples: Tensor, state: list[State]) -> Output:
    """Advance a stream by one hop of raw samples."""
    if replayed := _replay(_windows, network, lambda: Step(network, state), samples, *flattened(state)):
        return Output(replayed[0], replayed[1], None, nested(replayed[2:], state))
    return network(network.scaler(samples), state=state, final=False)


def one_series(network: PMT, x: Tensor) -> Output:
    """Encode one standardised series."""
    if replayed := _replay(_series, network, lambda: _Outputs(network), x):
        return Output(replayed[0], replayed[1], replayed[2], [])
    return network(x)


class _Outputs(nn.Module):
    def __init__(self, network: PMT) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(x)[:3])


def _replay(
    known: _Known, network: PMT, module: Callable[[], nn.Module], samples: Tensor, *state: Tensor
) -> tuple[Tensor, ...]:
    """The outputs of `module()`, or none while it has no trace for this shape."""
    if network.training or not hasattr(getattr(torch, "jit", None), "trace"):
        return ()
    (calls, traces), shape = known.setdefault(network, (Counter(), {})), samples.shape
    calls[shape] += 1
    if calls[shape] == _WORTH_IT and len(traces) < _MOST_TRACES and _allowance.acquire(blocking=False):
        with _tracing, warnings.catch_warnings(action="ignore"), torch.inference_mode(False), torch.no_grad():
            gaps = torch.full_like(samples, torch.nan)  # so that the path that fills them is the one recorded
            traces[shape] = torch.jit.trace(module(), (gaps, *(x.clone() for x in state)), check_trace=False).forward
    if shape not in traces:
        return ()
    with torch.jit.optimized_execution(False):  # its optimiser would stall some later calls, and gains nothing
        return traces[shape](samples, *state)
