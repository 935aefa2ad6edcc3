"""The page of `pmt classify`."""

from typing import Any

import numpy as np
import pandas as pd

from pmt.data.cells import natural
from pmt.data.dataset import Dataset
from pmt.data.describing import in_words, summary
from pmt.report import explorer, plots
from pmt.report.page import Page
from pmt.report.projection import project

RECORDINGS = 3  # drawn in full


def classification_page(
    data: Dataset,
    cases: pd.DataFrame,
    answers: pd.DataFrame,
    estimate: Any,
    features: np.ndarray,
    to_label: pd.DataFrame,
    next_command: str,
    history: list[dict[str, float]],
    example: tuple[int, Any, Any],
) -> Page:
    """`cases` has a row for each case of `data`, and `answers` one for each span, if `data` is windows.

    `to_label` is indexed by case. `example` is a case, its encoding, and the encoder's geometry.
    """
    noun = "windows" if data.windows else "series"
    classes = sorted(set(cases.label), key=natural)
    given = int((cases.source == "given").sum())
    page = Page(f"Labels for {data.source}", f"{len(data):,} {noun} in {len(classes):,} classes")
    accuracy = ("unknown", "Label two separate examples of each class")
    if estimate:
        accuracy = (f"{estimate.accuracy:.1%}", f"95% interval {estimate.low:.1%} to {estimate.high:.1%}")
    page.headline(
        {
            "Estimated accuracy": accuracy,
            "Labels given": (f"{given:,}", f"{given / len(data):.1%} of the {noun}"),
            "Model-labelled": (f"{len(data) - given:,}", "in predictions.csv"),
            "Unlike any labelled": (f"{cases.novel.sum():,}", "perhaps a new class"),
        }
    )
    if data.windows:
        _add_spans(page, data.windows.source, answers, classes)

    shown = explorer.choose(len(data), to_label.index.to_numpy(int))
    some = data if len(shown) == len(data) else data.take(shown)
    payload = explorer.pack(some, cases.iloc[shown], project(features[shown]), classes)
    hint = f"Similar {noun} lie together; those with a given label are outlined. Click one to see it."
    if len(shown) < len(data):
        hint += f" A random {len(shown):,} are shown."
    if payload["points"] < min(explorer.MAX_DETAIL, data.lengths.max()) or len(payload["channels"]) < len(
        data.channels
    ):
        hint += f" Each is drawn with {payload['points']} points, in its first {len(payload['channels'])} channels."
    page.heading("Map").text(hint).explorer(payload)

    if len(to_label):
        page.heading("Label these next")
        page.text("Fill in the label column of label_next.csv, then run this. It reuses the pretrained encoder.")
        page.command(next_command).table(
            to_label.drop(columns="label"), np.searchsorted(shown, to_label.index).tolist()
        )
    if estimate:
        page.heading("Confusion matrix", beside=True)
        page.text(f"Measured on {estimate.cases:,} {noun}, by {estimate.method}. Macro-F1 {estimate.macro_f1:.1%}.")
        page.figure(plots.confusion(estimate.confusion, estimate.classes), "True against predicted classes")
    page.heading("Pretraining", beside=True)
    if history:
        page.text("The losses should fall. A spread near 0 would mean that all series look alike to the model.")
        page.figure(plots.training_curves(history), "Losses and spread by step")
    else:
        page.text("The encoder is untrained: it ran for 0 steps.")

    case, encoded, geometry = example
    page.heading("What the model sees")
    memory = "; memory carries what came before from window to window" if geometry.has_memory else ""
    page.text(
        f"{data.ids[case]} ({cases.label[case]}). A token describes {geometry.patch} samples{memory}. "
        "Each row is one of the directions in which they vary most."
    )
    page.figure(plots.scales(data.X[case], encoded, geometry, 0, data.channels), "Signal, tokens and memory")
    return page.heading("What was read").facts(in_words(summary(data)))


def _add_spans(page: Page, whole: Dataset, spans: pd.DataFrame, classes: list[str]) -> None:
    page.heading("Spans").text("The colour is the label; a dark bar marks the stretches whose label was given.")
    for series, name in enumerate(whole.ids[:RECORDINGS]):
        values = whole.X[series][:3]
        index = whole.timeline.index(series, values.shape[1]) if whole.timeline else None
        if len(whole) > 1:
            page.text(f"Recording {name} ({series + 1} of {len(whole):,})")
        frame = pd.DataFrame(values.T, index, whole.channels[:3])
        page.figure(plots.spans(frame, spans[spans.recording == name], classes), "The recording, coloured by label")
    page.table(spans)
