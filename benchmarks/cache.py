"""One JSON file a cell, so that an interrupted benchmark resumes."""

import argparse
import json
from pathlib import Path

import pandas as pd

from benchmarks.protocol import load_task

RESULTS = Path(__file__).parent / "results"


def cached(path: Path, compute, *args):
    if not path.exists():
        result = json.dumps(compute(*args))
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(result)
        partial.replace(path)
    return json.loads(path.read_text())


def data_and_methods(description, methods):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("methods", nargs="*", default=list(methods))
    return parser.parse_args()


def split_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["test", "dev"], default="test")
    return parser


def per_set(description, benchmark, sets, measure):
    """Be the command that prints `measure(task)` for each classification set, and the mean."""
    arguments = split_parser(description).parse_args()
    folder, rows = RESULTS / arguments.split / benchmark, {}
    for name in sets:
        rows[name] = cached(folder / f"{name}.json", measure, load_task(arguments.data, name, arguments.split))
    table = pd.DataFrame(rows).T
    table.loc["Mean"] = table.mean()
    print(table.round(1).to_string(na_rep=""))
