"""Time and peak memory of `pmt.read` on a generated long CSV, beside a bare PyArrow read and sort.

    python -m benchmarks.reading [--megabytes 1000] [--channels 6] [--order grouped|shuffled] [--time number|date]

Each reader runs in a fresh process. Memory is the peak resident size, less what the imports took.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from pmt.data.reading import read

LENGTH = 500


def generate(path: Path, megabytes: float, channels: int, order: str, clock: str) -> None:
    rng = np.random.default_rng(0)
    row_bytes = 9.5 * channels + (41 if clock == "date" else 18)
    rows = int(megabytes * 1e6 / row_bytes) // LENGTH * LENGTH
    places = rng.permutation(rows) if order == "shuffled" else np.arange(rows)
    with path.open("wb") as file:
        for number, block in enumerate(np.array_split(places, rows // 500_000 + 1)):
            series, sample = np.divmod(block, LENGTH)
            times = np.datetime64("2024-01-01T00:00:00.000") + 20 * block if clock == "date" else sample
            columns = {"id": series, "time": times}
            columns |= {f"ch{channel}": rng.normal(size=len(block)).round(6) for channel in range(channels)}
            columns["label"] = np.array(["walk", "run", "sit"])[series % 3]
            pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=number == 0))


def measure(reader: str, path: Path) -> dict[str, float]:
    def peak() -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    before, wall, cpu = peak(), time.perf_counter(), time.process_time()
    if reader == "pmt":
        size = read(path).X.nbytes
    else:
        size = pyarrow.csv.read_csv(path).sort_by([("id", "ascending"), ("time", "ascending")]).nbytes
    return {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "peak": peak() - before, "size": size}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=float, default=1000)
    parser.add_argument("--channels", type=int, default=6)
    parser.add_argument("--order", choices=["grouped", "shuffled"], default="grouped")
    parser.add_argument("--time", choices=["number", "date"], default="number")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.child:
        step, path = given.child[0], Path(given.child[1])
        if step == "generate":
            generate(path, given.megabytes, given.channels, given.order, given.time)
        else:
            print(json.dumps(measure(step, path)))
        return

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.csv"

        def child(step: str) -> str:  # a child starts from its parent's peak, so the parent stays small
            return subprocess.check_output([sys.executable, *sys.argv, "--child", step, str(path)], text=True)

        child("generate")
        print(f"{path.stat().st_size / 1e6:,.0f} MB, {given.channels} channels, {given.order} rows, {given.time} times")
        runs = [{reader: json.loads(child(reader)) for reader in ("pyarrow", "pmt")} for _ in range(given.repeats)]
    bare, ours = ({key: np.median([run[name][key] for run in runs]) for key in runs[0][name]} for name in runs[0])
    for name, run in (("PyArrow read + sort", bare), ("pmt.read", ours)):
        print(f"{name:<20} {run['wall']:6.2f} s  {run['cpu']:6.2f} s of CPU  {run['peak'] / 1e6:6,.0f} MB")
    print(f"Time: {ours['wall'] / bare['wall']:.2f} × PyArrow's (target 2)")
    print(f"Memory: {ours['peak'] / ours['size']:.2f} × the array's {ours['size'] / 1e6:,.0f} MB (target 3)")


if __name__ == "__main__":
    main()
