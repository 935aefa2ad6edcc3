import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from pmt import PMTEncoder
from pmt.data.collection import as_collection
from pmt.errors import InputError
from pmt.nn import PMT
from pmt.training.recipe import choose_recipe
from pmt.training.trainer import Contrast, Trainer
from tests.samples import waves

X, _ = waves()
RAGGED = [x[:, : 20 + i] for i, x in enumerate(X)]
VARIANTS = [{}, {"stride": 2}, {"backbone": "spma"}, {"tokenizer": "conv"}, {"backbone": "attention"}]


@pytest.mark.parametrize("sizes", VARIANTS)
def test_a_step_needs_no_values_and_stays_on_its_device(monkeypatch, sizes):
    """What a CUDA graph asks of a step. Tensors on the meta device have shapes, but nothing to read back."""
    series = as_collection(RAGGED)
    recipe = choose_recipe("auto", series.channels, 40, len(series), sizes)
    on_cpu = Trainer(PMT(recipe.geometry), recipe, series, 0, torch.device("cpu"))
    batch = {name: x.to("meta") for name, x in on_cpu.draw(1).items()}
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: torch.enable_grad())
    modules = Contrast(on_cpu.network, recipe, True, on_cpu.ranks).to("meta")
    strays = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            strays.extend(operation for x in args if torch.is_tensor(x) and x.is_cpu and x.ndim)
            return operation(*args, **kwargs or {})

    with Watch():
        modules(batch)["loss"].backward()
    assert not strays
    assert modules.network.cls.grad.is_meta


@pytest.mark.filterwarnings("ignore:CUDA is not available")
@pytest.mark.parametrize("sizes", VARIANTS)
def test_the_operations_chosen_for_a_gpu_give_the_same_gradients(monkeypatch, sizes):
    series = as_collection(RAGGED)
    recipe = choose_recipe("auto", series.channels, 40, len(series), sizes)
    torch.manual_seed(0)
    one = Trainer(PMT(recipe.geometry), recipe, series, 0, torch.device("cpu"))
    one.modules.dtype = torch.float32

    def gradients():
        return torch.autograd.grad(one.modules(one.draw(1))["loss"], one.parameters, materialize_grads=True)

    expected = gradients()
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    torch.testing.assert_close(gradients(), expected, atol=1e-5, rtol=1e-3)


def test_another_default_dtype_is_named(monkeypatch):
    monkeypatch.setattr(torch, "get_default_dtype", lambda: torch.float64)
    with pytest.raises(InputError, match="set_default_dtype"):
        PMTEncoder().fit(X)
