"""A run's weights, optimiser state and history in one file, replaced atomically."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from pmt.errors import InputError
from pmt.storage import write_atomically

FORMAT = 1


class Checkpoint:
    def __init__(self, folder: str | Path) -> None:
        self.path = Path(folder) / "checkpoint.safetensors"

    def write(self, tensors: dict[str, Tensor], facts: dict[str, Any]) -> None:
        write_atomically(self.path, save(tensors, {"pmt": json.dumps({"format": FORMAT, **facts})}))

    def read(self) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        if not self.path.exists():
            return None
        try:
            with safe_open(self.path, "pt") as file:
                facts = json.loads(file.metadata()["pmt"])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"The checkpoint {self.path} is damaged ({error}). Delete it to start afresh.") from None
        if facts["format"] > FORMAT:
            raise InputError(f"{self.path} has format {facts['format']}; this pmt reads up to {FORMAT}. Upgrade pmt.")
        return tensors, facts
