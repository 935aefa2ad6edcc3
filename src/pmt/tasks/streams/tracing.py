"""A stream's one-window step, recorded once and replayed without Python, which halves its time.

TorchScript is deprecated, but the only tracer that needs no compiler and takes well under a second. Without it, streams
run the network as it is.
"""

import warnings
from collections import Counter
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from pmt.nn import PMT, Output
from pmt.nn.flat import Step, flattened, nested
from pmt.nn.layers import State

_WORTH_IT = 20  # steps before tracing, so that a short stream does not pay for it
# A network's streams share its traces, since PyTorch never frees one. Both are by the number of series.
_known: WeakKeyDictionary[PMT, tuple[Counter[int], dict[int, Any]]] = WeakKeyDictionary()


def one_window(network: PMT, samples: Tensor, state: list[State]) -> Output:
    """Advance a stream on a CPU by one hop of raw samples."""
    (calls, traces), series = _known.setdefault(network, (Counter(), {})), len(samples)
    calls[series] += 1
    if calls[series] == _WORTH_IT and hasattr(getattr(torch, "jit", None), "trace"):
        with warnings.catch_warnings(action="ignore"), torch.inference_mode(False), torch.no_grad():
            gaps = torch.full_like(samples, torch.nan)  # so that the path that fills them is the one recorded
            example = (gaps, *(x.clone() for x in flattened(state)))
            traces[series] = torch.jit.trace(Step(network, state), example, check_trace=False).forward
    if series not in traces:
        return network(network.scaler(samples), state=state, final=False)
    with torch.jit.optimized_execution(False):  # its optimiser would stall some later steps, and gains nothing
        tokens, memory, *flat = traces[series](samples, *flattened(state))
    return Output(tokens, memory, None, nested(flat, state))
