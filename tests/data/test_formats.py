"""Folders, label files, arrays, sound and the archives' formats."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

import pmt
from pmt.errors import InputError
from tests.data.samples import CLEAN, SHARED, needs_shared, read_text, written


def test_a_folder_has_one_series_a_file_and_classes_as_sub_folders(tmp_path):
    written(tmp_path, "time_s,x,y\n0,1,2\n0.5,3,4\n", "walk/s10.csv")
    written(tmp_path, "Y;X;time_s\n6,5;5;0\n8;7;1\n9;9;1,5\n", "Küche/s2.csv")
    written(tmp_path, "time_s,x,y\n0,0,0\n0.5,0,0\n", "unlabelled/s3.csv")
    for clutter in ("README.txt", "walk/._s10.csv", "photo.png"):
        written(tmp_path, "no data", clutter)
    data = pmt.read(tmp_path)
    assert (data.ids.tolist(), data.y.tolist(), data.rate) == (["s2", "s3", "s10"], ["Küche", None, "walk"], 2)
    assert data.channels == ["Y", "X"]
    np.testing.assert_array_equal(data.X[0], [[6.5, np.nan, 8, 9], [5, np.nan, 7, 9]])
    np.testing.assert_array_equal(data.X[2], [[2, 4], [1, 3]])


def test_a_folder_may_hold_a_split_and_repeat_file_names(tmp_path):
    for name in ("train/a/1.npy", "train/b/1.npy", "test/a/1.npy"):
        np.save(written(tmp_path, "", name), np.ones(5))
    data = pmt.read(tmp_path)
    assert data.ids.tolist() == ["test/a/1", "train/a/1", "train/b/1"]
    assert (data.y.tolist(), data.is_test.tolist()) == (["a", "a", "b"], [True, False, False])


def test_files_without_a_header_read_alike_in_a_folder_and_alone(tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 20, 2))
    for name, series in zip("ab", values, strict=True):
        np.savetxt(tmp_path / f"{name}.csv", np.column_stack([np.arange(20) / 50, series]), delimiter=",")
    data = pmt.read(tmp_path)
    np.testing.assert_array_equal(data.X, values.transpose(0, 2, 1))
    np.testing.assert_array_equal(pmt.read(tmp_path / "b.csv", data.schema()).X, data.X[1:])
    assert data.rate == 50


def test_a_fault_in_a_folder_names_its_file(tmp_path):
    written(tmp_path, "x,y\n1,2\n3,4\n", "a.csv")
    written(tmp_path, "x\n1\n3\n", "b.csv")
    with pytest.raises(InputError, match=r"b.csv lacks the columns 'y'"):
        pmt.read(tmp_path)
    written(tmp_path, "x,y\n1,2\n3,oops\n", "b.csv")
    with pytest.raises(InputError, match=r"b.csv, row 3: column 'y' holds 'oops'"):
        pmt.read(tmp_path)


def test_labels_in_a_folder_are_matched_by_file_name(tmp_path):
    for name in "ab":
        written(tmp_path, "x\n1\n2\n", f"{name}.csv")
    written(tmp_path, "filename,class\nb.csv,NA\n", "labels.csv")
    assert pmt.read(tmp_path).y.tolist() == [None, "NA"]


def test_a_label_file_survives_a_spreadsheet(tmp_path):
    labels = written(tmp_path, "\ufeffid;label;suggested\r\n7;'=good;x\r\n10;;y\r\nNA;007;z\r\n", "labels.csv")
    assert read_text(tmp_path, CLEAN, labels=labels, label="none").y.tolist() == ["=good", None, "007"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\n11,a\n", "row 2 labels '11', but the ids"),
        ("id,label\n10,a\n007,b\n", "row 3 labels '007' as 'b', but it is already 'Küche'.*--label none"),
        ("a,b,c\n1,2,3\n", "expected id and label"),
    ],
)
def test_a_label_file_that_does_not_fit_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, CLEAN, labels=written(tmp_path, text, "labels.csv"))


def test_an_npz_carries_its_split_and_subjects(tmp_path):
    X = np.arange(24.0).reshape(3, 2, 4)
    parts = {"X_train": X[:2], "y_train": [-1, 1], "X_test": X[2:], "y_test": [1]}
    np.savez(tmp_path / "a.npz", **parts, subject_train=[5, 6], subject_test=[7])
    data = pmt.read(tmp_path / "a.npz")
    np.testing.assert_array_equal(data.X, X)
    assert (data.y.tolist(), data.is_test.tolist()) == ([-1, 1, 1], [False, False, True])
    assert data.groups["subject"].tolist() == [5, 6, 7]
    np.savez(tmp_path / "a.npz", X=X, y=[1, 2])
    with pytest.raises(InputError, match="one value for each of the 3 series"):
        pmt.read(tmp_path / "a.npz")


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], dtype=object))
    with pytest.raises(InputError, match=r"a.npy cannot be read"):
        pmt.read(tmp_path / "a.npy")


def test_sound_of_any_depth_and_rate_comes_out_alike(tmp_path):
    def tone(rate):
        return 0.5 * np.sin(2 * np.pi * 100 * np.arange(rate // 10) / rate)

    wavfile.write(tmp_path / "a.wav", 8000, (tone(8000) * 2**15).astype(np.int16))
    wavfile.write(tmp_path / "b.wav", 8000, np.rint(tone(8000) * 128 + 128).astype(np.uint8))
    wavfile.write(tmp_path / "c.wav", 44100, tone(44100).astype(np.float32))
    data = pmt.read(tmp_path)
    assert data.rate == 8000
    np.testing.assert_allclose(data.X[:, 0], np.tile(tone(8000), (3, 1)), atol=0.01)
    assert pmt.read(tmp_path / "a.wav", window="25ms").X.shape == (7, 1, 200)


def test_options_apply_to_arrays_or_are_refused():
    X = np.ones((2, 3, 100))
    data = pmt.read(X, channels="2,0", rate=100, step="20ms")
    assert (data.X.shape, data.channels, data.rate) == ((2, 2, 50), ["2", "0"], 50)
    with pytest.raises(InputError, match="--group names a column"):
        pmt.read(X, group="subject")
    with pytest.raises(InputError, match="--step can only lower"):
        pmt.read(X, step="20ms")


def test_ts_sizes_come_from_the_data(tmp_path):
    text = "% a\n@SeriesLength 9\n@classlabel TRUE 01 b\n@DATA\n1,?,3:4,5,6:01\n\n7:8:b\n"
    data = read_text(tmp_path, text, "a.ts")
    np.testing.assert_array_equal(data.X[0], [[1, np.nan, 3], [4, 5, 6]])
    assert (data.X[1].tolist(), data.y.tolist()) == ([[7], [8]], ["01", "b"])
    with pytest.raises(InputError, match=r"a.ts, line 7 has 1 channels; expected 2"):
        read_text(tmp_path, text.replace("7:8", "7"), "a.ts")


def test_ts_timestamps_place_the_values(tmp_path):
    data = read_text(tmp_path, "@timestamps true\n@targetlabel true\n@data\n(0,1),(1,2),(3,4):0.5\n", "a.ts")
    np.testing.assert_array_equal(data.X, [[[1, 2, np.nan, 4]]])
    assert data.y.tolist() == [0.5]


@needs_shared
@pytest.mark.parametrize("pair", [("BasicMotions", "ts", (40, 6, 100)), ("GunPoint", "tsv", (50, 1, 150))])
def test_the_archives_formats_agree(pair):
    name, suffix, shape = pair
    one, other = (pmt.read(SHARED / "formats" / f"{name}_TRAIN.{end}") for end in ("arff", suffix))
    assert one.X.shape == shape and one.y.tolist() == other.y.tolist()
    np.testing.assert_allclose(one.X, other.X)


@needs_shared
def test_the_other_archive_samples_read():
    def read(name):
        return pmt.read(SHARED / "formats" / name)

    raw = pd.read_csv(SHARED / "formats" / "DodgerLoopGame_TRAIN.tsv", sep="\t", header=None)
    np.testing.assert_array_equal(read("DodgerLoopGame_TRAIN.tsv").X[:, 0], raw.iloc[:, 1:])
    assert read("UnitTestTimeStamps_TRAIN.ts").X[0].tolist() == [[241.97, 241.75, 241.64, 241.71]]
    assert read("Covid3Month_TRAIN.ts").y.dtype == float
    assert len(set(read("PickupGestureWiimoteZ_TRAIN.ts").lengths)) > 1
