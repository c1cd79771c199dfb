"""The layers that skip zeros, against torch's own."""

import numpy as np
import pytest
import torch

from rally_agents.training.networks import sparse_linear
from rally_agents.training.networks.sparse_product import BLOCK, sparse_product


def sparse(chance, shape, density):
    return (chance.standard_normal(shape) * (chance.random(shape) < density)).astype(np.float32)


@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
@pytest.mark.parametrize("density", [0, 0.1, 1])
@pytest.mark.parametrize(
    ("rows", "depth", "columns"),
    [(1, 1, 1), (5, 64, 64), (BLOCK, BLOCK, 63), (BLOCK + 1, 2 * BLOCK + 70, 130)],
)
def test_the_product_is_numpys(rows, depth, columns, density, orders):
    chance = np.random.default_rng(0)
    left = np.asarray(sparse(chance, (rows, depth), density), order=orders[0])
    right = np.asarray(sparse(chance, (depth, columns), 1), order=orders[1])
    assert np.allclose(sparse_product(left, right), left @ right, atol=1e-3)
    assert np.allclose(sparse_product(left[::2, ::3], right[::3]), left[::2, ::3] @ right[::3], atol=1e-3)


def test_a_nan_is_not_taken_for_a_zero():
    left = np.zeros((2, 100), np.float32)
    left[0, 3] = left[1, 99] = np.nan
    assert np.isnan(sparse_product(left, np.ones((100, 64), np.float32))).all()


@pytest.fixture
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("of_inputs", "of_gradients", "products"), [(0.1, 1, 2), (1, 0.1, 2), (0.1, 0.2, 3), (1, 1, 0)]
)
def test_outputs_and_gradients_are_torchs(one_thread, monkeypatch, of_inputs, of_gradients, products):
    calls = []
    monkeypatch.setattr(
        sparse_linear, "sparse_product", lambda *both: calls.append(1) or sparse_product(*both)
    )
    chance, layer = np.random.default_rng(0), torch.nn.Linear(150, 70)
    inputs = torch.tensor(sparse(chance, (400, 150), of_inputs), requires_grad=True)
    by_output = torch.tensor(sparse(chance, (400, 70), of_gradients))

    def results(outputs):
        return outputs, *torch.autograd.grad(outputs, [inputs, layer.weight, layer.bias], by_output)

    torch.testing.assert_close(
        results(sparse_linear.linear(layer, inputs)), results(layer(inputs)), atol=1e-3, rtol=0
    )
    assert len(calls) == products
