"""One step of pretraining, and the state that the next step needs."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from pmt.data.collection import Collection
from pmt.nn import PMT, Objective
from pmt.training.devices import training_dtype
from pmt.training.muon import Muon
from pmt.training.recipe import Recipe
from pmt.training.views import draw_views

_WARM_UP, _FLOOR, _WEIGHT_DECAY = 0.05, 0.01, 0.01


class TrainingDiverged(FloatingPointError):
    pass


class Trainer:
    """A step's draws come from the seed and the step's number alone, so a resumed run sees the same ones."""

    def __init__(self, network: PMT, recipe: Recipe, crops: Collection, seed: int, device: torch.device) -> None:
        self.network, self.recipe, self.crops, self.seed, self.device = network, recipe, crops, seed, device
        self.objective = Objective(recipe.geometry, recipe.losses)
        self.modules = nn.ModuleDict({"network": network, "objective": self.objective}).to(device).train()
        self.parameters = list(self.modules.parameters())
        self.dtype = training_dtype(device)

        rate = recipe.schedule.learning_rate
        linears = [module.weight for module in self.modules.modules() if isinstance(module, nn.Linear)]
        hidden = [w for w in linears if min(w.shape) >= 16 and recipe.schedule.optimizer == "muon"]
        rest = [p for p in self.parameters if not any(p is w for w in hidden)]
        self.optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(rest, rate, weight_decay=_WEIGHT_DECAY, fused=True)
        ]
        if hidden:
            self.optimizers.append(Muon(hidden, rate, _WEIGHT_DECAY, self.dtype))

    def step(self, number: int, done: float) -> dict[str, float]:
        """Take step `number`, at the learning rate for a run of which the share `done` is over."""
        rng = np.random.default_rng([self.seed, number])
        rows = rng.choice(len(self.crops), min(len(self.crops), self.recipe.schedule.batch_size), replace=False)
        generator = torch.Generator().manual_seed(int(rng.integers(1 << 62)))
        if self.recipe.geometry.dropout:
            _seed_generators(int(rng.integers(1 << 62)), self.device)

        x = self.network.scaler(torch.from_numpy(self.crops.batch(rows)).to(self.device))
        lengths = self.crops.lengths[rows]
        views = draw_views(x, torch.from_numpy(lengths).to(self.device), self.recipe.views, generator)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            output = self.network(views.x, views.lengths if np.ptp(lengths) else None)
            losses = self.objective(output, views.places, views.lengths, generator)
        self.modules.zero_grad()
        losses["loss"].backward()
        norm = nn.utils.clip_grad_norm_(self.parameters, 5.0, foreach=True)

        *figures, size = torch.stack([*losses.values(), norm]).tolist()
        if not math.isfinite(sum(figures) + size):
            raise TrainingDiverged(
                f"Pretraining diverged at step {number}: the loss is {figures[0]:.3g} and its gradient's norm "
                f"{size:.3g}; expected finite numbers. This step was not saved. Lower the learning_rate setting "
                f"(now {self.recipe.schedule.learning_rate:g}) or raise the temperatures."
            )
        cosine = (1 + math.cos(math.pi * max(done - _WARM_UP, 0) / (1 - _WARM_UP))) / 2
        rate = self.recipe.schedule.learning_rate * min(done / _WARM_UP, _FLOOR + (1 - _FLOOR) * cosine)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            optimizer.step()
        return {"step": number, **dict(zip(losses, figures, strict=True))}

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
    """Seed PyTorch's global generators, which initialisation and dropout use, and put the caller's back after."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
        _seed_generators(seed, device)
        yield


def _seed_generators(seed: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
