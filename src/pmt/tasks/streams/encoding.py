"""A stream of tokens and memory."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from pmt.nn import Output
from pmt.nn.flat import Step, flattened, nested
from pmt.nn.layers import State
from pmt.tasks.features.batches import batch_samples
from pmt.tasks.replay import recorded
from pmt.tasks.streams.chunks import ChunkStream
from pmt.training.devices import full_precision

# Token values in a window. With more, PyTorch beats a replay of one window, and of several.
_SMALL_STEP, _SMALL_STEPS = 1 << 13, 1 << 10
_REPLAYED_HOPS = 8  # at once, or else one, so that two recordings serve chunks of every size


@dataclass(frozen=True)
class Update:
    """What has become final. A batch of streams has a leading case axis."""

    tokens: np.ndarray  # (tokens, width)
    memory: np.ndarray  # (windows, slots, width)


class EncoderStream(ChunkStream):
    """From `PMTEncoder.stream()`. Pushed and flushed, its updates add up to `encode` of the whole series.

    `delay` is the most samples that can follow a sample before its token comes out.
    """

    _carried: list[State] | None

    def __init__(self, encoder: Any) -> None:
        self.encoder, self._network = copy.copy(encoder), encoder.network_
        self.encoder.pool_ = None  # or it would be most of a saved stream
        self.delay: int = self._network.lag + self._network.hop - 1
        super().__init__(encoder, self.delay)

    @torch.inference_mode()
    def push(self, chunk: Any) -> Update:
        """Take any number of samples. A chunk that is refused changes nothing."""
        x, pushed = self._with_held(chunk)
        hop, state, outputs = self._network.hop, self._carried, []
        most = max(1, batch_samples(self._network) // (len(x) * hop))
        while True:
            lead = self._network.lag if state is None else 0
            hops = min((x.shape[-1] - lead) // hop, most)
            if hops < 1:
                break
            used, small = hop * (_REPLAYED_HOPS if hops >= _REPLAYED_HOPS else 1), self._is_small(len(x), hops)
            if not (state and small and (output := self._replayed(x[..., :used], state))):
                used = lead + hops * hop
                output = self._run(x[..., :used], state, final=False)
            x, state = x[..., used:], output.state
            outputs.append(output._replace(state=[]))
        update = self._update(outputs)
        self._hold(x, pushed)
        self._carried = state
        return update

    @torch.inference_mode()
    def peek(self) -> Update:
        """What `flush` would return now. The stream goes on as if it had not been called."""
        return self._update([self._run(self._buffer[..., : self.held], self._carried, True)] if self.samples else [])

    def flush(self) -> Update:
        """End the series and return the rest. The next chunk starts a new series."""
        update = self.peek()
        self._restart()
        return update

    def final_samples(self, pushed: int) -> int:
        """How many of the first `pushed` samples have their tokens before a flush."""
        return max(0, pushed - self._network.lag) // self._network.hop * self._network.hop

    def _restart(self) -> None:
        super()._restart()
        self._carried = None

    def _run(self, x: np.ndarray, state: list[State] | None, final: bool) -> Output:
        network, samples = self._network, torch.from_numpy(x).to(self._network.cls.device)
        with full_precision(samples.device):
            return network(network.scaler(samples), state=state, final=final)

    def _is_small(self, series: int, hops: int) -> bool:
        g = self._network.geometry
        return self._network.cls.is_cpu and series * g.window * g.width <= (_SMALL_STEP if hops == 1 else _SMALL_STEPS)

    def _replayed(self, x: np.ndarray, state: list[State]) -> Output | None:
        """A step by its recording, if it has one."""
        network, inputs = self._network, (torch.from_numpy(x), *flattened(state))
        if not (replay := recorded(network, lambda *inputs: Step(network, state)(*inputs), *inputs)):
            return None
        tokens, memory, *flat = replay(*inputs)
        return Output(tokens, memory, None, nested(flat, state))

    def _update(self, outputs: list[Output]) -> Update:
        g, series = self._network.geometry, len(self._buffer)
        tokens = [np.empty((series, 0, g.width), np.float32), *(o.tokens.cpu().numpy() for o in outputs)]
        memory = [np.empty((series, 0, g.slots, g.width), np.float32), *(o.memory.cpu().numpy() for o in outputs)]
        return Update(self._cases(np.concatenate(tokens, 1)), self._cases(np.concatenate(memory, 1)))

    def _arguments(self) -> dict[str, Any]:
        return {"encoder": self.encoder}

    def _state(self) -> dict[str, Any]:
        carried: Any = self._carried
        carried = carried and [{name: x.cpu().numpy() for name, x in stage.items()} for stage in carried]
        return super()._state() | {"_carried": carried}

    def _restore(self, state: dict[str, Any]) -> None:
        device, saved = self._network.cls.device, state["_carried"]
        carried = saved and [{name: torch.from_numpy(x).to(device) for name, x in stage.items()} for stage in saved]
        super()._restore(state | {"_carried": carried})
