import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pmt
from pmt.data import limits, mapping
from pmt.data.chain import Chain
from pmt.data.describing import summary
from pmt.data.reading import read_frames
from pmt.errors import InputError
from tests.samples import QUICK, waves

X, Y = waves(12, 2, 40)


def long_table(cases):
    frames = [
        pd.DataFrame({"id": f"s{i}", "time": np.arange(40) / 50, "a": X[i, 0], "b": X[i, 1], "label": f"c{Y[i]}"})
        for i in cases
    ]
    return pd.concat(frames, ignore_index=True)


def write_shards(folder, change=lambda table: table):
    long_table(range(5)).to_parquet(folder / "part-2.parquet")
    change(long_table(range(5, 12))).to_parquet(folder / "part-10.parquet")
    return folder


@given(st.lists(st.integers(0, 11), max_size=20), st.integers(1, 11))
def test_a_chain_is_indexed_like_the_array_that_it_was_cut_from(rows, cut):
    chain, rows = Chain([X[:cut], list(X[cut:])]), np.array(rows, int)
    for index in (rows, np.isin(np.arange(12), rows), slice(cut, None)):
        np.testing.assert_array_equal(np.reshape(list(chain[index][::-1]), (-1, 2, 40)), X[index][::-1])
    np.testing.assert_array_equal(chain[-cut], X[-cut])


def test_parquet_shards_read_as_one_table_does(tmp_path):
    shards = pmt.read(write_shards(tmp_path, lambda table: table.rename(columns={"a": "A"}).iloc[:, ::-1]))
    whole = pmt.read(long_table(range(12)))
    np.testing.assert_array_equal(list(shards.X), whole.X)
    assert (shards.ids.tolist(), shards.y.tolist()) == (whole.ids.tolist(), whole.y.tolist())
    assert shards.schema() == whole.schema()
    assert summary(shards)["ranges"] == summary(whole)["ranges"]
    assert all(mapping.is_mapped(series) for series in shards.X)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.replace({"id": {"s5": "s4"}}), "'s4' is in more than one file"),
        (lambda table: table.drop(columns="b"), "part-10.parquet has the channels"),
        (lambda table: table.assign(time=table.time * 2), "25 Hz, and part-2.parquet has 50 Hz"),
        (lambda table: table.assign(subject=table.id), "other subject or split columns"),
    ],
)
def test_shards_that_disagree_are_refused(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        pmt.read(write_shards(tmp_path, change))


def test_parquet_files_of_one_series_each_are_no_shards(tmp_path):
    for case in range(3):
        long_table([case]).to_parquet(tmp_path / f"file{case}.parquet")
    assert pmt.read(tmp_path).ids.tolist() == ["file0", "file1", "file2"]


def test_numpy_shards_take_labels_and_a_split_from_their_folders(tmp_path):
    for folder, rows in {"train/up": slice(5), "train/day=1/down": slice(5, 9), "test/up": slice(9, 12)}.items():
        (tmp_path / folder).mkdir(parents=True)
        np.save(tmp_path / folder / f"part{rows.stop}.npy", X[rows])
    data = pmt.read(tmp_path)
    assert data.ids[[0, 5, 11]].tolist() == ["part5/0", "part9/0", "part12/2"]
    assert data.y.tolist() == ["up"] * 5 + ["down"] * 4 + ["up"] * 3
    assert data.is_test.tolist() == [False] * 9 + [True] * 3


def test_data_on_disk_has_no_limit_and_gives_the_same_model(tmp_path, monkeypatch):
    expected = pmt.PMTClassifier(**QUICK).fit(X, Y).predict_proba(X)
    monkeypatch.setattr(mapping, "_MAPPED_BYTES", 0)
    monkeypatch.setattr(mapping, "_LOADED_BYTES", 0)
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    (tmp_path / "shards").mkdir()
    np.save(tmp_path / "all.npy", np.asfortranarray(X))
    for number, part in enumerate(np.array_split(X, 3)):
        np.save(tmp_path / "shards" / f"{number}.npy", part)
    for data in (pmt.read(tmp_path / "all.npy"), pmt.read(tmp_path / "shards").X):
        np.testing.assert_allclose(pmt.PMTClassifier(**QUICK).fit(data, Y).predict_proba(data), expected, atol=1e-5)


def test_transform_writes_to_a_new_file(tmp_path):
    encoder = pmt.PMTEncoder(**QUICK).fit(X)
    written = encoder.transform(X, out=tmp_path / "features.npy")
    assert isinstance(written, np.memmap)
    np.testing.assert_array_equal(written, encoder.transform(X))
    with pytest.raises(InputError, match="exists already"):
        encoder.transform(X, out=tmp_path / "features.npy")


@pytest.mark.parametrize("partitions", [None, ["split", "state", "subject", "day"]])
def test_columns_that_are_constant_in_each_shard_keep_their_roles(tmp_path, partitions):
    table = long_table(range(12)).drop(columns="label")
    case = np.arange(12).repeat(40)
    table = table.assign(state=Y[case], split=np.where(case < 8, "train", "test"), subject=case // 4)
    if partitions:
        table.assign(day=case // 6).to_parquet(tmp_path, partition_cols=partitions)
    else:
        for number, (_, part) in enumerate([*table.groupby(["split", "state"]), (None, table[:0])]):
            part.to_parquet(tmp_path / f"{number}.parquet", index=False)
    shards, whole = pmt.read(tmp_path), pmt.read(table)
    shards = shards.take(pd.Index(shards.ids).get_indexer(whole.ids))
    assert shards.channels == whole.channels == ["a", "b"]
    assert (shards.y.tolist(), shards.is_test.tolist()) == (whole.y.tolist(), whole.is_test.tolist())
    assert shards.groups["subject"].tolist() == whole.groups["subject"].tolist()


def test_shards_give_a_frame_for_each_series(tmp_path):
    frames = read_frames(write_shards(tmp_path))
    assert list(frames) == [f"s{i}" for i in range(12)]
    np.testing.assert_array_equal(frames["s7"].to_numpy().T, X[7])


def test_shards_stay_on_disk_when_matched_to_a_model(tmp_path):
    schema = pmt.read(long_table(range(12))).schema() | {"channels": ["b"], "rate": 25.0, "step": 0.04}
    data = pmt.read(write_shards(tmp_path), schema)
    assert all(mapping.is_mapped(series) for series in data.X)
    np.testing.assert_array_equal(list(data.X), pmt.read(long_table(range(12)), schema).X)


def test_a_file_of_ordinary_size_can_be_saved_over(tmp_path):
    np.save(tmp_path / "X.npy", np.ones((100, 2000)))
    np.save(tmp_path / "X.npy", pmt.read(tmp_path / "X.npy").X[:90])
    assert np.load(tmp_path / "X.npy").sum() == 90 * 2000


def test_channels_can_be_picked_from_mapped_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(mapping, "_MAPPED_BYTES", 0)
    for number, part in enumerate(np.array_split(X, 3)):
        np.save(tmp_path / f"{number}.npy", part)
    np.testing.assert_array_equal(list(pmt.read(tmp_path, channels="1").X), X[:, 1:])
