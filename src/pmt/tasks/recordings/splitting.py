"""From a recording's values to its changes: of all channels together, and of each alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pmt.nn import PMT
from pmt.tasks.recordings.changes import PASS, PER_BLOCK, Blocks, find_changes, name_regimes
from pmt.tasks.recordings.describer import View
from pmt.tasks.recordings.estimator import MIN_SCALE, fit_describer
from pmt.tasks.recordings.excerpts import LOBES, batches, delayed, observed, usable_starts
from pmt.tasks.recordings.scale import LONGEST, decorrelation_time, is_smooth
from pmt.tasks.recordings.steps import level_of, level_steps, separation, shortest_segment
from pmt.tasks.recordings.wild import tame

_LEARNED = View({"tokens": 1, "memory": 0.5}, 32, 0.5)
_PLAIN = View({"shape": 1, "level": 0.2, "amplitude": 0.2}, 32, 0.5)
_JITTER = 0.005
_MOST_ALONE = 16  # more channels are tried in as many groups
_TELLING = 0.05  # of the best channel's evidence, which another needs to be heard with it
_DOUBT = 4  # times the threshold, for a change that only one channel shows
_UNSEEN = 2  # and for one that none shows: rhythms that drift apart look a little like it


class Change(NamedTuple):
    evidence: float
    at: int
    scale: int  # another change within three of these is the same one


class Screened(NamedTuple):
    values: np.ndarray  # with only the channels that tell of changes
    alone: list[Change]  # found without the encoder
    threshold: float  # for the channels together


def choose_scale(values: np.ndarray) -> int:
    seen = observed(values)
    return min(max(12, min(2 * decorrelation_time(values), seen // 50, LONGEST)), seen // 8)


@dataclass(frozen=True)
class Splitter:
    threshold: float
    seed: int

    def screen(self, values: np.ndarray, scale: int | None) -> Screened:
        """Try each channel alone. Noise or a slow drift in one would otherwise choose the links for all."""
        heard, alone = np.ones(len(values), bool), list[Change]()
        groups = np.array_split(np.arange(len(values)), min(len(values), _MOST_ALONE)) if len(values) > 1 else []
        found = [self._alone(values[rows[0] : rows[-1] + 1], scale) for rows in groups]
        told = np.array([sum(change.evidence for change in changes) for changes in found])
        if told.any():
            heard = np.repeat(told >= _TELLING * told.max(), list(map(len, groups)))
            alone = [change for changes in found for change in changes if change.evidence > _DOUBT * self.threshold]
        if not heard.all():  # a relation may change where no channel does
            alone += [change for change in self._alone(values, scale) if change.evidence > _UNSEEN * self.threshold]
        if heard.sum() == 1 or not told.any():
            steps = (step for row in np.flatnonzero(heard) for step in level_steps(values[row], self.threshold).items())
            alone += [Change(evidence, at, shortest_segment(values.shape[1]) // 3) for at, evidence in steps]
        threshold = self.threshold * (_UNSEEN if found and not told.any() else 1)
        return Screened(values if heard.all() else np.where(heard[:, None], values, np.nan), alone, threshold)

    def _alone(self, values: np.ndarray, scale: int | None) -> list[Change]:
        scale = scale or choose_scale(values)
        return self._changes(values, None, scale, self.threshold)[0] if scale >= MIN_SCALE else []

    def segments(self, screened: Screened, network: PMT, scale: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The change points, each segment's regime, and each change's evidence."""
        values, alone, threshold = screened
        changes, blocks, middles = self._changes(values, network, scale, threshold)
        if blocks is None:
            return np.zeros(0, int), np.zeros(1, int), np.zeros(0)
        taken = [0, *middles.searchsorted([change.at for change in changes]), len(middles)]
        for change in sorted(alone, reverse=True):
            block = middles.searchsorted(change.at)
            is_new = all(abs(change.at - other.at) > 3 * change.scale for other in changes)
            if is_new and np.abs(np.subtract(taken, block)).min() >= blocks.shortest:
                changes.append(change)
                taken.append(block)
        changes.sort(key=lambda change: change.at)
        points, evidence = np.array([c.at for c in changes], int), np.array([c.evidence for c in changes])
        levels = [list(map(level_of, segment)) for segment in np.split(values, points, 1)]

        def apart(one: int, other: int) -> bool:
            return max(map(separation, levels[one], levels[other])) > self.threshold

        return points, name_regimes(blocks, sorted(taken)[1:-1], apart), evidence

    def _changes(
        self, values: np.ndarray, network: PMT | None, scale: int, threshold: float
    ) -> tuple[list[Change], Blocks | None, np.ndarray]:
        """Also returns the blocks, and the sample that each stands for."""
        length, views = values.shape[1], [_PLAIN] if network is None else [_LEARNED, _PLAIN]
        # Blocks grow with a long series, up to twice the scale, so that it costs fewer excerpts a sample.
        size = round(np.clip(length / (4 * PASS), scale / 3, 2 * scale))
        firsts = usable_starts(values, scale + size - 1 + 2 * LOBES, size)
        if not len(firsts):
            return [], None, firsts
        starts = usable_starts(values, scale, 1 + length // 100_000)
        describer = fit_describer(network, values, starts[tame(values, starts, scale)], scale, views)
        # In a constant or exactly periodic stretch, rounding or a slowly drifting phase would break ties by time,
        # which looks like a change. Random starts, between samples too, and a little noise break them at random.
        rng = np.random.default_rng(self.seed)
        offsets = (np.arange(PER_BLOCK) + rng.random((len(firsts), PER_BLOCK))) * size / PER_BLOCK
        starts, fractions = np.divmod((firsts[:, None] + offsets).ravel(), 1)
        fractions *= is_smooth(values)  # or what lies between samples cannot be told
        wider = batches(values, starts.astype(int), scale + 2 * LOBES)
        vectors = np.concatenate([describer(delayed(excerpts, fractions[rows])) for rows, excerpts in wider])
        noise = rng.standard_normal(vectors.shape, np.float32)
        vectors += np.multiply(noise, _JITTER, out=noise)
        blocks = Blocks(vectors.reshape(len(firsts), PER_BLOCK, len(views), -1), max(1, round(scale / size)))
        middles = firsts + scale // 2 + LOBES
        found = find_changes(blocks, threshold, closely=np.isfinite(values).any(1).sum() == 1).items()
        return [Change(evidence, int(middles[block]), scale) for block, evidence in found], blocks, middles
