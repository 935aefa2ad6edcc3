"""File formats by suffix. A reader gives a `Table` to be interpreted, or a finished `Dataset`."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError

from pmt.data.dataset import Dataset
from pmt.data.formats.archives import read_arff, read_ts, read_tsf
from pmt.data.formats.arrays import read_npy, read_npz, read_wav
from pmt.data.formats.delimited import read_delimited
from pmt.data.formats.workbook import read_workbook
from pmt.data.options import ReadOptions
from pmt.data.table import Table, from_frame
from pmt.errors import InputError


def read_parquet(path: Path, options: ReadOptions) -> Table:
    return from_frame(pd.read_parquet(path), options, path.name)


READERS: dict[str, Callable[[Path, ReadOptions], Table | Dataset]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat"], read_delimited),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".xlsx", ".xls", ".ods"], read_workbook),
    ".npy": read_npy,
    ".npz": read_npz,
    ".wav": read_wav,
    ".ts": read_ts,
    ".arff": read_arff,
    ".tsf": read_tsf,
}
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
_DAMAGE = (ValueError, OSError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error, lzma.LZMAError, CalamineError)


def split_name(path: Path) -> tuple[str, str]:
    """A file's name without its suffixes, and its format: ("walk", ".csv") for walk.CSV.gz."""
    if path.suffix.lower() in _COMPRESSED:
        path = path.with_suffix("")
        if path.suffix.lower() not in READERS:
            return path.name, ".csv"
    return path.stem, path.suffix.lower()


def read_file(path: Path, options: ReadOptions, of_labels: bool = False) -> Table | Dataset:
    """Read one file. In a file `of_labels`, delimited cells stay as typed. Any fault becomes an `InputError`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    suffix = split_name(path)[1]
    if suffix not in READERS:
        raise InputError(f"{path.name} is of no known format; expected a name that ends in {', '.join(READERS)}.")
    try:
        if of_labels and READERS[suffix] is read_delimited:
            return read_delimited(path, options, text_only=True)
        if of_labels and READERS[suffix] is read_workbook:
            return read_workbook(path, options, of_labels)
        return READERS[suffix](path, options)
    except InputError:
        raise
    except (UnicodeError, LookupError) as error:
        if isinstance(error, KeyError | IndexError):
            raise
        other = ", or pass --encoding cp1252 (Excel's CSV on Windows) or --encoding utf-16 (its Unicode text)"
        found = f"{path.name} is not {options.encoding or 'UTF-8'} text ({error})."
        raise InputError(f"{found} Save it as UTF-8{'' if of_labels else other}.") from error
    except _DAMAGE as error:
        raise InputError(f"{path.name} cannot be read as {suffix}: {str(error).strip()}") from error
