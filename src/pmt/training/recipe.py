"""Everything that decides a pretraining run, and the presets that fill it in from the data's shape."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

from pmt.errors import require
from pmt.nn import Geometry, LossSettings
from pmt.training.views import ViewSettings

PRESETS = ("auto", "large", "paper")
# For excerpts of one recording: a change of level or gain is news there, and no excerpt needs a long memory.
SENSITIVE = {"gain": 0.0, "offset": 0.0, "mix": 0.0, "trace": False}
_WINDOWS = 4  # in a typical series
_STEPS_A_SERIES, _FEWEST_STEPS, _MOST_STEPS = 1.5, 400, 1200
_LONGEST_SPAN = 2048  # longer series are trained on in pieces
_STEP_SAMPLES = 64 * 640  # bounds the time and memory of a step, with the next
_STEP_CELLS = 64 * 8192


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    optimizer: Literal["muon", "adamw"]
    span: int  # samples in one training series

    def __post_init__(self) -> None:
        require(self.batch_size >= 2, "batch_size", self.batch_size, "at least 2 series to contrast")
        require(self.learning_rate > 0, "learning_rate", self.learning_rate, "a positive number")
        require(self.optimizer in ("muon", "adamw"), "optimizer", self.optimizer, "'muon' or 'adamw'")


@dataclass(frozen=True)
class Recipe:
    geometry: Geometry
    losses: LossSettings
    views: ViewSettings
    schedule: Schedule

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, parts: dict[str, Any]) -> "Recipe":
        return cls(**{part.name: part.type(**parts[part.name]) for part in fields(cls)})  # type: ignore[operator]


def choose_recipe(preset: str, channels: int, length: int, cases: int, overrides: dict[str, Any]) -> Recipe:
    """The preset's recipe for `cases` series of about `length` samples, with any of its settings overridden."""
    require(preset in PRESETS, "preset", preset, f"one of {', '.join(map(repr, PRESETS))}")
    span = min(length, _LONGEST_SPAN, _STEP_CELLS // 8 // channels)
    cases *= round(length / span)  # in pieces
    recipe = _paper(channels, span, cases) if preset == "paper" else _ours(channels, span, cases, preset == "large")

    given, overrides = overrides, dict(overrides)
    if "window" in overrides:  # keep the preset's overlap
        overrides.setdefault("stride", max(1, overrides["window"] * recipe.geometry.stride // recipe.geometry.window))
    if overrides.get("backbone") == "spma":
        overrides["stride"] = given.get("stride", overrides.get("window", recipe.geometry.window))
    return Recipe(*(replace(part, **_own(part, overrides)) for part in vars(recipe).values()))


def _own(part: Any, overrides: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in overrides.items() if name in vars(part)}


def _ours(channels: int, span: int, cases: int, large: bool) -> Recipe:
    window = 6 if large else 4
    patch = -(-span // (_WINDOWS * window))
    geometry = Geometry(channels, patch, kernel=max(10, span // 2), heads=2, window=window, stride=window, trace=True)
    fits = max(8, min(_STEP_SAMPLES // span, _STEP_CELLS // (span * channels)))
    # Batches of under 32 series get more steps in proportion, so that each series is still seen as often.
    steps = min(_MOST_STEPS, max(_FEWEST_STEPS, round(_STEPS_A_SERIES * cases * max(1, 32 / fits))))
    if large:
        geometry = replace(geometry, width=128, blocks=3, filters=256)
        fits, steps = 2 * fits, 2 * steps
    return Recipe(
        geometry,
        LossSettings(hgcl_weight=0.25, pcl_weight=0.5, icl_temperature=0.3, pcl_temperature=0.3, pcl_negatives=256),
        ViewSettings(0.05, 0.01 * span, 0.1, crop=0.5, speed=0.1, gain=0.5, offset=0.8, mix=0.4, weak=False),
        Schedule(steps, min(64, fits), 3e-3 if large else 4e-3, "muon", span),
    )


def _paper(channels: int, span: int, cases: int) -> Recipe:
    """The paper's sizes, with its most common geometry: about 50 tokens, in half-overlapping windows of a fifth."""
    patch = -(-span // 50)
    geometry = Geometry(
        channels, patch, kernel=2 * patch + 1, tokenizer="conv", filters=256, width=320, heads=8, mlp_ratio=4,
        dropout=0.1, blocks=6, window=10, stride=5, slots=2, readout_layers=1, neighbours=5,
    )  # fmt: skip
    batch = max(8, min(256, 4 * _STEP_CELLS // (span * channels)))
    return Recipe(
        geometry,
        LossSettings(),
        ViewSettings(noise=0.8, time_warp=0.15, magnitude_warp=0.1),
        Schedule(250 * -(-cases // batch), batch, 1e-4, "adamw", span),
    )
