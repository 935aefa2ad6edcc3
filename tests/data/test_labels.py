"""Subjects and labels that could give the answer away, or split a class."""

import numpy as np
import pandas as pd
import pytest

import pmt
from pmt.data.labels import quantities
from pmt.data.overlaps import chains
from tests.data.samples import CLEAN, read_text, written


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


def test_letter_case_splits_no_class_and_no_subject_but_for_short_codes(tmp_path):
    text = "id,subject,x,label\n" + "".join(
        f"{at},{subject},{at},{label}\n" * 2
        for at, (subject, label) in enumerate([("S1", "Idle"), ("s1", "idle"), ("S2", "A"), ("S2", "a"), ("S2", "")])
    )
    data = read_text(tmp_path, text, labels=written(tmp_path, "id,label\n4,IDLE\n", "more.csv"))
    assert data.y.tolist() == ["Idle", "Idle", "A", "a", "Idle"]
    assert data.groups["subject"].tolist() == ["S1", "S1", "S2", "S2", "S2"]
    assert "'A' and 'a' are separate classes" in " ".join(data.notes)


@pytest.mark.parametrize(("column", "options"), [("Subject", {}), ("cow_id", {}), ("cow", {"group": "cow"})])
def test_subjects_may_stand_in_the_label_file(tmp_path, column, options):
    labels = written(tmp_path, f"id,{column},label\n007,Ann,Küche\n10,Ann,\nNA,Bo,-1\nother,Cy,\n", "labels.csv")
    assert read_text(tmp_path, CLEAN, labels=labels, **options).groups["subject"].tolist() == ["Ann", "Ann", "Bo"]


def test_an_id_that_series_share_groups_them():
    table = sessions().rename(columns={"patient": "bearing_id", "session": "trial"})
    data = pmt.read(table[["trial", "bearing_id", "time", "x", "label"]])
    assert {level: keys.tolist() for level, keys in data.groups.items()} == {"bearing_id": ["P0", "P1", "P2", "P3"] * 2}


def test_a_models_answers_are_no_labels_unless_they_were_corrected(tmp_path):
    rows = ["a,on,0.2,given,0.2,0.8", "b,on,0.9,model,0.9,0.1", "c,off,0.9,model,0.9,0.1", "d,new,0.9,model,0.9,0.1"]
    labels = written(tmp_path, "\n".join(["id,label,confidence,source,p_on,p_off", *rows]), "predictions.csv")
    data = read_text(tmp_path, "id,x\n" + "a,1\nb,2\nc,3\nd,4\n" * 2, labels=labels)
    assert data.y.tolist() == ["on", None, "off", "new"]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M:%S.%f", "%d.%m.%Y %H:%M", "%M:%S.0", "%H:%M:%S"])
def test_stretches_stay_in_place_when_a_spreadsheet_shortens_their_times(tmp_path, spelling):
    table = pd.DataFrame({"time": pd.date_range("2024-05-21 08:00:07", periods=4000, freq="s"), "x": np.arange(4000)})
    places = pd.DataFrame({"start_sample": [100, 3700], "end_sample": [164, 3764], "label": ["on", "off"]})
    times = {edge: table.time[places[f"{edge}_sample"]].dt.strftime(spelling).to_numpy() for edge in ("start", "end")}
    stretches = pmt.read(table, labels=places.assign(**times)).windows.source.stretches
    assert stretches[["start", "end"]].to_numpy().tolist() == [[100, 164], [3700, 3764]]


def test_a_time_that_was_changed_counts_for_more_than_its_sample_number():
    table = pd.DataFrame({"time": pd.date_range("2024-05-21", periods=900, freq="min"), "x": np.arange(900)})
    row = {"start": "2024-05-21 02:00", "end": "2024-05-21 04:00", "label": "on", "start_sample": 60, "end_sample": 240}
    stretches = pmt.read(table, labels=pd.DataFrame([row])).windows.source.stretches
    assert stretches[["start", "end"]].to_numpy().tolist() == [[120, 240]]


def test_copies_and_overlapping_windows_of_one_label_form_chains():
    long, other = np.random.default_rng(0).normal(size=(2, 2, 300)).round(2)
    flat = np.ones((2, 64))
    padded = np.pad(long[:, 30:90], [(0, 0), (0, 4)], constant_values=np.nan)
    X = [long[:, 60:124], other[:, :64], long[:, :64], flat, padded, long[:, 200:264], flat, long[:, 220:284], 2 * flat]
    found = chains(X, np.arange(9), np.array(list("aaaaaaaba")))
    assert pd.factorize(found)[0].tolist() == [0, 1, 0, 2, 0, 3, 2, 4, 5]
