"""`pmt segment`, `pmt anomalies` and `pmt search`."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

NAME = "=<b>$x^$"
FAST = ("--max-steps", 1, "--quiet")


@pytest.fixture
def log(pmt_command):
    """A generated log whose second channel changes shape at row 600 and has a spike at row 300."""
    t = np.arange(1200)
    x = np.stack([np.cos(t / 5), np.where(t < 600, np.sin(t / 5), np.sign(np.sin(t / 5)))])
    x += 0.05 * np.random.default_rng(0).standard_normal(x.shape)
    x[1, 300] += 8
    times = pd.date_range("2024-05-01", periods=1200, freq="min")
    table = pd.DataFrame({"timestamp": times, "flow": x[0], NAME: x[1], "is_anomaly": (t == 300).astype(int)})
    table.to_csv("log.csv", index=False)
    return table


def test_segment_answers_in_the_files_times_and_overwrites_nothing(pmt_command, log):
    result = json.loads(pmt_command("segment", "log.csv", "-o", "run", "--json", *FAST).out)
    (change,) = result["change_points"]
    assert abs(change - 600) < 25
    assert pd.Timestamp(pd.read_csv("run/segments.csv").start[1]) == log.timestamp[change]
    assert "Regime" in Path("run/report.html").read_text("utf-8")
    assert "exists already" in pmt_command("segment", "log.csv", "-o", "run", code=2).err


def test_anomalies_from_a_file_a_saved_model_and_a_stream_agree(pmt_command, log, monkeypatch):
    first = json.loads(pmt_command("anomalies", "log.csv", "-o", "run", "--json", *FAST).out)["rows"][0]
    assert first["start_sample"] <= 300 < first["end_sample"] and first["channel"] == NAME and first["alarm"]
    assert pd.read_csv("run/anomalies.csv").channel[0] == f"'{NAME}"
    assert "<b>" not in Path("run/report.html").read_text("utf-8")

    log.drop(columns="is_anomaly").to_csv("bare.csv", index=False)  # the labels were no channel
    pmt_command("anomalies", "bare.csv", "--model", "run", "-o", "again")
    scores = pd.read_csv("run/scores.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again/scores.csv"), scores)

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("bare.csv").read_bytes())))
    streamed = pd.read_json(io.StringIO(pmt_command("stream", "run").out), lines=True)
    np.testing.assert_allclose(streamed.score, scores.score, atol=2e-3)


def test_a_history_with_other_channels_is_refused_before_any_work(pmt_command, log):
    log.rename(columns={"flow": "other"}).to_csv("history.csv", index=False)
    assert "other" in pmt_command("anomalies", "log.csv", "--history", "history.csv", "-o", "run", code=2).err
    assert not Path("run").exists()


def test_search_by_snippet_then_again_in_the_saved_index(pmt_command, log):
    log[700:748].to_csv("snippet.csv", index=False)
    result = json.loads(pmt_command("search", "log.csv", "--query", "snippet.csv", "-o", "run", "--json", *FAST).out)
    assert (result["scale"], result["rows"][0]["start"]) == (48, str(log.timestamp[700]))

    Path("log.csv").unlink()
    pmt_command("search", "run", "--start", "2024-05-01 01:00", "--end", "2024-05-01 02:00", "--top", 4, "-o", "span")
    found = pd.read_csv("span/matches.csv")
    assert len(found) == 4 and (found.end_sample < 620).all() and (abs(found.start_sample - 60) >= 60).all()
    pmt_command("search", "run", "-o", "patterns")
    assert pd.read_csv("patterns/matches.csv").pattern.value_counts().min() >= 2
    assert "cannot go with" in pmt_command("search", "run", "--query", "snippet.csv", "--start", 0, code=2).err
