"""Every guide in docs/guides runs as written, in an empty folder.

`python` blocks share one namespace. In `sh` blocks, each line is a `pmt` command. A `text` block is output: the first
word of each of its lines must begin a line that the block before it printed. Pretraining is cut to two steps.
"""

import re
import shlex
from pathlib import Path

import pytest

from pmt.cli import main
from pmt.tasks.base import PMTEstimator

GUIDES = sorted((Path(__file__).parents[2] / "docs" / "guides").glob("*.md"))


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_the_guide_runs(guide, tmp_path, monkeypatch, capsys):
    overrides = PMTEstimator._overrides
    monkeypatch.setattr(PMTEstimator, "_overrides", lambda self: overrides(self) | {"steps": 2})
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", guide.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    assert any(language in ("python", "sh") for language, _ in blocks)
    namespace, printed = {}, ""
    for language, code in blocks:
        if language == "text":
            starts = {line.split()[0] for line in printed.splitlines() if line.strip()}
            assert {line.split()[0] for line in code.splitlines() if line.strip()} <= starts, printed
            continue
        if language == "python":
            exec(compile(code, str(guide), "exec"), namespace)
        for line in code.replace("\\\n", " ").splitlines() if language == "sh" else []:
            if words := shlex.split(line, comments=True):
                assert words[0] == "pmt" and main(words[1:]) == 0, f"{line}\n{capsys.readouterr().err}"
        printed = capsys.readouterr().out
