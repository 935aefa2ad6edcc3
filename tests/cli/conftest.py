from types import SimpleNamespace

import pytest

from pmt.cli import main
from pmt.data.generated import machine_log


@pytest.fixture
def pmt_command(capsys, tmp_path, monkeypatch):
    """Runs `pmt` in this process and in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        found = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert found == code, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """One `pmt classify` run on a generated log with awkward ids and labels."""
    folder = tmp_path_factory.mktemp("finished")
    names = {"healthy": "007", "imbalance": "=1+1", "misalignment": "Küche", "bearing fault": "-1"}
    table, truth = machine_log(series=64, length=128, labels_each=6)
    table = table.replace({"label": names, "id": {"run-001": "@first"}})
    table.to_csv(folder / "log.csv", index=False)
    assert main(["classify", str(folder / "log.csv"), "--out", str(folder / "run"), "--max-steps", "2"]) == 0
    truth = {id.replace("run-001", "@first"): names[condition] for id, condition in truth.items()}
    return SimpleNamespace(table=table, truth=truth, data=folder / "log.csv", run=folder / "run")
