"""`pmt segment`."""

from typing import Annotated

import typer

from pmt.cli.options import AsJson, Data, Force, OutFolder, Training
from pmt.cli.recordings import MODEL, Rows, Scale, claim_folder, counted, finish, given_encoder, read_recording

Threshold = Annotated[
    float | None, typer.Option(help="The evidence that a change needs: 7, or more for fewer changes.")
]


def segment(
    data: Data,
    rows: Rows,
    training: Training,
    out: OutFolder = None,
    scale: Scale = None,
    threshold: Threshold = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Find where the recording DATA changes regime, and which segments are the same regime.

    Writes segments.csv, report.html and model/.
    """
    out = claim_folder(out, "pmt-segments", ["segments.csv"], force, [data, training.encoder])
    frame = read_recording(data, rows)

    from pmt.cli.running import estimator_settings
    from pmt.report.regimes import regimes_page
    from pmt.tasks.segmenter import PMTSegmenter, segment_table

    with estimator_settings(training, out, force) as settings:
        settings |= {} if threshold is None else {"threshold": threshold}
        model = PMTSegmenter(encoder=given_encoder(training), scale=scale, **settings).fit(frame)
        model.save(out / MODEL)
    table = segment_table(frame.index, model.change_points_, model.regimes_, model.evidence_)
    found = f"{counted(len(table) - 1, 'change')} and {counted(table.regime.nunique(), 'regime')}"
    result = {"change_points": model.change_points_.tolist(), "scale": model.scale_}
    page = regimes_page(data.name, frame, table, model.scale_)
    finish(out, {"segments.csv": table}, page, found, result, as_json)
