"""Windows, spans, the grouped estimate, and matching a file to a model."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import pmt
from pmt.errors import InputError
from pmt.tasks.estimate import cross_validate, score
from pmt.tasks.spans import label_spans
from tests.data.samples import recording, written


def ramp(labels, **columns):
    return pd.DataFrame(
        {"time_s": np.arange(len(labels)) / 10, "x": np.arange(len(labels)), "label": labels, **columns}
    )


def test_windows_overlap_by_half_and_take_a_label_that_covers_them():
    data = pmt.read(ramp(["a"] * 14 + ["b"] * 10 + [""] * 10), window=8)
    assert data.X[:, 0, 0].tolist() == [0, 4, 8, 12, 16, 20, 24, 26]
    assert data.y.tolist() == ["a", "a", None, None, "b", None, None, None]


def test_the_default_window_is_near_two_seconds_but_fits_the_labels():
    long = pd.DataFrame({"x": np.zeros(20_000)})
    assert [pmt.read(long, rate=rate).windows.size for rate in (1, 50, 100, 48_000)] == [64, 128, 256, 1024]
    assert pmt.read(ramp(["a"] * 40 + [""] * 1000 + ["b"] * 400)).windows.size == 16


def test_subjects_with_changing_labels_are_recordings():
    one = ramp(["a"] * 150 + ["b"] * 150)
    data = pmt.read(pd.concat([one.assign(subject="ann"), one.assign(subject="bob")]), window=100)
    assert data.groups["subject"].tolist() == ["ann"] * 5 + ["bob"] * 5


def test_windows_that_share_samples_share_a_group():
    data = pmt.read(ramp(["a"] * 20 + [""] + ["a"] * 19 + [""] * 24 + ["a"] * 16), window=8)
    assert pd.Series(data.groups["stretch"][data.labelled]).value_counts().tolist() == [9, 3]


def test_stretches_may_come_from_a_label_file(tmp_path):
    table = recording(["healthy", "imbalance"], labelled=[0, 1])
    text = "Start,End,Label\n2024-05-01 08:00:00,2024-05-01 08:00:00.512,healthy\n"
    text += "2024-05-01 08:00:00.512,2024-05-01 09:00:00,imbalance\n"
    data = pmt.read(table.drop(columns="label"), labels=written(tmp_path, text))
    assert data.y.tolist() == pmt.read(table).y.tolist()
    with pytest.raises(InputError, match="row 2 overlaps a stretch with another label"):
        pmt.read(table, labels=written(tmp_path, text.replace("healthy", "other")))


def test_spans_follow_the_windows_keep_given_labels_and_skip_gaps():
    data = pmt.read(ramp(["b"] * 6 + [""] * 74).drop(range(50, 70)), window=8)
    probabilities = np.eye(2)[(data.windows.start >= 20).astype(int)]
    spans = label_spans(data, ["a", "b"], probabilities, keep_given=True)
    assert spans[["start", "end", "label", "source"]].to_numpy().tolist() == [
        [0.0, 0.6, "b", "given"],
        [0.6, 2.2, "a", "model"],
        [2.2, 5.0, "b", "model"],
        [7.0, 8.0, "b", "model"],
    ]


class Nearest:
    def fit(self, features, labels, groups):
        return KNeighborsClassifier(1).fit(features, labels)


def test_the_estimate_does_not_reward_recognising_a_group():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(40), 10)
    features = rng.normal(size=(40, 8))[group] + rng.normal(0, 0.01, (400, 8))  # says nothing of the label
    labels = np.array(["a", "b"], dtype=object)[group % 2]

    def estimate(groups):
        return cross_validate(Nearest, features, labels, groups)

    assert estimate({}).accuracy == 1
    grouped = estimate({"recording": np.zeros(400), "stretch": group})
    assert grouped.low < 0.5 < grouped.high and "each stretch" in grouped.method
    assert estimate({"stretch": group % 2}) is None


def test_the_score_matches_a_worked_example():
    found = score(np.array(list("aaaaaaaabb")), np.array(list("aaaaaaabab")), "by hand")
    assert found.confusion.tolist() == [[7, 1], [1, 1]]
    assert [found.accuracy, found.low, found.high, found.macro_f1] == pytest.approx(
        [0.8, 0.4902, 0.9433, 0.6875], abs=1e-4
    )


def test_errors_that_cluster_in_a_group_widen_the_interval():
    truth, groups = np.full(400, "a"), np.arange(400) // 20

    def width(wrong, groups):
        found = score(truth, np.where(wrong, "b", "a"), "by hand", groups)
        return found.high - found.low

    scattered, clustered = np.arange(400) % 10 == 0, groups < 2
    assert width(scattered, None) < width(scattered, groups) < 0.07 < 0.25 < width(clustered, groups)


def tones(rate, seconds=2, **channels):
    time = np.arange(int(rate * seconds)) / rate
    waves = {name: 1e9 + np.sin(2 * np.pi * hertz * time) for name, hertz in channels.items()}
    return pd.DataFrame({"id": "a", "time_s": time, **waves})


def test_channels_are_matched_by_name():
    data = pmt.read(tones(50, x=1, y=2))
    schema = json.loads(json.dumps(data.schema()))
    assert data.conform(schema) is data
    np.testing.assert_array_equal(pmt.read(tones(50, z=3, Y=2, x=1)).conform(schema).X, data.X)
    with pytest.raises(InputError, match="channels 'x', 'z'; the model was fitted on 'x', 'y'"):
        pmt.read(tones(50, x=1, z=2)).conform(schema)


def test_a_faster_file_is_filtered_and_resampled_and_a_slower_one_refused():
    data = pmt.read(tones(50, x=1, y=0))
    faster = pmt.read(tones(128, x=1, y=45)).conform(data.schema())
    assert faster.rate == 50
    np.testing.assert_allclose(faster.X[..., 5:-5] - 1e9, data.X[..., 5:-5] - 1e9, atol=0.02)
    with pytest.raises(InputError, match="has 25 Hz; the model was fitted on 50 Hz"):
        pmt.read(tones(25, x=1, y=2)).conform(data.schema())


def test_a_clock_without_a_unit_is_never_guessed():
    schema = pmt.read(tones(50, x=1)).schema()
    table = tones(100, x=1).assign(time_s=range(0, 2000, 10)).rename(columns={"time_s": "time"})
    with pytest.raises(InputError, match=r"a step of 10 in an unstated unit.*--rate"):
        pmt.read(table, schema)
    assert pmt.read(table, schema, rate=100).X.shape == (1, 1, 100)


def test_the_model_sets_the_window():
    windowed, whole = (pmt.read(tones(50, x=1), **options).schema() for options in ({"window": 20}, {}))
    assert pmt.read(tones(100, x=1), windowed).X.shape == (9, 1, 20)
    assert pmt.read(tones(50, x=1), window=50).conform(windowed).X.shape == (9, 1, 20)
    assert pmt.read(tones(50, 2.2, x=1).drop(columns="id"), whole).X.shape == (1, 1, 110)
    assert pmt.read(tones(50, 10, x=1).drop(columns="id"), whole).X.shape == (9, 1, 100)
