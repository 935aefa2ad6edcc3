import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pmt
from tests.samples import QUICK, waves


def test_a_forecast_has_the_files_names_dates_and_units(pmt_command):
    days = pd.bdate_range("2024-01-15", periods=65)
    promo = np.random.default_rng(0).integers(0, 2, 65)
    sales = np.where(np.arange(65) < 60, 100.5 + 30 * promo, np.nan)
    table = pd.DataFrame({"Datum": days.strftime("%d.%m.%Y"), "=Sales": sales, "Promo": promo})
    table.to_csv("shop.csv", sep=";", decimal=",", index=False)
    assert "expected 6" in pmt_command("forecast", "shop.csv", "--horizon", 6, "--known", "promo", code=2).err
    pmt_command("forecast", "shop.csv", "--horizon", 5, "--known", "promo", "--out", "run")
    answer = pd.read_csv("run/forecast.csv")
    assert list(answer) == ["Datum", "target", "forecast", "low_80", "high_80", "low_95", "high_95"]
    assert answer.Datum.tolist() == days[60:].strftime("%Y-%m-%d").tolist()
    assert set(answer.target) == {"'=Sales"}
    np.testing.assert_allclose(answer.forecast, 100.5 + 30 * promo[60:], atol=1)
    assert "image/svg+xml" in Path("run/report.html").read_text()
    assert "--force" in pmt_command("forecast", "shop.csv", "--horizon", 5, "--out", "run", code=2).err
    assert "'Promo'" in pmt_command("forecast", "shop.csv", "--horizon", 5, "--target", "sale", code=2).err


def test_a_forecast_of_many_series(pmt_command):
    months = pd.date_range("2020-01-31", periods=30, freq="ME")
    pd.DataFrame({"id": np.repeat(["007", "b"], 30), "date": [*months] * 2, "y": np.arange(60.0)}).to_csv("m.csv")
    assert json.loads(pmt_command("forecast", "m.csv", "--horizon", 2, "--json").out)["series"] == 2
    answer = pd.read_csv("pmt-forecast/forecast.csv")
    assert answer[["id", "date"]].to_numpy().tolist() == [
        [i, d] for i in ("007", "b") for d in ("2022-07-31", "2022-08-31")
    ]
    np.testing.assert_allclose(answer.forecast, [30, 31, 60, 61], atol=0.1)


X, Y = waves(12)
TIMES = pd.date_range("2024-01-01", periods=48 * 12, freq="100ms")
LOG = pd.DataFrame({"time": TIMES, "a": X[:, 0].ravel(), "b": X[:, 1].ravel()}).round({"a": 4, "b": 4})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    data = pmt.read(LOG.assign(id=np.repeat(range(12), 48), label=np.array(["slow", "fast"])[Y].repeat(48)))
    pmt.PMTClassifier(**QUICK).fit(data).save(folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture
def piped(pmt_command, monkeypatch, model):
    def run(text, *options, code=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        result = pmt_command("stream", model, *options, code=code)
        return [json.loads(line) for line in result.out.splitlines()], result.err

    return run


@pytest.mark.parametrize(
    "text",
    [
        LOG.to_csv(index=False),
        "\ufeffLogger 7\r\n\r\n" + LOG[["b", "time", "a"]].to_csv(sep=";", decimal=",", lineterminator="\r\n"),
        LOG[["a", "b"]].to_csv(header=False, index=False).strip(),
    ],
    ids=["clean", "spreadsheet", "bare"],
)
def test_stream_labels_each_span(piped, text):
    lines, _ = piped(text)
    assert [line["end"] for line in lines] == list(range(48, 577, 24))
    assert [line["label"] for line in lines[::2]] == ["slow", "fast"] * 6
    assert lines[0].get("time") == ("2024-01-01 00:00:04.700" if "time" in text else None)


def test_streamed_memory_equals_encode_with_gaps_as_missing_values(piped, model):
    lines, _ = piped(LOG[:100].drop(range(20, 30)).to_csv(index=False), "--scale", "memory")
    x = LOG[["a", "b"]][:100].to_numpy().T.copy()
    x[:, 20:30] = np.nan
    np.testing.assert_allclose(
        [line["memory"] for line in lines], pmt.load(model).encoder_.encode([x]).memory[0], atol=1e-4
    )
    assert [(line["start"], line["end"]) for line in lines] == [(i, min(i + 12, 100)) for i in range(0, 100, 12)]


def test_a_bad_row_is_named_and_the_state_keeps_all_before_it(piped):
    broken = LOG.astype({"a": object})
    broken.loc[100, "a"] = "oops"
    first, error = piped(broken.to_csv(index=False), "--state", "state", code=2)
    assert "row 102: column 'a' holds 'oops'" in error
    rest, _ = piped(LOG[100:].to_csv(index=False), "--state", "state")
    whole, _ = piped(LOG.to_csv(index=False))
    assert [(x["end"], x["label"]) for x in first + rest] == [(x["end"], x["label"]) for x in whole]
    assert "another --state" in piped("", "--state", "state", "--scale", "tokens", code=2)[1]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (LOG[["a"]], "no row with 2 numbers"),
        (LOG[::2], "2 times as far apart"),
        (LOG.rename(columns={"a": "c"}), "fitted on 'a', 'b'"),
    ],
)
def test_rows_that_the_model_cannot_read_are_refused(piped, table, message):
    lines, error = piped(table.to_csv(index=False), code=2)
    assert not lines
    assert message in error


def test_an_answer_is_written_before_the_input_ends(model):
    with subprocess.Popen([sys.executable, "-m", "pmt", "stream", model], stdin=-1, stdout=-1, text=True) as process:
        process.stdin.write(LOG[:48].to_csv(index=False))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["label"] == "slow"
    assert process.returncode == 0
