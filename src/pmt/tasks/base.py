"""The parameters that every estimator shares, and how it takes its input."""

from dataclasses import dataclass, fields
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

import pmt
from pmt.data.chain import Chain
from pmt.data.collection import Collection, as_collection
from pmt.data.dataset import Dataset, numbered
from pmt.data.frames import named_series
from pmt.data.names import role_of
from pmt.errors import InputError, require, require_whole
from pmt.tasks.saving import save

T = TypeVar("T")
_NOT_SAMPLES = ("id", "time", "date", "label", "variable")


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: type[T]) -> type[T]:
    """Write the `__init__` that scikit-learn reads, from the fields of the class and its bases."""
    return dataclass(kw_only=True, repr=False, eq=False)(cls)


@parameters
class Overrides:
    """Settings that replace the preset's. docs/python.md says what each means."""

    tokenizer: str | None = None
    patch: int | None = None
    kernel: int | None = None
    filters: int | None = None
    causal: bool | None = None
    width: int | None = None
    heads: int | None = None
    mlp_ratio: int | None = None
    dropout: float | None = None
    backbone: str | None = None
    blocks: int | None = None
    window: int | None = None
    stride: int | None = None
    slots: int | None = None
    trace: bool | None = None
    without: str | None = None
    readout_layers: int | None = None
    neighbours: int | None = None
    icl_weight: float | None = None
    hgcl_weight: float | None = None
    pcl_weight: float | None = None
    window_weight: float | None = None
    icl_temperature: float | None = None
    pcl_temperature: float | None = None
    token_temperature: float | None = None
    window_temperature: float | None = None
    hgcl_negatives: int | None = None
    pcl_negatives: int | None = None
    noise: float | None = None
    time_warp: float | None = None
    magnitude_warp: float | None = None
    crop: float | None = None
    speed: float | None = None
    gain: float | None = None
    offset: float | None = None
    mix: float | None = None
    mask: float | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    optimizer: str | None = None


@parameters
class PMTEstimator(Overrides, BaseEstimator):
    preset: str = "auto"
    max_steps: int | None = None
    max_time: float | None = None
    checkpoint_dir: str | Path | None = None
    device: str = "auto"
    random_state: Any = 0
    verbose: bool = True

    def save(self, path: str | Path) -> None:
        """Write the fitted estimator to a folder that `pmt.load` reads. It replaces an earlier model there."""
        check_is_fitted(self)
        save(self, Path(path))

    def _arguments(self) -> dict[str, Any]:
        """The checkpoint's folder belongs to one run on one machine, so it is not saved."""
        return self.get_params(deep=False) | {"checkpoint_dir": None}

    def _state(self) -> dict[str, Any]:
        """What `fit` learned: JSON values, arrays, estimators and dicts of them."""
        return {name: value for name, value in vars(self).items() if name.endswith("_") and name[0] != "_"}

    def _restore(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def _new_encoder(self, defaults: dict[str, Any]) -> Any:
        """An encoder with this estimator's parameters, and `defaults` for those that were not given."""
        given = {field.name: getattr(self, field.name) for field in fields(PMTEstimator)}
        return pmt.PMTEncoder(**given | {name: value for name, value in defaults.items() if given[name] is None})

    def _overrides(self) -> dict[str, Any]:
        steps, seconds = self.max_steps, self.max_time
        require_whole("max_steps", steps or 0, 0)
        require(seconds is None or (isinstance(seconds, Real) and seconds > 0), "max_time", seconds, "seconds above 0")
        given = {field.name: getattr(self, field.name) for field in fields(Overrides)} | {"steps": self.max_steps}
        return {k: v.item() if isinstance(v, np.generic) else v for k, v in given.items() if v is not None}

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer) and self.random_state >= 0:
            return int(self.random_state) % (1 << 32)
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            return int(np.random.default_rng(self.random_state).integers(1 << 32))
        raise InputError(f"random_state is {self.random_state!r}; expected None, a whole number or a NumPy generator.")

    def _note_input(self, X: Any, series: Collection, known: dict[str, Any] | None = None) -> None:
        """Remember what later input must match: a file's channels and rate, or a 2-D array's columns."""
        self.schema_ = schema_of(X, known)
        self.length_ = int(np.median(series.lengths))
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if _is_table(X, series):
            validate_data(self, X, skip_check_array=True)

    def _checked_input(self, X: Any, channels: int, name: str = "X") -> Collection:
        series = collect(X, self.schema_, name)
        require_channels(series, channels, name)
        if hasattr(self, "n_features_in_") and not isinstance(X, list | tuple) and _is_table(X, series):
            validate_data(self, X, reset=False, skip_check_array=True)
        return series

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags


def collect(X: Any, schema: dict[str, Any] | None = None, name: str = "X") -> Collection:
    if isinstance(X := named_series(X, schema, name), Dataset):
        return as_collection(X.conform(schema).X, name)
    if named := [column for column in getattr(X, "columns", []) if role_of(str(column)) in _NOT_SAMPLES]:
        raise InputError(
            f"{name} is a table with the column {named[0]!r}; expected one series a row, with only its samples. "
            f"Pass pmt.read({name}), which finds the ids, times and labels."
        )
    return as_collection(X, name)


def schema_of(X: Any, known: dict[str, Any] | None = None) -> dict[str, Any] | None:
    """The `known` schema of an encoder, with the names and the rate of `X` where it has none."""
    if not isinstance(X := named_series(X, known), Dataset):
        return known
    if known is None:
        return X.schema()
    own = X.schema()
    names = ["channels"] * (known["channels"] == numbered(len(own["channels"])))
    return known | {key: own[key] for key in names + ["rate", "step", "workday"] * (known["step"] is None)}


def training_part(X: Any) -> Any:
    """`X` without its test cases, if it is a `Dataset` that carries a split."""
    return X.take(~X.is_test) if isinstance(X, Dataset) and X.is_test is not None and X.is_test.any() else X


def require_channels(series: Collection, channels: int, name: str) -> None:
    if series.channels != channels:
        length = int(series.lengths.max())
        advice = "Pass the same channels, in the same order."
        if length == channels:
            advice = f"If {name} is (cases, time, channels), pass {name}.transpose(0, 2, 1)."
        elif series.channels == 1 and len(series) == channels:
            advice = f"If {name} is one series, pass {name}[None]."
        raise InputError(
            f"{name} has {series.channels} channels of length {length}; expected {channels}, as in fitting. {advice}"
        )


def _is_table(X: Any, series: Collection) -> bool:
    """Whether `X` is (cases, time)."""
    if isinstance(X, list | tuple):
        return np.ndim(X[0]) == 1 and len({len(row) for row in X}) == 1
    return not isinstance(X, Dataset | Collection | Chain) and series.channels == 1 and np.asarray(X).ndim == 2
