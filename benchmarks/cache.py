"""One JSON file a cell, so that an interrupted benchmark resumes."""

import argparse
import json
from dataclasses import replace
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


def per_set(description, benchmark, sets, measure, seeds=(0,)):
    """Be the command that prints `measure(task)` for each classification set, over pretraining `seeds`."""
    arguments = split_parser(description).parse_args()
    folder, rows = RESULTS / arguments.split / benchmark, {}
    for name in sets:
        task = load_task(arguments.data, name, arguments.split)
        runs = [cached(folder / f"{name} {seed}.json", measure, replace(task, seed=seed)) for seed in seeds]
        rows[name] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(rows).T
    table.loc["Mean"] = table.mean()
    print(table.round(1).to_string(na_rep=""))
