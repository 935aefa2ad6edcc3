"""`PMTSearch`: the spans most like a query, and the patterns that recur."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from scipy.signal import detrend
from sklearn.utils.validation import check_is_fitted

from pmt.data.collection import MAX_LENGTH
from pmt.errors import InputError, require_whole
from pmt.tasks.base import parameters
from pmt.tasks.recordings.corpus import Corpus, gather
from pmt.tasks.recordings.describer import Describer, View
from pmt.tasks.recordings.estimator import MAX_SCALE, MIN_SCALE, ExcerptEstimator, fit_describer, require_values
from pmt.tasks.recordings.excerpts import batches, centred, spread_out
from pmt.tasks.recordings.neighbours import best_apart, nearest_places
from pmt.tasks.recordings.scale import LONGEST, period

VIEWS = [View({"tokens": 0.7, "memory": 0.1, "shape": 0.15, "amplitude": 0.05, "level": 0.05}, 64)]
_STEPS = 8  # indexed excerpts a scale
_SHIFTS = 4  # of a query, within one step of the index
_PIECES = 3  # of a query that is longer than the scale
_PATTERN_PAIRS = 1 << 30


@parameters
class PMTSearch(ExcerptEstimator):
    """An index of a long recording, or of a collection of series.

    `fit` takes (time,), a pandas object with time down the rows, (series, channels, time), a list of series, a dict of
    them by id, or what `pmt.read` returns. Matches are spans of `scale` samples. If `scale` is not given, it is chosen
    for a recording, and in a collection whole series are matched. After `fit`: `scale_` (None for whole series),
    `vectors_` (a row for each indexed span) and `encoder_`.
    """

    _training: ClassVar[dict[str, Any]] = {"max_steps": 300, "crop": 0.8}

    def fit(self, X: Any, y: Any = None) -> Self:
        corpus, scale = gather(X, self._first_input), self._given_scale()
        recording = corpus.recording
        require_values(recording.observed, 2 * (scale or MIN_SCALE), "search")
        if scale is None and (len(corpus.ids) == 1 or corpus.lengths.max() > MAX_SCALE):
            repeat = period(recording.values) or 64
            scale = max(MIN_SCALE, min(repeat * -(-16 // repeat), LONGEST, recording.observed // len(corpus.ids) // 8))
        starts, sizes = corpus.excerpts(scale, -(-(scale or 1) // _STEPS))
        if len(starts) < 2:
            raise InputError(
                f"X has {len(starts)} spans of {scale} samples; expected at least 2. Its longest series has "
                f"{corpus.lengths.max():,} samples. Pass a smaller scale, or a shorter query."
            )
        encoder = self._encoder_for(recording, starts, sizes, int(np.median(sizes)))
        describer = fit_describer(encoder.network_, recording.values, starts, sizes, VIEWS)
        self.vectors_ = describer.describe(recording.values, starts, sizes)
        self.norms_ = np.einsum("ij,ij->i", self.vectors_, self.vectors_)
        self.describer_, self.corpus_, self.starts_ = describer.state, corpus, starts
        self._keep(encoder, scale)
        return self

    def search(self, query: Any, n: int = 10) -> pd.DataFrame:
        """The `n` spans most like the snippet `query`, best first. They do not overlap."""
        return self._matches(self._later_input(query, "query").values, require_whole("n", n, 1), (0, 0))

    def search_span(self, start: Any = None, end: Any = None, n: int = 10, series: Any = None) -> pd.DataFrame:
        """The spans most like the indexed one from `start` up to `end`, in the data's own times, but not that one.

        `series` is an id, where several are indexed. Without `start` and `end`, the query is that whole series.
        """
        check_is_fitted(self)
        first, last = self.corpus_.locate(series, start, end)
        return self._matches(self.corpus_.recording.values[:, first:last], require_whole("n", n, 1), (first, last))

    def patterns(self, n: int = 3, occurrences: int = 5) -> pd.DataFrame:
        """Up to `n` patterns that recur most exactly, each with its closest occurrences. No two rows overlap."""
        check_is_fitted(self)
        n, occurrences = require_whole("n", n, 1), require_whole("occurrences", occurrences, 2)
        ends, free = self._ends(), np.ones(len(self.starts_), bool)
        found = np.zeros((4, 0))  # the pattern, start, end and distance of each row
        for seed, radius in zip(*self._seeds(), strict=True):
            if not free[seed]:
                continue
            limit, number = 1.5 * radius + 0.3, found[0].max(initial=-1) + 1
            alike = self._squared(self.vectors_[[seed]])[0] <= limit**2
            free &= ~_overlaps(self.starts_, ends, self.starts_[alike], ends[alike])  # or it would return, shifted
            query = self.corpus_.recording.values[:, self.starts_[seed] : ends[seed]]
            near = np.array(self._nearest(query, occurrences, (0, 0)))
            near = near[:, (near[2] <= limit) & ~_overlaps(near[0], near[1], found[1], found[2])]
            if near.shape[1] > 1:
                found = np.hstack([found, np.vstack([np.full(near.shape[1], number), near])])
                if number + 1 == n:
                    break
        pattern, starts, ends = found[:3].astype(int)
        table = self.corpus_.table(starts, ends).assign(distance=found[3])
        table.insert(0, "pattern", pattern)
        return table

    def snippet(self, match: Any) -> np.ndarray:
        """The (channels, time) values of one row of a result."""
        first = self.corpus_.offsets[self.corpus_.position(match.get("series"))]
        return self.corpus_.recording.values[:, first + int(match["start_sample"]) : first + int(match["end_sample"])]

    def _matches(self, query: np.ndarray, n: int, barred: tuple[int, int]) -> pd.DataFrame:
        """`barred` is a span that no match may overlap."""
        if np.isnan(query).all():
            raise InputError("The query has no values, only NaN; expected at least one. Choose another.")
        if not (self.scale_ or 1) <= query.shape[1] <= MAX_LENGTH:
            raise InputError(
                f"The query has {query.shape[1]:,} samples; this index takes {self.scale_ or 1:,} to {MAX_LENGTH:,}. "
                "Pass another query, or index again with a smaller scale."
            )
        starts, ends, distances = self._nearest(query, n, barred)
        return self.corpus_.table(starts, ends).assign(distance=distances)

    def _nearest(self, query: np.ndarray, n: int, barred: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        describer = Describer(self.encoder_.network_, self.describer_)
        if self.scale_ is None:
            starts, ends = self.starts_, self._ends()
            squared = self._squared(describer(query[None].astype(np.float64)))[0]
        else:
            starts, squared = self._candidates(describer, query, self.scale_, n, barred)
            ends = starts + query.shape[1]
        squared[(ends > barred[0]) & (starts < barred[1])] = np.inf
        rows = best_apart(squared, starts, ends, n)
        return starts[rows], ends[rows], np.sqrt(squared[rows].clip(0))

    def _candidates(
        self, describer: Describer, query: np.ndarray, scale: int, n: int, barred: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Starts that may match, and their squared distances. A query longer than the scale is matched in pieces.

        The index is a grid, so the query is looked up at a few shifts, and the spans around the best are encoded anew.
        """
        corpus, starts, length, step = self.corpus_, self.starts_, query.shape[1], -(-scale // _STEPS)
        pieces = np.unique(np.linspace(0, (length - scale) // step, min(_PIECES, -(-length // scale))).astype(int))
        shifts = np.unique(np.arange(_SHIFTS) * step // _SHIFTS) - step // 2
        padded = np.pad(query, ((0, 0), (step, step)), "edge")
        asked = describer.describe(padded, (step + step * pieces[:, None] + shifts).ravel(), scale)
        rough = self._squared(asked[: len(shifts)])
        for piece, vectors in zip(pieces[1:], asked.reshape(len(pieces), len(shifts), -1)[1:], strict=True):
            later = self._squared(vectors)
            rough[:, : max(0, len(starts) - piece)] += later[:, piece:]
            rough[:, -piece:] += later[:, -1:]
        least = rough.min(0)
        least[starts.searchsorted(barred[0] - length, "right") : starts.searchsorted(barred[1])] = np.inf
        if length > scale:
            least[starts + length - step > corpus.offsets[corpus.owner(starts) + 1]] = np.inf
        rows = best_apart(least, starts, starts + max(1, length // 2), 4 * n + 4)

        first, last = corpus.offsets[corpus.owner(starts[rows]) + np.array([[0], [1]])]
        nudges = np.unique(np.linspace(-1, 1, 9) * -(-step // _SHIFTS) // 1).astype(int)
        found = (starts[rows] - shifts[rough[:, rows].argmin(0)] + nudges[:, None]).clip(first, last - length)
        found = np.unique(found[:, last - first >= length])
        wanted = describer.describe(query, step * pieces, scale)
        vectors = describer.describe(corpus.recording.values, (found[:, None] + step * pieces).ravel(), scale)
        return found, np.square(vectors.reshape(-1, *wanted.shape) - wanted).sum(2).mean(1)

    def _squared(self, vectors: np.ndarray) -> np.ndarray:
        """(vectors, indexed spans)."""
        asked, known, norms = (torch.from_numpy(array) for array in (vectors, self.vectors_, self.norms_))
        return torch.addmm(norms[:, None], known, asked.T, alpha=-2).add_(asked.square().sum(1)).T.contiguous().numpy()

    def _ends(self) -> np.ndarray:
        return self.corpus_.offsets[1:] if self.scale_ is None else self.starts_ + self.scale_

    def _seeds(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows that may start a pattern, the most exactly repeated first, and the distance to each one's repeat."""
        rows = spread_out(np.arange(len(self.starts_)), max(1024, _PATTERN_PAIRS // len(self.starts_)))
        starts, movement = self.starts_[rows], np.zeros(len(rows))
        spread = self.encoder_.network_.scaler.spread.cpu().numpy()
        for at, batch in batches(self.corpus_.recording.values, starts, self._ends()[rows] - starts):
            movement[at] = detrend(centred(batch) / spread).std(-1).mean(-1)
        radii = nearest_places(self.vectors_[rows], self.vectors_, self.starts_, self.scale_ or 1, 1, starts)[0][:, 0]
        moving = np.flatnonzero((movement > 0.1) & np.isfinite(radii))  # a straight line repeats exactly, to no purpose
        order = moving[np.argsort(radii[moving], kind="stable")]
        return rows[order], radii[order]

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"corpus_": self.corpus_.to_state()}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state | {"corpus_": Corpus.from_state(state["corpus_"])})


def _overlaps(starts: np.ndarray, ends: np.ndarray, other_starts: np.ndarray, other_ends: np.ndarray) -> np.ndarray:
    """Which spans overlap any of the others."""
    return np.sort(other_starts).searchsorted(ends) > np.sort(other_ends).searchsorted(starts, "right")
