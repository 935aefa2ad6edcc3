"""Generated series, more than memory should hold, through `pmt fit` and a `pmt embed` that is killed halfway.

    python -m benchmarks.out_of_core FOLDER [--gigabytes 10] [--kinds array npy parquet]

FOLDER needs room for the data; Parquet shards need twice as much again in the temporary folder. "Own memory" is the
peak of what the process holds apart from pages of files, which the system takes back as it needs.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.parquet import read_metadata, write_table

from benchmarks.timing import status_gigabytes

CHANNELS, LENGTH, SHARD = 16, 1000, 1000  # a shard is 64 MB


def generate(folder, kind, shards):
    rng, path = np.random.default_rng(0), folder / ("all.npy" if kind == "array" else "shards")
    base = rng.standard_normal((SHARD, CHANNELS, LENGTH), np.float32).cumsum(-1)
    if kind == "array":
        whole = np.lib.format.open_memmap(path, "w+", np.float32, (shards * SHARD, CHANNELS, LENGTH))
    else:
        path.mkdir()
    for number in range(shards):
        X, first = base * rng.uniform(0.5, 2, (SHARD, CHANNELS, 1)).astype(np.float32), number * SHARD
        if kind == "array":
            whole[first : first + SHARD] = X
        elif kind == "npy":
            np.save(path / f"part-{number}.npy", X)
        else:
            table = {"id": np.arange(first, first + SHARD).repeat(LENGTH), "step": np.tile(np.arange(LENGTH), SHARD)}
            table |= {f"sensor_{channel}": X[:, channel].ravel() for channel in range(CHANNELS)}
            write_table(pa.table(table), path / f"part-{number}.parquet", use_dictionary=["id", "step"])
    return path


def run(*arguments, kill_when=lambda: False):
    started, peak = time.monotonic(), 0.0
    process = subprocess.Popen([sys.executable, "-m", "pmt", *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, status_gigabytes("RssAnon", process.pid))
        if kill_when():
            process.kill()
        time.sleep(0.05)
    assert process.returncode == 0 or kill_when()
    return {"seconds": time.monotonic() - started, "own memory, GB": peak}


def measure(folder, kind, shards):
    data, out = generate(folder, kind, shards), folder / "out.parquet"
    embed = ("embed", folder / "model", data, "--out", out)
    results = {
        "fit": run("fit", data, "--out", folder / "model", "--quiet"),
        "embed, killed": run(*embed, kill_when=lambda: len(list(folder.glob("*.partial/*.npz"))) >= shards // 2),
        "embed, resumed": run(*embed),
    }
    assert read_metadata(out).num_rows == shards * SHARD
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gigabytes", type=float, default=10)
    parser.add_argument("--kinds", nargs="+", choices=["array", "npy", "parquet"], default=["array", "npy", "parquet"])
    given = parser.parse_args()
    shards = int(np.ceil(given.gigabytes * 1e9 / (4 * CHANNELS * LENGTH * SHARD)))
    for kind in given.kinds:
        with tempfile.TemporaryDirectory(dir=given.folder) as folder:
            table = pd.DataFrame(measure(Path(folder), kind, shards)).T
        print(f"{kind}, {shards * SHARD:,} series\n{table.round(2).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
