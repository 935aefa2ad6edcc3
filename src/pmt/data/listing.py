"""Which files of a folder hold data, and what they are called."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from pmt.data import cells
from pmt.data.formats import READERS, split_name
from pmt.data.options import ReadOptions
from pmt.errors import InputError

REPORT = "report.html"  # marks a folder of results


def label_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if path.is_file() and split_name(path)[0].lower() == "labels"]


@dataclass(frozen=True)
class Listing:
    folder: Path
    paths: list[Path]  # in natural order of their ids
    ids: dict[Path, str]
    places: dict[Path, list[str]]  # the sub-folders above each
    others: list[str]  # files of no known format

    def name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    @classmethod
    def of(cls, folder: Path, options: ReadOptions) -> Self:
        """Hidden files, label files, notes and earlier results are passed over."""
        stated = [Path(path) for path in options.labels or [] if not isinstance(path, pd.DataFrame)]
        skipped = {path.resolve() for path in label_files(folder) + stated}
        results = [page.parent for page in folder.rglob(f"*/{REPORT}")] + list(folder.rglob("*.partial"))
        visible = [
            path
            for path in folder.rglob("*")
            if path.is_file()
            and not any(part.startswith((".", "__", "~$")) for part in path.relative_to(folder).parts)
            and path.resolve() not in skipped
            and not any(path.is_relative_to(result) for result in results)
        ]
        paths = [
            path for path in visible if split_name(path)[1] in READERS and not path.name.lower().startswith("readme")
        ]
        if not paths:
            raise InputError(f"{folder} holds no data files; expected names that end in {', '.join(READERS)}.")
        places = {path: [cells.name(part) for part in path.relative_to(folder).parent.parts] for path in paths}
        ids = {path: cells.name(split_name(path)[0]) for path in paths}
        if len(set(ids.values())) < len(ids):
            ids = {path: "/".join([*places[path], ids[path]]) for path in paths}
        if len(set(ids.values())) < len(ids):
            ids = {path: "/".join([*places[path], path.name]) for path in paths}
        paths.sort(key=lambda path: cells.natural(ids[path]))
        return cls(folder, paths, ids, places, sorted({path.name for path in visible} - {path.name for path in paths}))
