"""An encoder as ONNX graphs, for devices without PyTorch."""

import copy
import json
import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from pmt.errors import InputError
from pmt.nn import PMT
from pmt.nn.flat import Step, Whole, flattened


def export(network: PMT, folder: Path, length: int, channels: list[str] | None) -> dict[str, Any]:
    """Write encoder.onnx, stream_start.onnx, stream_step.onnx and interface.json, and return the last."""
    try:
        import onnxscript  # noqa: F401
    except ImportError:
        raise InputError("ONNX export needs pmt's 'onnx' extra. In a clone, run: pip install '.[onnx]'") from None
    network = copy.deepcopy(network).cpu()  # the same graphs from any device

    def samples(count: int) -> Tensor:
        return torch.zeros(2, network.geometry.channels, count, dtype=torch.float64)

    first = samples(network.lag + network.hop)
    with torch.no_grad():
        state = network(network.scaler(first), final=False).state
    step = Step(network, state)
    flat = [x.clone() for x in flattened(state)]
    names = [f"{name}_{i}" for i, stage in enumerate(state) for name in stage]
    step_outputs = ["tokens", "memory", *(f"next_{name}" for name in names)]

    folder.mkdir(parents=True, exist_ok=True)
    _write(Whole(network), {"samples": samples(length)}, ["tokens", "memory", "summary"], folder / "encoder.onnx")
    _write(step, {"samples": first}, step_outputs, folder / "stream_start.onnx")
    inputs = {"samples": samples(network.hop), **dict(zip(names, flat, strict=True))}
    _write(step, inputs, step_outputs, folder / "stream_step.onnx")
    interface = {
        "channels": channels or [str(i) for i in range(network.geometry.channels)],
        "encoder_samples": length,
        "start_samples": first.shape[-1],
        "step_samples": network.hop,
        "state": names,
    }
    (folder / "interface.json").write_text(json.dumps(interface, indent=2))
    return interface


def _write(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], path: Path) -> None:
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    shapes: Any = torch.export.ShapesCollection()
    for x in inputs.values():
        shapes[x] = {0: torch.export.Dim.DYNAMIC}
    logger = logging.getLogger("torch.onnx")  # it warns about optional packages that these graphs do not need
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.export.export(module.eval(), tuple(inputs.values()), dynamic_shapes=shapes)
            graph = torch.onnx.export(program, (), input_names=list(inputs), output_names=outputs, verbose=False)
            assert graph is not None
            ClearMetadataAndDocStringPass()(graph.model)  # its stack traces name the folders of this machine
            graph.save(path, external_data=False)
    finally:
        logger.setLevel(level)
