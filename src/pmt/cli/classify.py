"""`pmt classify`."""

from pmt.cli.options import AsJson, Data, Force, LabelFraction, OutFolder, Reading, Training


def classify(
    data: Data,
    reading: Reading,
    training: Training,
    out: OutFolder = None,
    label_fraction: LabelFraction = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Label all of DATA from the few labels that it has.

    Pretrains on every series and fits on the labelled ones. Writes predictions.csv, label_next.csv, report.html
    and model/. A continuous recording is cut into windows, and answered with spans of time.
    """
    from pmt.cli.classifying import run
    from pmt.cli.output import new_folder

    run(data, reading, training, out or new_folder("pmt-run"), label_fraction, force, as_json)
