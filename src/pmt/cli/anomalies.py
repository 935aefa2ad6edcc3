"""`pmt anomalies`."""

from pathlib import Path
from typing import Annotated

import typer

from pmt.cli.options import AsJson, Data, Force, OutFolder, Training
from pmt.cli.recordings import MODEL, Rows, Scale, Top, claim_folder, counted, finish, given_encoder, read_recording
from pmt.errors import InputError

History = Annotated[Path | None, typer.Option(help="A recording of normal running to fit on, instead of DATA itself.")]
Saved = Annotated[Path | None, typer.Option(help="A saved detector to score with, instead of fitting one.")]
Threshold = Annotated[float | None, typer.Option(help="Scores below this are alarms; from the history if omitted.")]


def anomalies(
    data: Data,
    rows: Rows,
    training: Training,
    out: OutFolder = None,
    history: History = None,
    model: Saved = None,
    top: Top = 10,
    scale: Scale = None,
    threshold: Threshold = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Score each sample of the recording DATA, and rank its most abnormal spans. Lower is more abnormal.

    Writes anomalies.csv, scores.csv, report.html and model/.
    """
    if model and (history or training.encoder or scale is not None or threshold is not None):
        raise InputError("--model is fitted already; leave out --history, --encoder, --scale and --threshold.")
    inputs = [data, history, model, training.encoder]
    out = claim_folder(out, "pmt-anomalies", ["anomalies.csv", "scores.csv"], force, inputs, not model)
    frame = read_recording(data, rows)

    import numpy as np
    import pandas as pd

    from pmt.cli.output import say
    from pmt.cli.running import estimator_settings, load_model
    from pmt.data.cells import quoted
    from pmt.report.anomalies import anomalies_page
    from pmt.tasks.anomaly_detector import PMTAnomalyDetector
    from pmt.tasks.recordings.recording import as_recording

    if model:
        detector = load_model(model, training.device)
        if not isinstance(detector, PMTAnomalyDetector):
            raise InputError(f"{model} holds a {type(detector).__name__}; expected a detector. Pass it as --encoder.")
    else:
        normal = read_recording(history, rows) if history else frame
        as_recording(frame, data.name, normal.shape[1], as_recording(normal).schema(0))  # refuse before the work
        with estimator_settings(training, out, force) as settings:
            detector = PMTAnomalyDetector(encoder=given_encoder(training), scale=scale, threshold=threshold, **settings)
            detector.fit(normal).save(out / MODEL)
    scores, gaps = detector.score_samples(frame), frame.isna()
    if len(silent := frame.columns[gaps.mean() > 0.1]):
        say(f"Over a tenth of the values of {quoted(silent)} are missing. Missing values raise no alarm.")
    spans, alarms = detector.spans(frame, top, scores).round({"score": 2}), scores < detector.threshold_
    shown = np.where(gaps.all(axis=1), np.nan, scores.round(4) + 0.0)
    tables = {
        "anomalies.csv": spans,
        "scores.csv": pd.DataFrame({"time": frame.index, "score": shown, "alarm": alarms}),
    }
    found = f"{counted(int(spans.alarm.sum()), 'alarm')} among the {counted(len(spans), 'most abnormal span')}"
    result = {"threshold": detector.threshold_, "scale": detector.scale_, "alarmed_samples": int(alarms.sum())}
    page = anomalies_page(data.name, frame, scores, spans, detector.threshold_, detector.scale_)
    finish(out, tables, page, found, result, as_json, not model)
