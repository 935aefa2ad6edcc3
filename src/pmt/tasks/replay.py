"""Small calls on a CPU, recorded once and replayed by ONNX Runtime, in a fraction of the time.

PyTorch's tracing exporter is deprecated, but it takes under a second where the new one takes ten. A call that it cannot
record, or records wrongly, runs as it is.
"""

import io
import os
import threading
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

Call = Callable[..., tuple[Tensor, ...]]

_WORTH_IT = 20  # calls of one shape before recording, so that a few do not pay for it
_MOST_GRAPHS = 4  # of a module, since each holds a copy of the weights
_OPSET = 18
_recording = threading.Lock()  # the tracer and the warnings' filters are global


@dataclass
class _Known:
    """A module's calls and graphs, by the shapes of their inputs. They hold for one version of its weights."""

    weights: list[Tensor]
    versions: list[int]
    calls: Counter[tuple[torch.Size, ...]] = field(default_factory=Counter)
    graphs: dict[tuple[torch.Size, ...], Call | None] = field(default_factory=dict)


_known = WeakKeyDictionary[nn.Module, _Known]()


def recorded(module: nn.Module, call: Call, *inputs: Tensor) -> Call | None:
    """A faster `call` for inputs of these shapes, once they have come often enough.

    `call` reads only its inputs and the weights of `module`, and its first input holds samples.
    """
    if module.training or not inputs[0].is_cpu:
        return None
    known, shapes = _known.get(module), tuple(x.shape for x in inputs)
    if known is None or known.versions != _versions(known.weights):
        weights = [x for x in (*module.parameters(), *module.buffers()) if not x.is_inference()]
        known = _known[module] = _Known(weights, _versions(weights))
    if shapes not in known.graphs and len(known.graphs) < _MOST_GRAPHS:
        known.calls[shapes] += 1
        if known.calls[shapes] == _WORTH_IT:
            known.graphs[shapes] = None  # other threads go on without it meanwhile
            with suppress(Exception):
                replay = _record(_Called(module, call).eval(), inputs)
                torch.testing.assert_close(replay(*inputs), call(*inputs), atol=1e-4, rtol=1e-3)
                known.graphs[shapes] = replay
    return known.graphs.get(shapes)


def _versions(weights: list[Tensor]) -> list[int]:
    return [x._version for x in weights]


class _Called(nn.Module):
    def __init__(self, module: nn.Module, call: Call) -> None:
        super().__init__()
        self.module, self.call = module, call

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.call(*inputs)


def _record(module: nn.Module, inputs: tuple[Tensor, ...]) -> Call:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime would report to its makers
    import onnxruntime

    graph: Any = io.BytesIO()
    names = [f"input_{i}" for i in range(len(inputs))]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    with _recording, warnings.catch_warnings(action="ignore"), torch.inference_mode(False), torch.no_grad():
        gaps = torch.full_like(inputs[0], torch.nan)  # so that the path that fills them is the one recorded
        example = (gaps, *(x.clone() for x in inputs[1:]))
        torch.onnx.register_custom_op_symbolic("aten::asinh", lambda g, x: g.op("Asinh", x), _OPSET)
        torch.onnx.register_custom_op_symbolic("aten::mT", _last_axes_swapped, _OPSET)
        torch.onnx.export(module, example, graph, input_names=names, opset_version=_OPSET, dynamo=False)
    session = onnxruntime.InferenceSession(graph.getvalue(), options, ["CPUExecutionProvider"])
    read = [(x.name, names.index(x.name)) for x in session.get_inputs()]  # the graph drops those that it ignores
    return lambda *x: tuple(map(torch.from_numpy, session.run(None, {name: x[i].numpy() for name, i in read})))


def _last_axes_swapped(graph: Any, x: Any) -> Any:
    *leading, rows, columns = range(x.type().dim())
    return graph.op("Transpose", x, perm_i=[*leading, columns, rows])
