"""The commands, as a user runs them."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pmt
from pmt.cli.labelling import training_labels
from pmt.data.cells import undo_defuse
from pmt.data.generated import CONDITIONS, machine_log
from pmt.training.checkpoint import Checkpoint
from tests.data.samples import CLEAN, recording, written

UNTRAINED = ("--max-steps", 0, "--quiet")


def table_of(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False).map(undo_defuse)


def test_help_loads_no_heavy_library():
    code = "import sys, pmt.cli; pmt.cli.main(['classify', '--help']); print('loaded:', *sys.modules)"
    text, loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split("loaded:")
    assert "--label-fraction" in text
    assert not {"torch", "numpy", "pandas", "sklearn"} & set(loaded.split())


def test_info_shows_how_a_file_was_understood(pmt_command, tmp_path):
    path = written(tmp_path, CLEAN)
    assert "2 of 3 series: -1 (1), Küche (1)" in pmt_command("info", path).out
    found = json.loads(pmt_command("info", path, "--json", "--channels", "y,x").out)
    assert (found["layout"], found["channels"], found["rate"], found["length"]) == ("long", ["y", "x"], 1, [3, 3])


def test_classify_labels_every_series_and_keeps_the_given_labels(finished):
    predictions = table_of(finished.run / "predictions.csv").set_index("id")
    truth = pd.Series(finished.truth)[predictions.index]
    given = predictions.source == "given"
    assert (len(predictions), given.sum()) == (64, 24)
    assert (predictions.label == truth)[given].all()
    assert (predictions.label == truth)[~given].mean() > 0.6  # chance is 0.25


def test_no_cell_is_a_formula_and_numbers_stay_numbers(finished):
    for name in ("predictions.csv", "label_next.csv"):
        cells = pd.read_csv(finished.run / name, dtype=str, header=None, keep_default_na=False).stack()
        assert not cells.str.match(r"[=+@]").any()
    assert {"'=1+1", "-1", "007"} <= set(pd.read_csv(finished.run / "predictions.csv", dtype=str).label)


def test_filled_in_suggestions_are_added_and_the_encoder_is_reused(pmt_command, finished):
    asked = table_of(finished.run / "label_next.csv")
    assert len(asked) == 20 and (finished.table.groupby("id").label.first()[asked.id] == "").all()
    asked.loc[:9, "label"] = asked.id.map(finished.truth)
    asked.to_csv("filled.csv", index=False)
    run = pmt_command("classify", finished.data, "--labels", "filled.csv", "--encoder", finished.run, "--json")
    result = json.loads(run.out)
    assert result["labels_used"] == 34 and result["interval"][0] < result["accuracy"] <= result["interval"][1]
    assert pmt.load(result["model"]).history_ == pmt.load(finished.run / "model").history_


def test_force_keeps_labels_that_were_filled_in(pmt_command, finished):
    Path("run").mkdir()
    table_of(finished.run / "label_next.csv").assign(label="Küche").to_csv("run/label_next.csv", encoding="cp1252")
    assert "has labels filled in" in pmt_command("classify", finished.data, "--out", "run", "--force", code=2).err


@pytest.mark.parametrize(("shift", "options"), [(0, []), (4, []), (4, ["--label-fraction", 0.5])])
def test_copies_and_overlapping_windows_do_not_flatter_the_accuracy(pmt_command, shift, options):
    noise = np.random.default_rng(0).normal(size=(24, 80))
    X = np.concatenate([noise[:, at * shift :][:, :64] for at in range(4)])
    np.savez("a.npz", X=X, y=np.arange(96) % 2)
    result = json.loads(pmt_command("classify", "a.npz", "--json", *options, *UNTRAINED).out)
    assert result["interval"][0] < 0.5 and "overlapping series kept on one side" in result["method"]


def test_predict_matches_channels_by_name(pmt_command, finished):
    finished.table[["axial", "time_s", "id", "radial"]].to_csv("new.csv", index=False, sep=";", decimal=",")
    found = table_of(io.StringIO(pmt_command("predict", finished.run / "model", "new.csv").out))
    expected = table_of(finished.run / "predictions.csv")
    np.testing.assert_allclose(found.p_007.astype(float), expected.p_007.astype(float), atol=1e-3)
    rows = json.loads(pmt_command("predict", finished.run, "new.csv", "--json").out)
    assert [(row["id"], row["label"]) for row in rows] == list(zip(found.id, found.label, strict=True))


def test_predict_refuses_a_slower_file(pmt_command, finished):
    finished.table.iloc[::2].to_csv("slow.csv", index=False)
    assert "500 Hz; the model was fitted on 1000 Hz" in pmt_command("predict", finished.run, "slow.csv", code=2).err


@pytest.mark.parametrize("scale", ["summary", "tokens", "memory"])
def test_embed_writes_the_encoders_outputs_with_ids(pmt_command, finished, scale):
    finished.table.iloc[: 3 * 128 - 50].to_csv("few.csv", index=False)
    data = pmt.read("few.csv")
    expected = getattr(pmt.load(finished.run / "model").encoder_.encode(data), scale)
    for name in ("a.parquet", "a.npz", "a.npy"):
        pmt_command("embed", finished.run, "few.csv", "--scale", scale, "--out", name)
    with np.load("a.npz") as archive:
        np.testing.assert_array_equal(archive["embeddings"], expected)
        assert archive["ids"].tolist() == table_of("a.ids.csv").id.tolist() == data.ids.tolist()
    np.testing.assert_array_equal(np.load("a.npy"), expected)
    rows, present = pd.read_parquet("a.parquet"), ~np.isnan(expected[..., 0])
    np.testing.assert_array_equal(rows.filter(regex=r"^e\d"), expected[present])
    assert rows.id.tolist() == data.ids[np.nonzero(present)[0]].tolist()


def test_fit_chooses_its_task_by_the_labels(pmt_command):
    level = np.linspace(0.5, 9.5, 24)
    frame = pd.DataFrame(level[:, None] + np.random.default_rng(0).normal(0, 0.1, (24, 16)))
    frame.assign(target=level).to_csv("levels.csv", index=False)
    assert "PMTEncoder" in pmt_command("fit", "levels.csv", "--label", "none", "--out", "encoder", *UNTRAINED).out
    assert "PMTRegressor" in pmt_command("fit", "levels.csv", "--encoder", "encoder", "--out", "model").out
    assert (
        np.abs(pd.read_csv(io.StringIO(pmt_command("predict", "model", "levels.csv").out)).prediction - level).max() < 1
    )
    assert "expected a classifier" in pmt_command("predict", "encoder", "levels.csv", code=2).err
    assert "--task regress" in pmt_command("classify", "levels.csv", code=2).err


def test_the_test_part_has_no_effect_on_the_model(pmt_command):
    table, truth = machine_log(series=40, length=64)
    X, y = pmt.read(table).X, np.array([CONDITIONS.index(condition) for condition in truth.values()])
    np.savez("a.npz", X_train=X[:30], y_train=y[:30], X_test=X[30:], y_test=y[30:])
    np.savez("b.npz", X_train=X[:30], y_train=y[:30], X_test=5 - X[30:], y_test=y[:10])
    out = pmt_command("classify", "a.npz", "--label-fraction", 0.3, "--out", "a", "--max-steps", 1).out
    pmt_command("fit", "b.npz", "--label-fraction", 0.3, "--out", "b", "--max-steps", 1)
    model = pmt.load("a/model")
    np.testing.assert_array_equal(model.predict_proba(X), pmt.load("b").predict_proba(X))
    assert f"Test accuracy  {np.mean(model.predict(X[30:]) == y[30:].astype(str)):.1%}" in out
    assert "Macro-F1" in out and "from 8 labels" in out


def test_the_label_draw_is_balanced_and_follows_the_published_recipe(tmp_path):
    y = np.repeat([-1, 1, 10], [60, 30, 10])
    np.savez(tmp_path / "a.npz", X=np.ones((100, 4)), y=y)
    rng = np.random.default_rng(3)
    expected = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:2] for c in (-1, 1, 10)])
    assert np.flatnonzero(training_labels(pmt.read(tmp_path / "a.npz"), 0.05, 3)).tolist() == sorted(expected)


def test_a_recording_is_answered_with_spans(pmt_command):
    conditions = ["healthy", "bearing fault"] * 5
    table = recording(conditions, labelled=range(6))
    table.to_csv("shift.csv", index=False)
    out = pmt_command("classify", "shift.csv", "--window", "0.128s", "--out", "run", *UNTRAINED).out
    assert "each stretch kept on one side" in out
    spans = pd.read_csv("run/predictions.csv", parse_dates=["start", "end"])
    assert spans.start.iloc[0] == table.time.iloc[0] and spans.start[1:].tolist() == spans.end[:-1].tolist()
    assert spans.query("source == 'given'").label.tolist() == conditions[:6]
    found = spans.label.to_numpy()[spans.start.searchsorted(table.time, "right") - 1]
    assert np.mean(found == np.repeat(conditions, 512)) > 0.9

    asked = pd.read_csv("run/label_next.csv").head(3)
    asked.assign(label=asked.suggested).to_csv("filled.csv", index=False)
    again = json.loads(pmt_command("classify", "shift.csv", "--labels", "filled.csv", "--encoder", "run", "--json").out)
    assert again["labels_used"] >= 6 * 7 + 3 and again["data"]["window"] == 128
    assert list(table_of(io.StringIO(pmt_command("predict", "run", "shift.csv").out))) == list(spans)


def test_nothing_is_overwritten_without_force_and_an_input_never(pmt_command, finished, tmp_path):
    shutil.copytree(finished.run, "run")
    notes = written(tmp_path, "mine", "run/notes.txt")
    arguments = ("classify", finished.data, "--out", "run", *UNTRAINED)
    assert "--force" in pmt_command(*arguments, code=2).err
    assert "overwrite an input" in pmt_command(*arguments, "--force", "--labels", "run/label_next.csv", code=2).err
    assert (
        "overwrite an input" in pmt_command("predict", "run", finished.data, "-o", finished.data, "--force", code=2).err
    )
    assert "other files" in pmt_command("fit", finished.data, "--out", "run", "--force", code=2).err
    pmt_command(*arguments, "--force")
    assert notes.read_text() == "mine" and pmt.load("run/model").history_ == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run"]


def test_an_unfinished_run_is_resumed_only_on_request(pmt_command, finished, monkeypatch):
    arguments = ("fit", finished.data, "--out", "model", "--max-steps", 2)
    with monkeypatch.context() as patch:
        patch.setattr(pmt.PMTClassifier, "save", lambda *_: (_ for _ in ()).throw(OSError("No space left on device")))
        assert "No space left" in pmt_command(*arguments, code=1).err
    assert Checkpoint("model.checkpoint").read()
    assert "--resume" in pmt_command(*arguments, code=2).err
    pmt_command(*arguments, "--resume")
    assert pmt.load("model").history_ == pmt.load(finished.run / "model").history_
    assert not Checkpoint("model.checkpoint").path.parent.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("classify absent.csv", "There is no file absent.csv"),
        ("classify data.csv --label none", "has no labels"),
        ("classify data.csv --label nope", "--label names 'nope'"),
        ("classify data.csv --label-fraction 5", "--label-fraction is 5"),
        ("classify data.csv --window soon", "--window is 'soon'"),
        ("classify data.csv --repeats twice", "--repeats is 'twice'"),
        ("classify data.csv --preset huge", "huge"),
        ("classify data.csv --max-steps -1", "max_steps is -1"),
        ("classify data.csv --device tpu", "tpu"),
        ("classify data.csv --resume", "no checkpoint"),
        ("classify data.csv --out data.csv/run", "Cannot write"),
        ("classify data.csv --encoding klingon", "klingon"),
        ("fit data.csv --task regress", "label 'Küche'; expected numbers"),
        ("predict . data.csv", "not a saved model"),
        ("predict . data.csv --out a.xlsx", "ends in .csv, .parquet"),
        ("classify", "Missing argument"),
    ],
)
def test_a_mistake_is_one_message_and_leaves_nothing_behind(pmt_command, tmp_path, arguments, message):
    written(tmp_path, CLEAN)
    run = pmt_command(*arguments.split(), code=2)
    assert message in run.err and not run.out
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_the_demo_says_that_its_data_is_generated_and_takes_a_new_folder(pmt_command, tmp_path):
    (tmp_path / "pmt-demo").mkdir()
    run = pmt_command("demo", *UNTRAINED)
    assert "generated" in run.err and (tmp_path / "pmt-demo-2" / "report.html").exists()
    assert np.mean(table_of("pmt-demo-2/predictions.csv").label == list(machine_log()[1].values())) > 0.8


def test_classify_takes_an_encoder_without_memory(pmt_command, finished):
    pmt.PMTEncoder(backbone="attention", max_steps=0).fit(pmt.read(finished.data)).save("encoder")
    pmt_command("classify", finished.data, "--encoder", "encoder", "--out", "run")
    assert "memory carries" not in Path("run/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "command",
    ["predict {} data --out data/a/0.csv", "predict {} data --out data/labels.csv", "classify data --out data/a"],
)
def test_force_never_writes_among_a_folders_data(pmt_command, finished, tmp_path, command):
    files = [written(tmp_path, "x\n1\n2\n", name) for name in ("data/a/0.csv", "data/b/1.csv", "data/labels.csv")]
    assert "among this command's data" in pmt_command(*command.format(finished.run).split(), "--force", code=2).err
    assert [path.read_text() for path in files] == ["x\n1\n2\n"] * 3


@pytest.mark.parametrize(("factor", "task"), [(1, "classify"), (37, "regress")])
def test_many_scattered_whole_numbers_are_quantities(pmt_command, factor, task):
    np.savez("data.npz", X=np.random.default_rng(0).random((20, 16)), y=factor * np.arange(20))
    assert json.loads(pmt_command("fit", "data.npz", "--max-steps", 0, "--json").out)["task"] == task


def test_given_stretches_stay_beside_a_test_part(pmt_command):
    table = recording(CONDITIONS[:2] * 3, range(6))
    table.assign(split=np.where(table.index < 2048, "train", "test")).to_csv("log.csv", index=False)
    pmt_command("classify", "log.csv", "--max-steps", 0)
    spans = pd.read_csv("pmt-run/predictions.csv")
    assert spans.source.tolist() == np.where(spans.recording == "train", "given", "model").tolist()
    assert (spans.source == "given").sum() == 4
