"""The network under the tools that a user's own training loop may bring."""

import torch

from tests.networks import random_network, small


def test_float16_gradients_are_finite_where_rows_are_all_padding():
    network = random_network(small(neighbours=0)).float()
    with torch.autocast("cpu", torch.float16):
        output = network(torch.randn(2, 1, 33), torch.tensor([33, 3]))
    output.tokens.float().mean().backward()
    assert all(p.grad.isfinite().all() for p in network.parameters() if p.grad is not None)


def test_torch_func_gives_the_same_gradient():
    network, x = random_network(small()), torch.randn(2, 1, 12, dtype=torch.float64, requires_grad=True)

    def first_feature(x):
        return network(x).summary[:, 0].sum()

    torch.testing.assert_close(torch.func.grad(first_feature)(x), torch.autograd.grad(first_feature(x), x)[0])
