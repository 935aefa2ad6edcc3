"""A whole training step as one CUDA graph, since launching its many small kernels takes longer than running them."""

import gc
import threading
import warnings
from collections.abc import Callable

import torch
from torch import Tensor

Step = Callable[[dict[str, Tensor]], Tensor]
_EAGER_STEPS = 3  # they create the optimiser's state and the libraries' workspaces, which a capture must not
_CAPTURE = threading.Lock()  # a process can have one under way


class GraphedStep:
    """`step` must take tensors of the same shapes each time, and read no value back."""

    def __init__(self, step: Step, device: torch.device) -> None:
        self.step, self.device, self.calls = step, device, 0
        self.stream = torch.cuda.Stream(device)
        self.inputs: dict[str, Tensor] = {}
        self.captured: tuple[torch.cuda.CUDAGraph, Tensor] | None = None

    def __call__(self, batch: dict[str, Tensor]) -> Tensor:
        """Take a step on `batch`, which is on the CPU, and return its figures there."""
        self.stream.wait_stream(torch.cuda.current_stream(self.device))
        with torch.cuda.device(self.device), torch.cuda.stream(self.stream):
            self.inputs = self.inputs or {name: torch.empty_like(x, device=self.device) for name, x in batch.items()}
            for name, x in batch.items():
                self.inputs[name].copy_(x)
            if self.calls == _EAGER_STEPS:
                self._capture()
            self.calls += 1
            if self.captured is None:
                return self.step(self.inputs).cpu()
            self.captured[0].replay()
            return self.captured[1].cpu()

    def _capture(self) -> None:
        gc.collect()  # an earlier run's graph must not be freed during the capture
        graph = torch.cuda.CUDAGraph()
        try:
            with _CAPTURE, torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
                figures = self.step(self.inputs)
        except RuntimeError as error:  # a user's backbone may read values back
            warnings.warn(f"The step cannot be one CUDA graph ({error}), so training is slower.", stacklevel=2)
        else:
            self.captured = graph, figures
