import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pmt
from pmt.cli import embedding
from tests.samples import QUICK, waves

X, _ = waves(12, 2, 40)


@pytest.fixture
def job(pmt_command, monkeypatch):
    """A model and three shards of unequal lengths, in parts of two series. Counts the series that are encoded."""
    encoder = pmt.PMTEncoder(**QUICK).fit(X)
    encoder.save("model")
    Path("shards").mkdir()
    series = [X[:4, :, :30], X[4:8], X[8:, :, :35]]
    for number, part in enumerate(series):
        np.save(f"shards/{number}.npy", part)
    expected = encoder.encode([x for part in series for x in part]).tokens
    monkeypatch.setattr(embedding, "PART_CELLS", 2 * expected[0].size)
    vectors, state = embedding.Embedding.vectors, {"done": 0, "dies at": None}

    def counted(self, part):
        if state["done"] == state["dies at"]:
            raise OSError("killed")
        state["done"] += len(part)
        return vectors(self, part)

    monkeypatch.setattr(embedding.Embedding, "vectors", counted)
    return expected, state


@pytest.mark.parametrize("out", ["a.npy", "a.npz", "a.parquet", "a.csv"])
def test_a_killed_embed_does_only_the_rest(pmt_command, job, out):
    (expected, state), command = job, ("embed", "model", "shards", "--scale", "tokens", "--out", out)
    state["dies at"] = 6
    pmt_command(*command, code=1)
    assert not Path(out).exists()
    state["dies at"] = None
    assert "3 finished pieces" in pmt_command(*command).err
    assert state["done"] == 12
    assert not Path(f"{out}.partial").exists()
    if out.startswith("a.np"):
        found = np.load(out) if out == "a.npy" else np.load(out)["embeddings"]
    else:
        table = pd.read_csv(out) if out == "a.csv" else pd.read_parquet(out)
        found, expected = table.filter(regex=r"^e\d"), expected[~np.isnan(expected[..., 0])]
        assert table.id.unique().tolist() == pmt.read("shards").ids.tolist()
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_pieces_of_other_data_are_not_used(pmt_command, job):
    job[1]["dies at"] = 6
    pmt_command("embed", "model", "shards", "--scale", "tokens", "--out", "a.npy", code=1)
    job[1]["dies at"] = None
    np.save("shards/0.npy", X[:3])
    pmt_command("embed", "model", "shards", "--scale", "tokens", "--out", "a.npy")
    np.testing.assert_allclose(np.load("a.npy")[:3], pmt.load("model").encode(X[:3]).tokens, atol=1e-4)
    assert not Path("a.npy.partial").exists()


def test_printed_parts_make_one_table(pmt_command, job):
    table = pd.read_csv(io.StringIO(pmt_command("embed", "model", "shards").out))
    assert table.id.tolist() == pmt.read("shards").ids.tolist()


@pytest.mark.parametrize("out", [[], ["--out", "a.csv"]])
def test_a_series_that_is_split_between_shards_is_refused(pmt_command, job, out):
    Path("split").mkdir()
    table = pd.DataFrame({"id": np.arange(4).repeat(40), "x": X[:4, 0].ravel(), "y": X[:4, 1].ravel()})
    table[:100].to_parquet("split/a.parquet")
    table[100:].to_parquet("split/b.parquet")
    assert "'2' is in more than one file" in pmt_command("embed", "model", "split", *out, code=2).err


def test_the_result_may_not_lie_among_the_shards(pmt_command, job):
    assert "among this command's data" in pmt_command("embed", "model", "shards", "--out", "shards/a.npy", code=2).err


def test_shards_are_matched_to_the_first_by_name(pmt_command, job):
    Path("named").mkdir()
    table = pd.DataFrame({"id": np.arange(4).repeat(40), "a": X[:4, 0].ravel(), "b": X[:4, 1].ravel()})
    table[:80].to_parquet("named/0.parquet")
    table[80:][["id", "b", "a"]].to_parquet("named/1.parquet")
    pmt_command("embed", "model", "named", "--out", "a.npy")
    np.testing.assert_allclose(np.load("a.npy"), pmt.load("model").encode(X[:4]).summary, atol=1e-4)


def test_pieces_of_a_renamed_folder_are_not_used(pmt_command, job):
    job[1]["dies at"] = 6
    pmt_command("embed", "model", "shards", "--scale", "tokens", "--out", "a.npy", code=1)
    job[1]["dies at"] = None
    Path("shards").rename("others")
    assert "finished pieces" not in pmt_command("embed", "model", "others", "--scale", "tokens", "--out", "a.npy").err
