"""CSV, TSV and other delimited text, compressed or not. PyArrow parses clean files, and pandas ragged ones.

DuckDB's sniffer is not used: it splits `1,5;2,5` at the commas and then drops the header without a word.
"""

import csv
import io
import re
from collections import Counter
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import IO, Any

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pmt.data import cells
from pmt.data.formats.header import SAMPLE_ROWS, Header, find_header, is_value
from pmt.data.names import plain, role_of
from pmt.data.options import ReadOptions
from pmt.data.table import Table
from pmt.errors import InputError

_KEY = pa.dictionary(pa.int32(), pa.string())
_TEXTS = (_KEY, pa.string())
_NULLS = [spelling for word in cells.MISSING for spelling in (word, word.upper())] + ["NaN", "None"]


def open_bytes(path: Path) -> IO[bytes]:
    """A file's bytes, decompressed according to its suffix."""
    compression = fsspec.utils.infer_compression(path.name.lower())
    return fsspec.filesystem("file").open(str(path), "rb", compression=compression)


def read_delimited(path: Path, options: ReadOptions, text_only: bool = False) -> Table:
    """Read a delimited file. With `text_only`, no column is turned into numbers."""
    encoding = options.encoding or "utf-8-sig"
    with io.TextIOWrapper(open_bytes(path), encoding) as file:
        lines = list(islice(file, SAMPLE_ROWS + (options.header or 0)))
    separator = stated_separator(options) or find_separator(lines, options.decimal)
    rows = split_lines(lines, separator)
    header = find_header(rows, options.header)
    body = [row for row in rows[header.skip :] if any(row)]
    decimal = options.decimal or cells.decimal_mark(islice((cell for row in body for cell in row), 600))
    decimal = decimal or ("," if separator == ";" and any("," in "".join(row) for row in body) else None)
    if not body and len(lines) < SAMPLE_ROWS:
        return Table(path.name, pd.DataFrame(), options)

    frame = None
    if separator != " " and separator.isascii() and options.encoding is None and not text_only:
        frame = _read_clean(path, header.skip, separator, decimal or ".", _types(header, body, decimal, options))
    if frame is None:
        frame = _read_ragged(path, header, separator, encoding)
    return Table(path.name, frame.set_axis(header.names, axis=1), options, decimal, header.found, header.notes)


def stated_separator(options: ReadOptions) -> str | None:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator or "", options.separator)
    if separator is not None and len(separator) != 1:
        raise InputError(f"--separator is {separator!r}; expected one character, 'tab' or 'space'.")
    return separator


def split_lines(lines: list[str], separator: str) -> list[list[str]]:
    if separator == " ":
        lines = [line.strip().replace("\t", " ") for line in lines]
    return [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]


