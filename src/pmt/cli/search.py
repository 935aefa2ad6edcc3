"""`pmt search`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pmt.cli.options import AsJson, Force, OutFolder, Training
from pmt.cli.recordings import MODEL, Rows, Scale, Top, claim_folder, counted, finish, given_encoder, read_recording
from pmt.errors import InputError

Source = Annotated[
    Path, typer.Argument(metavar="DATA", help="A data file or folder, or the folder of an earlier search.")
]
Query = Annotated[Path | None, typer.Option(help="A file with the snippet to look for.")]
Start = Annotated[str | None, typer.Option(help="Look for the span of DATA that starts at this time.")]
End = Annotated[str | None, typer.Option(help="The time at which that span ends.")]
Series = Annotated[str | None, typer.Option(help="The id of the series to look for, or that the span lies in.")]
Patterns = Annotated[int, typer.Option(min=1, help="How many recurring patterns to list, if there is no query.")]
_LONGEST = 1024  # samples of a scale that comes from the query; a longer query is matched in pieces


def search(
    data: Source,
    rows: Rows,
    training: Training,
    out: OutFolder = None,
    query: Query = None,
    start: Start = None,
    end: End = None,
    series: Series = None,
    top: Top = 10,
    patterns: Patterns = 3,
    scale: Scale = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Find the spans of DATA that are most like a query or, without one, the patterns that recur.

    Writes matches.csv, report.html and model/, the index. Pass that folder as DATA to search again at once.
    """
    from pmt.data.typed_times import year_first
    from pmt.tasks.saving import MANIFEST

    start, end = (year_first(time, rows.date_order) for time in (start, end))
    by_span = (start, end, series) != (None, None, None)
    if query and by_span:
        raise InputError("--query cannot go with --start, --end or --series. Give the snippet, or where it lies.")
    saved = (data / MANIFEST).is_file() or (data / MODEL / MANIFEST).is_file()
    out = claim_folder(out, "pmt-search", ["matches.csv"], force, [data, query, training.encoder], not saved)
    snippet = read_recording(query, rows) if query else None
    if saved:
        index = _load(data, training, scale)
    else:
        index = _index(data, rows, training, out, force, scale, snippet, (series, start, end) if by_span else None)

    import numpy as np

    from pmt.cli.output import say
    from pmt.report.matches import matches_page

    asked = None
    if snippet is not None:
        table, asked = index.search(snippet, top), index._later_input(snippet).values
    elif by_span:
        table = index.search_span(start, end, top, series)
        first, last = index.corpus_.locate(series, start, end)
        asked, span = index.corpus_.recording.values[:, first:last], index.corpus_.table(*np.array([[first], [last]]))
        say(f"The query runs from {span.start[0]} to {span.end[0]}: {last - first:,} samples.")
    else:
        table = index.patterns(patterns, max(2, top))
    table = table.assign(distance=table.distance.astype(float).round(4))
    found = (
        counted(len(table), "match", "matches") if asked is not None else counted(table.pattern.nunique(), "pattern")
    )
    result = {"scale": index.scale_, "indexed": len(index.vectors_)}
    shown = [index.snippet(row) for _, row in table.head(200).iterrows()]
    recording = index.corpus_.frame() if len(index.corpus_.ids) == 1 else None
    page = matches_page(
        data.name, table, shown, asked, index.corpus_.recording.channels, recording, len(index.vectors_)
    )
    finish(out, {"matches.csv": table}, page, found, result, as_json, not saved)


def _load(path: Path, training: Training, scale: int | None) -> Any:
    from pmt.cli.running import load_model

    index = load_model(path, training.device)
    if not hasattr(index, "search_span"):
        raise InputError(f"{path} holds a {type(index).__name__}; expected an index. Pass data, and this as --encoder.")
    if scale is not None or training.encoder:
        raise InputError(f"{path} is indexed already. Leave out --scale and --encoder, or pass the data itself.")
    return index


def _index(
    path: Path, rows: Any, training: Training, out: Path, force: bool, scale: int | None, snippet: Any, span: Any
) -> Any:
    """Index the file at the query's length, unless the query is about as long as the series of a collection."""
    import numpy as np

    from pmt.cli.output import say
    from pmt.cli.running import estimator_settings
    from pmt.data.reading import read_frames
    from pmt.tasks.recordings.corpus import gather
    from pmt.tasks.recordings.estimator import MIN_SCALE
    from pmt.tasks.recordings.recording import as_recording
    from pmt.tasks.search import PMTSearch

    frames = read_frames(path, **vars(rows))
    say(*next(iter(frames.values())).attrs["notes"])
    corpus, length = gather(frames, as_recording), None
    if snippet is not None:
        length = len(as_recording(snippet, "--query", len(corpus.recording.values), corpus.recording.schema(0)))
    elif span:
        length = int(np.diff(corpus.locate(*span))[0])
    if length is not None and length < (scale or MIN_SCALE):
        raise InputError(f"The query has {length} samples; expected {scale or MIN_SCALE} or more. Pass a longer one.")
    is_whole = len(frames) > 1 and span and span[1:] == (None, None)
    if scale is None and length and not is_whole and (len(frames) == 1 or length < 0.8 * np.median(corpus.lengths)):
        scale = min(length, _LONGEST)
    with estimator_settings(training, out, force) as settings:
        index = PMTSearch(encoder=given_encoder(training), scale=scale, **settings).fit(frames)
        index.save(out / MODEL)
    return index
