"""What is normal at one time scale: excerpts of the history, and how far others lie from them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from pmt.data.wandering import within_leeway
from pmt.nn import PMT
from pmt.tasks.gaps import bridged
from pmt.tasks.products import product
from pmt.tasks.recordings.describer import Describer, View, signal_points
from pmt.tasks.recordings.estimator import fit_describer
from pmt.tasks.recordings.excerpts import batches, cut, resampled, spread_out, usable_starts
from pmt.tasks.recordings.neighbours import nearest_places
from pmt.tasks.recordings.wild import tame

_LEARNED, _PLAIN = {"tokens": 0.3, "memory": 0.2}, {"wave": 0.5, "amplitude": 0.1, "level": 0.3}
_KEPT = 8192  # excerpts; half as many without a network
_PLACES = 3
_WORST_STRETCH, _MOST_RAISED = 0.25, 1.5
_MEASURES = ("of new data", "of the history")  # the usual distance, and the unit
_SOFTNESS = 0.03  # distances well below this are rounding, and all count alike


class Reference:
    """`state` holds only arrays and numbers: the excerpts' `size`, their `starts` in `values`, and their `vectors`."""

    def __init__(self, network: PMT | None, state: dict[str, Any]) -> None:
        self.state, self.size = state, state["size"]
        self.step = max(2, self.size // 4)
        self.describer = Describer(network, state["describer"])

    @classmethod
    def fit(cls, network: PMT | None, values: np.ndarray, size: int, apart: int, leeway: np.ndarray) -> Self:
        """When the history itself is judged, excerpts that are less than `apart` from each other count as one place."""
        starts = usable_starts(values, size, 1 + values.shape[1] // (1 << 20))
        views = [View(_PLAIN, 34)] if network is None else [View(_LEARNED, 48), View(_PLAIN, 48)]
        kept = spread_out(starts, min(_KEPT // 2 * len(views), 32 * (len(starts) // size + 1)))
        covered = np.zeros(values.shape[1], bool)
        for start in kept:
            covered[start : start + size] = True
        describer = fit_describer(network, values, kept[tame(values, kept, size)], size, views)
        stored = {"values": values[:, covered], "stored": np.flatnonzero(covered).searchsorted(kept)}
        given = {"size": size, "apart": apart, "leeway": leeway}
        self = cls(network, given | stored | {"describer": describer.state, "starts": kept})
        self.state["vectors"] = np.concatenate([self._described(x) for _, x in batches(values, kept, size)])
        probes = spread_out(starts[tame(values, starts, size)], 1024)
        flicker = self._flicker(values, spread_out(probes, 32))
        for itself, distances in enumerate(self._distances(values, probes, True, [False, True])):
            usual, unit = _usual_and_unit(distances, bool(itself))
            self.state[_MEASURES[itself]] = np.array([usual, max(unit, flicker)])
        return self

    def _flicker(self, values: np.ndarray, starts: np.ndarray) -> float:
        """How far an excerpt moves if one reading is rounded the other way. A coarse sensor does that by chance."""
        excerpts = np.concatenate([batch for _, batch in batches(values, starts, self.size)])
        changed = excerpts.astype(float)
        changed[:, :, self.size // 2] += [_last_digit(channel) for channel in values]
        return float(np.median(np.linalg.norm(self._described(changed) - self._described(excerpts), axis=1)))

    def sample_scores(
        self, values: np.ndarray, origin: int, first: int, last: int, final: bool, itself: bool, own: bool = False
    ) -> np.ndarray:
        """For samples `first` to `last`, the mean strangeness of the excerpts that hold each: 0 is usual, 1 is rare.

        `values` start at sample `origin`, and hold all of those excerpts. If `final`, they end where the series ends.
        With `itself`, they are judged as a part of the history, which may hold a long fault. With `own`, they lie
        where they did there, and no excerpt is compared with what it overlaps.
        """
        size, step, end = self.size, self.step, origin + values.shape[1]
        if end < size:
            values, end = np.pad(values.astype(float), ((0, 0), (0, size - end)), constant_values=np.nan), size
        starts = np.arange(max(0, (first - size) // step + 1) * step, min(last, end - size + 1), step)
        if final and (end - size) % step and end - size < last:
            starts = np.append(starts, end - size)
        usual, unit = self.state[_MEASURES[itself]]
        scores = np.nan_to_num((self._distances(values, starts - origin, own, [itself])[0] - usual) / unit)
        total, samples = np.append(0, scores.cumsum(dtype=float)), np.arange(first, last)
        low, high = starts.searchsorted(samples - size, "right"), starts.searchsorted(samples, "right")
        return (total[high] - total[low]) / (high - low)

    def _distances(self, values: np.ndarray, starts: np.ndarray, own: bool, ways: list[bool]) -> np.ndarray:
        """(ways, starts): how far excerpts lie from the known ones, as new data or as history. NaN without values."""
        distances = np.full((len(ways), len(starts)), np.nan)
        for rows, excerpts in batches(values, starts, self.size):
            if (seen := ~np.isnan(excerpts).all((1, 2))).any():
                asked = self._described(excerpts[seen]), self.state["vectors"], starts[rows[seen]] if own else None
                distances[:, rows[seen]] = [self._far(*asked, itself) for itself in ways]
        return distances

    def channel_scores(self, values: np.ndarray, middles: np.ndarray, itself: bool) -> np.ndarray:
        """(middles, channels): how strange each channel of the excerpts around these samples is when taken alone."""
        scores, starts = np.zeros((len(middles), len(values))), self.state["starts"]
        if values.shape[1] >= self.size:
            asked = batches(values, (middles - self.size // 2).clip(0, values.shape[1] - self.size), self.size)
            sketches = np.concatenate([self._sketch(self._completed(excerpts)) for _, excerpts in asked])
            probes = spread_out(np.arange(len(starts)), 128)
            for channel, known in enumerate(np.nan_to_num(self._sketches).swapaxes(0, 1)):
                usual, unit = _usual_and_unit(self._far(known[probes], known, starts[probes], itself), itself)
                scores[:, channel] = (self._far(sketches[:, channel], known, None, itself) - usual) / unit
        return scores

    def _far(self, vectors: np.ndarray, known: np.ndarray, own: np.ndarray | None, itself: bool) -> np.ndarray:
        """The mean distance to the nearest places but the first, which may be the excerpt itself."""
        apart = self.state["apart"] * itself
        near = nearest_places(vectors, known, self.state["starts"], self.size, _PLACES, own, apart)[0]
        near = np.maximum.accumulate(np.where(np.isinf(near), 0, near), 1)  # a short history has few places
        return np.hypot(near[:, 1:].mean(1), _SOFTNESS)

    def _described(self, excerpts: np.ndarray) -> np.ndarray:
        if self.state["leeway"].any():
            levels = np.nan_to_num(resampled(excerpts, 1)[..., 0])
            excerpts = excerpts + (within_leeway(levels, self.state["leeway"]) - levels)[..., None]
        return self.describer(self._completed(excerpts))

    def _completed(self, excerpts: np.ndarray) -> np.ndarray:
        """Fill gaps from the known excerpt that best fits the rest, so that a gap is not itself strange."""
        if not (gappy := np.isnan(excerpts).any((1, 2))).any():
            return excerpts
        donors, sketches = self._donors
        wanted = self._sketch(excerpts[gappy]).reshape(gappy.sum(), -1).astype(np.float64)
        misfit = product(~np.isnan(wanted), np.square(sketches).T) - product(2 * np.nan_to_num(wanted), sketches.T)
        best = cut(self.state["values"], donors[misfit.argmin(1)], self.size)
        best = bridged(best, self.describer.state["centre"])
        excerpts[gappy] = best + _carried_on(excerpts[gappy] - best)
        return excerpts

    def _sketch(self, excerpts: np.ndarray) -> np.ndarray:
        """A few standardised values a channel; NaN where there are none."""
        points = signal_points(excerpts.shape[1])
        return (np.arcsinh(resampled(self.describer.standardised(excerpts), points)) / np.sqrt(points)).astype("f4")

    def _stored(self) -> Iterator[np.ndarray]:
        return (excerpts for _, excerpts in batches(self.state["values"], self.state["stored"], self.size))

    @cached_property
    def _sketches(self) -> np.ndarray:
        return np.concatenate([self._sketch(bridged(excerpts, np.nan)) for excerpts in self._stored()])

    @cached_property
    def _donors(self) -> tuple[np.ndarray, np.ndarray]:
        """The stored starts and the sketches of the more complete excerpts."""
        missing = np.concatenate([np.isnan(excerpts).sum((1, 2)) for excerpts in self._stored()])
        rows = spread_out(np.flatnonzero(missing <= np.quantile(missing, 0.25)), 2048)
        return self.state["stored"][rows], np.nan_to_num(self._sketches[rows]).reshape(len(rows), -1).astype(np.float64)


def _carried_on(x: np.ndarray) -> np.ndarray:
    """`x` bridged along its last axis. Away from its values it fades to 0 as fast as they forget one another, or one
    noisy sample would become a level."""
    seen, at, known = ~np.isnan(x), np.arange(x.shape[-1]), np.nan_to_num(x)
    since, until = (at - np.maximum.accumulate(np.where(s, at, -len(at)), -1) for s in (seen, seen[..., ::-1]))
    latest = np.take_along_axis(known, (at - since).clip(0), -1)
    kept = (known[..., 1:] * latest[..., :-1]).sum(-1) / np.square(known).sum(-1).clip(1e-300)
    return bridged(x, 0.0) * kept.clip(0, 1)[..., None] ** np.minimum(since, until[..., ::-1])


def _last_digit(x: np.ndarray) -> float:
    """The step between readings, if some lie to either side of the usual one and any is alone between two equal
    ones. Otherwise a step is an event."""
    if not ((x[:-2] == x[2:]) & (np.abs(x[1:-1] - x[2:]) > 0)).any():
        return 0.0
    x = x[:: 1 + len(x) // (1 << 16)]
    levels = np.unique(x := x[~np.isnan(x)])
    at = int(levels.searchsorted(np.median(x))) if len(x) else 0
    return float(np.diff(levels[at - 1 : at + 2]).min()) if 0 < at < len(levels) - 1 else 0.0


def _usual_and_unit(distances: np.ndarray, itself: bool) -> tuple[float, float]:
    """The median, and the way from it to the ninth decile. Anomalies in the history move neither much."""
    usual, high = usual_and_high(distances) if itself else np.nanquantile(distances, [0.5, 0.9]).tolist()
    return usual, max(high - usual, 0.1 * usual, _SOFTNESS)


def usual_and_high(x: np.ndarray) -> tuple[float, float]:
    """The median and the ninth decile of values in order of time. One long fault, with the excerpts that touch it,
    may hold over a tenth of them, so the worst stretch may raise the decile only so far."""
    x = x[~np.isnan(x)]
    usual, high = np.quantile(x, [0.5, 0.9]).tolist()
    if size := int(_WORST_STRETCH * len(x)):
        total = np.append(0, x.clip(usual, high).cumsum())
        worst = int((total[size:] - total[:-size]).argmax())
        low, rest = np.quantile(np.delete(x, slice(worst, worst + size)), [0.5, 0.9]).tolist()
        high = min(high, usual + _MOST_RAISED * (rest - low))
    return usual, high
