"""`pmt export`."""

from typing import Annotated

import typer

from pmt.cli.options import AsJson, Force, Model, OutFolder
from pmt.errors import InputError

Length = Annotated[int | None, typer.Option(help="Samples in a series for encoder.onnx; as in fitting if omitted.")]
FILES = ("encoder.onnx", "stream_start.onnx", "stream_step.onnx", "interface.json")


def export(
    model: Model, out: OutFolder = None, length: Length = None, force: Force = False, as_json: AsJson = False
) -> None:
    """Write a saved model's encoder, and its stream's step, as ONNX."""
    from pmt.cli.output import claim, new_folder, show, staged
    from pmt.cli.running import encoder_of, load_model

    out = out or new_folder("pmt-onnx")
    claim([out / name for name in FILES], force)
    encoder = encoder_of(load_model(model, "cpu"))
    if not hasattr(encoder, "export"):
        raise InputError(f"{model} holds a {type(encoder).__name__}; expected an encoder, or a model with one.")
    with staged(out) as scratch:
        interface = encoder.export(scratch, length)
    facts = {
        "Encoder": f"{out / FILES[0]}, for series of {interface['encoder_samples']:,} samples",
        "Stream": f"{out / FILES[1]}, for the first {interface['start_samples']:,} samples; "
        f"{out / FILES[2]}, for each {interface['step_samples']:,} after them",
    }
    show(facts, interface | {"out": out}, as_json)
