import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

from rally_agents.bots.networks.mlp import Layer, Network
from rally_env import RallyError


def network_and_inputs(widths, actions):
    chance = np.random.default_rng(0)

    def layer(inputs, outputs):
        weights = chance.normal(0, inputs**-0.5, (outputs, inputs + 1)).astype(np.float32)
        return Layer(weights[:, 1:], weights[:, 0])

    hidden = [layer(*sizes) for sizes in pairwise(widths)]
    inputs = chance.normal(size=(70, widths[0])) * (chance.random((70, widths[0])) < 0.4)
    return Network(hidden, "relu", layer(widths[-1], actions), layer(widths[-1], 1)), inputs.astype(
        np.float32
    )


@pytest.mark.parametrize("actions", [1, 63, 64, 130])
@pytest.mark.parametrize("widths", [[7], [207, 256, 128], [64, 1, 65], [20, 600, 600]])
def test_the_forward_pass_is_the_plain_products(widths, actions):
    network, inputs = network_and_inputs(widths, actions)
    features = inputs
    for layer in network.hidden:
        features = np.maximum(layer(features), 0)
    logits, values = network.heads(inputs)
    np.testing.assert_allclose(logits, network.policy(features), atol=1e-4)
    np.testing.assert_allclose(values, network.value(features)[:, 0], atol=1e-4)


def test_a_rows_result_depends_on_no_other_row_thread_or_process():
    network, inputs = network_and_inputs([207, 256, 128], 60)
    together = network.logits(inputs)
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(np.vstack(list(threads.map(network.logits, inputs[:, None]))), together)
    assert np.array_equal(pickle.loads(pickle.dumps(network)).logits(inputs[::-1]), together[::-1])


def test_inputs_of_another_size_are_refused():
    network, inputs = network_and_inputs([9, 8], 3)
    with pytest.raises(RallyError, match="n × 9 observations"):
        network.logits(inputs[:, :5])
