import io
import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import pmt
from tests.samples import QUICK, waves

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
    assert "--ignore" not in error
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


def test_each_id_is_a_series_of_its_own(piped):
    lines, _ = piped(LOG.assign(time=np.tile(TIMES[:48], 12), id=np.repeat(range(12), 48)).to_csv(index=False))
    assert [(x["id"], x["end"], x["label"]) for x in lines] == [
        (str(i), 48, ["slow", "fast"][i % 2]) for i in range(12)
    ]


def test_a_restart_keeps_the_header_the_clock_and_the_times(piped):
    rows = LOG[["b", "time", "a"]][:240].drop(range(100, 107))
    whole, _ = piped(rows.to_csv(index=False), "--scale", "tokens")
    options = ("--scale", "tokens", "--state", "state")
    first, _ = piped(rows[:100].to_csv(index=False), *options)
    assert "Send each row once" in piped(rows[90:].to_csv(index=False), *options, code=2)[1]
    lines = first + piped(rows[100:].to_csv(index=False, header=False), *options)[0]
    assert len(lines) > 60
    assert [x["time"] for x in lines] == [x["time"] for x in whole[: len(lines)]]
    np.testing.assert_allclose([x["tokens"] for x in lines], [x["tokens"] for x in whole[: len(lines)]], atol=1e-4)


def test_a_few_rows_at_a_wrong_rate_do_not_block_the_state(piped):
    piped(LOG[:16:2].to_csv(index=False), "--state", "state")
    piped(LOG[16:30].to_csv(index=False), "--state", "state")
    piped(LOG[["a", "b"]][30:40].to_csv(index=False, header=False), "--state", "state")
    assert pmt.load("state").samples == 40


def test_a_pause_too_long_to_fill_ends_the_series(piped):
    piped(LOG[:60].to_csv(index=False), "--state", "state")
    lines, _ = piped(LOG.assign(time=TIMES + pd.Timedelta("9D"))[96:144].to_csv(index=False), "--state", "state")
    assert [(x["end"], x["time"][:10]) for x in lines] == [(60, "2024-01-01"), (48, "2024-01-10")]


@pytest.mark.parametrize("jump", ["2min", "3650D"])
def test_a_wrong_future_time_does_not_block_the_state(piped, jump):
    wrong = LOG.assign(time=TIMES + pd.Timedelta(jump))
    for rows in (LOG[:45], wrong[45:47], wrong[47:48]):
        piped(rows.to_csv(index=False), "--state", "state")
    for twice in (LOG[44:96], wrong[45:48]):
        assert "Send each row once" in piped(twice.to_csv(index=False), "--state", "state", code=2)[1]
    lines, _ = piped(LOG[48:96].to_csv(index=False), "--state", "state")
    assert (lines[-1]["end"], lines[-1]["label"], lines[-1]["time"]) == (48, "fast", "2024-01-01 00:00:09.500")


def test_a_row_that_may_be_cut_off_stays_out_of_the_state(piped):
    assert "line end" in piped(LOG[:10].to_csv(index=False)[:-3], "--state", "state", code=2)[1]
    assert pmt.load("state").samples == 9


def test_the_rows_before_a_bad_one_are_all_answered(piped):
    lines, _ = piped(LOG[:60].to_csv(index=False) + "oops\n", code=2)
    assert lines[-1]["end"] == 60


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_service_that_is_stopped_answers_what_it_has_read_and_keeps_its_state(model, tmp_path):
    (tmp_path / "rows").write_text(pd.concat([LOG[["a", "b"]]] * 20).to_csv(index=False))
    command = [sys.executable, "-m", "pmt", "stream", model, "--scale", "tokens", "--state", tmp_path / "state"]
    with (tmp_path / "rows").open() as rows, subprocess.Popen(command, stdin=rows, stdout=-1, text=True) as process:
        process.stdout.readline()  # the rest overfills the pipe, so the command is busy
        process.send_signal(signal.SIGTERM)
        last = json.loads(process.stdout.readlines()[-1])
    stream = pmt.load(tmp_path / "state")
    assert (process.returncode, stream.samples) == (0, 20 * len(LOG))
    assert last["end"] == stream.final_samples(stream.samples)
