"""`pmt embed`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pmt.cli.options import AsJson, Data, Device, Force, Model, Reading
from pmt.errors import InputError

Scale = Annotated[
    Literal["summary", "memory", "tokens", "features"],
    typer.Option(help="A vector for each series, window and slot, or token; or all that the classifier sees."),
]
Out = Annotated[
    Path | None, typer.Option("--out", "-o", help="A .parquet, .csv, .npz or .npy file; standard output if omitted.")
]


def embed(
    model: Model,
    data: Data,
    reading: Reading,
    out: Out = None,
    scale: Scale = "summary",
    device: Device = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Turn DATA into vectors with a saved model's encoder. A run that was killed goes on where it stopped."""
    from pmt.cli.embedding import Embedding
    from pmt.cli.output import claim, claim_table, print_tables, show
    from pmt.cli.pieces import Pieces
    from pmt.cli.running import encoder_of, load_model
    from pmt.training.ranks import shared_job

    with shared_job() as ranks:
        inputs = [data, *(reading.labels or [])]
        claim_table(out, force, inputs, (".npz", ".npy"))
        if out and out.suffix.lower() == ".npy":
            claim([out.with_suffix(".ids.csv")], force, inputs)
        if out is None and ranks.count > 1:
            raise InputError("Several processes cannot share standard output. Pass --out.")
        fitted = load_model(model, device)
        encoder = encoder_of(fitted)
        if not hasattr(encoder, "encode"):
            raise InputError(f"{model} holds a {type(fitted).__name__}, which has no encoder. Fit one with `pmt fit`.")
        if scale == "memory":
            encoder.geometry_.require_memory("--scale memory")
        job = Embedding(fitted, data, reading, scale)
        if out is None:
            print_tables(job.tables(), as_json)
            return
        pieces = Pieces(out, ranks.agreed(job.fingerprint()), job)
        pieces.fill(ranks)
        if ranks.rank == 0:
            shape = pieces.join()
            if len(shape) == 1:
                show({"Wrote": f"{out} ({shape[0]:,} rows)"}, {"out": out, "rows": shape[0]}, as_json)
            else:
                show({"Wrote": f"{out} {shape}"}, {"out": out, "shape": shape}, as_json)
