"""The work of `pmt classify`: from a file to predictions, an accuracy estimate, a model and a report."""

import shlex
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pmt
from pmt.cli import labelling
from pmt.cli.options import Reading, Training
from pmt.cli.output import claim, say, show, staged, write_table
from pmt.cli.running import encoder_of, estimator_settings, load_model, read_data
from pmt.data.cells import is_filled
from pmt.data.dataset import Dataset
from pmt.data.describing import summary
from pmt.data.formats import read_file
from pmt.data.labels import labels_as_text
from pmt.data.listing import REPORT
from pmt.data.options import ReadOptions
from pmt.data.table import Table
from pmt.errors import InputError

SUGGESTIONS = 20
POOL = 4000  # most series to cross-validate on, and most to choose suggestions among
FILES = ("predictions.csv", "label_next.csv", REPORT, "model", "windows.csv")


def run(
    path: Path, reading: Reading, training: Training, out: Path, fraction: float | None, force: bool, as_json: bool
) -> None:
    claim([out / name for name in FILES], force, [path, training.encoder, *(reading.labels or [])])
    _keep_typed_labels(out / "label_next.csv")
    earlier = training.encoder and load_model(training.encoder, training.device)
    data = read_data(path, reading, earlier)
    given = labelling.training_labels(data, fraction, training.seed)
    labelling.check_classes(data, given)
    if labelling.are_quantities(data, labels_as_text(data)):
        raise InputError(f"The labels of {data.source} are quantities; expected classes. Use `pmt fit --task regress`.")
    train, labelled = labelling.in_training(data), np.flatnonzero(pd.notna(given))
    tell = (lambda *lines: None) if training.quiet else say
    tell(f"Read {len(data):,} {'windows' if data.windows else 'series'}; fitting on {len(labelled):,} labels.")

    from pmt.cli.estimating import estimate_accuracy  # slow to import, so after the checks
    from pmt.cli.surveying import survey
    from pmt.report.classification import classification_page

    with estimator_settings(training, out, force) as settings:
        model = pmt.PMTClassifier(encoder=encoder_of(earlier), **settings)
        model.fit(data if train.all() else data.take(train), given[train])
        model.save(out / "model")

    tell("Labelling, and estimating the accuracy.")
    rng = np.random.default_rng(training.seed)
    checked, pool = (np.sort(rng.permutation(cases)[:POOL]) for cases in (labelled, _unlabelled(data, given)))
    seen = survey(model, data, np.append(checked, pool), training.seed)
    known, unknown = np.split(seen.features, [len(checked)])
    predicted = model.classes_[seen.probabilities.argmax(1)]
    estimate, name = estimate_accuracy(model, data, given, predicted, checked, known, training.seed)
    cases = labelling.case_table(data, model.classes_, seen.probabilities, seen.novel, given)
    answers = cases
    if data.windows:
        kept = given if fraction in (None, 1) else None
        answers = labelling.answer_table(data, model.classes_, seen.probabilities, seen.novel, kept)
    asked = _suggestions(model, data, pool, unknown)
    to_label = cases.loc[asked, :"confidence"].rename(columns={"label": "suggested"})
    to_label.insert(to_label.columns.get_loc("suggested"), "label", "")

    tell("Writing the report.")
    example = int(labelled[0])
    page = classification_page(
        data,
        cases,
        answers,
        estimate,
        seen.reduced,
        to_label,
        _next_command(path, reading, out),
        model.encoder_.history_,
        (example, model.encoder_.encode(data.take([example]).X), model.encoder_.geometry_),
    )
    with staged(out) as scratch:
        write_table(answers, scratch / "predictions.csv")
        write_table(_with_samples(to_label, data), scratch / "label_next.csv")
        if data.windows:
            write_table(cases, scratch / "windows.csv")
        page.save(scratch / REPORT)

    files = {
        "predictions": "predictions.csv",
        "label_next": "label_next.csv",
        "report": REPORT,
        "model": "model",
    }
    paths = {key: out / file for key, file in files.items()}
    facts = {"Labelled": f"{len(data) - len(labelled):,} {'windows' if data.windows else 'series'}, "}
    facts["Labelled"] += f"from {len(labelled):,} labels in {len(model.classes_):,} classes"
    if estimate is None:
        facts[name] = "unknown: label two separate examples of each class"
    else:
        facts[name] = f"{estimate.accuracy:.1%} (95% interval {estimate.low:.1%} to {estimate.high:.1%})"
        facts |= {"Macro-F1": f"{estimate.macro_f1:.1%}", "Measured by": estimate.method}
    facts |= {key.replace("_", " ").capitalize(): str(file) for key, file in paths.items()}
    figures = estimate.summary() if estimate else {"accuracy": None}
    show(facts, figures | {"labels_used": len(labelled), **paths, "data": summary(data)}, as_json)


def _keep_typed_labels(path: Path) -> None:
    """A run can make all else again, so --force stops only here."""
    table = None
    with suppress(InputError):  # there is none, or it has no rows
        table = read_file(path, ReadOptions(encoding="latin-1"), of_labels=True)  # any bytes will do
    if isinstance(table, Table) and "label" in table.names and is_filled(table.frame["label"]):
        raise InputError(f"{path} has labels filled in, which --force keeps. Move it, or choose another --out.")


def _with_samples(to_label: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """A spreadsheet saves dates without their seconds, so the windows' places go with them."""
    if not (data.windows and data.timeline and data.timeline.dated):
        return to_label
    return to_label.assign(start_sample=data.windows.start[to_label.index], end_sample=data.windows.end[to_label.index])


def _unlabelled(data: Dataset, given: np.ndarray) -> np.ndarray:
    """The cases worth asking about. Not windows that touch a gap, or a stretch that they could contradict."""
    free = pd.isna(given) & labelling.in_training(data)
    if (windows := data.windows) and windows.source.stretches is not None:
        apart = windows.source.lengths.max() + 1
        stretches = windows.source.stretches
        starts, ends = (np.sort(stretches.series * apart + stretches[edge]) for edge in ("start", "end"))
        begun = np.searchsorted(starts, windows.series * apart + windows.end)
        free &= begun == np.searchsorted(ends, windows.series * apart + windows.start, "right")
    if windows:
        missing = np.array([np.isnan(window).mean() for window in data.X])
        free &= missing <= np.median(missing) + 0.1
    return np.flatnonzero(free)


def _suggestions(model: Any, data: Dataset, pool: np.ndarray, features: np.ndarray) -> list[int]:
    """The cases to label next, no two of which overlap."""
    wanted = min(len(pool), SUGGESTIONS * (2 if data.windows else 1))
    chosen: list[int] = []
    for case in pool[model.head_.suggest(features, wanted)] if wanted else []:
        if (w := data.windows) is None or not any(
            w.series[case] == w.series[other] and abs(w.start[case] - w.start[other]) < w.size for other in chosen
        ):
            chosen.append(int(case))
    return chosen[:SUGGESTIONS]


def _next_command(path: Path, reading: Reading, out: Path) -> str:
    """The command that adds a filled-in label_next.csv and reuses this run's encoder."""
    words = ["pmt", "classify", str(path)]
    for name, value in (asdict(reading) | {"window": None}).items():
        for one in value if isinstance(value, list) else [] if value is None else [value]:
            words += [f"--{name.replace('_', '-')}", str(one)]
    return shlex.join([*words, "--labels", str(out / "label_next.csv"), "--encoder", str(out / "model")])
