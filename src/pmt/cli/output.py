"""Where results go: facts to standard output, progress to standard error, and files that overwrite nothing."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from pmt.data.cells import defuse
from pmt.data.formats import READERS
from pmt.data.listing import REPORT
from pmt.errors import InputError


def say(*lines: str) -> None:
    """Progress and remarks."""
    for line in lines:
        print(line, file=sys.stderr)


def show(facts: dict[str, str], result: dict[str, Any], as_json: bool) -> None:
    """Print `facts` for people, or `result` for scripts."""
    if as_json:
        print(json.dumps(result, indent=2, default=str))
        return
    width = max(map(len, facts))
    for name, text in facts.items():
        print(f"{name:<{width}}  {text}")


def new_folder(stem: str) -> Path:
    """The first of stem, stem-2, stem-3, ... that does not exist."""
    names = (Path(stem if number == 1 else f"{stem}-{number}") for number in count(1))
    return next(path for path in names if not path.exists())


def claim(targets: Iterable[Path], force: bool, inputs: Iterable[Any] = ()) -> None:
    """Refuse, before any work, targets that cannot be written or that would replace something."""
    sources = [Path(source).resolve() for source in inputs if source]
    targets = list(targets)
    for target in targets:
        if any(source.is_relative_to(target.resolve()) for source in sources):
            raise InputError(f"Writing {target} would overwrite an input of this command. Choose another --out.")
        if any(_lies_among_data(target.resolve(), source, targets) for source in sources):
            raise InputError(f"{target} lies among this command's data, and would be read too. Choose another --out.")
        if not force and (any(target.iterdir()) if target.is_dir() else target.exists()):
            raise InputError(f"{target} exists already. Choose another --out, or pass --force to overwrite it.")
        if target.is_dir() and not all(part.suffix in (".json", ".safetensors") for part in target.iterdir()):
            raise InputError(f"{target} is a folder with other files in it, which --force keeps. Choose another --out.")
        home = next(folder for folder in target.absolute().parents if folder.exists())
        try:
            tempfile.TemporaryFile(dir=home).close()
        except OSError as error:
            raise InputError(f"Cannot write {target} ({home}: {error.strerror}). Choose another --out.") from None


def _lies_among_data(target: Path, source: Path, targets: list[Path]) -> bool:
    """Within a folder of data, tables may only go beside a report, in a sub-folder of their own."""
    if target.suffix.lower() not in READERS or not target.is_relative_to(source) or (source / REPORT).exists():
        return False
    is_new = REPORT in (one.name for one in targets) and not any(target.parent.glob("*"))
    return target.parent == source or not (is_new or (target.parent / REPORT).exists())


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` once all are written, so that a failure replaces nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".pmt-") as scratch:
        yield Path(scratch)
        for path in list(Path(scratch).iterdir()):
            shutil.move(path, folder / path.name)


def claim_table(out: Path | None, force: bool, inputs: Iterable[Any], suffixes: tuple[str, ...] = ()) -> None:
    """`claim` for the --out of `emit_table`."""
    if out is None:
        return
    allowed = (".csv", ".parquet", *suffixes)
    if out.suffix.lower() not in allowed:
        raise InputError(f"--out is {out}; expected a file name that ends in {', '.join(allowed)}.")
    claim([out], force, inputs)


def write_tables(frames: Iterable[pd.DataFrame], path: Path, schema: pa.Schema | None = None) -> int:
    """Write frames as one table, and count its rows: Parquet, or CSV in which no text is a formula to a spreadsheet."""
    rows = 0
    with ExitStack() as stack:
        for i, frame in enumerate(frames):
            rows += len(frame)
            if path.suffix.lower() != ".parquet":
                _defused(frame).to_csv(path, index=False, header=not i, mode="a" if i else "w")
                continue
            table = pa.Table.from_pandas(frame, preserve_index=False)
            if not i:
                writer = stack.enter_context(ParquetWriter(path, schema or table.schema, use_dictionary=False))
            writer.write_table(table.cast(writer.schema))
    return rows


def write_table(frame: pd.DataFrame, path: Path) -> None:
    write_tables([frame], path)


def print_tables(frames: Iterable[pd.DataFrame], as_json: bool) -> None:
    """Print frames as one table."""
    if as_json:
        print(pd.concat(frames).to_json(orient="records", date_format="iso", date_unit="us"))
        return
    for i, frame in enumerate(frames):
        _defused(frame).to_csv(sys.stdout, index=False, header=not i)


def emit_table(frame: pd.DataFrame, out: Path | None, as_json: bool) -> None:
    """Write a table to `out`, or print it as CSV or JSON."""
    if out is None:
        print_tables([frame], as_json)
        return
    with staged(out.parent) as scratch:
        write_table(frame, scratch / out.name)
    show({"Wrote": f"{out} ({len(frame):,} rows)"}, {"out": out, "rows": len(frame)}, as_json)


def _defused(frame: pd.DataFrame) -> pd.DataFrame:
    def safe(cell: Any) -> Any:
        return defuse(cell) if isinstance(cell, str) else cell

    return frame.apply(lambda column: column.map(safe) if column.dtype.kind == "O" else column).rename(columns=safe)