def find_separator(lines: list[str], decimal: str | None) -> str:
    """The first separator that splits most lines. Commas come late, as they also stand inside numbers."""
    lines = [line for line in lines if line.strip()]
    body = lines[len(lines) // 2 :]
    one_name = bool(lines) and not is_value(lines[0].strip()) and not re.search("[,;\t]", lines[0])
    if (one_name or decimal == ",") and all(re.fullmatch(r"[-+]?\d+(,\d+)?", line.strip()) for line in lines[1:]):
        return ";"  # one column, with decimal commas
    for separator in "\t;|,":
        holding = [line for line in body if separator in line.rstrip("\r\n")[:-1]]
        if 2 * sum(len(row) > 1 for row in split_lines(holding, separator)) > len(body):  # and not only within quotes
            return separator
    widths = Counter(sum(map(is_value, line.split())) for line in body if ":" not in line)
    return " " if widths and widths.most_common(1)[0][0] > 1 else ","


def _types(header: Header, body: list[list[str]], decimal: str | None, options: ReadOptions) -> list[pa.DataType]:
    """The type to parse each column as. Ids and labels stay text, so that 007 stays 007."""
    named = {plain(name) for name in [*(options.id or []), options.label, options.group, options.variable] if name}
    types = []
    for column, name in enumerate(header.names):
        role = role_of(name)
        sample = [row[column] for row in body if column < len(row) and row[column].lower() not in cells.MISSING]
        if plain(name) in named or role in ("id", "key", "group", "label", "outcome"):
            types.append(_KEY)
            continue
        choices = [pa.float64(), _KEY] if role else [pa.float64()]
        if role in ("time", "date", "counter", "index") or plain(name) == plain(options.time):
            choices = [pa.int64(), pa.float64(), pa.timestamp("ns" if re.search(r"\.\d{7}", "".join(sample)) else "us")]
        if decimal == ",":
            sample = [cell.replace(".", "_").replace(",", ".") for cell in sample]
        types.append(next((choice for choice in choices if choice == _KEY or _casts(sample, choice)), pa.string()))
    return types


def _casts(sample: list[str], to: pa.DataType) -> bool:
    try:
        pa.array(sample, pa.string()).cast(to)
    except pa.ArrowInvalid:
        return False
    return True


def _read_clean(path: Path, skip: int, separator: str, decimal: str, types: list[pa.DataType]) -> pd.DataFrame | None:
    """Parse UTF-8 straight into `types`, on all cores. None if some row or cell does not fit them.

    Numbers go block by block into one buffer a column, so the file is never in memory beside its values.
    """
    names = [str(column) for column in range(len(types))]
    # Without a key or a time, a row of "NA" would look like an empty row and be dropped.
    nulls = _NULLS if any(kind != pa.float64() for kind in types) else [""]
    parse = pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    convert = pyarrow.csv.ConvertOptions(
        column_types=dict(zip(names, types, strict=True)), null_values=nulls, decimal_point=decimal
    )
    piece = max(1 << 20, 1024 * len(names))
    stores: list[Any] = [[] if kind in _TEXTS else bytearray() for kind in types]
    empty: list[int] = []
    last = skip
    with open_bytes(path) as file:
        while block := file.read(16 * piece) + file.readline():
            how = pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip * (last == skip), block_size=piece)
            try:
                table = pyarrow.csv.read_csv(pa.py_buffer(block), how, parse, convert)
            except pa.ArrowInvalid:
                return None
            first, last = last + 1, last + len(table)
            if all(column.null_count or column.type in _TEXTS for column in table.columns):
                blank = reduce(pc.and_, (pc.equal(c, "") if c.type in _TEXTS else c.is_null() for c in table.columns))
                empty.extend(first + np.flatnonzero(blank.to_numpy()))
                table = table.filter(pc.invert(blank))
            for store, column in zip(stores, table.columns, strict=True):
                if column.type == pa.int64() and column.null_count:
                    return None
                store.extend(column.chunks if column.type in _TEXTS else column.to_numpy().view(np.uint8).data)
    columns = {
        name: pa.chunked_array(store, kind).to_pandas()
        if kind in _TEXTS
        else np.frombuffer(store, pa.array([], kind).to_numpy().dtype)
        for name, store, kind in zip(names, stores, types, strict=True)
    }
    del stores
    pa.default_memory_pool().release_unused()
    rows = pd.RangeIndex(skip + 1, last + 1)
    return pd.DataFrame(columns, copy=False).set_axis(rows.drop(empty) if empty else rows)


def _read_ragged(path: Path, header: Header, separator: str, encoding: str) -> pd.DataFrame:
    """Read every cell as text. Rows that stop early end in empty cells."""
    with open_bytes(path) as file:
        frame = pd.read_csv(
            file,
            sep=r"\s+" if separator == " " else separator,
            header=None,
            names=range(len(header.names) + 1),  # one to spare, for a separator at the end of a row
            skiprows=header.skip,
            dtype=cells.TEXT,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            encoding=encoding,
        )
    if not isinstance(frame.index, pd.RangeIndex):  # pandas makes an index of the first row's surplus
        raise _too_long(path, header.skip + 1, header)
    frame.index += header.skip + 1
    if (surplus := cells.as_text(frame.pop(len(header.names))) != "").any():
        raise _too_long(path, surplus.idxmax(), header)
    filled = reduce(lambda some, more: some | more, (cells.as_text(frame[column]) != "" for column in frame))
    return frame[filled]


def _too_long(path: Path, row: int, header: Header) -> InputError:
    return InputError(
        f"{path.name}, row {row} has more than the {len(header.names)} fields of the other rows. Put quotes around "
        "text that contains the separator, or pass --separator or --header if those were misjudged."
    )
