"""Subjects and labels that could give the answer away, or split a class."""

import numpy as np
import pandas as pd
import pytest

import pmt
from pmt.data.labels import quantities
from tests.data.samples import read_text, written


def sessions():
    """Four patients with two sessions each. The label belongs to the patient."""
    patient, session, time = np.indices((4, 2, 10)).reshape(3, -1)
    columns = {"patient": [f"P{at}" for at in patient], "session": session, "time": time}
    return pd.DataFrame(columns | {"x": np.sin(np.arange(80)), "label": np.array(["ill", "well"])[patient % 2]})


@pytest.mark.parametrize("first", ["device", "group", "subject"])
def test_the_subject_does_not_depend_on_the_order_of_columns(first):
    table = sessions()
    table.insert(0, first, table.label if first == "group" else "D1")
    data = pmt.read(table)
    assert data.groups["subject"].tolist() == np.repeat(["P0", "P1", "P2", "P3"], 2).tolist()
    assert data.channels == ["x"]


def test_subjects_numbered_within_groups_are_separate_series():
    table = sessions().assign(group=lambda t: t.label, patient=lambda t: t.patient.str[1].astype(int) // 2)
    assert pmt.read(table).X.shape == (8, 1, 10)


@pytest.mark.parametrize("name", ["label_encoded", "is_ill", "code"])
def test_a_numeric_copy_of_the_label_is_no_channel(name):
    table = sessions().assign(**{name: lambda t: 3 * (t.label == "ill")})
    data = pmt.read(table)
    assert data.channels == ["x"] and name in " ".join(data.notes)
    asked = pmt.read(table, channels=f"x,{name}")
    assert asked.channels == ["x", name]
    assert pmt.read(table.rename(columns={name: "k"}), asked.schema() | {"channels": ["x", "k"]}).X.shape[1] == 2


def test_a_copy_of_the_label_is_found_in_a_recording_and_a_setting_is_kept():
    labels = np.repeat(["walk", "run", "walk", "run"], 100)
    columns = {"x": np.sin(np.arange(400)), "k": labels == "run", "gear": np.repeat([1, 2, 2, 1], 100), "on": 1}
    assert pmt.read(pd.DataFrame(columns | {"label": labels})).channels == ["x", "gear", "on"]


def test_a_channel_that_cannot_tell_all_classes_apart_is_kept():
    labels = np.repeat(list("abcabc"), 100)
    table = pd.DataFrame({"x": np.sin(np.arange(600)), "heater": labels == "c", "label": labels})
    assert pmt.read(table).channels == ["x", "heater"]


def test_a_whole_number_is_one_class_with_or_without_its_point(tmp_path):
    text = "id,x,label\na,1,1.0\na,2,1\nb,3,1\nb,4,1\nc,5,2.0\nc,6,2.0\nd,7,\nd,8,\n"
    labels = written(tmp_path, "id,label\nc,2\nd,2\n", "more.csv")
    assert read_text(tmp_path, text, labels=labels).y.tolist() == ["1", "1", "2.0", "2.0"]


def test_quantities_are_read_as_the_file_writes_numbers(tmp_path):
    text = "id;x;target\na;1,5;1.343\na;2;1.343\nb;3;-999\nb;4;-999\n"
    data = read_text(tmp_path, text, missing="-999")
    np.testing.assert_array_equal(quantities(data, data.y), [1343, np.nan])


def test_a_note_names_the_label_that_shrinks_the_windows():
    labels = np.repeat(["walk", "bump", "run"], [600, 8, 600])
    data = pmt.read(pd.DataFrame({"x": np.sin(np.arange(1208)), "label": labels}))
    assert "4 samples, not 128, for the short stretches of 'bump'" in " ".join(data.notes)


@pytest.mark.parametrize(("zone", "day"), [("Europe/Oslo", "2024-03-30"), ("America/Santiago", "2024-09-07")])
def test_typed_times_stay_local_where_the_offset_changes(tmp_path, zone, day):
    times = pd.date_range(day, periods=400, freq="10min", tz=zone)
    labels = written(tmp_path, f"start,end,label\n{day} 01:00,{day} 11:00,on\n", "labels.csv")
    text = pd.DataFrame({"time": times, "x": np.arange(400)}).to_csv(index=False)
    source = read_text(tmp_path, text, labels=labels).windows.source
    assert source.stretches[["start", "end"]].to_numpy().tolist() == [[6, 66]]
    assert list(map(str, source.timeline.index(0, 400))) == list(map(str, times))


@pytest.mark.parametrize(("turns", "kept"), [(1, ["x", "level"]), (3, ["x", "level", "battery"])])
def test_a_drift_is_left_out_until_the_classes_have_taken_turns(turns, kept):
    rng, labels = np.random.default_rng(0), np.repeat(["on", None, "off", None] * turns, 1200 // turns)
    columns = {"x": rng.normal(size=4800), "level": (np.arange(4800) > 2000) + rng.normal(0, 0.01, 4800)}
    table = pd.DataFrame(columns | {"battery": np.linspace(4.2, 3.6, 4800).round(2), "label": labels})
    assert pmt.read(table).channels == kept
    assert pmt.read(table[["battery", "label"]]).channels == ["battery"]
