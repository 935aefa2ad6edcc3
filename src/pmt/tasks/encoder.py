"""`PMTEncoder`: pretraining without labels, and embeddings at three scales."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pmt.data.collection import MAX_LENGTH, Collection
from pmt.errors import InputError, require_whole
from pmt.nn import PMT, Geometry
from pmt.storage import replacing
from pmt.tasks.base import PMTEstimator, collect, parameters, training_part
from pmt.tasks.export import export
from pmt.tasks.features.batches import encode_batch, for_batches
from pmt.tasks.features.featurizer import Featurizer, LazyFeatures
from pmt.tasks.features.pooling import row_counts
from pmt.tasks.heads.pool import POOL_ROWS
from pmt.tasks.heads.selection import choose
from pmt.tasks.streams.encoding import EncoderStream
from pmt.training.calibration import calibrate
from pmt.training.checkpoint import Checkpoint
from pmt.training.devices import pick_device
from pmt.training.loop import pretrain
from pmt.training.recipe import Recipe, choose_recipe
from pmt.training.trainer import Trainer, own_generators


@dataclass(frozen=True)
class Encoding:
    """Rows past a case's own counts are NaN."""

    tokens: np.ndarray  # (cases, tokens, width)
    memory: np.ndarray  # (cases, windows, slots, width)
    summary: np.ndarray  # (cases, width)
    n_tokens: np.ndarray
    n_windows: np.ndarray


@parameters
class PMTEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PMTEstimator):
    """Pretrains the Progressive Memory Transformer on unlabelled series.

    `X` is (cases, channels, time), (cases, time), a list of (channels, time) arrays, or what `pmt.read` returns.
    NaN is a missing value. After `fit`: `history_` (one record a step), `geometry_`, `recipe_`, `network_` (the
    `pmt.nn.PMT`), `feature_groups_` (the columns of `transform`) and `pool_` (the features of some of the series,
    for a classifier to learn from).
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        series, device = collect(training_part(X)), pick_device(self.device)
        length = int(np.quantile(series.lengths, 0.75))
        recipe = choose_recipe(self.preset, series.channels, length, len(series), self._overrides())
        crops = series.crops(recipe.schedule.span)
        if len(crops) < 2:
            raise InputError(
                f"X has 1 sample (one series of length {length}); pretraining contrasts at least 2. "
                "Pass more series, or cut this one into windows."
            )
        checkpoint = None if self.checkpoint_dir is None else Checkpoint(self.checkpoint_dir)
        seed = self._seed()
        if checkpoint and self.random_state is None and (saved := checkpoint.read()):
            seed = saved[1]["seed"]

        rng = np.random.default_rng(seed)
        with own_generators(seed, device):
            network = PMT(recipe.geometry)
            sample = calibrate(network, crops, rng)
            featurizer = Featurizer(network, recipe.schedule.span)
            featurizer.banks.calibrate(sample, network.scaler)
            trainer = Trainer(network, recipe, crops, seed, device)
        draws = recipe.geometry.dropout or not recipe.geometry.has_memory  # a user's backbone may
        with own_generators(seed, device) if draws else torch.enable_grad():
            history = pretrain(trainer, self.max_time, checkpoint, self.verbose)
        trainer.graph = None  # it and the trainer hold each other, and much of the GPU's memory
        network.zero_grad()
        pool = featurizer.to(device).eval().standardise(series if len(series) > 1 else crops, rng)
        self._note_input(X, series)
        self.pool_: np.ndarray | None = pool[:POOL_ROWS].astype(np.float16)
        self.featurizer_, self.recipe_, self.history_, self.seed_ = featurizer, recipe, history, seed
        return self

    def transform(self, X: Any, out: str | Path | None = None) -> np.ndarray:
        """One float32 vector a series, centred on the series given to `fit`: (cases, features).

        With `out`, a new .npy file, they are written there as they come, and the result is a map of that file.
        """
        series = self._series(X)
        if out is None:
            return self.featurizer_(series)
        if Path(out).exists():
            raise InputError(f"{out} exists already. Delete it, or choose another file for `out`.")
        with replacing(Path(out)) as partial:
            self.featurizer_(series, partial)
        return np.load(out, mmap_mode="r")

    def encode(self, X: Any) -> Encoding:
        """The network's own outputs: tokens, memory and summary."""
        series, g, network = self._series(X), self.geometry_, self.network_
        n_tokens, n_windows = (np.array(counts) for counts in row_counts(g, series.lengths.tolist()))
        tokens = np.empty((len(series), n_tokens.max(), g.width), np.float32)
        memory = np.empty((len(series), n_windows.max(), g.slots, g.width), np.float32)
        summary = np.empty((len(series), g.width), np.float32)

        def fill(rows: np.ndarray, raw: torch.Tensor, lengths: torch.Tensor) -> None:
            output = encode_batch(network, network.scaler(raw), lengths)
            tokens[rows, : output.tokens.shape[1]] = output.tokens.cpu().numpy()
            memory[rows, : output.memory.shape[1]] = output.memory.cpu().numpy()
            assert output.summary is not None
            summary[rows] = output.summary.cpu().numpy()

        for_batches(fill, series, network)
        tokens[np.arange(tokens.shape[1]) >= n_tokens[:, None]] = np.nan
        memory[np.arange(memory.shape[1]) >= n_windows[:, None]] = np.nan
        return Encoding(tokens, memory, summary, n_tokens, n_windows)

    def stream(self) -> EncoderStream:
        """A new stream: `push` chunks of any size, and get the tokens and memory that have become final."""
        check_is_fitted(self)
        return EncoderStream(self)

    def export(self, path: str | Path, length: int | None = None) -> dict[str, Any]:
        """Write ONNX graphs to a folder: for series of `length` samples (default: as in fitting), and for a stream."""
        check_is_fitted(self)
        length = require_whole("length", self.length_ if length is None else length, 1, MAX_LENGTH)
        return export(self.network_, Path(path), length, self.schema_["channels"] if self.schema_ else None)

    def suggest(self, X: Any, n: int) -> np.ndarray:
        """The indices of the `n` series to label first, best first."""
        series = self._series(X)
        return choose(LazyFeatures(self.featurizer_, series), n, self.seed_)

    @property
    def network_(self) -> PMT:
        return self.featurizer_.network

    @property
    def geometry_(self) -> Geometry:
        return self.recipe_.geometry

    @property
    def feature_groups_(self) -> dict[str, slice]:
        return self.featurizer_.groups

    @property
    def _n_features_out(self) -> int:
        return len(self.featurizer_.mean)

    def _series(self, X: Any) -> Collection:
        check_is_fitted(self)
        return self._checked_input(X, self.geometry_.channels)

    def _state(self) -> dict[str, Any]:
        if not hasattr(self, "featurizer_"):  # the parameter of a classifier
            return {}
        weights = {name: value.cpu().numpy() for name, value in self.featurizer_.state_dict().items()}
        return super()._state() | {"featurizer_": weights, "recipe_": self.recipe_.to_dict()}

    def _restore(self, state: dict[str, Any]) -> None:
        recipe, device = Recipe.from_dict(state["recipe_"]), pick_device(self.device)
        with own_generators(0, device):
            featurizer = Featurizer(PMT(recipe.geometry), recipe.schedule.span)
        featurizer.load_state_dict({name: torch.from_numpy(value) for name, value in state["featurizer_"].items()})
        super()._restore(state | {"featurizer_": featurizer.to(device).eval(), "recipe_": recipe})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
