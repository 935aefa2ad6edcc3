"""Excel and OpenDocument workbooks."""

from pathlib import Path

import pandas as pd

from pmt.data import cells
from pmt.data.formats.header import SAMPLE_ROWS, find_header
from pmt.data.options import ReadOptions
from pmt.data.table import Table
from pmt.errors import InputError


def read_workbook(path: Path, options: ReadOptions) -> Table:
    """Read the sheet that --sheet names, or the only one that holds numbers."""
    book = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    wanted = [name for name in book if options.sheet is None or name.casefold() == options.sheet.casefold()]
    sheets = {name: book[name].to_numpy().tolist() for name in wanted}
    filled = [name for name, rows in sheets.items() if rows]
    if len(filled) > 1:
        filled = [
            name for name in filled if sum(any(isinstance(c, int | float) for c in row) for row in sheets[name]) > 1
        ]
    if len(filled) != 1:
        raise InputError(
            f"{path.name} has the sheets {cells.quoted(book)}; expected one with data. Choose it with --sheet."
        )
    rows = sheets[filled[0]]
    sample = rows[: SAMPLE_ROWS + (options.header or 0)]
    header = find_header([[cells.name(cell) for cell in row] for row in sample], options.header)
    kept = {
        number: [None if cell == "" else cell for cell in row]
        for number, row in enumerate(rows[header.skip :], header.skip + 1)
        if any(str(cell).strip() for cell in row)
    }
    frame = pd.DataFrame(list(kept.values()), index=list(kept), columns=header.names).infer_objects()
    return Table(path.name, frame, options, options.decimal, header.found, header.notes)
