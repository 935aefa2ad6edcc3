"""Names in pandas objects count: of channels, of series, and of times."""

import numpy as np
import pandas as pd
import pytest

import pmt
from pmt import PMTClassifier, PMTEncoder, PMTRegressor
from pmt.errors import InputError
from pmt.tasks.recordings.clock import times_of
from pmt.tasks.recordings.corpus import gather
from pmt.tasks.recordings.recording import as_recording
from tests.samples import QUICK, waves

X, y = waves(12)
FRAMES = [pd.DataFrame(x.T * [1, 9], columns=["ax", "ay"]) for x in X]
TABLE = pd.concat(f.assign(id=f"s{at}", time=f.index / 50, label=y[at]) for at, f in enumerate(FRAMES))


def test_a_list_of_frames_is_matched_by_name():
    classifier = PMTClassifier(**QUICK).fit([FRAMES[0], *(f[["ay", "ax"]] for f in FRAMES[1:])], y)
    expected = classifier.predict_proba(X * [[1], [9]])
    np.testing.assert_array_equal(classifier.predict_proba([f[["ay", "ax"]] for f in FRAMES]), expected)
    np.testing.assert_array_equal(classifier.predict_proba([TABLE[TABLE.id == f"s{at}"] for at in range(12)]), expected)
    assert classifier.score(FRAMES, y) == 1


@pytest.mark.parametrize("column", ["label", "time"])
def test_a_list_of_frames_may_not_hold_its_labels_or_times(column):
    with pytest.raises(InputError, match=f"has the column '{column}'"):
        PMTClassifier(**QUICK).fit([frame[["ax", column]] for _, frame in TABLE.groupby("id")], y)


def test_an_encoder_without_names_does_not_cost_a_classifier_its_own():
    encoder = PMTEncoder(**QUICK).fit(pmt.read(X))
    classifier = PMTClassifier(encoder=encoder).fit(pmt.read(TABLE))
    assert (classifier.schema_["channels"], classifier.schema_["rate"]) == (["ax", "ay"], 50)
    assert encoder.schema_["channels"] == ["0", "1"]
    swapped = pmt.read(TABLE[["id", "time", "ay", "ax"]])
    np.testing.assert_array_equal(classifier.predict_proba(swapped), classifier.predict_proba(pmt.read(TABLE)))


def test_labels_indexed_by_id_are_matched_by_id():
    data, labels = pmt.read(TABLE, label="none"), TABLE.groupby("id").label.first()
    assert labels.index[2] == "s10"
    for given in (labels, labels[:9]):
        classifier = PMTClassifier(**QUICK).fit(data, given)
        assert classifier.predict(data).tolist() == y.tolist() and classifier.classes_.dtype.kind == "i"
        assert classifier.score(data, given) == 1
    with pytest.raises(InputError, match="'S5', which is no id"):
        classifier.fit(data, labels.rename({"s5": "S5"}))


def test_a_regressor_reads_a_files_own_numbers():
    table = TABLE.assign(label=TABLE.label.map({0: "0,5", 1: "2,5"}).mask(TABLE.id == "s3", "NA"))
    np.testing.assert_allclose(
        PMTRegressor(**QUICK).fit(pmt.read(table)).predict(X * [[1], [9]]), 0.5 + 2 * y, atol=0.7
    )


MONTHS = pd.date_range("2020-01-01", periods=26, freq="MS")


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"x": 1.0}, MONTHS.to_period()),
        pd.DataFrame({"x": 1.0}, MONTHS.date),
        pd.DataFrame({"when": MONTHS, "x": 1.0}),
    ],
)
def test_a_recordings_dates_are_found_and_go_on_by_the_calendar(frame):
    recording = as_recording(frame)
    assert recording.channels == ["x"]
    assert times_of(recording.index, [0, 26]).tolist() == [MONTHS[0], pd.Timestamp("2022-03-01")]


def test_numeric_times_must_be_in_order_and_at_the_fitted_rate():
    frame = pd.DataFrame({"time_s": np.arange(40) / 100, "x": 1.0})
    schema = as_recording(frame).schema(8)
    assert len(as_recording(pd.DataFrame({"time_ms": np.arange(40) * 10, "x": 1.0}), schema=schema)) == 40
    with pytest.raises(InputError, match="has 200 Hz; expected 100 Hz"):
        as_recording(frame.assign(time_s=frame.time_s / 2), schema=schema)
    with pytest.raises(InputError, match="not in order"):
        as_recording(frame.set_index("time_s")[::-1])


def test_other_columns_and_indexes_are_no_clock():
    frame = pd.DataFrame({"T": np.sin(np.arange(40) / 30), "latency": pd.to_timedelta(np.arange(40) % 3, "s")})
    assert as_recording(frame).channels == ["T", "latency"]
    for index in (pd.Index(-np.arange(40.0), name="depth"), pd.Index(np.arange(40) % 20, name="time")):
        assert as_recording(frame.set_axis(index)).index.equals(pd.RangeIndex(40))


def test_series_in_two_zones_keep_their_times():
    series = [pd.Series(1.0, MONTHS.tz_localize(zone)) for zone in ("UTC", "Asia/Tokyo")]
    assert gather(series, as_recording).index(1)[0] == series[1].index[0]
