"""`pmt embed`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pmt.cli.options import AsJson, Data, Device, Force, Model, Reading
from pmt.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from pmt.data.dataset import Dataset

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
    """Turn DATA into vectors with a saved model's encoder."""
    import numpy as np

    from pmt.cli.output import claim, claim_table, emit_table, show, staged, write_table
    from pmt.cli.running import encoder_of, load_model, read_data
    from pmt.data.windows import locate

    claim_table(out, force, [data], (".npz", ".npy"))
    suffix = out.suffix.lower() if out else ""
    if out and suffix == ".npy":
        claim([out.with_suffix(".ids.csv")], force, [data])
    fitted = load_model(model, device)
    encoder = encoder_of(fitted)
    if not hasattr(encoder, "encode"):
        raise InputError(f"{model} holds a {type(fitted).__name__}, which has no encoder. Fit one with `pmt fit`.")
    dataset = read_data(data, reading, fitted)
    vectors, counts = _vectors(encoder, dataset, scale)
    if out is None or suffix not in (".npz", ".npy"):
        emit_table(_rows(dataset, vectors, counts, encoder.geometry_), out, as_json)
        return
    with staged(out.parent) as scratch, (scratch / out.name).open("wb") as file:
        if suffix == ".npy":
            np.save(file, vectors)
            write_table(locate(dataset), scratch / out.with_suffix(".ids.csv").name)
        else:
            np.savez(file, ids=dataset.ids.astype(str), counts=counts, embeddings=vectors)
    show({"Wrote": f"{out} {vectors.shape}"}, {"out": out, "shape": vectors.shape}, as_json)


def _vectors(encoder: Any, data: "Dataset", scale: str) -> tuple["np.ndarray", "np.ndarray"]:
    """The vectors, padded with NaN, and how many tokens or windows each series has."""
    import numpy as np

    from pmt.cli.surveying import CHUNK

    if scale == "features":
        return encoder.transform(data.X), np.ones(len(data), int)
    parts, counts = [], []
    for cases in np.array_split(np.arange(len(data)), -(-len(data) // CHUNK)):
        encoded = encoder.encode(data.take(cases).X)
        parts.append(getattr(encoded, scale))
        counts.append({"tokens": encoded.n_tokens, "memory": encoded.n_windows}.get(scale, np.ones(len(cases), int)))
    vectors = np.full((len(data), max(part.shape[1] for part in parts), *parts[0].shape[2:]), np.nan, np.float32)
    for part, end in zip(parts, np.cumsum([len(part) for part in parts]), strict=True):
        vectors[end - len(part) : end, : part.shape[1]] = part
    return vectors, np.concatenate(counts)


def _rows(data: "Dataset", vectors: "np.ndarray", counts: "np.ndarray", geometry: Any) -> "pd.DataFrame":
    """One row for each vector, with its series, its position and the first sample that it covers."""
    import numpy as np
    import pandas as pd

    from pmt.data.windows import locate

    present = np.ones(vectors.shape[:-1], bool)
    if vectors.ndim > 2:
        present[np.arange(vectors.shape[1]) >= counts[:, None]] = False
    case, *position = np.nonzero(present)
    table = locate(data).iloc[case].reset_index(drop=True)
    if len(position) == 1:
        table = table.assign(token=position[0], sample=position[0] * geometry.patch)
    elif position:
        table = table.assign(
            window=position[0], slot=position[1], sample=position[0] * geometry.stride * geometry.patch
        )
    return pd.concat([table, pd.DataFrame(vectors[present]).add_prefix("e")], axis=1)
