"""One JSON file a cell, so that an interrupted benchmark resumes."""

import json
from pathlib import Path

RESULTS = Path(__file__).parent / "results"


def cached(path: Path, compute, *args):
    if not path.exists():
        result = json.dumps(compute(*args))
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(result)
        partial.replace(path)
    return json.loads(path.read_text())
