"""A stream's one-window step, recorded once and replayed without Python, which halves its time.

TorchScript is deprecated, but the only tracer that needs no compiler and takes well under a second. Without it, streams
run the network as it is.
"""

import warnings
from typing import Any

import torch
from torch import Tensor

from pmt.nn import PMT, Output
from pmt.nn.flat import Step
from pmt.nn.layers import State

_WORTH_IT = 20  # steps before tracing, so that a short stream does not pay for it


class OneWindow:
    """For one stream on a CPU. A pickled one starts afresh."""

    def __init__(self) -> None:
        self.calls = 0
        self.traced: tuple[Step, Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return OneWindow, ()

    def __call__(self, network: PMT, samples: Tensor, state: list[State]) -> Output:
        self.calls += 1
        if self.calls == _WORTH_IT and hasattr(torch, "jit") and hasattr(torch.jit, "freeze"):
            step = Step(network, state).eval()
            with warnings.catch_warnings(action="ignore"), torch.inference_mode(False), torch.no_grad():
                gaps = torch.full_like(samples, torch.nan)  # so that the path that fills them is the one recorded
                example = (gaps, *(x.clone() for x in step.flattened(state)))
                self.traced = step, torch.jit.freeze(torch.jit.trace(step, example, check_trace=False))
        if self.traced is None:
            return network(network.scaler(samples), state=state, final=False)
        step, replay = self.traced
        with torch.jit.optimized_execution(False):  # its optimiser would stall some later steps, and gains nothing
            tokens, memory, *flat = replay(samples, *step.flattened(state))
        return Output(tokens, memory, None, step.nested(tuple(flat)))
