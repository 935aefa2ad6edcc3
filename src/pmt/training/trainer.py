"""One step of pretraining, and the state that the next step needs."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from pmt.data.collection import Collection
from pmt.errors import InputError
from pmt.nn import PMT, Objective, Output
from pmt.training.devices import training_dtype
from pmt.training.graph import GraphedStep
from pmt.training.muon import Muon
from pmt.training.ranks import Ranks, current_ranks
from pmt.training.recipe import Recipe
from pmt.training.views import draw_chance, make_views

_WARM_UP, _FLOOR, _WEIGHT_DECAY = 0.05, 0.01, 0.01
_FIGURES = ("loss", "icl", "hgcl", "pcl", "spread")
_GENERATORS = threading.RLock()


class TrainingDiverged(FloatingPointError):
    pass


class Contrast(nn.Module):
    """A batch and its random draws to the losses. It reads no value back, so a CUDA graph can hold it."""

    def __init__(self, network: PMT, recipe: Recipe, ragged: bool, ranks: Ranks) -> None:
        super().__init__()
        self.network, self.objective = network, Objective(recipe.geometry, recipe.losses)
        self.views, self.ragged, self.ranks = recipe.views, ragged, ranks
        self.dtype = training_dtype(network.cls.device)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        raw, ranks = batch["raw"], self.ranks
        views = make_views(self.network.scaler(raw), batch["lengths"], self.views, batch)
        with torch.autocast(raw.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            own = self.network(ranks.own_views(views.x), ranks.own_views(views.lengths) if self.ragged else None)
            tokens, memory, summary = (ranks.all_views(part, len(raw)) for part in own[:3])
            return self.objective(Output(tokens, memory, summary, []), views.places, views.lengths, batch["negatives"])


class Trainer:
    """A step's draws come from the seed and the step's number alone, so a resumed run sees the same ones, and so
    does a run on several ranks."""

    def __init__(self, network: PMT, recipe: Recipe, crops: Collection, seed: int, device: torch.device) -> None:
        self.network, self.recipe, self.crops, self.seed, self.device = network, recipe, crops, seed, device
        self.ranks, self.size = current_ranks(), min(len(crops), recipe.schedule.batch_size)
        if self.size < self.ranks.count:
            raise InputError(
                f"A batch has {self.size} series, too few for {self.ranks.count} processes. Start fewer, or use "
                "a larger preset."
            )
        self.modules = Contrast(network.to(device), recipe, bool(np.ptp(crops.lengths)), self.ranks).to(device).train()
        self.parameters = list(self.modules.parameters())
        self.losses: nn.Module = self.modules
        if self.ranks.count > 1:
            self.losses = nn.parallel.DistributedDataParallel(self.modules, find_unused_parameters=True)
        self.graph = GraphedStep(self.update, device) if device.type == "cuda" and self.ranks.count == 1 else None

        rate = torch.tensor(recipe.schedule.learning_rate, device=device)
        linears = [module.weight for module in self.modules.modules() if isinstance(module, nn.Linear)]
        hidden = [w for w in linears if min(w.shape) >= 16 and recipe.schedule.optimizer == "muon"]
        rest = [p for p in self.parameters if not any(p is w for w in hidden)]
        self.optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(rest, rate, weight_decay=_WEIGHT_DECAY, fused=True)
        ]
        if hidden:
            self.optimizers.append(Muon(hidden, rate, _WEIGHT_DECAY, self.modules.dtype))

    def step(self, number: int, done: float) -> dict[str, float]:
        """Take step `number`, at the learning rate for a run of which the share `done` is over."""
        cosine = (1 + math.cos(math.pi * max(done - _WARM_UP, 0) / (1 - _WARM_UP))) / 2
        rate = self.recipe.schedule.learning_rate * min(done / _WARM_UP, _FLOOR + (1 - _FLOOR) * cosine)
        batch = self.draw(number) | {"rate": torch.tensor(rate)}
        result = self.graph(batch) if self.graph else self.update({k: x.to(self.device) for k, x in batch.items()})
        *figures, norm = result.tolist()
        if not math.isfinite(sum(figures) + norm):
            raise TrainingDiverged(
                f"Pretraining diverged at step {number}: the loss is {figures[0]:.3g} and its gradient's norm "
                f"{norm:.3g}; expected finite numbers. This step was not saved. Lower the learning_rate setting "
                f"(now {self.recipe.schedule.learning_rate:g}) or raise the temperatures."
            )
        return {"step": number, **dict(zip(_FIGURES, figures, strict=True))}

    def draw(self, number: int) -> dict[str, Tensor]:
        """The global batch of step `number`, and all that is random in it, on the CPU. This also seeds dropout."""
        rng = np.random.default_rng([self.seed, number])
        rows = rng.choice(len(self.crops), self.size, replace=False)
        generator = torch.Generator().manual_seed(int(rng.integers(1 << 62)))
        if self.recipe.geometry.dropout:
            _seed_generators(int(rng.integers(1 << 62)) + self.ranks.rank, self.device)
        raw = torch.from_numpy(self.crops.batch(rows))
        if self.graph:  # it has one shape
            raw = nn.functional.pad(raw, (0, self.crops.longest - raw.shape[-1]), value=torch.nan)
        return {
            "raw": raw,
            "lengths": torch.from_numpy(self.crops.lengths[rows]),
            "negatives": self.modules.objective.draw(generator),
            **draw_chance(raw.shape, self.recipe.views, generator),
        }

    def update(self, batch: dict[str, Tensor]) -> Tensor:
        """Change the weights, and return the losses and the gradient's norm."""
        for parameter in self.parameters:
            parameter.grad = None
        losses = self.losses(batch)
        losses["loss"].backward()
        norm = nn.utils.clip_grad_norm_(self.parameters, 5.0, foreach=True)
        capturing = self.graph is not None and torch.cuda.is_current_stream_capturing()
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"].copy_(batch["rate"])
                group["capturable"] = capturing  # AdamW refuses a capture without it, and warns of it outside one
            optimizer.step()
        return torch.stack([*(losses[name].detach() for name in _FIGURES), norm])

    def tensors(self) -> dict[str, Tensor]:
        tensors = {f"weights/{name}": value for name, value in self.modules.state_dict().items()}
        for i, optimizer in enumerate(self.optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"{i}/{index}/{name}": value for name, value in state.items()}
        return {name: value.cpu().contiguous() for name, value in tensors.items()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        weights, states = {}, [optimizer.state_dict() for optimizer in self.optimizers]
        for key, value in tensors.items():
            match key.split("/"):
                case "weights", name:
                    weights[name] = value
                case i, index, name:
                    states[int(i)]["state"].setdefault(int(index), {})[name] = value
        self.modules.load_state_dict(weights)
        for optimizer, state in zip(self.optimizers, states, strict=True):
            optimizer.load_state_dict(state)


@contextmanager
def own_generators(seed: int, device: torch.device) -> Iterator[None]:
    """Seed PyTorch's global generators, which initialisation and dropout use, and put the caller's back after.
    They are the whole process's, so threads take turns."""
    with _GENERATORS, torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
        _seed_generators(seed, device)
        yield


def _seed_generators(seed: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
