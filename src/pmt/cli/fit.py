"""`pmt fit`."""

from typing import Annotated, Literal

import typer

from pmt.cli.options import AsJson, Data, Force, LabelFraction, OutFolder, Reading, Training
from pmt.errors import InputError

Task = Annotated[
    Literal["classify", "regress", "encode"] | None,
    typer.Option(help="What to fit. By default the labels decide: classes, quantities, or none for an encoder."),
]


def fit(
    data: Data,
    reading: Reading,
    training: Training,
    out: OutFolder = None,
    task: Task = None,
    label_fraction: LabelFraction = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Train a classifier, regressor or encoder on DATA, and save it."""
    import pandas as pd

    import pmt
    from pmt.cli import labelling
    from pmt.cli.output import claim, new_folder, show
    from pmt.cli.running import encoder_of, estimator_settings, load_model, read_data
    from pmt.data.labels import quantities
    from pmt.training.ranks import shared_job

    with shared_job() as ranks:
        out = ranks.agreed(out or new_folder("pmt-model"))
        claim([out], force, [data, training.encoder, *(reading.labels or [])])
        if out.is_file():
            raise InputError(f"{out} is a file; a model is a folder. Choose another --out.")
        earlier = training.encoder and load_model(training.encoder, training.device)
        dataset = read_data(data, reading, earlier)
        labelling.check_series(dataset)
        labels = labelling.training_labels(dataset, None, training.seed)
        if task is None and pd.isna(labels).all():
            task = "encode"
        elif task is None:
            task = "regress" if labelling.are_quantities(dataset, labels, whole=True) else "classify"
        if task != "classify" and label_fraction is not None:
            raise InputError(f"--label-fraction draws from each class, but the task is {task!r}. Leave it out.")
        if task == "encode" and earlier:
            raise InputError(
                f"--encoder is pretrained already, and {dataset.source} has no labels to fit. Pass --labels."
            )
        targets = quantities(dataset, labels) if task == "regress" else labels
        if task == "classify":
            targets = labelling.training_labels(dataset, label_fraction, training.seed)
            labelling.check_classes(dataset, targets)

        train = labelling.in_training(dataset)
        part = dataset if train.all() else dataset.take(train)
        with estimator_settings(training, out, force) as settings:
            if task == "encode":
                model = pmt.PMTEncoder(**settings).fit(part)
            else:
                kind = pmt.PMTClassifier if task == "classify" else pmt.PMTRegressor
                model = kind(encoder=encoder_of(earlier), **settings).fit(part, targets[train])
            if ranks.rank:
                return
            model.save(out)
        used = 0 if task == "encode" else int(pd.notna(targets).sum())
        facts = {
            "Fitted": f"{type(model).__name__} on {len(part):,} series, {used:,} of them labelled",
            "Model": str(out),
        }
        show(facts, {"task": task, "series": len(part), "labelled": used, "model": out}, as_json)
