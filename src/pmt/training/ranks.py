"""Several processes, started by torchrun, that share one job."""

import gc
import importlib
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

_PATIENCE = timedelta(hours=24)  # ranks wait while one reads or writes; torchrun ends them all if one dies


@dataclass(frozen=True)
class Ranks:
    """This process's place among them. The default is a process on its own."""

    rank: int = 0
    count: int = 1
    local: int = 0  # on this machine
    restarted: bool = False  # by torchrun, after a worker died

    def agreed(self, value: Any) -> Any:
        """The first rank's `value`. Every rank must call this."""
        box = [value]
        if self.count > 1:
            dist.broadcast_object_list(box)
        return box[0]

    def collected(self, value: Any) -> list[Any]:
        """Each rank's `value`. Every rank must call this, and waits until all have."""
        values = [value] * self.count
        if self.count > 1:
            dist.all_gather_object(values, value)
        return values

    def own_views(self, rows: Tensor) -> Tensor:
        """This rank's share [2b, ...] of the views [2B, ...] of the global batch."""
        if self.count == 1:
            return rows
        return rows.unflatten(0, (2, -1)).tensor_split(self.count, 1)[self.rank].flatten(0, 1)

    def all_views(self, own: Tensor, series: int) -> Tensor:
        """The inverse of `own_views` for a global batch of `series`.

        Every rank computes the whole loss, and passes its gradient back through its own rows only. The ranks'
        gradients are then averaged where they should be summed, so these rows' are scaled up.
        """
        if self.count == 1 or not own.numel():
            return own.new_zeros(2 * series, *own.shape[1:]) if self.count > 1 else own
        own = own.float().unflatten(0, (2, -1))
        own.register_hook(lambda gradient: gradient * self.count)
        whole = own.new_zeros(2, series, *own.shape[2:])
        parts = list(whole.tensor_split(self.count, 1))
        parts[self.rank].copy_(own.detach())
        dist.all_reduce(whole)  # a sum of disjoint parts gathers shares of unequal sizes too
        parts[self.rank] = own
        return torch.cat(parts, 1).flatten(0, 1)


_ALONE = Ranks()
_current: ContextVar[Ranks] = ContextVar("ranks")


def current_ranks() -> Ranks:
    return _current.get(_ALONE)


@contextmanager
def shared_job() -> Iterator[Ranks]:
    """Under torchrun, pretraining inside this block is shared with the other ranks. Elsewhere it changes nothing."""
    if not (dist.is_available() and dist.is_torchelastic_launched()):
        yield _ALONE
        return
    # Gloo's threads stop only when nothing refers to the group, and can abort a process that exits while they run.
    # PyTorch would load this module later, and its default arguments would then hold the group for good.
    importlib.import_module("torch.distributed.nn.functional")
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() and dist.is_nccl_available() else "gloo"
    store, rank, count = next(dist.rendezvous("env://", timeout=_PATIENCE))
    store = dist.PrefixStore(_attempt(store, rank, count), store)
    dist.init_process_group(backend, store=store, rank=rank, world_size=count, timeout=_PATIENCE)
    ranks = Ranks(rank, count, int(os.environ["LOCAL_RANK"]))
    if torch.cuda.is_available():
        torch.cuda.set_device(ranks.local % torch.cuda.device_count())
    restarts = ranks.collected(int(os.environ["TORCHELASTIC_RESTART_COUNT"]))  # each machine counts its own
    token = _current.set(replace(ranks, restarted=any(restarts)))
    try:
        yield current_ranks()
    finally:
        _current.reset(token)
        gc.collect()  # a finished trainer still refers to the group
        dist.destroy_process_group()


def _attempt(store: Any, rank: int, count: int) -> str:
    """A new name that all ranks agree on. torchrun's store outlives a restart, with the addresses of dead workers."""
    own = uuid.uuid4().hex
    if rank == 0:
        store.set("attempt", own)
        for other in range(1, count):
            store.set(store.get(f"{own}/{other}").decode(), own)
        return own
    while not store.check([own]):  # until the first rank answers, the name there may be the last attempt's
        store.set(f"{store.get('attempt').decode()}/{rank}", own)
        time.sleep(0.05)
    return store.get(own).decode()
